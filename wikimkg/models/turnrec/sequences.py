"""Dialogues as the first stage reads them: all that does not depend on its weights."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from wikimkg.graph.examples import Context
from wikimkg.models.films import Catalogue

MARKED, UNMARKED, WORDS = KINDS = range(3)
# How fast each attention head forgets, per turn.
FORGETTING = (1.0, 0.4, 0.15, 0.03)


class Sequences:
    """Each turn is its mentions and then its words, so the state at its words has seen the whole turn.

    `texts_TD` has a row for each turn of each context, and a prediction follows each of its rows in `after`.
    """

    def __init__(
        self, contexts: Sequence[Context], texts_TD: Tensor, after: Sequence[int], catalogue: Catalogue, mentions: int
    ) -> None:
        steps = _steps(contexts, catalogue, mentions)
        places, self.shape = _pack(np.bincount(steps[:, -1]))
        table = torch.from_numpy(np.column_stack([steps, places])).to(texts_TD.device)
        kind_S, node_S, is_seeker_S, text_S, context_S, self._place_S = table.T.contiguous()
        mentions_M, words_T = (kind_S != WORDS).nonzero()[:, 0], (kind_S == WORDS).nonzero()[:, 0]
        self.texts_TD, self.node_M, self.text_M = texts_TD, node_S[mentions_M], text_S[mentions_M]
        self.source_S = torch.cat([mentions_M, words_T]).argsort()  # among the mentions, and then the turns
        self.kind_S, self.step_P = 2 * kind_S + is_seeker_S, words_T[list(after)]

        text_RL, context_RL = self.in_rows(text_S), self.in_rows(context_S, padding=-1)
        seen_RLL = (context_RL[:, :, None] == context_RL[:, None]).tril()
        ages_RLL = torch.where(seen_RLL, text_RL[:, :, None] - text_RL[:, None], torch.inf)
        self.bias_RHLL = ages_RLL[:, None] * -torch.tensor(FORGETTING, device=table.device)[:, None, None]

        # Q pairs each prediction with each mention before it.
        row_P, place_P = self._place_S[self.step_P] // self.shape[1], self._place_S[self.step_P] % self.shape[1]
        earlier_PL = seen_RLL[row_P, place_P] & self.in_rows(kind_S != WORDS)[row_P]
        weights_PLH = self.bias_RHLL[row_P, :, place_P].exp().mT * earlier_PL[..., None]
        self.weights_QH = (weights_PLH / (weights_PLH.sum(1, keepdim=True) + 0.1))[earlier_PL]
        self.prediction_Q = earlier_PL.nonzero()[:, 0]
        self.mention_Q = self.in_rows(self.source_S)[row_P][earlier_PL]
        self.first_pair_P = earlier_PL.sum(1).cumsum(0) - earlier_PL.sum(1)

    def in_rows(self, values: Tensor, padding: int = 0) -> Tensor:
        padded = values.new_full((self.shape[0] * self.shape[1], *values.shape[1:]), padding)
        return torch.unflatten(padded.index_copy(0, self._place_S, values), 0, self.shape)

    def from_rows(self, values: Tensor) -> Tensor:
        return values.flatten(0, 1).index_select(0, self._place_S)


def _steps(contexts: Sequence[Context], catalogue: Catalogue, mentions: int) -> np.ndarray:
    """A row for each step: its kind, its node, whether it is the seeker's, its turn among all, and its context."""
    steps = []
    turns = ((number, turn) for number, context in enumerate(contexts) for turn in context)
    for text, (number, turn) in enumerate(turns):
        parts = [(UNMARKED, node) for node in catalogue.unmarked_nodes(turn.items, turn.entities)]
        parts = [*parts, *((MARKED, item) for item in turn.items)][-mentions:]
        steps += [(*part, turn.role == "seeker", text, number) for part in (*parts, (WORDS, 0))]
    return np.array(steps, np.int64)


def _pack(lengths: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
    """Each step's place in rows for attention, and their shape. Short dialogues share a row, to save on padding."""
    width, end, places = int(lengths.max()), 0, []
    for length in lengths.tolist():
        end += (-end % width if end % width + length > width else 0) + length
        places.append(np.arange(end - length, end))
    return np.concatenate(places), (-(-end // width), width)
