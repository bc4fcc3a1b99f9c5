"""The names that people use for a graph's entities, as folded words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from wikimkg.titles import ROMAN, article_first, numbered, without_article, words

type Words = tuple[str, ...]

FILM_WORDS = {"film", "films", "movie", "movies", "flick", "flicks", "genre"}

# Genres that are named by one word. Others ("family", "war", "road") count only before "movie" and the like.
_PLAIN_GENRES = {
    *("action", "adventure", "animated", "anime", "biopic", "comedy", "crime", "cyberpunk", "documentary"),
    *("drama", "dramedy", "dystopian", "fantasy", "heist", "horror", "melodrama", "mockumentary", "musical"),
    *("mystery", "noir", "parody", "romance", "satire", "slapstick", "slasher", "superhero", "suspense"),
    *("thriller", "vampire", "western", "zombie"),
}
_EVERYDAY_GENRE_NAMES = {
    "animated": ["animation", "cartoon"],
    "biographical": ["biopic", "biography"],
    "black comedy": ["dark comedy"],
    "childrens": ["kid movie", "kids movie", "kid film", "kids film", "kid friendly"],
    "comedy": ["funny", "comedic"],
    "family": ["family friendly"],
    "horror": ["scary", "spooky"],
    "independent": ["indie"],
    "martial arts": ["kung fu"],
    "parody": ["spoof"],
    "romance": ["romantic", "love story"],
    "romantic comedy": ["rom com", "romcom", "chick flick"],
    "science fiction": ["sci fi", "scifi", "syfy"],
    "sport": ["sports movie", "sports film"],
    "superhero": ["super hero"],
    "thriller": ["suspenseful"],
}

# A surname stands for a person who has this many credits, and this share of the credits under that surname.
_SURNAME_CREDITS = 5
_SURNAME_SHARE = 0.8

_OTHER_NUMERAL = ROMAN | {digits: roman for roman, digits in ROMAN.items()}


@dataclass(frozen=True, slots=True)
class Name:
    entity_id: str
    kind: Literal["genre", "person", "surname", "film"]
    year: int | None = None
    item_id: str | None = None
    facts: int = 0  # a film's triples, as a sign of how well known it is
    is_shortened: bool = False


def genre_names(labels: Mapping[str, str], credits: Counter[str]) -> Iterator[tuple[Words, Name]]:
    """Where two genres have one name ("thriller" and "thriller film"), the one with more films takes it."""
    stems: dict[Words, str] = {}
    for entity_id in sorted(labels, key=lambda entity_id: (-credits[entity_id], entity_id)):
        label = words(labels[entity_id])
        if stem := label[:-1] if label and label[-1] in FILM_WORDS else label:
            stems.setdefault(stem, entity_id)
    for stem, entity_id in stems.items():
        alone = [words(name) for name in _EVERYDAY_GENRE_NAMES.get(" ".join(stem), ())]
        if len(stem) > 1 or stem[0] in _PLAIN_GENRES:
            alone.append(stem)
        with_film_word = [(*name, word) for name in (stem, *alone) for word in FILM_WORDS]
        for name in (*alone, *map(_plural, alone), *with_film_word):
            yield name, Name(entity_id, "genre")


def person_names(labels: Mapping[str, str], credits: Counter[str]) -> Iterator[tuple[Words, Name]]:
    """Full names, with and without initials, and the surnames that point to one person. The most credited is first."""
    by_surname: dict[str, list[str]] = defaultdict(list)
    first_names = set()
    for entity_id in sorted(labels, key=lambda entity_id: (-credits[entity_id], entity_id)):
        name = words(labels[entity_id])
        if len(name) > 1:
            short = (name[0], *(word for word in name[1:] if len(word) > 1 and word != "jr"))
            for form in {name, short if len(short) > 1 else name}:
                yield form, Name(entity_id, "person")
            first_names.add(name[0])
            by_surname[short[-1]].append(entity_id)
        elif name and credits[entity_id] >= _SURNAME_CREDITS:  # known by one name
            yield name, Name(entity_id, "surname")
    for surname, people in by_surname.items():
        needed = max(_SURNAME_CREDITS, _SURNAME_SHARE * sum(credits[person] for person in people))
        if credits[people[0]] >= needed and surname not in first_names:
            yield (surname,), Name(people[0], "surname")


def film_names(films: Sequence[tuple[Name, Sequence[str]]]) -> Iterator[tuple[Words, Name]]:
    """Each film's names from its titles, in the order given. Whole titles come before anybody's short ones."""
    for is_shortened in (False, True):
        for name, titles in films:
            make_forms = _short_forms if is_shortened else _whole_forms
            for form in {form for title in titles for form in make_forms(article_first(title))} - {()}:
                yield form, replace(name, is_shortened=is_shortened)


def _whole_forms(title: str) -> set[Words]:
    """As it is written, with the other kind of numeral, and with no break at a hyphen or full stop."""
    form = words(title)
    renumbered = (*form[:-1], _OTHER_NUMERAL.get(form[-1], form[-1])) if len(form) > 1 else form
    return {form, renumbered, numbered(form) if len(form) > 2 else form, words(re.sub(r"(?<=\w)[-.](?=\w)", "", title))}


def _short_forms(title: str) -> set[Words]:
    """Without its article; a numbered title without its subtitle; a subtitle that is long enough to stand alone."""
    forms = _whole_forms(title)
    first, *rest = re.split(r": | [-\u2013] ", title)
    if rest and len(words(first)) > 1 and words(first)[-1] in _OTHER_NUMERAL:
        forms |= _whole_forms(first)
    if rest and len(without_article(words(rest[-1]))) > 2:
        forms |= _whole_forms(rest[-1])
    return (forms | set(map(without_article, forms))) - _whole_forms(title)


def _plural(name: Words) -> Words:
    *rest, last = name
    if last.endswith("y"):
        return (*rest, f"{last[:-1]}ies")
    return (*rest, f"{last}es" if last.endswith("hero") else f"{last}s")
