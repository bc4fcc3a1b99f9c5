"""The turns of some contexts, as sparse matrices."""

import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import Literal, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from wikimkg.graph.examples import Context, mentioned_items
from wikimkg.models.turnrec.matrices import dense, incidence

BUCKETS = 2**19  # words are known by their hashes, so there is no vocabulary to keep
MOST_CHARACTERS = 2000

Role = Literal["recommender", "seeker"]
ROLES: tuple[Role, Role] = ("recommender", "seeker")


class View(NamedTuple):
    """A way to weigh a context's turns. Each exchange back in time multiplies a turn's weight by `decay`."""

    decay: float = 1
    role: Role | None = None


WHOLE, RECENT, GIST = View(), View(0.8), View(0.4)
SPEAKERS = tuple(View(1, role) for role in ROLES)
# The last exchange, what the seeker has said, and what the recommender has.
PARTS = View(0.03), View(0.6, "seeker"), View(0.6, "recommender")


def words_of(text: str) -> list[int]:
    return _hashes(re.findall(r"\w+", re.sub("['\u2019]", "", text[-MOST_CHARACTERS:].casefold())))


def phrasing_of(text: str) -> list[int]:
    """Words and marks, and pairs of them, exactly as typed."""
    parts = re.findall(r"\w+|[^\w\s]+", text[-MOST_CHARACTERS:])
    return _hashes(chain(parts, map(" ".join, pairwise(parts))))


class Turns:
    """A turn that several contexts share has one row. `encode` gives the vectors of texts."""

    def __init__(
        self, contexts: Sequence[Context], films: int, entities: int, encode: Callable[[list[str]], Tensor]
    ) -> None:
        self._contexts = contexts
        self.turns = list({id(turn): turn for context in contexts for turn in context}.values())
        row_of = {id(turn): row for row, turn in enumerate(self.turns)}
        self.lengths = np.array([len(context) for context in contexts])
        self._starts = np.append(0, self.lengths.cumsum()).astype(np.int32)
        self._rows = np.array([row_of[id(turn)] for context in contexts for turn in context], np.int32)
        self._exchanges_ago = (np.repeat(self._starts[1:], self.lengths) - 1 - np.arange(len(self._rows))) // 2
        self._roles = np.array([turn.role for turn in self.turns])[self._rows]
        self._encode = encode
        self.films = incidence([turn.items for turn in self.turns], films)
        self.entities = incidence([turn.entities for turn in self.turns], entities)
        self.phrasing = incidence([phrasing_of(turn.text) for turn in self.turns], BUCKETS)

    @cached_property
    def vectors(self) -> Tensor:
        return self.vectors_of(range(len(self.turns)))

    def vectors_of(self, rows: Iterable[int]) -> Tensor:
        return self._encode([self.turns[row].text for row in rows]).cpu()

    def weights(self, *views: View) -> csr_array:
        """Contexts by turns, for one view after another. One product then serves them all."""
        values = np.concatenate(
            [
                np.power(decay, self._exchanges_ago, dtype=np.float32) * (self._roles == role if role else True)
                for decay, role in views
            ]
        )
        starts = np.append(0, np.tile(self.lengths, len(views)).cumsum()).astype(np.int32)
        matrix = csr_array((values, np.tile(self._rows, len(views)), starts), (len(starts) - 1, len(self.turns)))
        matrix.eliminate_zeros()
        return matrix

    @cached_property
    def films_by_view(self) -> Tensor:
        """Views by contexts by films: the weight of the turns that name each, in WHOLE, RECENT and PARTS."""
        return torch.unflatten(dense(self.weights(WHOLE, RECENT, *PARTS) @ self.films), 0, (-1, len(self.lengths)))

    @cached_property
    def suggested(self) -> csr_array:
        return self.first_named(by="recommender")

    def words(self, titles: Sequence[Sequence[int]] | None = None) -> csr_array:
        """Turns by words. Given each film's title words, a turn leaves out those of the films that it names."""
        words = (set(words_of(turn.text)) for turn in self.turns)
        left_out = ([titles[item] for item in turn.items] if titles else [] for turn in self.turns)
        return incidence([[*own.difference(*others)] for own, others in zip(words, left_out, strict=True)], BUCKETS)

    def first_named(self, by: Role) -> csr_array:
        """Contexts by films: those that this speaker named before the other did."""
        firsts = ({item: turn.role for turn in reversed(one) for item in turn.items} for one in self._contexts)
        return incidence([[item for item in first if first[item] == by] for first in firsts], self.films.shape[1])

    def latest_first(self) -> csr_array:
        """Contexts by films: 1 for the last film named, 1/2 for the one before, and so on."""
        named = [mentioned_items(context) for context in self._contexts]
        values = np.array([1 / place for items in named for place in range(1, len(items) + 1)], np.float32)
        columns = np.array([item for items in named for item in items], np.int32)
        return csr_array((values, columns, np.cumsum([0, *map(len, named)])), (len(named), self.films.shape[1]))

    def vectors_in_order(self) -> Tensor:
        """A row for each turn of each context."""
        return self.vectors[torch.from_numpy(self._rows)]

    def last_vectors(self) -> Tensor:
        return self.vectors[torch.from_numpy(self._rows[self._starts[1:] - 1])]


def _hashes(parts: Iterable[str]) -> list[int]:
    return [zlib.crc32(part.encode(errors="replace")) % BUCKETS for part in parts]
