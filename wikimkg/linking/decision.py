"""Choose one of a title's candidates, or none, and say why."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from wikimkg.linking.candidates import Candidate
from wikimkg.linking.scoring import Fit
from wikimkg.linking.spellings import Reading

MIN_SCORE = 0.55
# A candidate with this share of the best score fits as well. With no year there is less to tell them apart by.
RIVAL_SHARE = 0.975
RIVAL_SHARE_WITHOUT_YEAR = 0.9
# A work is far better known than another if it has this many more sitelinks, and this many times as many.
FAME_LEAD = 15
FAME_RATIO = 10
CLOSE_SHARE = 0.8
RUNNERS_UP = 3
IMDB_ID_ALONE = 0.7
CONTESTED = 0.6


@dataclass(frozen=True)
class Decision:
    status: Literal["linked", "ambiguous", "not_found"]
    confidence: float
    reason: str
    chosen: Candidate | None = None
    reading: Reading | None = None  # of the title, if that is what linked it
    runners_up: Sequence[Fit] = ()


def decide(fits: Sequence[Fit]) -> Decision:
    """`fits` come best first."""
    if not fits:
        return Decision("not_found", 0, "no film or television work has this title")
    best = fits[0]
    if best.score < MIN_SCORE:
        nearest = min(fits, key=lambda fit: (-fit.score, _years_off(fit)))
        return Decision(
            "not_found", 0, f"the nearest is {nearest.candidate}: {nearest.evidence}", runners_up=fits[:RUNNERS_UP]
        )

    share = RIVAL_SHARE if any(fit.reading.year for fit in fits) else RIVAL_SHARE_WITHOUT_YEAR
    rivals = [fit for fit in fits[1:] if not _is_one_work(best, fit) and not _outshines(best, fit)]
    if equals := [rival for rival in rivals if rival.score >= share * best.score]:
        listed = "; ".join(str(fit.candidate) for fit in (best, *equals[: RUNNERS_UP - 1]))
        confidence = round(best.score / (len(equals) + 1), 3)
        reason = f"{len(equals) + 1} works fit equally: {listed}"
        return Decision("ambiguous", confidence, reason, runners_up=[best, *equals][:RUNNERS_UP])

    reason = best.evidence
    if len(fits) > 1 and (second := fits[1]).score >= CLOSE_SHARE * best.score:
        relation = "the same work as" if _is_one_work(best, second) else "ahead of"
        reason += f"; {'far better known than' if _outshines(best, second) else relation} {second.candidate}"
    # Up to half the confidence goes to the runner-up, but only as it comes close.
    closeness = rivals[0].score / best.score if rivals else 0
    confidence = round(best.score * (1 - closeness**8 / 2), 3)
    if other := _of_the_very_year(best, fits):
        confidence, reason = min(confidence, CONTESTED), f"{reason}; but the year may point to {other}"
    return Decision("linked", confidence, reason, best.candidate, best.reading, fits[1 : RUNNERS_UP + 1])


def decide_by_imdb_id(imdb_id: str, holders: Collection[Candidate], fits: Sequence[Fit], has_title: bool) -> Decision:
    """`holders` have the id, and `fits` say how well each suits the title. Items with one id are copies of one work."""
    if fits and fits[0].score:
        reason = f"IMDb id {imdb_id}; {fits[0].evidence}"
        return Decision("linked", 1, reason, fits[0].candidate, fits[0].reading, fits[1 : RUNNERS_UP + 1])
    chosen = fits[0].candidate if fits else min(holders, key=_obscurity)
    return Decision(
        "linked", IMDB_ID_ALONE if has_title else 1, f"IMDb id {imdb_id} alone: the item is {chosen}", chosen
    )


def _obscurity(held: Candidate) -> tuple[bool, bool, int, int]:
    return not held.kind, not held.work.page, -held.work.sitelinks, int(held.qid[1:])


def _of_the_very_year(best: Fit, fits: Sequence[Fit]) -> Candidate | None:
    """When the year is off: a sequel that has it, or an undated namesake that might."""
    year = best.reading.year
    if year is None or year in best.candidate.years:
        return None
    others = (fit.candidate for fit in fits[1:] if fit.candidate.work.page)
    return next((other for other in others if other.year in (year, None)), None)


def _years_off(fit: Fit) -> int:
    return abs(fit.reading.year - fit.candidate.year) if fit.reading.year and fit.candidate.year else 1000


def _is_one_work(fit: Fit, other: Fit) -> bool:
    return bool(fit.candidate.work.imdb_ids & other.candidate.work.imdb_ids)


def _outshines(fit: Fit, rival: Fit) -> bool:
    """Fame settles only a very unequal pair. With no year, a namesake that has an article is always a rival."""
    ours, theirs = fit.candidate.work, rival.candidate.work
    is_the_one_article = not theirs.page and ours.page == fit.candidate.label
    if fit.reading.year is None and not is_the_one_article:
        return False
    return ours.sitelinks >= max(theirs.sitelinks + FAME_LEAD, theirs.sitelinks * FAME_RATIO)
