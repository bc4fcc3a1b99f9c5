"""A vector for every film from what the graph knows of it, so that one which no dialogue names has a good one too."""

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from wikimkg.graph.reader import Graph
from wikimkg.models.sparse import SparseMatrix

TAILS_IN_TEXT = 3
LEAST_FILMS = 3  # an entity of fewer says little that their own vectors cannot
YEAR_BANDS = 14
TEXT_AXES = 128


def film_texts(graph: Graph) -> list[str]:
    """Each film's title and year, each relation's best-known tails, and its description."""
    entities = graph.entities.set_index("entity_id")
    triples = graph.triples.assign(
        films=graph.triples.groupby("tail")["head"].transform("size"),
        tails=graph.triples.groupby("relation")["tail"].transform("nunique"),
        label=graph.triples["tail"].map(entities["label"]),
    )
    # Genres have few tails, so they come first, and are the last thing that a limit on length cuts.
    triples = triples.sort_values(["tails", "relation", "films", "label"], ascending=[True, True, False, True])
    facts: dict[str, list[str]] = {}
    for head, label in triples.groupby(["head", "relation"]).head(TAILS_IN_TEXT)[["head", "label"]].to_numpy():
        facts.setdefault(head, []).append(label)
    descriptions = entities["description"].to_dict()
    return [
        f"{title}{'' if pd.isna(year) else f' ({year})'}. {', '.join(facts.get(entity, []))}. {descriptions[entity]}"
        for title, year, entity in graph.links[["title", "year", "entity_id"]].to_numpy()
    ]


def film_facts(graph: Graph) -> dict[str, sparse.csr_array]:
    """For each relation, a matrix of films by entities."""
    shape, facts = (len(graph.entities),) * 2, {}
    for relation, triples in graph.triples.groupby("relation"):
        ends = tuple(triples[end].map(graph.entity_index).to_numpy() for end in ("head", "tail"))
        facts[str(relation)] = sparse.csr_array((np.ones(len(triples), np.float32), ends), shape)[graph.entity_of_item]
    return facts


def film_years(graph: Graph) -> Tensor:
    """NaN where there is none."""
    return torch.tensor(graph.links["year"].to_numpy(np.float32, na_value=np.nan))


class Standardiser(nn.Module):
    """An encoder's vectors crowd around one direction. This moves them apart."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(()))

    def fit(self, vectors_ND: Tensor) -> None:
        self.mean.copy_(vectors_ND.mean(0))
        self.spread.copy_((vectors_ND - self.mean).std().clamp(min=1e-6))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean) / self.spread


class Catalogue(nn.Module):
    """The fixed inputs of `FilmVectors`. A node is a film or, after the films, an entity that several films share."""

    texts: Tensor
    themes: Tensor  # the texts along their main axes
    years: Tensor

    def __init__(self, graph: Graph, text_width: int) -> None:
        super().__init__()
        self.films = len(graph.links)
        # Each relation of a film weighs the same, however many tails it has.
        facts = sparse.csr_array((self.films, len(graph.entities)), dtype=np.float32)
        for matrix in film_facts(graph).values():
            facts += matrix.multiply(np.maximum(matrix.sum(1), 1)[:, None] ** -0.5)
        shared = np.flatnonzero((facts > 0).sum(0) >= LEAST_FILMS)
        self.entities = max(1, len(shared))
        kept = facts[:, shared].tocoo()
        rows, columns = (torch.tensor(axis, dtype=torch.long) for axis in kept.coords)
        self.neighbours = SparseMatrix(rows, columns, torch.tensor(kept.data).float(), (self.films, self.entities))
        self.entity_of_item = graph.entity_of_item
        self.node_of_entity = {int(entity): self.films + place for place, entity in enumerate(shared)}
        self.node_of_entity |= {entity: item for item, entity in reversed([*enumerate(self.entity_of_item)])}
        self.register_buffer("texts", torch.zeros(self.films, text_width))
        self.register_buffer("themes", torch.zeros(self.films, min(TEXT_AXES, text_width)))
        self.register_buffer("years", _year_bands(film_years(graph)), persistent=False)

    def set_texts(self, vectors_ID: Tensor) -> None:
        standardiser = Standardiser(vectors_ID.shape[1]).to(vectors_ID.device)
        standardiser.fit(vectors_ID)
        self.texts.copy_(standardiser(vectors_ID))
        themes_ID = self.texts @ main_axes(self.texts, TEXT_AXES)
        self.themes.copy_(1.3 * themes_ID / themes_ID.std().clamp(min=1e-6))

    def unrepeatable(self) -> dict[str, Tensor]:
        """For a checkpoint. Found again on another machine, an axis might point the other way."""
        return {"themes": self.themes}

    def unmarked_nodes(self, items: tuple[int, ...], entities: tuple[int, ...]) -> list[int]:
        """What a turn names beside its marked films."""
        marked = {self.entity_of_item[item] for item in items}
        return [self.node_of_entity[e] for e in entities if e not in marked and e in self.node_of_entity]


class FilmVectors(nn.Module):
    """A film is its own vector, plus its text's, its year's and its neighbours'."""

    def __init__(self, catalogue: Catalogue, width: int, own_dropout: float, entity_dropout: float) -> None:
        super().__init__()
        self.own = nn.Parameter(torch.randn(catalogue.films, width) * 0.02)
        self.entities = nn.Parameter(torch.randn(catalogue.entities, width) * 0.02)
        self.bias = nn.Parameter(torch.zeros(catalogue.films))
        self.content = nn.Linear(catalogue.themes.shape[1] + catalogue.years.shape[1], width)
        self.content.weight.data *= 0.15
        self._own_dropout, self._entity_dropout = own_dropout, entity_dropout

    def forward(self, catalogue: Catalogue) -> Tensor:
        """The vector of each node. A film's has unit length."""
        # Now and then a film must do without its own vector, as an unseen one always does.
        own = drop_rows(self.own, self._own_dropout, self.training)
        neighbours = catalogue.neighbours(drop_rows(self.entities, self._entity_dropout, self.training))
        films = own + neighbours + self.content(torch.cat([catalogue.themes, catalogue.years], dim=1))
        return torch.cat([films * (films.square().sum(1, keepdim=True) + 1e-12).rsqrt(), self.entities])


def main_axes(vectors_ND: Tensor, count: int) -> Tensor:
    """As columns. They are found on the processor, since Apple's GPUs have no fp64."""
    axes_DD: Tensor = torch.linalg.eigh((vectors_ND.T @ vectors_ND).cpu().double()).eigenvectors
    return axes_DD[:, -count:].to(vectors_ND).contiguous()


def drop_rows(vectors: Tensor, share: float, training: bool) -> Tensor:
    return vectors * functional.dropout(vectors.new_ones(len(vectors), 1), share, training)


def _year_bands(years_I: Tensor) -> Tensor:
    """How near each film is to some years, which lie closer together where films do, and whether it has none."""
    known = years_I[~years_I.isnan()]
    centres = known.quantile(torch.linspace(0.01, 0.99, YEAR_BANDS)) if len(known) else torch.zeros(YEAR_BANDS)
    widths = torch.gradient(centres)[0].clamp(min=1)
    bands = (-(((years_I[:, None] - centres) / widths) ** 2)).exp().nan_to_num()
    return torch.cat([bands, years_I.isnan()[:, None]], dim=1)
