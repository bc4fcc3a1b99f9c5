"""What every corpus becomes: a catalogue of films and a table of utterances."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.titles import split_title

type Role = Literal["seeker", "recommender"]
type Span = tuple[int, int] | tuple[()]

VALIDATION_SHARE = 0.1


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    text: str
    item_ids: list[str] = field(default_factory=list)
    item_spans: list[Span] = field(default_factory=list)
    time_offset: float | None = None


@dataclass(frozen=True, slots=True)
class Dialogue:
    id: str
    split: str
    origin: str  # file and line, for errors
    messages: list[Message]


@dataclass(frozen=True)
class Corpus:
    catalogue: pd.DataFrame  # item_id, title, year
    utterances: pd.DataFrame  # all the graph's columns but entity_ids
    credit: str
    checksums: dict[str, str]  # of the files that were read


def assemble(
    names: Mapping[str, str], dialogues: Sequence[Dialogue], seed: int, credit: str, checksums: dict[str, str]
) -> Corpus:
    """Make a corpus from each item_id's "Title (year)" and the dialogues."""
    _check_unique(dialogues)
    catalogue = pd.DataFrame(
        [(item_id, *split_title(name)) for item_id, name in sorted(names.items())],
        columns=["item_id", "title", "year"],
    ).astype({"year": "Int32"})

    held_out = _validation_ids(dialogues, seed)
    rows = []
    for dialogue in dialogues:
        split = "valid" if dialogue.id in held_out else dialogue.split
        turn, speaker = -1, None
        for position, message in enumerate(dialogue.messages):
            turn += message.role != speaker
            speaker = message.role
            said = (message.role, message.text, message.time_offset, message.item_ids, message.item_spans)
            rows.append((dialogue.id, split, position, turn, *said))
    columns = ["conversation_id", "split", "position", "turn", "role", "text", "time_offset", "item_ids", "item_spans"]
    return Corpus(catalogue, pd.DataFrame(rows, columns=columns).astype({"time_offset": float}), credit, checksums)


def _check_unique(dialogues: Sequence[Dialogue]) -> None:
    first: dict[str, Dialogue] = {}
    for dialogue in dialogues:
        if (earlier := first.setdefault(dialogue.id, dialogue)) is not dialogue:
            raise WikimkgError(
                f"{dialogue.origin}: dialogue {dialogue.id} already stands at {earlier.origin}. "
                "Remove one of them, or give it another id."
            )


def _validation_ids(dialogues: Sequence[Dialogue], seed: int) -> set[str]:
    """A tenth of the training dialogues, unless the corpus has its own. A hash picks them, so order plays no part."""
    if any(dialogue.split == "valid" for dialogue in dialogues):
        return set()
    training = [dialogue.id for dialogue in dialogues if dialogue.split == "train"]
    training.sort(key=lambda id_: hashlib.sha256(f"{seed}:{id_}".encode()).digest())
    return set(training[: max(1, round(len(training) * VALIDATION_SHARE))]) if len(training) > 1 else set()
