"""How alike a typed title and a work's name are."""

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import OSA

from wikimkg.titles import ROMAN, article_first, commonness, numbered, without_article, words

# Below these lengths, one changed letter easily makes another film's title.
SHORT_LETTERS = 4
LONG_LETTERS = 12


class Likeness(Enum):
    """With each one's weight, and its words in a link's reason."""

    SAME = 1.0, "same title"
    RESPELLED = 0.97, "same title but for accents, punctuation or numerals"
    OTHER_ARTICLE = 0.88, "same title but for its article"
    NUMBER_ALONE = 0.85, "same title and number, without the subtitle"
    TYPO = 0.79, "one typo in the title"
    TYPO_AND_ARTICLE = 0.70, "one typo in the title, and another article"
    # These three often are other films, so they fall short unless all other evidence is full.
    ADDED_ARTICLE = 0.59, "a one-word title, but with an article in front"
    OTHER_WORD = 0.58, "one letter differs, and may make another title"
    NO_SUBTITLE = 0.57, "same title without its subtitle"

    def __init__(self, weight: float, wording: str) -> None:
        self.weight = weight
        self.wording = wording


class Forms(NamedTuple):
    """A name as unbroken letters, with more and more of its differences taken out."""

    plain: str  # no case, accents, punctuation or spaces
    loose: str  # nor "and" or "part", and numbers as digits
    stem: str  # nor the leading article


@lru_cache(maxsize=1 << 18)
def forms(name: str) -> Forms:
    said = words(article_first(name)) or (name,)
    loose = tuple(word for word in numbered(said) if word != "and") or said
    return Forms("".join(said), "".join(loose), "".join(without_article(loose)))


def main_title(name: str) -> str:
    return re.split(r": | [-\u2013\u2014] ", name, maxsplit=1)[0]


def compare(title: str, name: str) -> Likeness | None:
    if article_first(title).casefold() == article_first(name).casefold():
        return Likeness.SAME
    ours, theirs = forms(title), forms(name)
    if ours.plain == theirs.plain or ours.loose == theirs.loose:
        return Likeness.RESPELLED
    if ours.stem == theirs.stem:
        is_added = ours.loose != ours.stem and len(without_article(words(article_first(title)))) == 1
        return Likeness.ADDED_ARTICLE if is_added else Likeness.OTHER_ARTICLE
    if ours.loose == forms(main_title(name)).loose:
        return Likeness.NUMBER_ALONE if re.fullmatch(r"\D{3,}\d", ours.loose) else Likeness.NO_SUBTITLE
    if len(theirs.plain) < 3 or not (slip := _slip(title, name)):
        return None
    is_plural = f"{ours.stem}s" == theirs.stem or ours.stem == f"{theirs.stem}s"  # as sequels are often named
    reads_well = all(map(is_word, set(words(title)) - set(words(name))))
    if len(theirs.plain) < SHORT_LETTERS or (reads_well and (is_plural or len(theirs.stem) < LONG_LETTERS)):
        return Likeness.OTHER_WORD if slip is Likeness.TYPO else None
    return slip


def is_word(word: str) -> bool:
    """Almost any two or three letters turn up in text, so these must be commoner."""
    return word.isdecimal() or commonness(word) >= (3.0 if len(word) > 3 else 4.2 if len(word) == 3 else 5.2)


def _slip(title: str, name: str) -> Likeness | None:
    """One letter added, dropped, changed or swapped. A sequel's number is never a slip."""
    ours, theirs = forms(title), forms(name)
    if OSA.distance(ours.plain, theirs.plain) <= 1:  # here the slip may be in a number word: "Thre Kings"
        return Likeness.TYPO if _numerals(title) == _numerals(name) else None
    if re.findall(r"\d+", ours.loose) != re.findall(r"\d+", theirs.loose):
        return None
    if len(theirs.loose) >= SHORT_LETTERS and OSA.distance(ours.loose, theirs.loose) <= 1:
        return Likeness.TYPO
    is_near = len(theirs.stem) >= LONG_LETTERS and OSA.distance(ours.stem, theirs.stem) <= 1
    return Likeness.TYPO_AND_ARTICLE if is_near else None


def _numerals(name: str) -> str:
    return "".join(ROMAN.get(word) or re.sub(r"\D", "", word) for word in words(name))
