"""What to look up for a title. Wikidata matches names exactly, so each likely spelling is asked for."""

import re
import string
from typing import NamedTuple

from wikimkg.titles import ARTICLES, NUMBER_WORDS, ROMAN, YEAR, article_first

_SMALL_WORDS = {*ARTICLES, "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "vs", "with"}
_SWAPS = [
    (re.compile(re.escape(old) + (r"\b" if old[-1].isalnum() else "")), new)
    for old, new in [
        (" & ", " and "),
        (" and ", " & "),
        ("'", "\u2019"),
        ("\u2019", "'"),
        (" - ", " \u2013 "),
        (" \u2013 ", " - "),
        (" \u2013 ", ": "),
        (" - ", ": "),
        (": ", " \u2013 "),
        (": ", " "),
        *((f" {roman.upper()}", f" {digits}") for roman, digits in ROMAN.items()),
        *((f" {digits}", f" {roman.upper()}") for roman, digits in ROMAN.items()),
        *((f" {word.title()}", f" {digits}") for word, digits in NUMBER_WORDS.items()),
    ]
]
_BARE_YEAR = re.compile(rf"(.*?\S)(?: ?[,;\-\u2013/] ?|\s)({YEAR})\.?")


class Reading(NamedTuple):
    """One way to understand what was typed. `weight` is below 1 for the less literal."""

    title: str
    year: int | None
    weight: float = 1


def readings(title: str, year: int | None) -> list[Reading]:
    """A number at the end may be the year, as in "Alien 1979", or part of the title, as in "Blade Runner 2049"."""
    if not title:
        return []
    found = [Reading(title, year)]
    if (bare := _BARE_YEAR.fullmatch(title)) and year in (None, int(bare[2])):
        found.append(Reading(bare[1], int(bare[2]), 0.97))
    elif (
        year and (aside := re.fullmatch(r"(.+?) \((.+)\)", title)) and not _is_number(aside[2])
    ):  # "Seven (a.k.a. Se7en)"
        found.append(Reading(aside[1], year, 0.9))
    if first := re.fullmatch(r"(.+?):? (?:part )?(?:1|I|one)", found[-1].title, re.IGNORECASE):  # "Toy Story 1"
        found.append(Reading(first[1], found[-1].year, 0.88))
    return found


def _is_number(aside: str) -> bool:
    """Such as "2" or "Vol. II", which make it another film."""
    return re.fullmatch(rf"(?:\w+\.? )?(?:\d+|I|{'|'.join([*ROMAN, *NUMBER_WORDS])})", aside, re.IGNORECASE) is not None


def spellings(reading: Reading) -> set[str]:
    title = article_first(reading.title)
    cased = title if not (title.islower() or title.isupper()) else _title_case(title)
    found = {reading.title, title, _title_case(title), string.capwords(title), cased.rstrip("!?."), f"{cased} (film)"}
    if not title.isascii():
        found.add(title.capitalize())  # as most other languages write titles
    found.update(old.sub(new, cased) for old, new in _SWAPS)
    first, _, rest = cased.partition(" ")
    found.add(rest if first.casefold() in ARTICLES else f"The {cased}")
    if reading.year:
        found.add(f"{cased} ({reading.year} film)")
    return found - {""}


def _title_case(title: str) -> str:
    def cased(word: re.Match[str]) -> str:
        opens_phrase = not word.start() or title[: word.start()].rstrip().endswith(":")
        if word[0].lower() in ROMAN:
            return word[0].upper()
        return word[0].lower() if word[0].lower() in _SMALL_WORDS and not opens_phrase else word[0].capitalize()

    return re.sub(r"\w[\w'\u2019]*", cased, title)
