"""The user as the dialogue's text shows them (equation 9)."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.errors import WikimkgError
from wikimkg.graph.examples import Context
from wikimkg.models.kerl.pooling import TextPooling, feed_forward
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.packing import chunks_by_length, in_original_order, pad

TOKENS_PER_CHUNK = 1024


class HistoryEncoder(nn.Module):
    def __init__(self, settings: KerlSettings, tokenizer: PreTrainedTokenizerBase, encoder: PreTrainedModel) -> None:
        super().__init__()
        self.tokenizer = tokenizer
        self.tokenizer.truncation_side = "left"  # the latest turns matter most
        self.encoder = encoder.requires_grad_(False)
        layers = _layers(encoder)
        self._tuned = layers[max(0, len(layers) - settings.tuned_layers) :]
        for layer in self._tuned:
            layer.requires_grad_(True)
        self._max_tokens = settings.context_tokens
        width = encoder.config.hidden_size
        self.pooling = TextPooling(width, settings.attention_heads, settings.attention_width)
        self.feed_forward = feed_forward(width, settings.entity_width)

    def train(self, mode: bool = True) -> Self:
        """Frozen layers take no dropout."""
        super().train(mode)
        self.encoder.eval()
        for layer in self._tuned:
            layer.train(mode)
        return self

    def forward(self, contexts: Sequence[Context]) -> Tensor:
        texts = [" ".join(f"{turn.role.title()}: {turn.text}" for turn in context) for context in contexts]
        # A user who types "[SEP]" or "</s>" means those characters.
        tokens = self.tokenizer(texts, truncation=True, max_length=self._max_tokens, split_special_tokens=True)[
            "input_ids"
        ]
        chunks = chunks_by_length([len(ids) for ids in tokens], self._tokens_per_chunk())
        pooled = []
        for chunk in chunks:
            ids_BL, mask_BL = pad([tokens[i] for i in chunk], self.encoder.device, self.tokenizer.pad_token_id or 0)
            states_BLD = self.encoder(input_ids=ids_BL, attention_mask=mask_BL).last_hidden_state
            pooled.append(self.pooling(states_BLD, mask_BL))
        user_BD: Tensor = self.feed_forward(in_original_order(pooled, chunks))
        return user_BD

    def _tokens_per_chunk(self) -> int:
        """A processor gains from little padding, a GPU from few launches."""
        return TOKENS_PER_CHUNK * (1 if self.encoder.device == torch.device("cpu") else 16)


def _layers(encoder: PreTrainedModel) -> list[nn.Module]:
    for module in encoder.modules():
        if isinstance(module, nn.ModuleList) and len(module) == encoder.config.num_hidden_layers:
            return list(module)
    raise WikimkgError(f"A {encoder.config.model_type} model has no plain stack of layers to tune. Use BERT or BART.")
