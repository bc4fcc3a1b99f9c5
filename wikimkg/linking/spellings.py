"""Other ways to write a title. Wikidata matches names exactly, so each is looked up."""

import re
import string

from wikimkg.titles import ARTICLES, strip_accents, words

_ROMAN = {"II": "2", "III": "3", "IV": "4", "V": "5", "VI": "6", "VII": "7", "VIII": "8", "IX": "9"}
_NUMBER_WORDS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_DIGITS = {roman.lower(): digit for roman, digit in _ROMAN.items()} | {
    word: str(number) for number, word in enumerate(_NUMBER_WORDS, 1)
}
_SMALL_WORDS = {*ARTICLES, "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with"}
_SWAPS = [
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
    *((f" {roman}", f" {digit}") for roman, digit in _ROMAN.items()),
    *((f" {digit}", f" {roman}") for roman, digit in _ROMAN.items()),
    *((f" {word.title()}", f" {digit}") for digit, word in enumerate(_NUMBER_WORDS, 1)),
]


def spellings(title: str, year: int | None) -> set[str]:
    """The names to look up for a title."""
    title = _article_first(title)
    found = {title, _title_case(title), string.capwords(title), strip_accents(title), title.rstrip("!?.")}
    if not title.isascii():
        found.add(title.capitalize())  # as most other languages write titles
    for old, new in _SWAPS:
        found.add(re.sub(re.escape(old) + (r"\b" if old[-1].isalnum() else ""), new, title))
    first, _, rest = title.partition(" ")
    found.add(rest if first.casefold() in ARTICLES else f"The {title}")
    if year:
        found.add(f"{title} ({year} film)")
    return found - {""}


def comparable(name: str) -> str:
    """A name without the differences that do not make it another title."""
    return " ".join(_DIGITS.get(word, word) for word in words(_article_first(name))) or name


def _article_first(title: str) -> str:
    return re.sub(r"^(.+), (the|an?)$", r"\2 \1", title, flags=re.IGNORECASE)


def _title_case(title: str) -> str:
    def cased(word: re.Match[str]) -> str:
        opens_phrase = not word.start() or title[: word.start()].rstrip().endswith(":")
        if word[0].upper() in _ROMAN:
            return word[0].upper()
        return word[0].lower() if word[0].lower() in _SMALL_WORDS and not opens_phrase else word[0].capitalize()

    return re.sub(r"\w[\w'\u2019]*", cased, title)
