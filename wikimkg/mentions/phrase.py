"""A run of words in a message, and how it is written."""

import re
from dataclasses import dataclass

from wikimkg.mentions.names import Words
from wikimkg.titles import YEAR, commonness

# On the Zipf scale of `commonness`.
COMMON = 5.3
FUNCTION_WORD = 5.8

_CLOSING = r"[\"\u201d'*_]*"  # quotes, or Markdown's emphasis
_YEAR = re.compile(rf"[!?.]*{_CLOSING}\s*[(\[]\s*({YEAR})\b|{_CLOSING}(?P<link> from| in|, the)? *({YEAR})\b")
_SEQUEL_NUMBER = re.compile(
    r":? (?:(?i:part|vol\.?|chapter) (?:\d+|[IVX]+|(?i:two|three))|[2-9]|II+|IV|VI*)\b"
    r"(?![.,/]\d| (?:times|days?|weeks?|months?|years?|hours?|stars?|out|or \d)\b)"
)
_MORE_TITLE = re.compile(
    r"(?P<gap> )(?P<word>[A-Z][a-z]+)|: [A-Z]\w* [A-Z]|: [A-Z][a-z]+ *(?:[.,!?(]|$)| (?:of|in) the [A-Z]"
)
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
        return int(found[1] or found[3]) if (found := _YEAR.match(self.text, self.end)) else None

    def has_year_as_titles_do(self) -> bool:
        """As in "Up (2009)" and "Up 2009", but not in "we broke up in 2009"."""
        return (found := _YEAR.match(self.text, self.end)) is not None and not found["link"]

    def opens_sentence(self) -> bool:
        return bool(_OPENS_SENTENCE.search(self.text[max(0, self.start - 8) : self.start]))

    def is_quoted(self) -> bool:
        """Or emphasised in Markdown, as assistants write titles."""
        before, after = self.text[self.start - 1 : self.start], self.text[self.end : self.end + 2].lstrip(",.!?")
        if before in ("*", "_"):
            return after[:1] == before and not self.text[self.start].islower()
        return before in ('"', "\u201c") and after[:1] in ('"', "\u201d")

    def has_sequel_number(self) -> bool:
        return _SEQUEL_NUMBER.match(self.text, self.end) is not None

    def runs_on(self, before_a_name: bool) -> bool:
        """The start of a longer title, as in "The Matrix Reloaded". Two names may also stand side by side."""
        if not (more := _MORE_TITLE.match(self.text, self.end)) or self.text[self.start].islower():
            return False
        return not more["gap"] or (not before_a_name and commonness(more["word"]) < COMMON)

    def is_capitalised(self) -> bool:
        """Written as a name, where capitals mean something: not by opening a sentence, nor in a shouted text."""
        written = [token[0] for token in self.tokens[self.first : self.stop]]
        if any(word.islower() and commonness(word) < FUNCTION_WORD for word in written):
            return False
        if self.opens_sentence():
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

    def word_before(self) -> str:
        """Empty if there is none, or punctuation comes between."""
        touches = self.first and not self.text[self.tokens[self.first - 1].end() : self.start].strip()
        return self.folded[self.first - 1] if touches else ""

    def word_after(self) -> str:
        """Empty if there is none, or punctuation comes between."""
        touches = self.stop < len(self.tokens) and not self.text[self.end : self.tokens[self.stop].start()].strip()
        return self.folded[self.stop] if touches else ""
