"""Find the screen works that a title may stand for."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from wikimkg.linking.spellings import spellings
from wikimkg.titles import Title
from wikimkg.wikimedia import wikidata
from wikimkg.wikimedia.sparql import Sparql

type WorkKind = Literal["film", "short film", "television work"]

# Film, and its usual subclasses for a source that lacks the class tree.
FILMS = {"Q11424", "Q24869", "Q202866", "Q29168811", "Q20650540", "Q506240", "Q93204", "Q226730", "Q229390"}
SHORTS = {"Q24862", "Q17517379"}
TELEVISION = {"Q5398426", "Q1259759", "Q581714", "Q117467246", "Q63952888", "Q526877", "Q1261214"}
# Film series, film project, episode and season: these may descend from the classes above.
NOT_WORKS = {"Q24856", "Q18011172", "Q21191270", "Q3464665"}


@dataclass(frozen=True)
class Candidate:
    qid: str
    kind: WorkKind
    label: str
    names: frozenset[str]  # its label and its article's title
    aliases: frozenset[str]
    years: frozenset[int]
    has_article: bool


def find_candidates(sparql: Sparql, titles: Collection[Title]) -> dict[Title, list[Candidate]]:
    names_of = {title: spellings(*title) for title in titles}
    hits = wikidata.find_named(sparql, set().union(*names_of.values()))
    roots = wikidata.find_ancestors(sparql, {class_ for *_, class_ in hits}, FILMS | SHORTS | TELEVISION | NOT_WORKS)

    roots_of: dict[str, set[str]] = defaultdict(set)
    named: dict[str, set[str]] = defaultdict(set)
    for name, qid, class_ in hits:
        named[name].add(qid)
        if not roots[class_] & NOT_WORKS:
            roots_of[qid] |= roots[class_]
    kinds = {qid: _kind(found) for qid, found in roots_of.items() if found}

    years = wikidata.fetch_years(sparql, kinds)
    works = {qid: _candidate(item, kinds[qid], years[qid]) for qid, item in wikidata.fetch_items(sparql, kinds).items()}
    return {
        title: [works[qid] for qid in sorted({qid for name in names for qid in named[name]}) if qid in works]
        for title, names in names_of.items()
    }


def _kind(roots: set[str]) -> WorkKind:
    if roots & SHORTS:
        return "short film"
    return "film" if roots & FILMS else "television work"


def _candidate(item: wikidata.Item, kind: WorkKind, years: set[int]) -> Candidate:
    page = item.page and re.sub(r" \([^()]*\)$", "", item.page)
    names = frozenset(name for name in (item.label, page) if name)
    label = item.label or page or item.qid
    years = years | {int(year) for year in re.findall(r" \((\d{4}) [^()]*\)$", item.page or "")}  # "It (2017 film)"
    return Candidate(item.qid, kind, label, names, frozenset(item.aliases), frozenset(years), bool(item.page))
