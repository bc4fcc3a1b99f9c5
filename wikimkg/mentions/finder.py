"""Scan a text for names, longest first, and add the result to the utterances."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import pandas as pd

from wikimkg.mentions import evidence
from wikimkg.mentions.evidence import Phrase
from wikimkg.mentions.names import Name, Words, film_names, genre_names, person_names
from wikimkg.titles import WORD, fold, titles_of

_HIDDEN = "\0"  # in place of a word that belongs to a marked film


class MentionFinder:
    def __init__(self, names: Iterable[tuple[Words, Name]]) -> None:
        """Of the entities that share a name, the first is preferred."""
        self._names: dict[Words, list[Name]] = defaultdict(list)
        for name_words, name in names:
            self._names[name_words].append(name)
        self._prefixes = {name[:length] for name in self._names for length in range(1, len(name) + 1)}

    def find(self, text: str, skip: Sequence[Sequence[int]] = ()) -> Iterator[tuple[int, str]]:
        """The start and entity_id of each mention, in order, outside the spans in `skip`."""
        for start, end in skip:
            text = text[:start] + _HIDDEN * (end - start) + text[end:]
        tokens = list(WORD.finditer(text))
        folded = tuple(fold(token[0]) for token in tokens)
        first = 0
        while first < len(tokens):
            stop = first
            while stop < len(tokens) and self._is_prefix(folded[first : stop + 1]):
                stop += 1
            while stop > first and not (name := self._resolve(Phrase(text, tokens, folded, first, stop))):
                stop -= 1
            if stop > first and name:
                yield tokens[first].start(), name.entity_id
            first = max(stop, first + 1)

    def _is_prefix(self, phrase_words: Words) -> bool:
        return phrase_words in self._prefixes or _without_possessive(phrase_words) in self._prefixes

    def _resolve(self, phrase: Phrase) -> Name | None:
        names = self._names.get(phrase.words, [])
        if not names and phrase.text[phrase.end - 2 : phrase.end] in ("'s", "\u2019s"):
            names = self._names.get(_without_possessive(phrase.words), [])
        if not names or _HIDDEN in phrase.text[phrase.start : phrase.end]:
            return None
        first_of = {name.kind: name for name in reversed(names)}
        if "film" in first_of and (year := phrase.year()):
            dated = [name for name in names if name.year and abs(name.year - year) <= 1]
            if dated:
                return min(dated, key=lambda name: name.year != year)
            if "(" in phrase.text[phrase.end : phrase.end + 3]:  # a namesake that the catalogue lacks
                del first_of["film"]
        is_title = "film" in first_of and evidence.is_film(phrase)
        # "Scary Movie" is a title, but "a scary movie" and "Romance" are genres.
        looks_like_title = phrase.is_quoted() or (len(phrase.words) > 1 and phrase.is_capitalised())
        if "genre" in first_of and not (is_title and looks_like_title):
            return first_of["genre"]
        if "person" in first_of and evidence.is_person(phrase):
            return first_of["person"]
        if "surname" in first_of and evidence.is_surname(phrase) and not (is_title and phrase.is_watched()):
            return first_of["surname"]
        return first_of["film"] if is_title else None


def _without_possessive(phrase_words: Words) -> Words:
    return (*phrase_words[:-1], phrase_words[-1].removesuffix("s"))


def graph_finder(
    links: pd.DataFrame, entities: pd.DataFrame, triples: pd.DataFrame, utterances: pd.DataFrame
) -> MentionFinder:
    """A title that several films share means the one most marked in the training dialogues."""
    marked = Counter(chain.from_iterable(utterances.loc[utterances["split"] == "train", "item_ids"]))
    films = sorted(
        zip(links["item_id"], links["entity_id"], titles_of(links), strict=True),
        key=lambda film: (-marked[film[0]], film[0]),
    )
    credits = Counter(triples["tail"])

    def labels(kind: str) -> dict[str, str]:
        chosen = entities[entities["kind"] == kind]
        return dict(zip(chosen["entity_id"], chosen["label"], strict=True))

    return MentionFinder(
        chain(
            genre_names(labels("genre"), credits),
            person_names(labels("person"), credits),
            film_names((entity_id, *title) for _, entity_id, title in films),
        )
    )


def add_mentions(
    utterances: pd.DataFrame, links: pd.DataFrame, entities: pd.DataFrame, triples: pd.DataFrame
) -> pd.DataFrame:
    """Add entity_ids: the films that the corpus marks and whatever else the text names, in order."""
    finder = graph_finder(links, entities, triples, utterances)
    entity_of = dict(zip(links["item_id"], links["entity_id"], strict=True))
    mentions = []
    for text, item_ids, spans in zip(utterances["text"], utterances["item_ids"], utterances["item_spans"], strict=True):
        found = list(finder.find(text, skip=[span for span in spans if span]))
        in_text = {entity_id for _, entity_id in found}
        for item_id, span in zip(item_ids, spans, strict=True):
            if span or entity_of[item_id] not in in_text:
                found.append((span[0] if span else len(text), entity_of[item_id]))
        mentions.append([entity_id for _, entity_id in sorted(found, key=lambda mention: mention[0])])
    return utterances.assign(entity_ids=pd.Series(mentions, utterances.index))
