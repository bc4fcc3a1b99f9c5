"""The turns of some contexts, as sparse matrices."""

import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, pairwise
from typing import Literal

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from wikimkg.graph.examples import Context

BUCKETS = 2**19  # words are known by their hashes, so there is no vocabulary to keep
MOST_CHARACTERS = 2000


def words_of(text: str) -> list[int]:
    return _hashes(re.findall(r"\w+", re.sub("['\u2019]", "", text[-MOST_CHARACTERS:].casefold())))


def phrasing_of(text: str) -> list[int]:
    """Words and marks, and pairs of them, exactly as typed."""
    parts = re.findall(r"\w+|[^\w\s]+", text[-MOST_CHARACTERS:])
    return _hashes(chain(parts, map(" ".join, pairwise(parts))))


def incidence(rows: Sequence[Sequence[int]], width: int) -> csr_array:
    """1 where a row holds a column's number."""
    columns = np.fromiter(chain.from_iterable(rows), np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    matrix = csr_array((np.ones(len(columns), np.float32), columns, starts), (len(rows), width))
    matrix.sum_duplicates()
    return binary(matrix)


def binary(matrix: csr_array) -> csr_array:
    return csr_array(matrix > 0, dtype=np.float32)


def scaled(matrix: csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None) -> csr_array:
    values = matrix.data if columns is None else matrix.data * columns[matrix.indices]
    values = values if rows is None else values * np.repeat(rows, np.diff(matrix.indptr))
    return csr_array((values.astype(np.float32), matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)


def unit_rows(matrix: csr_array) -> csr_array:
    return scaled(matrix, rows=(matrix.power(2).sum(1) + 1e-9) ** -0.5)


def dense(matrix: csr_array) -> Tensor:
    return torch.from_numpy(matrix.toarray())


def weighted(weights: csr_array, vectors: Tensor) -> Tensor:
    """`weights @ vectors`, on all of torch's threads."""
    columns, starts = (torch.from_numpy(part).long() for part in (weights.indices, weights.indptr[:-1]))
    return functional.embedding_bag(
        columns, vectors, starts, mode="sum", per_sample_weights=torch.from_numpy(weights.data)
    )


def rarity(matrix: csr_array) -> np.ndarray:
    """Each column's inverse document frequency."""
    holders = np.bincount(matrix.indices, minlength=matrix.shape[1])
    return np.asarray(np.log((matrix.shape[0] + 1) / (holders + 1)), np.float32)


class Turns:
    """A turn that several contexts share has one row. `encode` gives the vectors of texts."""

    def __init__(
        self, contexts: Sequence[Context], films: int, entities: int, encode: Callable[[list[str]], Tensor]
    ) -> None:
        self.turns = list({id(turn): turn for context in contexts for turn in context}.values())
        row_of = {id(turn): row for row, turn in enumerate(self.turns)}
        self.lengths = np.array([len(context) for context in contexts])
        self._starts = np.append(0, self.lengths.cumsum()).astype(np.int32)
        self._rows = np.array([row_of[id(turn)] for context in contexts for turn in context], np.int32)
        self._exchanges_ago = (np.repeat(self._starts[1:], self.lengths) - 1 - np.arange(len(self._rows))) // 2
        self._roles = np.array([turn.role for turn in self.turns])[self._rows]
        self.vectors = encode([turn.text for turn in self.turns]).cpu()
        self.films = incidence([turn.items for turn in self.turns], films)
        self.entities = incidence([turn.entities for turn in self.turns], entities)
        self.words = incidence([words_of(turn.text) for turn in self.turns], BUCKETS)
        self.phrasing = incidence([phrasing_of(turn.text) for turn in self.turns], BUCKETS)

    def weights(self, decay: float = 1, role: Literal["seeker", "recommender"] | None = None) -> csr_array:
        """Contexts by turns. Each exchange back in time multiplies a turn's weight by `decay`."""
        values = np.power(decay, self._exchanges_ago, dtype=np.float32) * (self._roles == role if role else True)
        matrix = csr_array((values, self._rows, self._starts), (len(self.lengths), len(self.turns)), copy=True)
        matrix.eliminate_zeros()
        return matrix

    def vectors_in_order(self) -> Tensor:
        """A row for each turn of each context."""
        return self.vectors[torch.from_numpy(self._rows)]

    def last_vectors(self) -> Tensor:
        return self.vectors[torch.from_numpy(self._rows[self._starts[1:] - 1])]

    def views(self) -> tuple[csr_array, csr_array, csr_array]:
        """Weights for the last exchange, for what the seeker has said, and for what the recommender has."""
        return self.weights(0.03), self.weights(0.6, "seeker"), self.weights(0.6, "recommender")


def _hashes(parts: Iterable[str]) -> list[int]:
    return [zlib.crc32(part.encode(errors="replace")) % BUCKETS for part in parts]
