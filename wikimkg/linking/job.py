"""Linking as a whole job: with its source, its overrides, and a snapshot of what it asked."""

import logging
from pathlib import Path

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.folders import check_replaceable, claimed, replacing, replacing_file
from wikimkg.graph.schema import write_table
from wikimkg.linking.linker import link_catalogue
from wikimkg.linking.overrides import Override, read_overrides
from wikimkg.linking.review import as_text
from wikimkg.linking.settings import LinkSettings
from wikimkg.userfiles.delimited import write_csv
from wikimkg.userfiles.title_list import read_title_list
from wikimkg.wikimedia.snapshot import FORMAT_VERSION, RECORD, Snapshot
from wikimkg.wikimedia.source import open_snapshot, open_wikidata
from wikimkg.wikimedia.sparql import Sparql

log = logging.getLogger(__name__)


def link_file(titles: Path, out: Path, settings: LinkSettings) -> pd.DataFrame:
    """Write the links of a title list to `out`, and keep the snapshot beside it."""
    if out.suffix.casefold() not in (".parquet", ".csv") or out.is_dir():
        raise WikimkgError(f"--out is {out}. Give it a file name that ends in .parquet or .csv.")
    for given in (titles, settings.overrides):
        if given and given.exists() and out.exists() and out.samefile(given):
            raise WikimkgError(f"--out would replace {given}. Give it another name.")
    links = link_and_keep(read_title_list(titles), settings, out.with_suffix(".snapshot"))
    with replacing_file(out) as draft:
        if out.suffix.casefold() == ".csv":
            write_csv(as_text(links), draft)
        else:
            write_table("links", links, draft)
    return links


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
        with replacing(kept) as draft:
            snapshot.save(draft)
        snapshot.discard_journal()
    return links


def link_with_overrides(
    catalogue: pd.DataFrame, settings: LinkSettings, sparql: Sparql, snapshot: Snapshot, own_file: Path | None = None
) -> pd.DataFrame:
    """`own_file` is where the output keeps its overrides, if it has any."""
    paths = [own_file] if own_file and own_file.exists() else []
    paths += [settings.overrides] if settings.overrides else []
    item_ids = set(catalogue["item_id"])
    if settings.snapshot and not paths:  # so that a snapshot alone gives the links that it gave before
        stored = snapshot.overrides.items()
        overrides = {item_id: Override(qid, str(settings.snapshot)) for item_id, qid in stored if item_id in item_ids}
    else:
        overrides = read_overrides(paths, item_ids)
    snapshot.overrides = {item_id: override.qid for item_id, override in overrides.items()}
    log.info("Linking %s titles", f"{len(catalogue):,}")
    return link_catalogue(catalogue, sparql, overrides, settings.fuzzy)
