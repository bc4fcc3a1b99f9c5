"""A user's own corpus: a list of films and, optionally, dialogues in chat form that name them in plain text."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from wikimkg.corpora.corpus import MAX_MESSAGE_CHARACTERS, Corpus, Dialogue, Message, Role, assemble, hold_out
from wikimkg.corpora.files import first_fault, read_dialogue_lines
from wikimkg.errors import WikimkgError
from wikimkg.folders import sha256
from wikimkg.userfiles.text import TextFile
from wikimkg.userfiles.title_list import SUFFIXES, read_title_list

CREDIT = "The user's own data."

_CATALOGUE_WORDS = {"catalogue", "catalog", "films", "movies", "titles", "items"}
_DIALOGUE_WORDS = {"dialogues", "dialogs", "conversations", "chats"}
_OTHER_WORDS = {"readme", "licence", "license", "overrides", "links"}
_SPLITS = {"train": "train", "training": "train", "valid": "valid", "validation": "valid", "val": "valid"}
_SPLITS |= {"dev": "valid", "test": "test"}
_ROLES: dict[str, Role] = {
    **dict.fromkeys(["user", "human", "seeker"], "seeker"),
    **dict.fromkeys(["assistant", "model", "recommender"], "recommender"),
}
_NOT_SPEAKERS = {"system", "developer", "tool", "function"}


def _folded(value: object) -> object:
    return value.strip().casefold() if isinstance(value, str) else value


def _text_of(content: object) -> object:
    """Chat APIs write a message's content as a text, a list of parts, or null beside a tool call."""
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        return " ".join(part for part in parts if isinstance(part, str))
    return "" if content is None else content


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Message(_Record):
    role: Annotated[str, BeforeValidator(_folded)]
    content: Annotated[str, Field(max_length=MAX_MESSAGE_CHARACTERS), BeforeValidator(_text_of)] = ""


class _Dialogue(_Record):
    id: str | None = Field(None, validation_alias=AliasChoices("id", "conversation_id"))
    split: Annotated[
        Literal["train", "valid", "test"] | None, BeforeValidator(lambda name: _SPLITS.get(str(_folded(name)), name))
    ] = None
    messages: list[_Message]


def read_custom(data: Path, dialogue_files: Sequence[Path], seed: int) -> Corpus:
    """`data` is the catalogue, or a folder with it. `dialogue_files` take the place of that folder's dialogues."""
    catalogue_file = data
    if data.is_dir():
        catalogue_file, found = _sort_out(data)
        dialogue_files = dialogue_files or found
    catalogue = read_title_list(catalogue_file).drop_duplicates("item_id")
    checksums = {catalogue_file.name: sha256(catalogue_file)}
    dialogues: list[Dialogue] = []
    for number, path in enumerate(dialogue_files, 1):
        text = TextFile(path)
        checksums[f"{path.name} ({number})" if path.name in checksums else path.name] = text.checksum
        dialogues += read_chats(text, path)
    return assemble(catalogue, hold_out(dialogues, "test", seed), seed, CREDIT, checksums, marks_films=False)


def _sort_out(folder: Path) -> tuple[Path, list[Path]]:
    """Tell the folder's catalogue from its dialogues."""
    files = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.casefold() in (*SUFFIXES, ".json") and not path.name.startswith((".", "~"))
        if not _name_words(path) & _OTHER_WORDS
    ]
    dialogue_files = [path for path in files if _holds_dialogues(path)]
    others = [path for path in files if path not in dialogue_files]
    lists = [path for path in others if _name_words(path) & _CATALOGUE_WORDS] or others
    if len(lists) != 1:
        found = f"several files that could list its films ({', '.join(path.name for path in lists)})"
        raise WikimkgError(
            f"{folder} has {found if lists else 'no list of films, such as catalogue.csv'}. "
            "Give the list to --data, and any dialogues to --dialogues."
        )
    return lists[0], dialogue_files


def _holds_dialogues(path: Path) -> bool:
    """By name as well as content, so that a damaged file of dialogues gets its error and is not passed over."""
    if _name_words(path) & _DIALOGUE_WORDS:
        return True
    if "json" not in path.suffix.casefold():
        return False
    return bool(_name_words(path) & _SPLITS.keys()) or any('"messages"' in line for line in TextFile(path).lines[:50])


def _name_words(path: Path) -> set[str]:
    return set(re.findall("[a-z]+", path.stem.casefold()))


def read_chats(text: TextFile, path: Path) -> Iterator[Dialogue]:
    named = {_SPLITS[word] for word in _name_words(path) & _SPLITS.keys()}
    file_split = named.pop() if len(named) == 1 else "train"
    for number, (place, record) in enumerate(read_dialogue_lines(text, _Dialogue), 1):
        yield Dialogue(record.id or f"{path.stem}-{number}", record.split or file_split, place, _spoken(record, place))


def messages_of(messages: object) -> list[Message]:
    """From a list of messages in chat form."""
    try:
        return _spoken(_Dialogue.model_validate({"messages": messages}), "The dialogue")
    except ValidationError as error:
        raise WikimkgError(
            f'{first_fault(error)}. Give a text, or messages like {{"role": "user", "content": "I loved Alien"}}.'
        ) from None


def _spoken(record: _Dialogue, place: str) -> list[Message]:
    for message in record.messages:
        if message.role not in _ROLES.keys() | _NOT_SPEAKERS:
            raise WikimkgError(f"{place}: a message's role is {message.role!r}. Make it user or assistant.")
    if record.messages and not any("content" in message.model_fields_set for message in record.messages):
        raise WikimkgError(f'{place}: no message has a "content". Put each message\'s text under that key.')
    return [Message(_ROLES[message.role], message.content) for message in record.messages if message.role in _ROLES]
