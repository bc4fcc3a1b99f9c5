"""ReDial: JSON Lines dialogues in which `@123` stands for a film of the catalogue."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from wikimkg.corpora.corpus import (
    MAX_MESSAGE_CHARACTERS,
    Corpus,
    Dialogue,
    Message,
    Role,
    Span,
    assemble,
    catalogue_of_names,
)
from wikimkg.corpora.files import CorpusFiles, read_dialogue_lines
from wikimkg.errors import WikimkgError
from wikimkg.titles import full_title, split_title, unescape
from wikimkg.userfiles.columns import whole_number

CREDIT = "ReDial, by Li et al. (NeurIPS 2018). CC BY 4.0."
CATALOGUE = "movies_with_mentions.csv"


class _Record(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class _Message(_Record):
    text: str = Field(max_length=MAX_MESSAGE_CHARACTERS)
    sender_worker_id: str
    time_offset: float | None = None


class _Dialogue(_Record):
    conversation_id: str
    initiator_worker_id: str
    messages: list[_Message]
    # The corpus writes an empty mapping as [].
    movie_mentions: Annotated[dict[str, str | None], BeforeValidator(lambda value: value or {})] = {}


def read_redial(location: Path, seed: int) -> Corpus:
    files = CorpusFiles(location, "train_data.jsonl")
    names = _read_catalogue(files)
    titles = {item_id: full_title(*split_title(name)) for item_id, name in names.items()}
    splits = ["train", "valid", "test"] if "valid_data.jsonl" in files else ["train", "test"]
    dialogues = [dialogue for split in splits for dialogue in _read_dialogues(files, split, titles)]
    return assemble(catalogue_of_names(names), dialogues, seed, CREDIT, files.checksums)


def write_out(role: Role, text: str, titles: Mapping[str, str], time_offset: float | None = None) -> Message:
    """Replace each `@id` by its film's title. Any other `@` is plain text."""
    written = ""
    item_ids: list[str] = []
    spans: list[Span] = []
    for piece in re.split(r"(@\d+)", unescape(text)):
        if piece.startswith("@") and (title := titles.get(piece[1:])):
            item_ids.append(piece[1:])
            spans.append((len(written), len(written) + len(title)))
            piece = title
        written += piece
    return Message(role, written, item_ids, spans, time_offset)


def _read_catalogue(files: CorpusFiles) -> dict[str, str]:
    names: dict[str, str] = {}
    for place, (cell, name) in files.rows(CATALOGUE, "movieId", "movieName"):
        item_id = whole_number(cell)
        if not item_id.isdecimal() or not name:
            raise WikimkgError(f"{place}: expected a numeric movieId and a movieName, not {cell!r} and {name!r}.")
        if names.setdefault(item_id, name) != name:
            raise WikimkgError(f"{place}: movieId {item_id} already stands for {names[item_id]!r}. Keep one of them.")
    return names


def _read_dialogues(files: CorpusFiles, split: str, titles: Mapping[str, str]) -> Iterator[Dialogue]:
    for place, record in read_dialogue_lines(files.text(f"{split}_data.jsonl"), _Dialogue):
        for item_id, name in record.movie_mentions.items():
            if name and item_id not in titles:
                raise WikimkgError(f"{place}: film {item_id} ({name.strip()}) is not in {CATALOGUE}. Add it there.")
        messages = [
            write_out(
                "seeker" if message.sender_worker_id == record.initiator_worker_id else "recommender",
                message.text,
                titles,
                message.time_offset,
            )
            for message in record.messages
        ]
        yield Dialogue(record.conversation_id, split, place, messages)
