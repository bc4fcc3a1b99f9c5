"""From a catalogue to the links table."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.linking import candidates
from wikimkg.linking.candidates import Candidate
from wikimkg.linking.decision import Decision, decide, decide_by_imdb_id
from wikimkg.linking.lexicon import Lexicon, corrections
from wikimkg.linking.overrides import Override, decide_by_override
from wikimkg.linking.scoring import NO_YEAR_GIVEN, Fit, is_well_known, weigh
from wikimkg.linking.spellings import Reading, readings, spellings
from wikimkg.titles import Film, films_of, without_qualifier, words
from wikimkg.wikimedia import listings
from wikimkg.wikimedia.service import GaveUp
from wikimkg.wikimedia.sparql import Sparql


class _Wanted(NamedTuple):
    title: str
    year: int | None
    imdb_id: str | None

    def readings(self) -> list[Reading]:
        return readings(self.title, self.year)


def link_catalogue(
    catalogue: pd.DataFrame, sparql: Sparql, overrides: Mapping[str, Override], fuzzy: bool
) -> pd.DataFrame:
    """The links table, row for row. An override comes first, then an IMDb id, then the title."""
    films = films_of(catalogue)
    overridden = decide_by_override(overrides, sparql)
    wanted = {film: _Wanted(film.title, film.year, film.imdb_id) for film in films if film.item_id not in overridden}
    decisions = _by_imdb_id(set(wanted.values()), sparql)
    decisions |= _by_title(set(wanted.values()) - decisions.keys(), sparql, fuzzy)

    unlinked: dict[object, str] = {}  # so that two ids of one unlinked film share an entity too
    rows = []
    for film in films:
        decision = overridden.get(film.item_id) or decisions[wanted[film]]
        # Two rows with the same ambiguous title may be the two films.
        name = words(film.title) or film.title
        same_film = film.item_id if decision.status == "ambiguous" else (name, film.year, film.imdb_id)
        rows.append(_row(film, decision, unlinked.setdefault(same_film, f"item:{film.item_id}")))
    return pd.DataFrame(rows, index=catalogue.index).astype({"year": "Int64", "imdb_id": "str", "qid": "str"})


def _row(film: Film, decision: Decision, unlinked_id: str) -> dict[str, object]:
    chosen, reading = decision.chosen, decision.reading
    if reading and film.year is None:  # the year may have been typed without brackets
        film = film._replace(title=reading.title, year=reading.year)
    elif chosen and not film.title:
        film = film._replace(title=chosen.label)
    runners_up = [
        {
            "qid": fit.candidate.qid,
            "label": fit.candidate.label,
            "year": fit.candidate.year,
            "score": fit.score,
            "reason": fit.evidence,
        }
        for fit in decision.runners_up
    ]
    return {
        **film._asdict(),
        "entity_id": chosen.qid if chosen else unlinked_id,
        "qid": chosen and chosen.qid,
        "status": decision.status,
        "confidence": float(decision.confidence),
        "reason": decision.reason,
        "runners_up": runners_up,
    }


def _by_imdb_id(wanted: Collection[_Wanted], sparql: Sparql) -> dict[_Wanted, Decision]:
    holders = candidates.find_by_imdb_id(sparql, {film.imdb_id for film in wanted if film.imdb_id})
    return {
        film: decide_by_imdb_id(film.imdb_id, found, weigh(film.readings(), found), bool(film.title))
        for film in wanted
        if film.imdb_id and (found := holders[film.imdb_id])
    }


def _by_title(wanted: Collection[_Wanted], sparql: Sparql, fuzzy: bool) -> dict[_Wanted, Decision]:
    """Listings are costly, so they serve only the titles that exact look-ups leave in doubt."""
    found: dict[_Wanted, set[Candidate]] = {film: set() for film in wanted}
    fits: dict[_Wanted, list[Fit]] = {}

    def look_up(names: Mapping[_Wanted, set[str]]) -> None:
        named = candidates.find_named(sparql, set().union(*names.values()))
        for film in names:
            found[film].update(work for name in names[film] for work in named[name])
            fits[film] = weigh(film.readings(), found[film], has_other_imdb_id=bool(film.imdb_id))

    look_up({film: set().union(*map(spellings, film.readings())) for film in wanted})
    if fuzzy:
        try:
            look_up(_from_years([film for film in wanted if not _is_settled(fits[film])], sparql))
            look_up(_from_articles([film for film in wanted if not film.year and not _is_settled(fits[film])], sparql))
        except GaveUp as error:
            raise WikimkgError(f"{error} If listings of films are too heavy for it, add --no-fuzzy.") from None
        look_up({film: _from_dictionary(film) for film in wanted if decide(fits[film]).status == "not_found"})

    decisions = {film: decide(fits[film]) for film in wanted}
    for film, decision in decisions.items():
        if film.imdb_id:
            reason = f"IMDb id {film.imdb_id} is not in Wikidata; {decision.reason}"
            decisions[film] = replace(decision, reason=reason)
    return decisions


def _is_settled(fits: list[Fit]) -> bool:
    """Whether no other spelling could change the outcome."""
    if not fits:
        return False
    best = fits[0]
    if best.reading.year:
        return best.score >= best.reading.weight
    # With no year, "Amelie" may be an obscure film's very title and still mean "Amélie".
    return best.score >= NO_YEAR_GIVEN and is_well_known(best.candidate)


def _from_years(wanted: Collection[_Wanted], sparql: Sparql) -> dict[_Wanted, set[str]]:
    searches = [
        (film, reading.title, year)
        for film in wanted
        for reading in film.readings()
        if reading.year
        for year in (reading.year - 1, reading.year, reading.year + 1)
    ]
    listed = listings.names_by_year(sparql, candidates.WORKS, {year for *_, year in searches})
    lexicons = {year: Lexicon(names) for year, names in listed.items()}
    names: dict[_Wanted, set[str]] = {}
    for film, title, year in searches:
        names.setdefault(film, set()).update(lexicons[year].spellings(title))
    return names


def _from_articles(wanted: Collection[_Wanted], sparql: Sparql) -> dict[_Wanted, set[str]]:
    """With no year to narrow it, the listing keeps to works that have an article. Their namesakes are asked for too."""
    if not wanted:
        return {}
    lexicon = Lexicon(listings.article_titles(sparql, candidates.WORKS))
    titles = {film: lexicon.spellings(film.title) for film in wanted}
    return {film: found | set(map(without_qualifier, found)) for film, found in titles.items()}


def _from_dictionary(film: _Wanted) -> set[str]:
    """For works that are in neither listing, since they have no date or no article."""
    corrected = (reading._replace(title=title) for reading in film.readings() for title in corrections(reading.title))
    return set().union(*map(spellings, corrected))
