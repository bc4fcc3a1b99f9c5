"""INSPIRED: one tab-separated row per utterance, with its films in a column of their own."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from wikimkg.corpora.corpus import Corpus, Dialogue, Message, Role, Span, assemble, catalogue_of_names
from wikimkg.corpora.files import CorpusFiles
from wikimkg.errors import WikimkgError
from wikimkg.titles import WORD, fold, split_title, without_article, words
from wikimkg.userfiles.columns import whole_number

CREDIT = "INSPIRED, by Hayati et al. (EMNLP 2020). No licence is stated: do not redistribute its text."
FILES = {"train": "train.tsv", "valid": "dev.tsv", "test": "test.tsv"}
_ROLES: dict[str, Role] = {"seeker": "seeker", "recommender": "recommender"}


def read_inspired(location: Path, seed: int) -> Corpus:
    files = CorpusFiles(location, FILES["train"])
    splits = [split for split, name in FILES.items() if split != "valid" or name in files]
    dialogues = [dialogue for split in splits for dialogue in _read_dialogues(files, split)]
    names = {name: name for dialogue in dialogues for message in dialogue.messages for name in message.item_ids}
    if not names:
        raise WikimkgError(f"No row in {location} has anything in its movies column. Check --data.")
    return assemble(catalogue_of_names(names), dialogues, seed, CREDIT, files.checksums)


def _read_dialogues(files: CorpusFiles, split: str) -> Iterator[Dialogue]:
    origins: dict[str, str] = {}
    numbered: dict[str, list[tuple[int, Message]]] = defaultdict(list)
    for place, row in files.rows(FILES[split], "dialog_id", "utt_id", "speaker", "text", "movies"):
        dialogue_id, cell, speaker, text, movies = row
        if speaker.casefold() not in _ROLES:
            raise WikimkgError(f"{place}: the speaker is {speaker!r}. Make it SEEKER or RECOMMENDER.")
        if not dialogue_id or not (number := whole_number(cell)).isdecimal():
            raise WikimkgError(f"{place}: expected a dialog_id and a numeric utt_id, not {dialogue_id!r} and {cell!r}.")
        origins.setdefault(dialogue_id, place)
        numbered[dialogue_id].append((int(number), _message(_ROLES[speaker.casefold()], text, movies)))
    for dialogue_id, messages in numbered.items():
        messages.sort(key=lambda pair: pair[0])
        yield Dialogue(dialogue_id, split, origins[dialogue_id], [message for _, message in messages])


def _message(role: Role, text: str, movies: str) -> Message:
    text = text.replace("QUOTATION_MARK", '"')
    spans = {name: _locate(name, text) for name in map(str.strip, movies.split(";")) if name}
    in_order = sorted(spans, key=lambda name: spans[name] or (len(text),))
    return Message(role, text, in_order, [spans[name] for name in in_order])


def _locate(name: str, text: str) -> Span:
    """Where the text names the film. Speakers use their own words, so it may not."""
    title, _ = split_title(name)
    tokens = list(WORD.finditer(text))
    folded = tuple(fold(token[0]) for token in tokens)
    for part in (title, *title.split(":")):
        for wanted in (words(part), without_article(words(part))):
            for start in range(len(folded)):
                if wanted and folded[start : start + len(wanted)] == wanted:
                    return tokens[start].start(), tokens[start + len(wanted) - 1].end()
    return ()
