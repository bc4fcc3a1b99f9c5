"""Film titles and names: cleaning them, and reducing them to words that can be compared."""

import html
import re
import unicodedata
from functools import lru_cache
from urllib.parse import unquote

import pandas as pd

type Title = tuple[str, int | None]

ARTICLES = ("the", "a", "an")

_YEAR = re.compile(r"\s*\(\s*(?:(1[89]\d\d|20\d\d)(?:\s+film)?\s*\)?|\))$", re.IGNORECASE)
# Only escaped punctuation: "100%25" is a title that went through a URL, "The 10%50 Club" would not be.
_ESCAPE = re.compile(r"%(?:22|23|25|26|27|2B|3F)")
WORD = re.compile(r"[^\W_]+(?:['\u2019][^\W_]+)*|&")


def split_title(name: str) -> Title:
    """Split a catalogue's "Alien  (1979)" into the title and, if it has one, the year."""
    name = " ".join(_ESCAPE.sub(lambda escape: unquote(escape[0]), unescape(name)).split())
    if (found := _YEAR.search(name)) and found.start():
        return name[: found.start()], int(found[1]) if found[1] else None
    return name, None


def titles_of(catalogue: pd.DataFrame) -> list[Title]:
    pairs = zip(catalogue["title"], catalogue["year"], strict=True)
    return [(title, None if pd.isna(year) else int(year)) for title, year in pairs]


def full_title(title: str, year: int | None) -> str:
    return f"{title} ({year})" if year else title


def unescape(text: str) -> str:
    """Decode whole HTML entities only: `html.unescape` alone would also turn "cut&copy" into "cut©"."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)


def strip_accents(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))


@lru_cache(maxsize=1 << 17)
def fold(word: str) -> str:
    """A word without case, accents or apostrophes."""
    return "and" if word == "&" else re.sub("['\u2019]", "", strip_accents(word).casefold())


def words(text: str) -> tuple[str, ...]:
    return tuple(map(fold, WORD.findall(unicodedata.normalize("NFC", text))))


def without_article(title_words: tuple[str, ...]) -> tuple[str, ...]:
    return title_words[1:] if len(title_words) > 1 and title_words[0] in ARTICLES else title_words
