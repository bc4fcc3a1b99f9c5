"""Weigh how well each candidate fits a title. A score is the product of one weight for each kind of evidence."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from wikimkg.linking.candidates import Candidate
from wikimkg.linking.likeness import Likeness, compare, forms
from wikimkg.linking.spellings import Reading
from wikimkg.titles import without_article, words

ALIAS = 0.95
LATER_RELEASE = 0.96
YEAR_OFF_BY_ONE = 0.85
YEAR_OFF_BY_TWO = 0.68
UNDATED = 0.76
NO_YEAR_GIVEN = 0.85
KIND = {"film": 1.0, "short film": 0.94, "television work": 0.89, "screen work": 0.89, None: 0.85}
NO_ARTICLE = 0.93
SECOND_TO_NAMESAKE = 0.85  # for a name that is only like the title, when a work with the very title could be meant

DISTINCT_CHARACTERS = 9
WELL_KNOWN_SITELINKS = 30

_SPELLED_OUT = (Likeness.SAME, Likeness.RESPELLED)
_TYPOS = (Likeness.TYPO, Likeness.TYPO_AND_ARTICLE, Likeness.OTHER_WORD)


@dataclass(frozen=True)
class Fit:
    candidate: Candidate
    reading: Reading
    score: float
    evidence: str


@dataclass(frozen=True)
class _Named:
    candidate: Candidate
    likeness: Likeness
    is_alias: bool

    @property
    def weight(self) -> float:
        return self.likeness.weight * (ALIAS if self.is_alias else 1)


def weigh(readings: Sequence[Reading], candidates: Collection[Candidate], has_other_imdb_id: bool = False) -> list[Fit]:
    """Each candidate that has a like name, under the reading that suits it most. The best comes first.

    With `has_other_imdb_id`, the film's IMDb id is none of the candidates', so any that has one is another film.
    """
    fits = []
    for reading in readings:
        named = [found for candidate in candidates if (found := _best_name(reading.title, candidate))]
        namesakes = [found.candidate for found in named if found.likeness in _SPELLED_OUT]
        ends_in_number = reading.year is None and any(other.year for other in readings)
        for found in named:
            fit = _fit(reading, found, namesakes, ends_in_number)
            is_other = has_other_imdb_id and found.candidate.work.imdb_ids
            fits.append(replace(fit, score=0, evidence=f"{fit.evidence}; another IMDb id") if is_other else fit)
    fits.sort(key=lambda fit: (-fit.score, -fit.candidate.work.sitelinks, int(fit.candidate.qid[1:])))
    best: dict[str, Fit] = {}
    for fit in fits:
        best.setdefault(fit.candidate.qid, fit)
    return list(best.values())


def _best_name(title: str, candidate: Candidate) -> _Named | None:
    found = [
        _Named(candidate, likeness, is_alias)
        for is_alias, names in ((False, candidate.names), (True, candidate.work.aliases))
        for name in names
        if (likeness := compare(title, name))
    ]
    best = max(found, key=lambda named: named.weight, default=None)
    # "Forest Gump" reads well, but a slip is likelier than another film so near to a famous title.
    if best and best.likeness is Likeness.OTHER_WORD and _is_distinct(title) and is_well_known(candidate):
        return replace(best, likeness=Likeness.TYPO)
    return best


def _is_distinct(title: str) -> bool:
    return len(without_article(words(title))) > 1 and len(title) >= DISTINCT_CHARACTERS


def is_well_known(candidate: Candidate) -> bool:
    return candidate.work.sitelinks >= WELL_KNOWN_SITELINKS


def _fit(reading: Reading, named: _Named, namesakes: Sequence[Candidate], ends_in_number: bool) -> Fit:
    candidate = named.candidate
    others = [known for known in namesakes if known != candidate]
    weight, dating = _year_fit(reading, candidate, namesakes)
    if ends_in_number and candidate.years:  # "Dracula 2000" is more likely that title than a Dracula of 2000
        weight, dating = 1, "the number is part of the title"
    naming = named.likeness.wording + (", by an alias" if named.is_alias else "")
    if _would_stand_in(reading.title, named, others):
        weight, naming = 0, f"{naming}, but another work has exactly this title"
    elif reading.year and not candidate.years and not _needs_no_date(reading.title, named.likeness):
        weight = 0
    elif named.likeness not in _SPELLED_OUT and any(_year_fit(reading, known, namesakes)[0] for known in others):
        weight *= SECOND_TO_NAMESAKE
    weight *= reading.weight * named.weight * KIND[candidate.kind] * (1 if candidate.work.page else NO_ARTICLE)
    standing = f"a {candidate.kind or 'work'} {'with' if candidate.work.page else 'without'} a Wikipedia article"
    return Fit(candidate, reading, round(weight, 4), f"{naming}; {dating}; {standing}")


def _would_stand_in(title: str, named: _Named, namesakes: Sequence[Candidate]) -> bool:
    """Titles like "Alien (1986)" and "Mad Max (2015)" may be the sequels, or the first films with a wrong year."""
    if named.likeness is Likeness.NO_SUBTITLE or (named.is_alias and _adds_a_number(title, named.candidate.label)):
        return any(known.years or known.work.page for known in namesakes)
    return named.likeness in _TYPOS and any(known.work.page for known in namesakes)


def _adds_a_number(title: str, label: str) -> bool:
    return re.match(rf"{re.escape(forms(title).stem)}\d", forms(label).stem) is not None


def _needs_no_date(title: str, likeness: Likeness) -> bool:
    return likeness in _SPELLED_OUT or (likeness is Likeness.TYPO and len(title) >= DISTINCT_CHARACTERS)


def _year_fit(reading: Reading, candidate: Candidate, namesakes: Sequence[Candidate]) -> tuple[float, str]:
    year = reading.year
    others = [known for known in namesakes if known != candidate]
    if year is None and (candidate.years or candidate.work.page):
        return NO_YEAR_GIVEN, "no year given"
    if year is None or not candidate.years:
        # Undated items are often stubs or duplicates, so one counts only if no dated work of its standing has its name.
        is_outranked = any(known.years and (known.work.page or not candidate.work.page) for known in others)
        return 0 if is_outranked else UNDATED, "no date to compare"
    if year in candidate.years:
        return (1, "same year") if year == candidate.year else (LATER_RELEASE, "also released that year")
    gap = min(abs(year - released) for released in candidate.years)
    if gap == 1:
        return YEAR_OFF_BY_ONE, "year off by one"
    # Short titles are reused too often for this.
    if gap == 2 and len(without_article(words(reading.title))) > 2 and not any(known.work.page for known in others):
        return YEAR_OFF_BY_TWO, "year off by two"
    return 0, "another year"
