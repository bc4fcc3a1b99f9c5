"""Batching of token sequences by length, so that little work goes to padding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

LARGE_BLOCK = 16  # sequences


def chunks_by_length(lengths: Sequence[int], max_tokens: int, padded: bool = True) -> list[list[int]]:
    """Group the indices of `lengths`, shortest first, so that no chunk has over `max_tokens` tokens."""
    chunks: list[list[int]] = []
    tokens = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        tokens = (len(chunks[-1]) + 1) * lengths[index] if padded and chunks else tokens + lengths[index]
        if not chunks or tokens > max_tokens:
            chunks.append([])
            tokens = lengths[index]
        chunks[-1].append(index)
    return chunks


def in_original_order(outputs: Sequence[Tensor], chunks: Sequence[Sequence[int]]) -> Tensor:
    """Join the chunks' outputs, one row per sequence, and undo the sorting."""
    order = torch.tensor([index for chunk in chunks for index in chunk], device=outputs[0].device)
    return torch.cat(list(outputs)).index_select(0, order.argsort())


def pad(sequences: Sequence[Sequence[int]], device: torch.device, value: int = 0) -> tuple[Tensor, Tensor]:
    """Return the padded sequences and a mask that is true on real entries."""
    rows = [torch.tensor(sequence, dtype=torch.long) for sequence in sequences]
    padded = pad_sequence(rows, batch_first=True, padding_value=value)
    mask = torch.arange(padded.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
    return padded.to(device), mask.to(device)


@dataclass(frozen=True)
class Packing:
    """How sequences lie end to end along a tensor's first axis: in blocks, each of some sequences of one length.

    Linear layers take all the tokens in one product. Attention goes block by block, and so needs no padding.
    """

    blocks: tuple[tuple[int, int], ...]  # (sequences, length)
    mask_BL: Tensor | None = None  # only a single block can have padding

    @classmethod
    def of(cls, lengths: Iterable[int]) -> Self:
        return cls(tuple((len(list(equal)), length) for length, equal in groupby(lengths)))

    @classmethod
    def padded(cls, mask_BL: Tensor) -> Self:
        return cls(((mask_BL.shape[0], mask_BL.shape[1]),), mask_BL)

    def split(self, packed: Tensor) -> list[Tensor]:
        parts = packed.split([sequences * length for sequences, length in self.blocks])
        return [part.unflatten(0, block) for part, block in zip(parts, self.blocks, strict=True)]

    def attend(self, query_THD: Tensor, key_THD: Tensor, value_THD: Tensor) -> Tensor:
        """Self-attention within each sequence."""
        mask = None if self.mask_BL is None else self.mask_BL[:, None, None]
        blocks = zip(self.split(query_THD), self.split(key_THD), self.split(value_THD), strict=True)
        with torch.autocast(value_THD.device.type, enabled=False):
            mixed = [_attention(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), mask) for q, k, v in blocks]
        return torch.cat([mixed_BHLD.transpose(1, 2).flatten(0, 1) for mixed_BHLD in mixed])

    def weighted_sums(self, states_TD: Tensor, scores_T: Tensor) -> Tensor:
        """One row per sequence: its states, weighted by the softmax of their scores."""
        if self.mask_BL is not None:
            scores_T = scores_T.masked_fill(~self.mask_BL.flatten(), -torch.inf)
        blocks = zip(self.split(states_TD), self.split(scores_T), strict=True)
        return torch.cat([(scores.softmax(-1)[..., None] * states).sum(1) for states, scores in blocks])


def _attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    """On a processor, the fused kernel is slow in bf16, and plain products compile a kernel for each new shape."""
    if not value.is_cpu:
        return functional.scaled_dot_product_attention(query, key, value, mask)
    if mask is None and len(value) >= LARGE_BLOCK:
        return torch.softmax(query @ key.mT * query.shape[-1] ** -0.5, dim=-1) @ value
    return functional.scaled_dot_product_attention(query.float(), key.float(), value.float(), mask).to(value.dtype)
