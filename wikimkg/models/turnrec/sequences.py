"""Dialogues as the first stage reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from wikimkg.graph.examples import Context
from wikimkg.models.films import Catalogue

MARKED, UNMARKED, WORDS = KINDS = range(3)


@dataclass(frozen=True)
class Sequences:
    """Each turn is its mentions and then its words, so the state at its words has seen the whole turn.

    For attention the steps are laid out in rows. Short dialogues share a row, so that little of it is padding.
    """

    kind_S: Tensor
    node_S: Tensor
    is_seeker_S: Tensor
    text_S: Tensor  # a row of texts_TD. It also counts turns.
    context_S: Tensor
    place_S: Tensor  # among all the rows' places
    shape: tuple[int, int]
    texts_TD: Tensor

    @classmethod
    def of(cls, contexts: Sequence[Context], texts_TD: Tensor, catalogue: Catalogue, turn_mentions: int) -> Self:
        """`texts_TD` has a row for each turn of each context."""
        steps, lengths, text = [], [], 0
        for number, context in enumerate(contexts):
            start = len(steps)
            for turn in context:
                parts = [(UNMARKED, node) for node in catalogue.unmarked_nodes(turn.items, turn.entities)]
                parts = [*parts, *((MARKED, item) for item in turn.items)][-turn_mentions:]
                steps += [(*part, turn.role == "seeker", text, number) for part in (*parts, (WORDS, 0))]
                text += 1
            lengths.append(len(steps) - start)
        width, end, places = max(lengths), 0, []
        for length in lengths:
            end += (-end % width if end % width + length > width else 0) + length
            places.append(np.arange(end - length, end))
        table = torch.from_numpy(np.column_stack([steps, np.concatenate(places)])).to(texts_TD.device)
        kind_S, node_S, is_seeker_S, text_S, context_S, place_S = table.T.contiguous()
        return cls(kind_S, node_S, is_seeker_S, text_S, context_S, place_S, (-(-end // width), width), texts_TD)

    def in_rows(self, values: Tensor, padding: int = 0) -> Tensor:
        padded = values.new_full((self.shape[0] * self.shape[1], *values.shape[1:]), padding)
        return padded.index_copy(0, self.place_S, values).unflatten(0, self.shape)

    def from_rows(self, values: Tensor) -> Tensor:
        return values.flatten(0, 1).index_select(0, self.place_S)

    @cached_property
    def ages_RLL(self) -> Tensor:
        """Rows by places by places: how many turns before the one the other is. Infinite where it may not be seen."""
        text_RL, context_RL = self.in_rows(self.text_S), self.in_rows(self.context_S, padding=-1)
        seen_RLL = (context_RL[:, :, None] == context_RL[:, None]).tril()
        return torch.where(seen_RLL, text_RL[:, :, None] - text_RL[:, None], torch.inf)
