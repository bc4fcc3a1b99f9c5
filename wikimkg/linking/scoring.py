"""Weigh a title's candidates, and choose one or none."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from rapidfuzz import fuzz

from wikimkg.linking.candidates import Candidate
from wikimkg.linking.spellings import comparable
from wikimkg.titles import without_article

# A candidate's score is the product of one weight for each kind of evidence.
ALIAS = 0.94
OTHER_ARTICLE = 0.92  # "Descent" for "The Descent"
YEAR_OFF_BY_ONE = 0.85
UNDATED = 0.78
NO_YEAR_GIVEN = 0.85
KIND = {"film": 1.0, "short film": 0.94, "television work": 0.9}
NO_ARTICLE = 0.95

MIN_SIMILARITY = 0.9
MIN_SCORE = 0.7
MIN_LEAD = 0.02  # over the runner-up


@dataclass(frozen=True)
class Decision:
    qid: str | None
    status: Literal["linked", "ambiguous", "not_found"]
    confidence: float
    reason: str


@dataclass(frozen=True)
class _Fit:
    candidate: Candidate
    score: float
    evidence: str

    def __str__(self) -> str:
        years = ", ".join(map(str, sorted(self.candidate.years))) or "undated"
        return f"{self.candidate.label} ({self.candidate.qid}, {self.candidate.kind}, {years})"


def decide(title: str, year: int | None, candidates: Sequence[Candidate]) -> Decision:
    named = [fit for candidate in candidates if (fit := _name_fit(title, candidate)).score]
    if not named:
        return Decision(None, "not_found", 0, "no film or television work has this title")
    any_dated = any(fit.candidate.years for fit in named)
    fits = sorted((_full_fit(fit, year, any_dated) for fit in named), key=lambda fit: (-fit.score, fit.candidate.qid))
    best = fits[0]
    if best.score < MIN_SCORE:
        return Decision(None, "not_found", 0, f"the nearest is {best}: {best.evidence}")

    # With no year, nothing in the title says which of its namesakes is meant.
    rivals = [fit for fit in fits if (best.score - fit.score < MIN_LEAD if year else fit.score >= MIN_SCORE)]
    if len(rivals) > 1:
        listed = "; ".join(map(str, rivals[:3]))
        return Decision(None, "ambiguous", round(best.score / len(rivals), 3), f"{len(rivals)} works fit: {listed}")
    return Decision(best.candidate.qid, "linked", round(best.score, 3), best.evidence)


def _name_fit(title: str, candidate: Candidate) -> _Fit:
    similarity = _similarity(title, candidate.names)
    score, evidence = max(
        (similarity, "same title" if similarity == 1 else "similar title"),
        (_similarity(title, candidate.aliases) * ALIAS, "an alias matches"),
    )
    return _Fit(candidate, score, evidence)


def _full_fit(name: _Fit, year: int | None, any_dated: bool) -> _Fit:
    candidate = name.candidate
    if not candidate.years:
        # Undated items are often stubs or duplicates, so one counts only if no dated work shares its name.
        weight, evidence = 0.0 if any_dated else UNDATED, "no date to compare"
    elif year is None:
        weight, evidence = NO_YEAR_GIVEN, "no year given"
    elif year in candidate.years:
        weight, evidence = 1.0, "same year"
    elif candidate.years & {year - 1, year + 1}:
        weight, evidence = YEAR_OFF_BY_ONE, "year off by one"
    else:
        weight, evidence = 0.0, "another year"
    weight *= KIND[candidate.kind] * (1 if candidate.has_article else NO_ARTICLE)
    article = "with" if candidate.has_article else "without"
    return _Fit(candidate, name.score * weight, f"{name.evidence}, {evidence}, a {candidate.kind} {article} an article")


def _similarity(title: str, names: Iterable[str]) -> float:
    return max((_closeness(comparable(title), comparable(name)) for name in names), default=0)


def _closeness(title: str, name: str) -> float:
    if re.findall(r"\d+", title) != re.findall(r"\d+", name):  # a sequel is one character from the first film
        return 0
    if title != name and without_article(tuple(title.split())) == without_article(tuple(name.split())):
        return OTHER_ARTICLE
    return fuzz.ratio(title, name, score_cutoff=MIN_SIMILARITY * 100) / 100
