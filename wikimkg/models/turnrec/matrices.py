"""Small operations on sparse matrices."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

NEIGHBOURS = 200
COMMON_SHARE = 0.12


def incidence(rows: Sequence[Sequence[int]], width: int) -> csr_array:
    """1 where a row holds a column's number."""
    columns = np.fromiter(chain.from_iterable(rows), np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    matrix = csr_array((np.ones(len(columns), np.float32), columns, starts), (len(rows), width))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def binary(matrix: csr_array) -> csr_array:
    return csr_array(matrix > 0, dtype=np.float32)


def scaled(matrix: csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None) -> csr_array:
    values = matrix.data if columns is None else matrix.data * columns[matrix.indices]
    values = values if rows is None else values * np.repeat(rows, np.diff(matrix.indptr))
    result = csr_array((values.astype(np.float32), matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)
    result.eliminate_zeros()
    return result


def unit_rows(matrix: csr_array) -> csr_array:
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return scaled(matrix, rows=(np.bincount(rows, matrix.data**2, matrix.shape[0]) + 1e-9) ** -0.5)


def dense(matrix: csr_array) -> Tensor:
    return torch.from_numpy(matrix.toarray())


def wide_product(left: csr_array, right: csr_array) -> csr_array:
    """`left @ right`, where few of the columns are used. SciPy alone would clear a buffer as wide as all of them."""
    used, columns = np.unique(right.indices, return_inverse=True)
    narrow = left @ csr_array((right.data, columns.astype(np.int32), right.indptr), (right.shape[0], len(used)))
    return csr_array((narrow.data, used[narrow.indices], narrow.indptr), (left.shape[0], right.shape[1]))


def weighted(weights: csr_array, vectors: Tensor) -> Tensor:
    """`weights @ vectors`, on all of torch's threads."""
    parts = (weights.indices, weights.indptr[:-1], weights.data)
    columns, starts, values = (torch.from_numpy(part).to(vectors.device) for part in parts)
    return functional.embedding_bag(columns.long(), vectors, starts.long(), mode="sum", per_sample_weights=values)


def by_columns(matrix: Tensor) -> Tensor:
    """The same, laid out so that its product with a single vector is twice as fast."""
    return matrix.T.contiguous().T


def rarity(matrix: csr_array) -> np.ndarray:
    """Each column's inverse document frequency."""
    holders = np.bincount(matrix.indices, minlength=matrix.shape[1])
    return np.asarray(np.log((matrix.shape[0] + 1) / (holders + 1)), np.float32)


def uncommon(matrix: csr_array) -> np.ndarray:
    """The columns that few rows hold. The others are slow to look up, and say little."""
    return np.asarray(matrix.sum(0) <= max(50, COMMON_SHARE * matrix.shape[0]))


def votes(likeness_BC: Tensor, films: csr_array) -> Tensor:
    """The films of each row's likest neighbours, weighted by the softmax of their likeness."""
    best_BC, rows_BC = likeness_BC.topk(min(NEIGHBOURS, likeness_BC.shape[1]), sorted=False)
    # Neighbours who all tie, as when there is nothing to go by, have no say.
    weights_BC = best_BC.softmax(1) * ((best_BC - best_BC[:, :1]).abs() > 1e-3).any(1, keepdim=True)
    starts = np.arange(len(best_BC) + 1) * best_BC.shape[1]
    return dense(
        csr_array((weights_BC.flatten().numpy(), rows_BC.flatten().numpy(), starts), likeness_BC.shape) @ films
    )
