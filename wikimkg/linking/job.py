"""Linking as a whole job: with its source, its overrides, and a snapshot of what it asked."""

import logging
from contextlib import suppress
from pathlib import Path

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.folders import check_replaceable, claimed, replacing, replacing_file
from wikimkg.graph.schema import MANIFEST, write_table
from wikimkg.linking.linker import link_catalogue
from wikimkg.linking.overrides import Override, read_overrides
from wikimkg.linking.review import as_text, read_links
from wikimkg.linking.settings import LinkSettings
from wikimkg.userfiles.delimited import write_csv
from wikimkg.userfiles.title_list import read_title_list
from wikimkg.wikimedia.snapshot import FORMAT_VERSION, RECORD, Snapshot
from wikimkg.wikimedia.source import open_snapshot, open_wikidata
from wikimkg.wikimedia.sparql import Sparql

log = logging.getLogger(__name__)


def link_file(titles: Path, out: Path, settings: LinkSettings) -> pd.DataFrame:
    """Write the links of a title list to `out`, and keep the snapshot beside it."""
    _check_destination(out, titles)
    links = link_and_keep(read_title_list(titles), settings, out.with_suffix(".snapshot"))
    with replacing_file(out) as draft:
        if out.suffix.casefold() == ".csv":
            write_csv(as_text(links), draft)
        else:
            write_table("links", links, draft)
    return links


def _check_destination(out: Path, titles: Path) -> None:
    """Only links that this command wrote are replaced."""
    if out.suffix.casefold() not in (".parquet", ".csv") or out.is_dir():
        raise WikimkgError(f"--out is {out}. Give it a file name that ends in .parquet or .csv.")
    if out.exists() and out.stat().st_size:
        is_in_a_graph = (out.parent / MANIFEST).exists() and (out.parent / "triples.parquet").exists()
        with suppress(WikimkgError):
            if not read_links(out).empty and not is_in_a_graph and not (titles.exists() and out.samefile(titles)):
                return
        raise WikimkgError(f"--out would replace {out}, which is not an earlier result of this command. Name another.")


def link_and_keep(catalogue: pd.DataFrame, settings: LinkSettings, kept: Path | None) -> pd.DataFrame:
    """With `kept`, that folder holds the answers from one run to the next."""

    def link(snapshot: Snapshot) -> pd.DataFrame:
        return link_with_overrides(catalogue, settings, open_wikidata(settings, snapshot), snapshot)

    settings.check()
    if not kept:
        return link(open_snapshot(settings, None, None))
    with claimed(kept):
        check_replaceable(kept, RECORD, "snapshot", FORMAT_VERSION)
        links = link(snapshot := open_snapshot(settings, kept, kept))
        if found_nothing(links):
            log.warning("No title was found, so the answers were not kept. Check that the source holds films")
        else:
            with replacing(kept) as draft:
                snapshot.save(draft)
        snapshot.discard_journal()
    return links


def found_nothing(links: pd.DataFrame) -> bool:
    """An empty or unrelated store answers every query without an error."""
    return bool((links["status"] == "not_found").all())


def link_with_overrides(
    catalogue: pd.DataFrame, settings: LinkSettings, sparql: Sparql, snapshot: Snapshot, own_file: Path | None = None
) -> pd.DataFrame:
    """`own_file` is where the output keeps its overrides. Those of --overrides hold until it names another file."""
    item_ids = set(catalogue["item_id"])
    own = read_overrides(own_file, item_ids) if own_file and own_file.exists() else {}
    if settings.overrides:
        given = read_overrides(settings.overrides, item_ids)
        snapshot.given_overrides = {item_id: qid for item_id, (qid, _) in given.items()}
        overrides = own | given
    else:
        earlier = snapshot.given_overrides.items()
        overrides = {id_: Override(qid, "An earlier --overrides file") for id_, qid in earlier if id_ in item_ids} | own
        if kept := len(overrides.keys() - own.keys()):
            log.info("Obeying %s overrides of an earlier run. --overrides would replace them", f"{kept:,}")
        snapshot.given_overrides = {item_id: qid for item_id, qid in earlier if item_id not in own}
    snapshot.own_overrides = {item_id: qid for item_id, (qid, _) in own.items()}
    log.info("Linking %s titles", f"{len(catalogue):,}")
    return link_catalogue(catalogue, sparql, overrides, settings.fuzzy)
