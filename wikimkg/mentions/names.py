"""The names that people use for a graph's entities, as folded words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from wordfreq import zipf_frequency

from wikimkg.titles import without_article, words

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


@dataclass(frozen=True, slots=True)
class Name:
    entity_id: str
    kind: Literal["genre", "person", "surname", "film"]
    year: int | None = None


def commonness(word: str) -> float:
    """The word's frequency in everyday English on the Zipf scale: 7 for "it", 4.3 for "alien", 3.2 for "deadpool"."""
    return zipf_frequency(word, "en")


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


def film_names(films: Iterable[tuple[str, str, int | None]]) -> Iterator[tuple[Words, Name]]:
    """The names of each (entity_id, title, year), with and without a leading article, in the order given."""
    for entity_id, title, year in films:
        for name in {words(title), without_article(words(title))} - {()}:
            yield name, Name(entity_id, "film", year)


def _plural(name: Words) -> Words:
    *rest, last = name
    if last.endswith("y"):
        return (*rest, f"{last[:-1]}ies")
    return (*rest, f"{last}es" if last.endswith("hero") else f"{last}s")
