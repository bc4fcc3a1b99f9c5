"""The evaluation protocol's view of the dialogues: which films are targets, and what a model may see of each."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, groupby
from math import isnan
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
    seconds: float | None = None  # from the dialogue's start to the turn's last message


Context = tuple[Turn, ...]


@dataclass(frozen=True, slots=True)
class Example:
    """A recommender's turn that names films. Of that turn it holds the targets alone."""

    dialogue: int
    context: Context
    targets: tuple[int, ...]
    conversation_id: str = ""


def read_examples(graph: Graph, split: str) -> list[Example]:
    return [
        replace(dialogue, context=dialogue.context[:index], targets=tuple(dict.fromkeys(turn.items)))
        for dialogue in read_dialogues(graph, split)
        for index, turn in enumerate(dialogue.context)
        if index and turn.role == "recommender" and turn.items
    ]


def read_dialogues(graph: Graph, split: str) -> list[Example]:
    """Whole dialogues, for a model that learns from every turn. The targets are the films named after the first."""
    rows = graph.utterances[graph.utterances["split"] == split].sort_values(["conversation_id", "position"])
    columns = ["conversation_id", "role", "text", "item_ids", "entity_ids", "time_offset"]
    item_of, entity_of = graph.item_index.__getitem__, graph.entity_index.__getitem__
    messages: dict[str, list[Turn]] = {}
    for name, role, text, items, entities, seconds in rows[columns].to_numpy():
        named = tuple(map(item_of, items)), tuple(map(entity_of, entities))
        messages.setdefault(name, []).append(Turn(role, text, *named, None if isnan(seconds) else seconds))
    return [
        Example(number, turns, _later_items(turns), name)
        for number, (name, turns) in enumerate(zip(messages, map(merge_turns, messages.values()), strict=True))
    ]


def in_windows(dialogues: Iterable[Example], turns: int) -> list[Example]:
    """Cut long dialogues into parts of at most `turns`, each of which opens with the last turn of the one before.

    A part ends with its last film, whose turn keeps no words, as nothing is left to predict from them.
    """
    windows = []
    for dialogue in dialogues:
        for start in range(0, len(dialogue.context) - 1, turns - 1):
            part = dialogue.context[start : start + turns]
            if last := max((number for number, turn in enumerate(part) if turn.items), default=0):
                context = (*part[:last], replace(part[last], text=""))
                windows.append(replace(dialogue, context=context, targets=_later_items(context)))
    return windows


def merge_turns(messages: Iterable[Turn]) -> Context:
    turns = []
    for role, group in groupby(messages, attrgetter("role")):
        texts, items, entities, seconds = zip(
            *map(attrgetter("text", "items", "entities", "seconds"), group), strict=True
        )
        text = " ".join(" ".join(texts).split())
        turns.append(Turn(role, text, tuple(chain(*items)), tuple(chain(*entities)), seconds[-1]))
    return tuple(turns)


def mentioned_items(context: Context) -> list[int]:
    """The context's distinct films, latest first."""
    return list(dict.fromkeys(item for turn in reversed(context) for item in reversed(turn.items)))


def target_counts(graph: Graph) -> Tensor:
    """How often each film is a training target."""
    return _counts(graph, (target for example in read_examples(graph, "train") for target in example.targets))


def mention_counts(graph: Graph) -> Tensor:
    """How often either speaker names each film in the training dialogues."""
    marked = graph.utterances.loc[graph.utterances["split"] == "train", "item_ids"]
    return _counts(graph, (graph.item_index[item_id] for item_id in chain.from_iterable(marked)))


def _later_items(turns: Context) -> tuple[int, ...]:
    return tuple(item for turn in turns[1:] for item in turn.items)


def _counts(graph: Graph, items: Iterable[int]) -> Tensor:
    return torch.tensor(list(items), dtype=torch.long).bincount(minlength=len(graph.links))
