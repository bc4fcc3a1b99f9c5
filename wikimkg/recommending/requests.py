"""What `wikimkg recommend` is asked, and how it answers."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from wikimkg.corpora.corpus import Dialogue, Message
from wikimkg.corpora.custom import messages_of, read_chats
from wikimkg.errors import WikimkgError
from wikimkg.titles import full_title
from wikimkg.userfiles.text import TextFile

MOST_MESSAGES = 10_000


@dataclass(frozen=True, slots=True)
class Recommendation:
    item_id: str
    title: str
    year: int | None
    score: float  # the model's probability for it, among the films that were not named
    reason: str


def read_request(text: str | None, file: Path | None) -> list[Dialogue]:
    if (text is None) == (file is None):
        raise WikimkgError('Give a text in quotes, such as "I loved Alien", or --dialogues FILE, but not both.')
    if file:
        return list(read_chats(TextFile(file), file))
    return [Dialogue("1", "test", "the text", messages_of([{"role": "user", "content": text}]))]


def check_request(dialogues: Sequence[Sequence[Message]], top: int) -> None:
    if top < 1:
        raise WikimkgError(f"--top is {top}. Make it 1 or more.")
    if (most := max(map(len, dialogues), default=0)) > MOST_MESSAGES:
        raise WikimkgError(f"A dialogue has {most:,} messages, and the limit is {MOST_MESSAGES:,}. Give its latest.")


def answer_as_json(dialogue_id: str, films: Sequence[Recommendation]) -> str:
    return json.dumps({"id": dialogue_id, "items": [asdict(film) for film in films]})


def format_answer(dialogue_id: str | None, films: Sequence[Recommendation]) -> str:
    lines = [f"{rank:>3}. {full_title(film.title, film.year)}: {film.reason}" for rank, film in enumerate(films, 1)]
    lines = lines or ["Every film of the catalogue has been named."]
    lines = lines if dialogue_id is None else [f"Dialogue {dialogue_id}", *lines, ""]
    # A control character in an id or a title would be a command to the terminal.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
