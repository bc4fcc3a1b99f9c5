"""The speakers of the training dialogues. Those who phrase things alike tend to bring up the same films."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from wikimkg.models.turnrec.matrices import binary, dense, rarity, scaled, uncommon, unit_rows, votes, wide_product
from wikimkg.models.turnrec.turns import SPEAKERS, Turns


class Speakers:
    """Each dialogue has two rows, its recommender's and then its seeker's."""

    def __init__(self, phrasing: csr_array, brought_up: csr_array, closeness: np.ndarray) -> None:
        """`closeness` is how near in time each row is to the present, from 0 to 1."""
        self._phrase_rarity = rarity(phrasing) * (phrasing.sum(0) > 1) * uncommon(phrasing)
        self._speakers_by_phrase = csr_array(unit_rows(scaled(phrasing, columns=self._phrase_rarity)).T)
        self._films, self._film_rarity = brought_up, rarity(brought_up)
        self._speakers_by_film = csr_array(unit_rows(scaled(brought_up, columns=self._film_rarity)).T)
        self._partner_S = torch.arange(phrasing.shape[0]) ^ 1
        self._closeness_S = torch.tensor(closeness, dtype=torch.float32)

    def votes(self, turns: Turns) -> Iterator[Tensor]:
        """The films of speakers like each context's recommender, and of those who spoke to ones like its seeker."""
        phrasing = unit_rows(
            scaled(binary(wide_product(turns.weights(*SPEAKERS), turns.phrasing)), columns=self._phrase_rarity)
        )
        likeness = dense(phrasing @ self._speakers_by_phrase)
        own_BS, other_BS = functional.layer_norm(likeness, likeness.shape[1:], eps=1e-12).chunk(2)  # in deviations
        other_BS = other_BS[:, self._partner_S]
        habits = unit_rows(scaled(turns.suggested, columns=self._film_rarity))
        habits_BS = dense(habits @ self._speakers_by_film)
        likenesses = [
            0.7 * own_BS + 0.2 * other_BS + 5 * habits_BS + 2 * self._closeness_S,
            0.5 * own_BS,
            0.7 * other_BS + 2 * self._closeness_S,
        ]
        yield from votes(torch.cat(likenesses), self._films).chunk(len(likenesses))
