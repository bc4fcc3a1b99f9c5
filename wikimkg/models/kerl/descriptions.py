"""Each entity's vector from its description's cached states (equations 1 and 2)."""

import math

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from wikimkg.hardware import compute_dtype
from wikimkg.models.kerl.pooling import FirstTokenPooling, MeanPooling, TextPooling, feed_forward
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.models.sparse import SparseMatrix
from wikimkg.packing import Packing, chunks_by_length

TOKENS_PER_CHUNK = {"cpu": 4096, "gpu": 2**19}
# Activations are kept for this many bytes of states, and take about six times as many. The rest are recomputed.
KEPT_BYTES = {"cpu": 2**27, "gpu": 2**29}


class DescriptionVectors(nn.Module):
    """Pools each distinct description once.

    With a `refresh_share` under 1, a training step pools only that share, in rotation, and takes the rest from a
    table. The feed-forward network still sees them all. The batch has no say in which are pooled: if its targets were
    the fresh ones, the model would learn to recognise freshness.
    """

    states: Tensor
    table: Tensor
    rotations: Tensor

    def __init__(self, settings: KerlSettings, states: Tensor, length_and_start_E2: Tensor) -> None:
        super().__init__()
        width = states.shape[1]
        self._texts_N2, text_of_entity = length_and_start_E2.unique(dim=0, return_inverse=True)  # shortest first
        self.of_entities = SparseMatrix.selecting(text_of_entity, len(self._texts_N2))
        self.pooling: nn.Module
        if settings.pooling == "attention":
            self.pooling = TextPooling(width, settings.attention_heads, settings.attention_width)
        else:
            self.pooling = MeanPooling() if settings.pooling == "mean" else FirstTokenPooling()
        self.feed_forward = feed_forward(width, settings.description_hidden_width, settings.text_width)
        self._learned = settings.pooling == "attention"
        self._period = min(len(self._texts_N2), math.ceil(1 / settings.refresh_share))
        self.register_buffer("states", states, persistent=False)
        self.register_buffer("table", torch.empty(0), persistent=False)
        self.register_buffer("rotations", torch.tensor(0), persistent=False)

    def forward(self) -> Tensor:
        if not self.training or (self._learned and self._period == 1):
            pooled = self._pool(self._texts_N2)
        else:
            pooled = self._refreshed_table()
        vectors: Tensor = self.of_entities(self.feed_forward(pooled))
        return vectors

    def _refreshed_table(self) -> Tensor:
        if not len(self.table):
            with torch.no_grad():
                self.table = self._pool(self._texts_N2)
            torch.clear_autocast_cache()  # it would hand out the weights just cast, which carry no gradient
        if not self._learned:
            return self.table
        self.rotations += 1
        fresh = slice(int(self.rotations) % self._period, None, self._period)
        pooled = self.table.detach()
        pooled[fresh] = self._pool(self._texts_N2[fresh])
        return pooled

    def _pool(self, texts_N2: Tensor) -> Tensor:
        kind = "cpu" if self.states.is_cpu else "gpu"
        sizes = map(len, chunks_by_length(texts_N2[:, 0].tolist(), TOKENS_PER_CHUNK[kind], padded=False))
        room = KEPT_BYTES[kind] // (self.states.shape[1] * compute_dtype(self.states.device).itemsize)
        pooled = []
        for chunk_N2 in texts_N2.split(list(sizes)):
            room -= int(chunk_N2[:, 0].sum())
            if room < 0 and torch.is_grad_enabled():
                pooled.append(checkpoint(self._pool_chunk, chunk_N2, use_reentrant=False))
            else:
                pooled.append(self._pool_chunk(chunk_N2))
        return torch.cat(pooled)

    def _pool_chunk(self, texts_N2: Tensor) -> Tensor:
        lengths, starts = texts_N2.T
        rows = (starts - lengths.cumsum(0) + lengths).repeat_interleave(lengths) + torch.arange(int(lengths.sum()))
        states_TD = self.states.index_select(0, rows.to(self.states.device)).to(compute_dtype(self.states.device))
        pooled_BD: Tensor = self.pooling(states_TD, Packing.of(lengths.tolist()))
        return pooled_BD


class FreeVectors(nn.Module):
    """What stands in for the descriptions in the ablation without them."""

    def __init__(self, entities: int, width: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(nn.init.xavier_uniform_(torch.empty(entities, width)))

    def forward(self) -> Tensor:
        return self.vectors.to(compute_dtype(self.vectors.device))
