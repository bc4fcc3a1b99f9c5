"""Scan a text for names, longest first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wikimkg.mentions import evidence
from wikimkg.mentions.names import Name, Words
from wikimkg.mentions.phrase import Phrase
from wikimkg.titles import WORD, fold

_HIDDEN = "\0"  # in place of a word that belongs to a marked film
_BREAKS = frozenset({_HIDDEN, "\n"})


class Mention(NamedTuple):
    start: int
    end: int
    name: Name


class MentionFinder:
    def __init__(self, names: Iterable[tuple[Words, Name]], least_odds: float = 0) -> None:
        """Of the entities that share a name, the first is preferred. A film needs log-odds above `least_odds`."""
        self._least_odds = least_odds
        self._names: dict[Words, list[Name]] = defaultdict(list)
        for name_words, name in names:
            self._names[name_words].append(name)
        self._prefixes = {name[:length] for name in self._names for length in range(1, len(name) + 1)}

    def find(
        self, text: str, skip: Sequence[Sequence[int]] = (), recent: Mapping[str, int] = frozendict()
    ) -> Iterator[Mention]:
        """Each mention, in order, outside the spans in `skip`.

        `recent` says when the dialogue last named each entity. Of namesakes, the latest is meant.
        """
        for start, end in skip:
            text = text[:start] + _HIDDEN * (end - start) + text[end:]
        tokens = list(WORD.finditer(text))
        folded = tuple(fold(token[0]) for token in tokens)
        first = 0
        while first < len(tokens):
            stop = first
            while stop < len(tokens) and self._is_prefix(folded[first : stop + 1]):
                stop += 1
            while stop > first and not (name := self._resolve(Phrase(text, tokens, folded, first, stop), recent)):
                stop -= 1
            if stop > first and name:
                yield Mention(tokens[first].start(), tokens[stop - 1].end(), name)
            first = max(stop, first + 1)

    def _is_prefix(self, phrase_words: Words) -> bool:
        return phrase_words in self._prefixes or _without_possessive(phrase_words) in self._prefixes

    def _starts_name(self, folded: Words, first: int) -> bool:
        return any(folded[first : first + length] in self._names for length in range(1, 8))

    def _resolve(self, phrase: Phrase, recent: Mapping[str, int]) -> Name | None:
        names = self._names.get(phrase.words, [])
        if not names and phrase.text[phrase.end - 2 : phrase.end] in ("'s", "\u2019s"):
            names = self._names.get(_without_possessive(phrase.words), [])
        if not names or not _BREAKS.isdisjoint(phrase.text[phrase.start : phrase.end]):
            return None
        names = sorted(names, key=lambda name: -recent.get(name.entity_id, -1))
        first_of = {name.kind: name for name in reversed(names)}
        film, bonus = first_of.get("film"), 0.0
        if film and (year := phrase.year()):
            films = [name for name in names if name.kind == "film"]
            if dated := [name for name in films if name.year and abs(name.year - year) <= 1]:
                film, bonus = min(dated, key=lambda name: name.year != year), evidence.SAID_WITH_ITS_YEAR
                if phrase.has_year_as_titles_do():
                    return film
            elif phrase.has_year_as_titles_do():  # a namesake that the catalogue lacks, unless it gives no year
                film = next((name for name in films if not name.year), None)
        if film and (phrase.has_sequel_number() or phrase.runs_on(self._starts_name(phrase.folded, phrase.stop))):
            film = None  # it is a film that the catalogue lacks
        is_title = film is not None and evidence.film_odds(phrase, film) + bonus > self._least_odds
        # "Scary Movie" is a title, but "a scary movie" and "Romance" are genres.
        looks_like_title = phrase.is_quoted() or (len(phrase.words) > 1 and phrase.is_capitalised())
        if "genre" in first_of and not (is_title and looks_like_title):
            return first_of["genre"]
        if "person" in first_of and evidence.is_person(phrase):
            return first_of["person"]
        if "surname" in first_of and evidence.is_surname(phrase) and not (is_title and evidence.is_watched(phrase)):
            return first_of["surname"]
        return film if is_title else None


def _without_possessive(phrase_words: Words) -> Words:
    return (*phrase_words[:-1], phrase_words[-1].removesuffix("s"))
