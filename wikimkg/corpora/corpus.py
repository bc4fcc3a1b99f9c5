"""What every corpus becomes: a catalogue of films and a table of utterances."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.titles import Film, catalogue_of, split_title

type Role = Literal["seeker", "recommender"]
type Span = tuple[int, int] | tuple[()]

HELD_OUT_SHARE = 0.1
MAX_MESSAGE_CHARACTERS = 100_000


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
    catalogue: pd.DataFrame  # the fields of `Film`
    utterances: pd.DataFrame  # all the graph's columns but entity_ids
    credit: str
    checksums: dict[str, str]  # of the files that were read
    marks_films: bool  # if not, item_ids is empty until the films are found in the text


def catalogue_of_names(names: Mapping[str, str]) -> pd.DataFrame:
    """From each item_id's "Title (year)"."""
    return catalogue_of(Film(item_id, *split_title(name)) for item_id, name in names.items())


def assemble(
    catalogue: pd.DataFrame,
    dialogues: Sequence[Dialogue],
    seed: int,
    credit: str,
    checksums: dict[str, str],
    marks_films: bool = True,
) -> Corpus:
    _check_unique(dialogues)
    rows = []
    for dialogue in hold_out(dialogues, "valid", seed):
        turn, speaker = -1, None
        for position, message in enumerate(dialogue.messages):
            turn += message.role != speaker
            speaker = message.role
            said = (message.role, message.text, message.time_offset, message.item_ids, message.item_spans)
            rows.append((dialogue.id, dialogue.split, position, turn, *said))
    columns = ["conversation_id", "split", "position", "turn", "role", "text", "time_offset", "item_ids", "item_spans"]
    utterances = pd.DataFrame(rows, columns=columns).astype({"time_offset": float})
    return Corpus(catalogue.sort_values("item_id", ignore_index=True), utterances, credit, checksums, marks_films)


def _check_unique(dialogues: Sequence[Dialogue]) -> None:
    first: dict[str, Dialogue] = {}
    for dialogue in dialogues:
        if (earlier := first.setdefault(dialogue.id, dialogue)) is not dialogue:
            raise WikimkgError(
                f"{dialogue.origin}: dialogue {dialogue.id} already stands at {earlier.origin}. "
                "Remove one of them, or give it another id."
            )


def hold_out(dialogues: Sequence[Dialogue], split: str, seed: int) -> Sequence[Dialogue]:
    """Move a tenth of the training dialogues to `split`, unless it has some. A hash picks them, not their order."""
    training = [dialogue.id for dialogue in dialogues if dialogue.split == "train"]
    if len(training) < 2 or any(dialogue.split == split for dialogue in dialogues):
        return dialogues
    training.sort(key=lambda id_: hashlib.sha256(f"{seed}:{id_}".encode()).digest())
    moved = set(training[: max(1, round(len(training) * HELD_OUT_SHARE))])
    return [replace(dialogue, split=split) if dialogue.id in moved else dialogue for dialogue in dialogues]
