"""The user's corrections: a CSV file of item_id and qid, which comes before all other evidence."""

import logging
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from wikimkg.errors import WikimkgError
from wikimkg.linking.candidates import describe
from wikimkg.linking.decision import Decision
from wikimkg.userfiles.columns import Columns, whole_number
from wikimkg.userfiles.delimited import read_records
from wikimkg.userfiles.text import TextFile
from wikimkg.wikimedia.sparql import Sparql

log = logging.getLogger(__name__)

COLUMNS = Columns({"item_id": ["item_id", "id", "movieId"], "qid": ["qid", "wikidata_id", "wikidata"]})


class Override(NamedTuple):
    qid: str | None  # None keeps the film unlinked
    place: str


def read_overrides(path: Path, item_ids: Collection[str]) -> dict[str, Override]:
    """A row with an empty qid decides nothing."""
    overrides: dict[str, Override] = {}
    for record in read_records(TextFile(path), COLUMNS):
        place, cells = record[0], COLUMNS.cells(record)
        if not cells["qid"]:
            continue
        item_id = cells["item_id"] if cells["item_id"] in item_ids else whole_number(cells["item_id"])
        if item_id not in item_ids:
            raise WikimkgError(f"{place}: no film has the item_id {item_id!r}. Correct it, or remove the row.")
        override = Override(_qid(place, cells["qid"]), place)
        if (earlier := overrides.setdefault(item_id, override)).qid != override.qid:
            raise WikimkgError(f"{place}: {item_id} already has another qid ({earlier.place}). Keep one of them.")
    log.info("Obeying %s overrides in %s", f"{len(overrides):,}", path)
    return overrides


def decide_by_override(overrides: Mapping[str, Override], sparql: Sparql) -> dict[str, Decision]:
    known = describe(sparql, {qid for qid, _ in overrides.values() if qid})
    decisions = {}
    for item_id, (qid, place) in overrides.items():
        if qid is None:
            decisions[item_id] = Decision("not_found", 1, "an override keeps it unlinked")
            continue
        chosen = known[qid]
        if not (chosen.names or chosen.work.classes):
            raise WikimkgError(f"{place}: the source has no item {qid}. Correct it, or write none.")
        if not chosen.kind:
            log.warning("%s: %s is not a film or television work, but is linked as asked", place, chosen)
        merge = f", into which {qid} was merged" if chosen.qid != qid else ""
        decisions[item_id] = Decision("linked", 1, f"an override names {chosen}{merge}", chosen)
    return decisions


def _qid(place: str, cell: str) -> str | None:
    if cell.casefold() == "none":
        return None
    if found := re.fullmatch(r"(?:\S*wikidata\.org/\w+/|wd:)?(q[1-9][0-9]*)", cell, re.IGNORECASE):
        return found[1].upper()
    raise WikimkgError(
        f"{place}: {cell[:80]!r} is not a QID. Write one like Q103569, or none to keep the film unlinked."
    )
