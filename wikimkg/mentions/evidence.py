"""Whether words that spell a name are meant as one. "It" and "Up" are titles only now and then."""

import math
import re

from wikimkg.mentions.names import FILM_WORDS, Name
from wikimkg.mentions.phrase import FUNCTION_WORD, Phrase
from wikimkg.titles import commonness

# On the Zipf scale of `commonness`.
RARE = 3.7
EVERYDAY = 5.0

# Log-odds that the words are a title, from `python -m benchmarks.fit_mentions` on ReDial's training dialogues.
WEIGHTS = {
    "a number": -1.6,
    "after 'I'": -0.7,
    "after 'a'": -2.0,
    "after 'is'": 1.3,
    "after 'liked'": 1.9,
    "after 'or'": 1.9,
    "after 'seen'": 2.0,
    "after 'the'": -0.5,
    "after 'try'": 2.0,
    "after a break": 0.5,
    "base": -7.3,
    "before 'is'": 1.8,
    "before 'movie'": -0.1,
    "before 'of'": -0.5,
    "before 'or'": 1.3,
    "before a break": 0.8,
    "capitalised": -0.3,
    "capitalised after a cue": -0.4,
    "capitalised by the sentence": 0.2,
    "capitalised, and how common": 1.1,
    "facts about the film": 0.5,
    "function words in lower case": -1.2,
    "function words only": 0.8,
    "next to another capital": -1.4,
    "not the whole title": -1.3,
    "one word": -0.9,
    "rarity of the other words": 0.4,
    "rarity of the rarest word": 1.7,
}
# Too rare there to be fitted.
QUOTED = 7.0
SPANS_TWO_SENTENCES = -5.0
NUMBER_AFTER_SEEN = 2.0
SAID_WITH_ITS_YEAR = 3.0

_SENTENCE_BREAK = re.compile(r"[a-z]{3}[.!?]\s")
_WATCHING = {"called", "saw", "seen", "watch", "watched", "watching", "see", "seeing"}
_CLASS_OF_WORD_BEFORE = {
    **dict.fromkeys(_WATCHING, "after 'seen'"),
    **dict.fromkeys(["about", "enjoy", "enjoyed", "hated", "like", "liked", "love", "loved"], "after 'liked'"),
    **dict.fromkeys(["recommend", "suggest", "try", "out", "maybe", "also", "perhaps"], "after 'try'"),
    **dict.fromkeys(["and", "or"], "after 'or'"),
    **dict.fromkeys(["is", "was", "theres", "as"], "after 'is'"),
    **dict.fromkeys(["a", "an", "my", "your", "some", "any", "no", "this", "very", "so", "more"], "after 'a'"),
    **dict.fromkeys(["i", "you", "we", "they", "will", "ill", "to", "dont", "never"], "after 'I'"),
    "the": "after 'the'",
    "": "after a break",
}
_CLASS_OF_WORD_AFTER = {
    **dict.fromkeys(["is", "was", "sounds", "looks", "has", "starring", "stars"], "before 'is'"),
    **dict.fromkeys(["and", "or", "with", "too", "yet", "as"], "before 'or'"),
    **dict.fromkeys(["of", "the", "a", "to", "it", "you"], "before 'of'"),
    **dict.fromkeys(FILM_WORDS, "before 'movie'"),
    "": "before a break",
}


def clues(phrase: Phrase, film: Name) -> dict[str, float]:
    """What speaks for and against the phrase being the film's title. None of it knows any one title."""
    frequencies = [commonness(word) for word in phrase.words]
    rarest = min(frequencies)
    is_capitalised = phrase.is_capitalised()
    is_plain = rarest >= FUNCTION_WORD
    opens_with_capital = phrase.opens_sentence() and not phrase.text[phrase.start].islower()
    before = _CLASS_OF_WORD_BEFORE.get(phrase.word_before(), "base")
    found = {
        "base": 1,
        "rarity of the rarest word": 7 - max(rarest, 2.5),
        "rarity of the other words": min(sum(8 - frequency for frequency in frequencies) - (8 - rarest), 9),
        "one word": len(frequencies) == 1,
        "a number": len(frequencies) == 1 and phrase.words[0].isdecimal(),
        "function words only": is_plain,
        "function words in lower case": is_plain and not is_capitalised,
        "capitalised": is_capitalised,
        "capitalised, and how common": is_capitalised * (max(rarest, 2.5) - 2.5),
        "capitalised after a cue": is_capitalised and before in ("after 'seen'", "after 'liked'", "after 'try'"),
        "capitalised by the sentence": opens_with_capital and not is_capitalised,
        "next to another capital": phrase.has_capitalised_neighbour(),
        "not the whole title": film.is_shortened,
        "facts about the film": math.log1p(min(film.facts, 60)),
        before: 1,
        _CLASS_OF_WORD_AFTER.get(phrase.word_after(), "base"): 1,
    }
    return {clue: float(value) for clue, value in found.items()}


def film_odds(phrase: Phrase, film: Name) -> float:
    """Log-odds, that the phrase is the film's title."""
    weighed = sum(WEIGHTS[clue] * value for clue, value in clues(phrase, film).items())
    weighed += SPANS_TWO_SENTENCES * bool(_SENTENCE_BREAK.search(phrase.text, phrase.start, phrase.end))
    weighed += NUMBER_AFTER_SEEN * (phrase.words[0].isdecimal() and phrase.word_before() in _WATCHING)
    return weighed + QUOTED * phrase.is_quoted()


def is_watched(phrase: Phrase) -> bool:
    """Said in a way that fits a film and not a person."""
    return phrase.is_quoted() or phrase.word_before() in _WATCHING


def is_person(phrase: Phrase) -> bool:
    """A full name counts in any case, unless it also reads as plain words."""
    return min(map(commonness, phrase.words)) < EVERYDAY or phrase.is_capitalised()


def is_surname(phrase: Phrase) -> bool:
    return commonness(phrase.words[0]) < RARE and phrase.is_capitalised() and not phrase.has_capitalised_neighbour()
