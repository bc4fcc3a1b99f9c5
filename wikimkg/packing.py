"""Batching of token sequences by length, so that little work goes to padding."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


def chunks_by_length(lengths: Sequence[int], max_tokens: int) -> list[list[int]]:
    """Group the indices of `lengths`, shortest first, so that no padded chunk has over `max_tokens` tokens."""
    chunks: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if not chunks or (len(chunks[-1]) + 1) * lengths[index] > max_tokens:
            chunks.append([])
        chunks[-1].append(index)
    return chunks


def in_original_order(outputs: Sequence[Tensor], chunks: Sequence[Sequence[int]]) -> Tensor:
    """Join the chunks' outputs, one row per sequence, and undo the sorting."""
    order = torch.tensor([index for chunk in chunks for index in chunk], device=outputs[0].device)
    return torch.cat(list(outputs))[order.argsort()]


def pad(sequences: Sequence[Sequence[int]], device: torch.device, value: int = 0) -> tuple[Tensor, Tensor]:
    """Return the padded sequences and a mask that is true on real entries."""
    rows = [torch.tensor(sequence, dtype=torch.long) for sequence in sequences]
    padded = pad_sequence(rows, batch_first=True, padding_value=value)
    mask = torch.arange(padded.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
    return padded.to(device), mask.to(device)
