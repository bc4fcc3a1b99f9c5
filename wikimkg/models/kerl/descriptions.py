"""Each entity's vector from its description's cached states (equations 1 and 2)."""

import math

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from wikimkg.models.kerl.pooling import TextPooling, feed_forward
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.packing import chunks_by_length, in_original_order

TOKENS_PER_CHUNK = 4096


class DescriptionVectors(nn.Module):
    """Pools each distinct description once.

    With a `refresh_share` under 1, a training step pools only that share, in rotation, and takes the rest from a
    table. The feed-forward network still sees them all. The batch has no say in which are pooled: if its targets were
    the fresh ones, the model would learn to recognise freshness.
    """

    states: Tensor
    starts: Tensor
    lengths: Tensor
    text_of_entity: Tensor

    def __init__(self, settings: KerlSettings, states: Tensor, start_and_length_E2: Tensor) -> None:
        super().__init__()
        texts, text_of_entity = start_and_length_E2.unique(dim=0, return_inverse=True)
        buffers = {"states": states, "starts": texts[:, 0], "lengths": texts[:, 1], "text_of_entity": text_of_entity}
        for name, tensor in buffers.items():
            self.register_buffer(name, tensor, persistent=False)
        self.pooling = TextPooling(states.shape[1], settings.attention_heads, settings.attention_width)
        self.feed_forward = feed_forward(states.shape[1], settings.text_width)
        self._period = min(len(texts), math.ceil(1 / settings.refresh_share))
        self._step = 0
        self._table: Tensor | None = None

    def forward(self) -> Tensor:
        everything = torch.arange(len(self.starts), device=self.starts.device)
        if self.training and self._period > 1:
            if self._table is None:
                with torch.no_grad():
                    self._table = self._pool(everything)
            self._step += 1
            fresh = everything[self._step % self._period :: self._period]
            pooled = self._table.index_copy(0, fresh, self._pool(fresh))
        else:
            pooled = self._pool(everything, recompute=torch.is_grad_enabled())
        self._table = pooled.detach()
        vectors: Tensor = self.feed_forward(pooled)
        return vectors.index_select(0, self.text_of_entity)

    def _pool(self, texts: Tensor, recompute: bool = False) -> Tensor:
        """With `recompute`, no chunk's activations are kept for the backward pass."""
        chunks = chunks_by_length(self.lengths[texts].tolist(), TOKENS_PER_CHUNK)
        pooled = [
            checkpoint(self._pool_chunk, texts[chunk], use_reentrant=False)
            if recompute
            else self._pool_chunk(texts[chunk])
            for chunk in chunks
        ]
        return in_original_order(pooled, chunks)

    def _pool_chunk(self, texts: Tensor) -> Tensor:
        lengths = self.lengths[texts, None]
        offsets = torch.arange(int(lengths.max()), device=texts.device)
        mask_BL = offsets < lengths
        states_BLD = self.states[self.starts[texts, None] + offsets * mask_BL].float()
        pooled_BD: Tensor = self.pooling(states_BLD, mask_BL)
        return pooled_BD
