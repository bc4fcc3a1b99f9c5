"""Titles as people type them, and titles that no film has."""

import random
import re
import string
from collections.abc import Callable

from anyascii import anyascii

from wikimkg.titles import ROMAN, full_title

type Habit = Callable[[str, int | None, random.Random], str]

_NUMERALS = {roman.upper(): digits for roman, digits in ROMAN.items()}
_NUMERALS |= {digits: roman for roman, digits in _NUMERALS.items()}


def slip(title: str, dice: random.Random) -> str:
    """Drop, add, change or swap one letter, anywhere but in a Roman numeral."""
    words = [word for word in re.finditer(r"[A-Za-z]{2,}", title) if word[0] not in _NUMERALS]
    if not words:
        return title
    at = dice.choice([place for word in words for place in range(word.start(), word.end() - 1)])
    letter = dice.choice(string.ascii_lowercase)
    pair = title[at : at + 2]
    return (
        title[:at] + dice.choice([pair[0], pair[0] + letter + pair[1], pair[0] + letter, pair[::-1]]) + title[at + 2 :]
    )


def without_punctuation(title: str) -> str:
    return " ".join(re.sub(r"[^\w\s&]", "", re.sub(r"[-\u2013\u2014/]", " ", title)).split())


def swap_and(title: str) -> str:
    return title.replace(" & ", " and ") if " & " in title else title.replace(" and ", " & ")


def swap_numeral(title: str) -> str:
    return re.sub(r"(?<= )(?:[IVX]+|\d+)(?=:|$)", lambda numeral: _NUMERALS.get(numeral[0], numeral[0]), title)


def _on_title(change: Callable[[str], str]) -> Habit:
    return lambda title, year, dice: full_title(change(title), year)


def _hurried(title: str, year: int | None, dice: random.Random) -> str:
    return f"{slip(without_punctuation(anyascii(title)), dice).lower()} {year or ''}".strip()


HABITS: dict[str, Habit] = {
    "lower case": _on_title(str.lower),
    "upper case": _on_title(str.upper),
    "no accents": _on_title(anyascii),
    "no punctuation": _on_title(without_punctuation),
    "article last": _on_title(lambda title: re.sub(r"^(The|An?) (.+)", r"\2, \1", title)),
    "& and 'and'": _on_title(swap_and),
    "2 and II": _on_title(swap_numeral),
    "one typo": lambda title, year, dice: full_title(slip(title, dice), year),
    "year off by one": lambda title, year, dice: full_title(title, year and year + dice.choice([-1, 1])),
    "year without brackets": lambda title, year, dice: f"{title} {year or ''}".strip(),
    "typo, lower case, no punctuation, bare year": _hurried,
}


def invent_titles(real: list[tuple[str, int | None]], count: int, dice: random.Random) -> list[str]:
    """Join the start of one real title to the end of another, and give it a third's year."""
    parts = [title.split() for title, _ in real if len(title.split()) > 1]
    years = [year for _, year in real if year]
    known = {title.casefold() for title, _ in real}
    invented: list[str] = []
    while len(invented) < count:
        first, second = dice.sample(parts, 2)
        title = " ".join(first[: dice.randrange(1, len(first))] + second[dice.randrange(1, len(second)) :])
        if title.casefold() not in known:
            invented.append(full_title(title, dice.choice(years)))
    return invented
