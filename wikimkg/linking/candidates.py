"""Find the screen works that a name, an IMDb id or a QID stands for."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from wikimkg.titles import YEAR, without_qualifier
from wikimkg.wikimedia import wikidata
from wikimkg.wikimedia.sparql import Sparql

type WorkKind = Literal["film", "short film", "television work", "screen work"]

# Film, and its usual subclasses for a source that lacks the class tree.
FILMS = {"Q11424", "Q24869", "Q202866", "Q29168811", "Q20650540", "Q506240", "Q93204", "Q226730", "Q229390"}
SHORTS = {"Q24862", "Q17517379"}
TELEVISION = {"Q5398426", "Q1259759", "Q581714", "Q117467246", "Q63952888", "Q526877", "Q1261214"}
WORKS = FILMS | SHORTS | TELEVISION
EPISODE = "Q21191270"
# With film series, film project and season: these may descend from the classes above.
NOT_WORKS = {EPISODE, "Q24856", "Q18011172", "Q3464665"}


@dataclass(frozen=True)
class Candidate:
    work: wikidata.Work
    kind: WorkKind | None  # None for anything else, which only an id can link
    label: str
    names: frozenset[str]  # its label and its article's title
    years: frozenset[int]
    year: int | None  # the one that it is known by: its article's, or else the first

    @property
    def qid(self) -> str:
        return self.work.qid

    def __str__(self) -> str:
        return f"{self.label} ({self.year or 'undated'}, {self.qid})"


def find_named(sparql: Sparql, names: Collection[str]) -> dict[str, list[Candidate]]:
    hits = wikidata.find_named(sparql, names)
    ancestors = wikidata.find_ancestors(sparql, {class_ for found in hits.values() for _, class_ in found if class_})
    qids = {
        name: {qid for qid, class_ in found if not class_ or ancestors[class_] & WORKS} for name, found in hits.items()
    }
    known = describe(sparql, set().union(*qids.values()))
    return {name: [known[qid] for qid in found if known[qid].kind] for name, found in qids.items()}


def find_by_imdb_id(sparql: Sparql, imdb_ids: Collection[str]) -> dict[str, list[Candidate]]:
    qids = wikidata.find_by_imdb_id(sparql, imdb_ids)
    known = describe(sparql, set().union(*qids.values()))
    return {imdb_id: [known[qid] for qid in found] for imdb_id, found in qids.items()}


def describe(sparql: Sparql, qids: Collection[str]) -> dict[str, Candidate]:
    """A merged item is described by the one that it was merged into."""
    works = wikidata.fetch_works(sparql, qids)
    targets = wikidata.fetch_works(sparql, {work.merged_into for work in works.values() if work.merged_into})
    works = {qid: targets[work.merged_into] if work.merged_into else work for qid, work in works.items()}
    ancestors = wikidata.find_ancestors(sparql, set().union(*(work.classes for work in works.values())))
    return {qid: _candidate(work, [ancestors[class_] for class_ in work.classes]) for qid, work in works.items()}


def _candidate(work: wikidata.Work, ancestries: list[set[str]]) -> Candidate:
    page = work.page and without_qualifier(work.page)
    names = frozenset(name for name in (work.label, page, work.page) if name)
    page_years = {int(year) for year in re.findall(rf" \(({YEAR}) [^()]*\)$", work.page or "")}  # "It (2017 film)"
    year = min(page_years or work.years, default=None)
    return Candidate(
        work, _kind(work, ancestries), work.label or page or work.qid, names, work.years | page_years, year
    )


def _kind(work: wikidata.Work, ancestries: list[set[str]]) -> WorkKind | None:
    if not ancestries:  # an item that nobody has classed yet
        page = work.page or ""
        if page.endswith(")"):
            return "screen work" if page.endswith(("film)", "TV series)", "miniseries)")) else None
        return "screen work" if work.imdb_ids and work.years and "episode" not in (work.description or "") else None
    if EPISODE in work.classes:
        return None
    classes = set().union(*(ancestry for ancestry in ancestries if not ancestry & NOT_WORKS))
    if classes & SHORTS:
        return "short film"
    if classes & FILMS:
        return "film"
    return "television work" if classes & TELEVISION else None
