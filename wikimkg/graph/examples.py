"""The evaluation protocol's view of the dialogues: which films are targets, and what a model may see of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from operator import attrgetter

import torch
from torch import Tensor

from wikimkg.graph.reader import Graph


@dataclass(frozen=True, slots=True)
class Turn:
    """One speaker's consecutive messages. Films and entities are the graph's indices, in order of mention."""

    role: str
    text: str
    items: tuple[int, ...]
    entities: tuple[int, ...]


Context = tuple[Turn, ...]


@dataclass(frozen=True, slots=True)
class Example:
    """A recommender's turn that names films. Of that turn it holds the targets alone."""

    dialogue: int
    context: Context
    targets: tuple[int, ...]


def read_examples(graph: Graph, split: str) -> list[Example]:
    return [
        Example(number, turns[:index], tuple(dict.fromkeys(turn.items)))
        for number, turns in enumerate(_dialogues(graph, split))
        for index, turn in enumerate(turns)
        if index and turn.role == "recommender" and turn.items
    ]


def target_counts(graph: Graph) -> Tensor:
    """How often each film is a training target."""
    targets = [target for example in read_examples(graph, "train") for target in example.targets]
    return torch.tensor(targets, dtype=torch.long).bincount(minlength=len(graph.links))


def _dialogues(graph: Graph, split: str) -> Iterator[Context]:
    rows = graph.utterances[graph.utterances["split"] == split].sort_values(["conversation_id", "position"])
    for _, dialogue in groupby(rows.itertuples(), attrgetter("conversation_id")):
        turns = []
        for _, group in groupby(dialogue, attrgetter("turn")):
            roles, texts, item_ids, entity_ids = zip(
                *map(attrgetter("role", "text", "item_ids", "entity_ids"), group), strict=True
            )
            items = tuple(graph.item_index[item_id] for item_id in chain(*item_ids))
            entities = tuple(graph.entity_index[entity_id] for entity_id in chain(*entity_ids))
            turns.append(Turn(roles[0], " ".join(" ".join(texts).split()), items, entities))
        yield tuple(turns)
