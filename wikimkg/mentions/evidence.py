"""Whether words that spell a name are meant as one. "It" and "Up" are titles only now and then."""

import re
from dataclasses import dataclass

from wikimkg.mentions.names import FILM_WORDS, Words
from wikimkg.titles import commonness

# On the Zipf scale of `commonness`.
RARE = 3.7
UNCOMMON = 4.4
EVERYDAY = 5.0
COMMON = 5.3
FUNCTION_WORD = 5.8
# A phrase whose words' rarities (9 minus commonness) add up to this is seldom said by chance.
DISTINCT_PHRASE = 12
LIKELY_PHRASE = 8

_CUES = {
    *("about", "called", "enjoy", "enjoyed", "hated", "like", "liked", "love", "loved", "recommend", "saw", "see"),
    *("seeing", "seen", "suggest", "try", "watch", "watched", "watching", *FILM_WORDS),
}
_STRONG_CUES = {"called", "saw", "seen", "watch", "watched"}
_YEAR = re.compile(r"[\"\u201d']?\s*(?:\(\s*|from |in )?(1[89]\d\d|20\d\d)\b")
_OPENS_SENTENCE = re.compile(r"(?:^|[.!?\n])\W*$")


@dataclass(frozen=True, slots=True)
class Phrase:
    """The tokens `first` to `stop` of a text."""

    text: str
    tokens: list[re.Match[str]]
    folded: Words
    first: int
    stop: int

    @property
    def start(self) -> int:
        return self.tokens[self.first].start()

    @property
    def end(self) -> int:
        return self.tokens[self.stop - 1].end()

    @property
    def words(self) -> Words:
        return self.folded[self.first : self.stop]

    def year(self) -> int | None:
        """The year that follows, as in "It (2017)" or "Dune from 1984"."""
        return int(found[1]) if (found := _YEAR.match(self.text, self.end)) else None

    def is_quoted(self) -> bool:
        before, after = self.text[self.start - 1 : self.start], self.text[self.end : self.end + 2].lstrip(",.!?")
        return before in ('"', "\u201c") and after[:1] in ('"', "\u201d")

    def is_capitalised(self) -> bool:
        """Written as a name, where capitals mean something: not by opening a sentence, nor in a shouted text."""
        written = [token[0] for token in self.tokens[self.first : self.stop]]
        if any(word.islower() and commonness(word) < FUNCTION_WORD for word in written):
            return False
        if _OPENS_SENTENCE.search(self.text[max(0, self.start - 8) : self.start]):
            written = written[1:]
        if not any(word[0].isupper() and re.split("['\u2019]", word)[0] != "I" for word in written):
            return False
        around = self.tokens[max(0, self.first - 8) : self.first] + self.tokens[self.stop : self.stop + 8]
        return any(token[0].islower() for token in around) if len(around) > 1 else not self.text.isupper()

    def has_capitalised_neighbour(self) -> bool:
        """Part of a longer name that we do not know, as "Joe" is in "Joe Bloggs"."""
        following = self.tokens[self.stop : self.stop + 1]
        touching = [token for token in following if token.start() == self.end + 1 and self.text[self.end] == " "]
        if self.first and self.tokens[self.first - 1].end() == self.start - 1 and self.text[self.start - 1] == " ":
            touching.append(self.tokens[self.first - 1])
        return any(token[0].istitle() and commonness(token[0]) < COMMON for token in touching)

    def is_watched(self) -> bool:
        """Said in a way that fits a film and not a person."""
        return self.is_quoted() or self.word_before() in _STRONG_CUES

    def word_before(self) -> str:
        """The previous word, skipping "the", unless punctuation comes between."""
        index = self.first - 1 - (self.first > 1 and self.folded[self.first - 1] == "the")
        if index < 0 or self.text[self.tokens[index].end() : self.tokens[index + 1].start()].strip():
            return ""
        return self.folded[index]


def is_film(phrase: Phrase, is_recent: bool) -> bool:
    """For a title that is followed by no year. A film that the dialogue has just named needs less evidence."""
    if phrase.is_quoted():
        return True
    scores = [commonness(word) for word in phrase.words if word != "the"] or [commonness("the")]
    if is_recent and (min(scores) < COMMON or phrase.is_capitalised()):
        return True
    before = phrase.word_before()
    if len(scores) == 1:
        if phrase.words[-1].isdecimal():
            return before in _STRONG_CUES
        if phrase.is_capitalised():
            return (
                scores[0] < RARE or before in _CUES or len(phrase.words) > 1
            ) and not phrase.has_capitalised_neighbour()
        return (scores[0] < RARE and before in _CUES) or (scores[0] < UNCOMMON and before in _STRONG_CUES)
    if phrase.is_capitalised():
        return min(scores) < COMMON or before in _CUES
    rarity = sum(9 - score for score in scores if score < FUNCTION_WORD)
    return min(scores) < RARE or rarity >= DISTINCT_PHRASE or (rarity >= LIKELY_PHRASE and before in _CUES)


def is_person(phrase: Phrase) -> bool:
    """A full name counts in any case, unless it also reads as plain words."""
    return min(map(commonness, phrase.words)) < EVERYDAY or phrase.is_capitalised()


def is_surname(phrase: Phrase) -> bool:
    return commonness(phrase.words[0]) < RARE and phrase.is_capitalised() and not phrase.has_capitalised_neighbour()
