"""Film titles and names: cleaning them, and reducing them to words that can be compared."""

import html
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import pandas as pd
from anyascii import anyascii
from wordfreq import zipf_frequency

type Title = tuple[str, int | None]

ARTICLES = ("the", "a", "an")
ROMAN = {
    numeral: str(number)
    for number, numeral in enumerate(["ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii"], 2)
}
NUMBER_WORDS = {
    word: str(number)
    for number, word in enumerate(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve", "thirteen"],
        1,
    )
}
_PART_WORDS = {"part", "pt", "vol", "volume", "chapter", "episode"}

YEAR = r"(?:1[89]\d\d|20\d\d)"
# "(1979)", "[1979]", "(1979 film)", "(2008-2013)", and the slips "(1979" and "()".
_BRACKETED_YEAR = re.compile(rf" ?[(\[] ?(?:({YEAR})(?: film|[-\u2013] ?(?:{YEAR})?)? ?[)\]]?|\))$", re.IGNORECASE)
# Only escaped punctuation: "100%25" is a title that went through a URL, "The 10%50 Club" would not be.
_ESCAPE = re.compile(r"%(?:22|23|25|26|27|2B|3F)")
_LETTERS = r"[^\W_](?:[^\W_]|[\u0300-\u036f])*"  # an accent may be a character of its own
WORD = re.compile(rf"{_LETTERS}(?:['\u2019]{_LETTERS})*|&")


class Film(NamedTuple):
    """A row of a catalogue."""

    item_id: str
    title: str
    year: int | None
    imdb_id: str | None = None
    mentions: int = 0


def catalogue_of(films: Iterable[Film]) -> pd.DataFrame:
    types = {"item_id": "str", "title": "str", "year": "Int32", "imdb_id": "str", "mentions": "int64"}
    return pd.DataFrame(list(films), columns=Film._fields).astype(types)


def split_title(name: str) -> Title:
    """Split a catalogue's "Alien  (1979)" into the title and, if it has one, the year."""
    name = " ".join(_ESCAPE.sub(lambda escape: unquote(escape[0]), unescape(name)).split())
    if (found := _BRACKETED_YEAR.search(name)) and found.start():
        return name[: found.start()], int(found[1]) if found[1] else None
    return name, None


def films_of(catalogue: pd.DataFrame) -> list[Film]:
    table = catalogue[list(Film._fields)].astype(object)
    return [Film(*row) for row in table.where(table.notna(), None).itertuples(index=False, name=None)]


def titles_of(catalogue: pd.DataFrame) -> list[Title]:
    pairs = zip(catalogue["title"], catalogue["year"], strict=True)
    return [(title, None if pd.isna(year) else int(year)) for title, year in pairs]


def full_title(title: str, year: int | None) -> str:
    return f"{title} ({year})" if year else title


def article_first(title: str) -> str:
    """Undo a library's order: "Matrix, The" and "Avengers, The: Age of Ultron"."""
    return re.sub(r"^(.+?)(?:, ?(the|an?)| (the))(:.*)?$", r"\2\3 \1\4", title, flags=re.IGNORECASE)


def without_qualifier(page: str) -> str:
    """An article's title without what tells it from its namesakes: "Alien (film)"."""
    return re.sub(r" \([^()]*\)$", "", page)


def unescape(text: str) -> str:
    """Decode whole HTML entities only: `html.unescape` alone would also turn "cut&copy" into "cut©"."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)


@lru_cache(maxsize=1 << 17)
def fold(word: str) -> str:
    """A word in plain lower-case letters and digits."""
    return "and" if word == "&" else re.sub("[^a-z0-9]", "", anyascii(word).lower()) or word


def words(text: str) -> tuple[str, ...]:
    return tuple(map(fold, WORD.findall(text)))


def numbered(title_words: tuple[str, ...]) -> tuple[str, ...]:
    """With numbers as digits and no "part" before them, so that "Part II", "Two" and "2" agree."""
    written: list[str] = []
    for word in title_words:
        follows_part = len(written) > 1 and written[-1] in _PART_WORDS
        word = "1" if follows_part and word == "i" else ROMAN.get(word) or NUMBER_WORDS.get(word, word)
        if follows_part and word.isdecimal():
            written.pop()
        written.append(word)
    return tuple(written)


def commonness(word: str) -> float:
    """The word's frequency in everyday English on the Zipf scale: 7 for "it", 4.3 for "alien", 3.2 for "deadpool"."""
    return zipf_frequency(word, "en")


def without_article(title_words: tuple[str, ...]) -> tuple[str, ...]:
    return title_words[1:] if len(title_words) > 1 and title_words[0] in ARTICLES else title_words
