"""The user as the dialogue's text shows them (equation 9)."""

from collections.abc import Callable, Sequence
from typing import Self

from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.graph.examples import Context
from wikimkg.hardware import compute_dtype
from wikimkg.models.kerl.pooling import TextPooling, feed_forward
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.models.layers import allow_packing, embed, layers_of, through
from wikimkg.packing import Packing, chunks_by_length, in_original_order, pad

PACKED_TOKENS = 2048
PADDED_TOKENS = {"cpu": 1024, "gpu": 16384}

Tokens = Sequence[int]


class HistoryEncoder(nn.Module):
    def __init__(self, settings: KerlSettings, tokenizer: PreTrainedTokenizerBase, encoder: PreTrainedModel) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        self.tokenizer.truncation_side = "left"  # the latest turns matter most
        self.encoder = encoder.requires_grad_(False)
        layers = layers_of(encoder)
        frozen = max(0, len(layers) - settings.tuned_layers)
        self.frozen_layers, self.tuned_layers = layers[:frozen], layers[frozen:]
        for layer in self.tuned_layers:
            layer.requires_grad_(True)
        self._packable = allow_packing(encoder)
        self._max_tokens = settings.context_tokens
        width = encoder.config.hidden_size
        self.pooling = TextPooling(width, settings.attention_heads, settings.attention_width)
        self.feed_forward = feed_forward(width, settings.entity_width, settings.entity_width)
        # A trainer may put a cache here.
        self.frozen_states: Callable[[Sequence[Tokens]], Tensor] | None = None

    @property
    def packs(self) -> bool:
        """A processor gains from no padding, a GPU from few launches."""
        return self._packable and self.encoder.device.type == "cpu"

    def train(self, mode: bool = True) -> Self:
        """The pretrained encoder takes no dropout."""
        super().train(mode)
        self.encoder.eval()
        return self

    def tokenize(self, contexts: Sequence[Context]) -> list[Tokens]:
        texts = [" ".join(f"{turn.role.title()}: {turn.text}" for turn in context) for context in contexts]
        # A user who types "[SEP]" or "</s>" means those characters.
        encoded = self.tokenizer(texts, truncation=True, max_length=self._max_tokens, split_special_tokens=True)
        return list(encoded["input_ids"])

    def forward(self, contexts: Sequence[Context]) -> Tensor:
        tokens = self.tokenize(contexts)
        lengths = [len(ids) for ids in tokens]
        if self.packs:
            encode, chunks = self._packed, chunks_by_length(lengths, PACKED_TOKENS, padded=False)
        else:
            most = PADDED_TOKENS["cpu" if self.encoder.device.type == "cpu" else "gpu"]
            encode, chunks = self._padded, chunks_by_length(lengths, most)
        pooled = [self.pooling(*encode([tokens[index] for index in chunk])) for chunk in chunks]
        user_BD: Tensor = self.feed_forward(in_original_order(pooled, chunks))
        return user_BD

    def compute_frozen_states(self, tokens: Sequence[Tokens]) -> Tensor:
        """The frozen layers' output, one row per token."""
        states_TD = embed(self.encoder, tokens).to(compute_dtype(self.encoder.device))
        return through(self.frozen_layers, states_TD, Packing.of(map(len, tokens)))

    def _packed(self, tokens: Sequence[Tokens]) -> tuple[Tensor, Packing]:
        packing = Packing.of(map(len, tokens))
        return through(self.tuned_layers, (self.frozen_states or self.compute_frozen_states)(tokens), packing), packing

    def _padded(self, tokens: Sequence[Tokens]) -> tuple[Tensor, Packing]:
        ids_BL, mask_BL = pad(tokens, self.encoder.device, self.tokenizer.pad_token_id or 0)
        states_BLD = self.encoder(input_ids=ids_BL, attention_mask=mask_BL).last_hidden_state
        return states_BLD.flatten(0, 1), Packing.padded(mask_BL)
