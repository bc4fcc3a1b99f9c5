"""The figures that the re-ranker weighs for each shortlisted film."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from wikimkg.graph.reader import Graph
from wikimkg.models.turnrec.content import Content
from wikimkg.models.turnrec.matrices import dense, weighted, wide_product
from wikimkg.models.turnrec.memory import Memory
from wikimkg.models.turnrec.turns import PARTS, Turns

LATEST_FILMS = 8
AS_NAMED = slice(1, 7)  # the figures that say how the context named a film, which are 0 for the others


def figures_for(graph: Graph) -> int:
    """Each relation of the graph adds four."""
    return 89 + 4 * graph.triples["relation"].nunique()


@dataclass(frozen=True)
class Evidence:
    """It is gathered on the processor, in fp32."""

    content: Content
    memory: Memory
    film_vectors_ID: Tensor

    @cached_property
    def _title_rarity_I(self) -> Tensor:
        return torch.from_numpy(self.content.titles @ self.memory.word_rarity + 1e-6)

    def gather(self, turns: Turns, log_chances_BI: Tensor, size: int) -> tuple[Tensor, Tensor]:
        """Each context's shortlist, which has its own films and then the first stage's best, and their figures."""
        times_BI, recency_BI, *views = turns.films_by_view
        named_BI = times_BI > 0
        shortlist_BK = (log_chances_BI + 1000 * named_BI).topk(min(size, named_BI.shape[1])).indices
        own_BK = log_chances_BI.gather(1, shortlist_BK)
        as_named = [named_BI, dense(turns.latest_first()), dense(turns.suggested), *views]
        of_context = [
            log_chances_BI.masked_fill(named_BI, -20).amax(1),
            torch.from_numpy(turns.lengths).log(),
            *(view_BI.sum(1).log1p() for view_BI in (named_BI, *views)),
        ]
        figures = [
            own_BK,
            *(figure_BI.gather(1, shortlist_BK) for figure_BI in as_named),  # these are AS_NAMED
            times_BI.gather(1, shortlist_BK).log1p(),
            own_BK.argsort(dim=1, descending=True).argsort(dim=1).log1p(),
            *(figure_B[:, None].expand_as(own_BK) for figure_B in of_context),
            *self.memory.popularity_IF[shortlist_BK].unbind(-1),
            *self.content.own_IF[shortlist_BK].unbind(-1),
            *self._by_films(recency_BI, views, shortlist_BK),
            *self._by_words(turns, shortlist_BK),
        ]
        return shortlist_BK, torch.stack(figures, dim=1).half()

    def _by_films(self, recency_BI: Tensor, views: list[Tensor], shortlist_BK: Tensor) -> Iterator[Tensor]:
        """Each link to the context's latest films: at its strongest, and averaged in each view of the context."""
        most = int(recency_BI.count_nonzero(1).max())  # one place more, so that batches agree on an empty one
        recency_BM, films_BM = recency_BI.topk(min(LATEST_FILMS, recency_BI.shape[1], most + 1))
        films_BM = torch.where(recency_BM > 0, films_BM, films_BM[:, :1])
        weights_BVM = functional.normalize(
            torch.stack([view_BI.gather(1, films_BM) for view_BI in views], 1) * (recency_BM > 0)[:, None],
            p=1,
            dim=2,
            eps=1e-30,
        )

        def summaries(links_BFMK: Tensor) -> Tensor:
            strongest_BF1K = (links_BFMK * recency_BM.clamp(max=1)[:, None, :, None]).amax(2, keepdim=True)
            return torch.cat([weights_BVM[:, None] @ links_BFMK, strongest_BF1K], dim=2).flatten(1, 2)

        films, row_BM = films_BM.unique(return_inverse=True)

        def own(links: Tensor) -> Tensor:
            """From the distinct films' links of each kind with every film."""
            rows_BFM = row_BM[:, None] * links.shape[1] + torch.arange(links.shape[1])[:, None]
            return links.take(rows_BFM[..., None] * links.shape[2] + shortlist_BK[:, None, None])

        yield from (200 * summaries(own(self.memory.links(films.numpy())))).log1p().unbind(1)
        yield from summaries(own(self.content.likenesses(films.numpy()))).sqrt().unbind(1)
        texts_BMK = _products(self.film_vectors_ID[films_BM], self.film_vectors_ID, shortlist_BK)
        years_BMK = self.content.years_after(films_BM, shortlist_BK)
        others_BFMK = torch.stack([texts_BMK, (-years_BMK.abs() / 6).exp(), (years_BMK / 4).tanh()], dim=1)
        yield from summaries(others_BFMK).unbind(1)

    def _by_words(self, turns: Turns, shortlist_BK: Tensor) -> Iterator[Tensor]:
        def own(values: Tensor) -> Tensor:
            """From a row for each view of each context, or for each context, to views by contexts by films."""
            values_VBI = torch.unflatten(values, 0, (-1, len(shortlist_BK)))
            return values_VBI.gather(2, shortlist_BK.expand(len(values_VBI), -1, -1))

        views = turns.weights(*PARTS)
        said_BVD = functional.normalize(weighted(views, turns.vectors)).unflatten(0, (len(PARTS), -1)).transpose(0, 1)
        yield from _products(said_BVD, self.film_vectors_ID, shortlist_BK).unbind(1)
        # A title's words say nothing that its film does not.
        words = wide_product(views, turns.words(self.content.title_words))
        words.data = words.data.clip(max=1)
        for match in self.content.word_matches(words, self.memory.word_rarity, self._title_rarity_I):
            yield from own(match).log1p()
        for match in self.content.entity_matches(views @ turns.entities):
            yield from own(match).clamp(max=2)
        with_words_VBK = own(self.memory.with_words(words))
        yield from (100 * with_words_VBK).log1p()
        yield from (1000 * with_words_VBK / (self.memory.cases_I[shortlist_BK] + 5)).log1p()
        gists_BD = self.memory.gists_of(turns)
        yield _products(gists_BD[:, None], self.memory.film_gists_ID, shortlist_BK)[:, 0]
        for votes in self.memory.neighbours(turns, gists_BD):
            yield from (500 * own(votes)).log1p()


def _products(vectors_BMD: Tensor, films_ID: Tensor, shortlist_BK: Tensor) -> Tensor:
    """Of each context's vectors with its shortlisted films'. Films on no shortlist are never read."""
    listed, column_BK = shortlist_BK.unique(return_inverse=True)
    return (vectors_BMD @ films_ID.index_select(0, listed).T).gather(
        2, column_BK[:, None].expand(-1, vectors_BMD.shape[1], -1)
    )
