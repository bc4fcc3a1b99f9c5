"""Right spellings of a typed title: from a listing of Wikidata's names, or from a dictionary."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from rapidfuzz import process
from rapidfuzz.distance import OSA
from wordfreq import top_n_list

from wikimkg.linking.likeness import compare, forms, is_word, main_title
from wikimkg.titles import WORD, commonness, without_qualifier

DICTIONARY_WORDS = 40_000
CORRECTIONS_PER_WORD = 4


class Lexicon:
    def __init__(self, names: Iterable[str]) -> None:
        self._names_with: dict[str, set[str]] = defaultdict(set)
        for name in names:
            title = without_qualifier(name)
            for form in {*forms(name), *forms(title), forms(main_title(title)).loose}:
                self._names_with[form].add(name)
        self._forms = _SlipIndex(self._names_with)

    def spellings(self, title: str) -> set[str]:
        near = {
            name for form in set(forms(title)) for other in self._forms.near(form) for name in self._names_with[other]
        }
        return {name for name in near if compare(title, name) or compare(title, without_qualifier(name))}


def corrections(title: str) -> Iterator[str]:
    """The title with an apostrophe put back, or with a non-word replaced by a common word that is one slip away."""
    for word in WORD.finditer(title):
        if word[0].isalpha() and len(word[0]) > 3 and word[0][-1] in "sS" and word.end() < len(title):
            yield f"{title[: word.end() - 1]}'{title[word.end() - 1 :]}"
        if word[0].isalpha() and not is_word(word[0]):
            near = sorted(_dictionary().near(word[0].lower()), key=lambda other: (-commonness(other), other))
            for other in near[:CORRECTIONS_PER_WORD]:
                yield title[: word.start()] + other + title[word.end() :]


@cache
def _dictionary() -> _SlipIndex:
    return _SlipIndex(top_n_list("en", DICTIONARY_WORDS))


class _SlipIndex:
    """Finds the texts within one slip of another. A slip leaves one half whole, so few need comparing."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._with_half: dict[tuple[int, str], list[str]] = defaultdict(list)
        for text in texts:
            for half in _halves(text, len(text)):
                self._with_half[half].append(text)

    def near(self, text: str) -> set[str]:
        halves = (half for length in (len(text) - 1, len(text), len(text) + 1) for half in _halves(text, length))
        shortlist = [other for half in halves for other in self._with_half.get(half, ())]
        return {
            other for other, *_ in process.extract(text, shortlist, scorer=OSA.distance, score_cutoff=1, limit=None)
        }


def _halves(text: str, length: int) -> list[tuple[int, str]]:
    """The two ends that a text of this length has, without the middle letter, which a swap may take."""
    half = max(0, (length - 1) // 2)
    return [(length, f"{text[:half]}>"), (length, f"<{text[len(text) - half :]}")]
