"""What the training dialogues say of each film: how often it is named, with what, after what, and by whom."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from wikimkg.graph.examples import Context
from wikimkg.models.turnrec.archive import Archive
from wikimkg.models.turnrec.turns import BUCKETS, Turns, binary, dense, rarity, scaled, unit_rows, weighted

TURNS_AHEAD = {1: 1.0, 2: 0.7, 3: 0.5, 4: 0.25}
TREND_SPANS = (0.02, 0.12)  # as shares of the dialogues
GIST_DECAY, GIST_TURNS = 0.4, 12
NEIGHBOURS = 400


def fill_archive(
    archive: Archive, dialogues: Sequence[Context], turns_of: Callable[[Sequence[Context]], Turns]
) -> None:
    """Keep what `Memory` needs of the dialogues, which come oldest first."""
    turns = turns_of(dialogues)
    dialogue_of_turn = np.repeat(np.arange(len(dialogues)), turns.lengths)
    archive.put("dialogue_of_turn", dialogue_of_turn)
    archive.put("is_seeker", np.array([turn.role == "seeker" for turn in turns.turns]))
    archive.put_incidence("films", turns.films)
    archive.put_incidence("phrasing", binary(turns.weights(role="recommender") @ turns.phrasing))

    # A case is a turn that names a film, with the words of the turn before it and the gist of all before it.
    number = np.arange(len(dialogue_of_turn)) - np.searchsorted(dialogue_of_turn, dialogue_of_turn)
    cases = np.flatnonzero((np.diff(turns.films.indptr) > 0) & (number > 0))
    back = np.arange(GIST_TURNS)
    weights = (GIST_DECAY ** (back // 2) * (number[cases, None] > back)).astype(np.float32)
    earlier = torch.from_numpy(np.maximum(cases[:, None] - 1 - back, 0))
    gists = functional.embedding_bag(earlier, turns.vectors, mode="sum", per_sample_weights=torch.from_numpy(weights))
    archive.put("cases", cases)
    archive.put("gists", functional.normalize(gists).half())
    archive.put_incidence("words", turns.words[cases - 1])


class Memory:
    """The archive's dialogues, but for those in `hidden`. With none hidden, the present is the end of them all."""

    def __init__(self, archive: Archive, films: int, hidden: range = range(0)) -> None:
        dialogue_of_turn, cases = archive.get("dialogue_of_turn").numpy(), archive.get("cases").numpy()
        phrasing = archive.get_incidence("phrasing", BUCKETS)
        numbers = np.arange(phrasing.shape[0])
        visible = (numbers < hidden.start) | (numbers >= hidden.stop)
        self._scale = len(visible) / max(1, int(visible.sum()))  # so that counts mean the same in every fold

        turn_films = scaled(archive.get_incidence("films", films), rows=visible[dialogue_of_turn])
        turn_films.eliminate_zeros()
        turns = np.arange(len(dialogue_of_turn))
        dialogue_turns = csr_array((np.ones(len(turns), np.float32), (dialogue_of_turn, turns)))
        dialogue_turns = dialogue_turns[np.flatnonzero(visible)]
        self._named = binary(dialogue_turns @ turn_films)
        by_seeker = binary(scaled(dialogue_turns, columns=archive.get("is_seeker").numpy()) @ turn_films)
        self._recommended = binary(self._named - by_seeker)
        self._counts = self._named.sum(0)

        distance = np.maximum(hidden.start - numbers, numbers + 1 - hidden.stop) if hidden else numbers[::-1] + 1
        trends = (np.exp(-distance[visible] / (span * len(numbers) + 1)) for span in TREND_SPANS)
        counts = [self._counts * self._scale, self._recommended.sum(0) * self._scale]
        counts += [(trend / max(1, trend.sum()) * 300) @ self._named for trend in trends]
        self.popularity_IF = torch.tensor(np.log1p(counts).T, dtype=torch.float32)

        self._together = _off_diagonal(self._named.T @ self._named)
        ahead = sum(
            scaled(turn_films[:-step], rows=weight * (dialogue_of_turn[:-step] == dialogue_of_turn[step:])).T
            @ turn_films[step:]
            for step, weight in TURNS_AHEAD.items()
        )
        ahead = _off_diagonal(ahead)
        self._ahead = scaled(ahead, rows=1 / (ahead.sum(1) + 5))
        self._film_rarity = rarity(self._named)
        self._dialogues_by_film = csr_array(unit_rows(scaled(self._named, columns=self._film_rarity)).T)

        phrasing = phrasing[np.flatnonzero(visible)]
        self._phrasing_rarity = rarity(phrasing) * (phrasing.sum(0) > 1)
        self._dialogues_by_phrasing = csr_array(unit_rows(scaled(phrasing, columns=self._phrasing_rarity)).T)

        shown = visible[dialogue_of_turn[cases]]
        self._case_films, self._gists_CD = turn_films[cases[shown]], archive.get("gists")[shown].float()
        self._film_gists_ID = functional.normalize(weighted(csr_array(self._case_films.T), self._gists_CD))
        words = archive.get_incidence("words", BUCKETS)[np.flatnonzero(shown)]
        self.word_rarity = rarity(words)
        films_by_word = csr_array(words.T @ self._case_films)
        self._films_by_word = scaled(films_by_word, rows=self.word_rarity / (films_by_word.sum(1) + 20))

    def links(self, films: np.ndarray) -> Iterator[Tensor]:
        """How each of `films` goes with every film."""
        together, counts = self._together[films], self._counts
        yield dense(scaled(together, rows=1 / (counts[films] + 5)))
        yield dense(scaled(together, (counts[films] + 3) ** -0.5, (counts + 3) ** -0.5))
        yield dense(self._ahead[films])

    def after_words(self, words: csr_array) -> Tensor:
        return dense(words @ self._films_by_word)

    def gist_likeness(self, gists_BD: Tensor) -> Tensor:
        return gists_BD @ self._film_gists_ID.T

    def neighbours(self, turns: Turns, gists_BD: Tensor) -> Iterator[Tensor]:
        """The films of the cases and dialogues most like each context: in gist, in phrasing and in films."""
        yield from _votes(gists_BD @ self._gists_CD.T, self._case_films, (10, 25))

        phrasing = scaled(binary(turns.weights(role="recommender") @ turns.phrasing), columns=self._phrasing_rarity)
        by_phrasing = dense(unit_rows(phrasing) @ self._dialogues_by_phrasing)
        by_phrasing = functional.layer_norm(by_phrasing, by_phrasing.shape[1:], eps=1e-12)
        yield from _votes(by_phrasing, self._recommended, (0.5, 1.2))

        films = unit_rows(scaled(turns.weights(0.8) @ turns.films, columns=self._film_rarity))
        by_films = dense(films @ self._dialogues_by_film)
        yield from _votes(10 * by_films + 0.5 * by_phrasing, self._named, (1,))


def _votes(likeness_BC: Tensor, films: csr_array, sharpnesses: Sequence[float]) -> Iterator[Tensor]:
    best_BC, rows_BC = likeness_BC.topk(min(NEIGHBOURS, likeness_BC.shape[1]), sorted=False)
    starts = np.arange(len(best_BC) + 1) * best_BC.shape[1]
    for sharpness in sharpnesses:
        # Neighbours who all tie, as when there is nothing to go by, have no say.
        weights = (sharpness * best_BC).softmax(1) * ((best_BC - best_BC[:, :1]).abs() > 1e-4).any(1, keepdim=True)
        yield dense(
            csr_array((weights.flatten().numpy(), rows_BC.flatten().numpy(), starts), likeness_BC.shape) @ films
        )


def _off_diagonal(matrix: sparse.sparray) -> csr_array:
    return csr_array(sparse.triu(matrix, 1) + sparse.tril(matrix, -1))
