"""What the training dialogues say of each film: how often it is named, with what, after what, and by whom."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from wikimkg.graph.examples import Context
from wikimkg.models.films import main_axes
from wikimkg.models.turnrec.archive import Archive
from wikimkg.models.turnrec.matrices import (
    binary,
    by_columns,
    dense,
    rarity,
    scaled,
    uncommon,
    unit_rows,
    votes,
    weighted,
)
from wikimkg.models.turnrec.speakers import Speakers
from wikimkg.models.turnrec.turns import BUCKETS, GIST, RECENT, ROLES, SPEAKERS, Turns

TURNS_AHEAD = {1: 1.0, 2: 0.7, 3: 0.5, 4: 0.25}
TREND_SPANS = (0.02, 0.12)  # as shares of the dialogues
GIST_TURNS, GIST_AXES = 12, 96


def fill_archive(
    archive: Archive, dialogues: Sequence[Context], turns_of: Callable[[Sequence[Context]], Turns]
) -> None:
    """Keep what `Memory` needs of the dialogues, which come oldest first."""
    turns = turns_of(dialogues)
    dialogue_of_turn = np.repeat(np.arange(len(dialogues)), turns.lengths)
    archive.put("dialogue_of_turn", dialogue_of_turn)
    archive.put_incidence("films", turns.films)
    speakers = np.arange(2 * len(dialogues)).reshape(2, -1).T.flatten()  # a dialogue's two lie side by side
    archive.put_incidence("phrasing", binary(turns.weights(*SPEAKERS) @ turns.phrasing)[speakers])
    archive.put_incidence("brought_up", sparse.vstack([turns.first_named(role) for role in ROLES], "csr")[speakers])

    # A case is a turn that names a film, with its words, the words of the turn before, and its context's gist.
    number = np.arange(len(dialogue_of_turn)) - np.searchsorted(dialogue_of_turn, dialogue_of_turn)
    cases = np.flatnonzero((np.diff(turns.films.indptr) > 0) & (number > 0))
    case, back = np.nonzero(number[cases, None] > np.arange(GIST_TURNS))
    earlier, column = np.unique(cases[case] - 1 - back, return_inverse=True)
    weights = csr_array((GIST.decay ** (back // 2), (case, column)), (len(cases), len(earlier)), np.float32)
    gists = weighted(weights, turns.vectors_of(earlier))
    archive.put("cases", cases)
    archive.put("gist_axes", axes := main_axes(gists, GIST_AXES))  # every answer reads all the gists
    archive.put("gists", functional.normalize(gists @ axes).half())
    words = turns.words()
    archive.put_incidence("words", words[cases - 1] + words[cases])


class Memory:
    """The archive's dialogues, but for those in `hidden`. With none hidden, the present is the end of them all."""

    def __init__(self, archive: Archive, films: int, hidden: range = range(0)) -> None:
        dialogue_of_turn, cases = archive.get("dialogue_of_turn").numpy(), archive.get("cases").numpy()
        phrasing = archive.get_incidence("phrasing", BUCKETS)
        numbers = np.arange(phrasing.shape[0] // 2)
        visible = (numbers < hidden.start) | (numbers >= hidden.stop)
        scale = len(visible) / max(1, int(visible.sum()))  # so that counts mean the same in every fold

        turn_films = scaled(archive.get_incidence("films", films), rows=visible[dialogue_of_turn])
        turns = np.arange(len(dialogue_of_turn))
        dialogue_turns = csr_array((np.ones(len(turns), np.float32), (dialogue_of_turn, turns)))
        dialogue_turns = dialogue_turns[np.flatnonzero(visible)]
        self._named = binary(dialogue_turns @ turn_films)
        speakers = np.flatnonzero(visible.repeat(2))
        brought_up = archive.get_incidence("brought_up", films)[speakers]
        times = self._named.sum(0)

        distance = np.maximum(hidden.start - numbers, numbers + 1 - hidden.stop) if hidden else numbers[::-1] + 1
        trends = [np.exp(-distance[visible] / (span * len(numbers) + 1)) for span in TREND_SPANS]
        counts = [times * scale, brought_up[::2].sum(0) * scale]
        counts += [(trend / max(1, trend.sum()) * 300) @ self._named for trend in trends]
        self.popularity_IF = torch.tensor(np.log1p(counts).T, dtype=torch.float32)

        together = _off_diagonal(self._named.T @ self._named)
        ahead = sum(
            scaled(turn_films[:-step], rows=weight * (dialogue_of_turn[:-step] == dialogue_of_turn[step:])).T
            @ turn_films[step:]
            for step, weight in TURNS_AHEAD.items()
        )
        ahead = _off_diagonal(ahead)
        links = [
            scaled(together, rows=1 / (times + 5)),
            scaled(together, (times + 3) ** -0.5, (times + 3) ** -0.5),
            scaled(ahead, rows=1 / (ahead.sum(1) + 5)),
        ]
        self._links = sparse.hstack(links, "csr")
        self._film_rarity = rarity(self._named)
        self._dialogues_by_film = csr_array(unit_rows(scaled(self._named, columns=self._film_rarity)).T)

        self._speakers = Speakers(phrasing[speakers], brought_up, trends[-1].repeat(2))

        shown = visible[dialogue_of_turn[cases]]
        self._case_films, gists_CD = turn_films[cases[shown]], archive.get("gists")[shown].float()
        self._gists_CD, self._gist_axes = by_columns(gists_CD), archive.get("gist_axes")
        self.film_gists_ID = functional.normalize(weighted(csr_array(self._case_films.T), gists_CD))
        words = archive.get_incidence("words", BUCKETS)[np.flatnonzero(shown)]
        self.word_rarity = rarity(words)
        films_by_word = csr_array(words.T @ self._case_films)
        weights = uncommon(words) * self.word_rarity / (films_by_word.sum(1) + 20)
        self._films_by_word = scaled(films_by_word, rows=weights)
        self.cases_I = torch.from_numpy(self._case_films.sum(0))

    def links(self, films: np.ndarray) -> Tensor:
        """Films by kinds of link by all films: how each of `films` goes with every film."""
        return torch.unflatten(dense(self._links[films]), 1, (-1, len(self.cases_I)))

    def with_words(self, words: csr_array) -> Tensor:
        return dense(words @ self._films_by_word)

    def gists_of(self, turns: Turns) -> Tensor:
        return functional.normalize(weighted(turns.weights(GIST), turns.vectors) @ self._gist_axes)

    def neighbours(self, turns: Turns, gists_BD: Tensor) -> Iterator[Tensor]:
        """The films of the cases, dialogues and speakers most like each context: in gist, films and phrasing."""
        yield votes(12 * gists_BD @ self._gists_CD.T, self._case_films)
        films = unit_rows(scaled(turns.weights(RECENT) @ turns.films, columns=self._film_rarity))
        yield votes(10 * dense(films @ self._dialogues_by_film), self._named)
        yield from self._speakers.votes(turns)


def _off_diagonal(matrix: sparse.sparray) -> csr_array:
    return csr_array(sparse.triu(matrix, 1) + sparse.tril(matrix, -1))
