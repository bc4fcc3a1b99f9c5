"""What the graph says of each film, arranged for comparing it with other films and with what was said."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import csr_array
from torch import Tensor

from wikimkg.graph.reader import Graph
from wikimkg.models.films import film_facts, film_texts, film_years
from wikimkg.models.turnrec.matrices import binary, dense, incidence, rarity, scaled, unit_rows
from wikimkg.models.turnrec.turns import BUCKETS, MOST_CHARACTERS, words_of


class Content:
    def __init__(self, graph: Graph) -> None:
        self.films, self.entities = len(graph.links), len(graph.entities)
        self.texts = film_texts(graph)
        self.title_words = [words_of(title) for title in graph.links["title"]]
        self.titles = incidence(self.title_words, BUCKETS)
        descriptions = incidence([words_of(text[:MOST_CHARACTERS]) for text in self.texts], BUCKETS)
        facts = list(film_facts(graph).values())
        traits = [unit_rows(scaled(own, columns=rarity(own))) for own in (self.titles, descriptions, *facts)]
        self._traits = sparse.hstack(traits, "csr")
        self._films_by_trait = sparse.block_diag([kind.T for kind in traits], "csr")
        self._films_by_description_word = csr_array(traits[1].T)
        self._films_by_title_word = csr_array(self.titles.T)

        any_fact = binary(sum(facts, csr_array((self.films, self.entities), dtype=np.float32)))
        itself = incidence([[entity] for entity in graph.entity_of_item], self.entities)
        is_genre = (graph.entities["kind"] == "genre").to_numpy()
        kinds = (scaled(any_fact, columns=is_genre), scaled(any_fact, columns=~is_genre), itself)
        self._films_by_entity = sparse.hstack([binary(kind).T for kind in kinds], "csr")

        years = film_years(graph)
        self._years = years.where(~years.isnan(), years.nanmedian()).nan_to_num()
        age = (self._years.quantile(0.99) - self._years).clamp(min=0)
        has_lead = (graph.entities["description_source"] == "wikipedia").to_numpy()[graph.entity_of_item]
        facts_I = torch.from_numpy(any_fact.sum(1)).log1p()
        self.own_IF = torch.stack([age / 15, (-age / 2).exp(), years.isnan(), facts_I, torch.tensor(has_lead)], dim=1)

    def likenesses(self, films: np.ndarray) -> Tensor:
        """Films by traits by all films: how alike they are in title, in description, and by each relation."""
        return torch.unflatten(dense(self._traits[films] @ self._films_by_trait), 1, (-1, self.films))

    def years_after(self, films_BM: Tensor, shortlist_BK: Tensor) -> Tensor:
        return self._years[shortlist_BK][:, None] - self._years[films_BM][..., None]

    def word_matches(self, words: csr_array, word_rarity: np.ndarray, title_rarity_I: Tensor) -> Iterator[Tensor]:
        """How much of each film's description and title is among the words."""
        rare_words = scaled(words, columns=word_rarity)
        yield dense(rare_words @ self._films_by_description_word)
        yield (in_title := dense(rare_words @ self._films_by_title_word))
        yield 8 * (in_title / title_rarity_I) ** 2

    def entity_matches(self, entities: csr_array) -> Iterator[Tensor]:
        """How many of the entities are each film's genres, its other tails, and the film itself."""
        yield from dense(entities @ self._films_by_entity).split(self.films, dim=1)
