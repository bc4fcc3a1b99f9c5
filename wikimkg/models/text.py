"""One vector for each text, from an encoder that the recommendation loss does not tune."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.errors import WikimkgError
from wikimkg.graph.examples import Example
from wikimkg.hardware import compute_dtype
from wikimkg.models.interface import Workspace
from wikimkg.models.layers import allow_packing, embed, layers_of, through
from wikimkg.packing import Packing, chunks_by_length, in_original_order, pad
from wikimkg.pretrained import encoder_checksum
from wikimkg.progress import track
from wikimkg.tensors import save_tensors

log = logging.getLogger(__name__)

TOKENS_PER_CHUNK = {"cpu": 2048, "gpu": 65536}
TEXTS_PER_FILE = 8192
MOST_SAMPLED = 100_000

Tokens = Sequence[int]


def tokenize(tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], most: int) -> list[Tokens]:
    if not texts:
        return []
    tokenizer.truncation_side = "right"
    # A user who types "[SEP]" or "</s>" means those characters.
    return list(tokenizer(list(texts), truncation=True, max_length=most, split_special_tokens=True)["input_ids"])


class TextVectors(nn.Module):
    """The mean of a text's token states, at unit length. With `static`, the states are the input embeddings."""

    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, encoder: PreTrainedModel, max_tokens: int, static: bool = False
    ) -> None:
        super().__init__()
        self.tokenizer, self.encoder = tokenizer, encoder.requires_grad_(False)
        self.width: int = self.embeddings.shape[1] if static else encoder.config.hidden_size
        positions = getattr(encoder.config, "max_position_embeddings", max_tokens + 2)
        self._max_tokens = min(max_tokens, positions - 2)  # RoBERTa's first two are not for tokens
        self._static, self._packable = static, allow_packing(encoder)
        self._row_of_text: dict[str, int] = {}
        self._remembered = torch.empty(0, self.width)

    def train(self, mode: bool = True) -> Self:
        """The pretrained encoder takes no dropout."""
        return super().train(False)

    @property
    def embeddings(self) -> Tensor:
        """The encoder's input vector of each token."""
        return self.encoder.get_input_embeddings().get_parameter("weight")

    def tokenize(self, texts: Sequence[str]) -> list[Tokens]:
        return tokenize(self.tokenizer, texts, self._max_tokens)

    def forward(self, texts: Sequence[str]) -> Tensor:
        if all(text in self._row_of_text for text in texts):
            rows = torch.tensor([self._row_of_text[text] for text in texts], dtype=torch.long)
            return self._remembered[rows].to(self.encoder.device).float()
        row_of_text = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        return self._encode(list(row_of_text))[[row_of_text[text] for text in texts]].float()

    def of_turns(self, windows: Iterable[Example]) -> Tensor:
        """A sample of the turns that the windows read. A trial of a few steps remembers only some."""
        texts = [turn.text for window in windows for turn in window.context[:-1] if turn.text in self._row_of_text]
        return self.forward(texts[:: 1 + len(texts) // MOST_SAMPLED])

    def remember(self, texts: Iterable[str], workspace: Workspace) -> None:
        """Encode these once. They are kept on disk too, for a training that resumes or shares its cache."""
        ordered = sorted(set(texts), key=lambda text: (len(text), text))
        origin = (
            encoder_checksum(self.tokenizer, self.encoder),
            self._max_tokens,
            self._static,
            workspace.hardware.precision,
        )
        files = {
            workspace.cache / f"{hashlib.sha256(repr((origin, some)).encode()).hexdigest()[:32]}.safetensors": some
            for some in batched(ordered, TEXTS_PER_FILE)
        }
        if missing := [path for path in list(files)[workspace.process :: workspace.processes] if not path.exists()]:
            log.info("Encoding %s texts", f"{sum(len(files[path]) for path in missing):,}")
            workspace.cache.mkdir(parents=True, exist_ok=True)
        with workspace.hardware.autocast():
            for path in track(missing, "Encoding"):
                save_tensors(path, {"vectors": self._encode(files[path])})
        workspace.wait_for_all()
        parts = []
        for path in files:
            try:
                parts.append(load_file(path)["vectors"])
            except (SafetensorError, FileNotFoundError):
                raise WikimkgError(f"{path} is damaged or gone. Delete it, and run the same command again.") from None
        self._row_of_text, self._remembered = {text: row for row, text in enumerate(ordered)}, torch.cat(parts)

    def chunks(self, tokens: Sequence[Tokens]) -> list[list[int]]:
        """Groups of `tokens`' indices, each of a size for `states`."""
        most = TOKENS_PER_CHUNK["cpu" if self.encoder.device.type == "cpu" else "gpu"]
        return chunks_by_length([len(ids) for ids in tokens], most, padded=not self._packs)

    def states(self, tokens: Sequence[Tokens]) -> tuple[Tensor, Packing]:
        """One row per token, with no padding."""
        packing, device = Packing.of(map(len, tokens)), self.encoder.device
        if self._packs and not self._static:
            states_TD = embed(self.encoder, tokens).to(compute_dtype(device))
            return through(layers_of(self.encoder), states_TD, packing), packing
        ids_BL, mask_BL = pad(tokens, device, self.tokenizer.pad_token_id or 0)
        if self._static:
            return self.embeddings[ids_BL[mask_BL]], packing
        return self.encoder(input_ids=ids_BL, attention_mask=mask_BL).last_hidden_state[mask_BL], packing

    @torch.no_grad()
    def vectors_of(self, tokens: Sequence[Tokens]) -> Tensor:
        chunks, sums = self.chunks(tokens), []
        for chunk in chunks:
            states_TD, packing = self.states([tokens[index] for index in chunk])
            sums += [states_BLD.float().sum(1) for states_BLD in packing.split(states_TD)]
        return functional.normalize(in_original_order(sums, chunks)).half()

    @property
    def _packs(self) -> bool:
        return self._packable and self.encoder.device.type == "cpu"

    def _encode(self, texts: Sequence[str]) -> Tensor:
        return self.vectors_of(self.tokenize(texts))
