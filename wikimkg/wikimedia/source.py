"""From the source's options to clients that remember."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from wikimkg.errors import WikimkgError
from wikimkg.folders import beside
from wikimkg.wikimedia.settings import SourceSettings
from wikimkg.wikimedia.snapshot import SNAPSHOT, Snapshot
from wikimkg.wikimedia.sparql import EmbeddedStore, Endpoint, Sparql
from wikimkg.wikimedia.wikipedia import ActionApi, Wikipedia

log = logging.getLogger(__name__)

MAX_REFRESH_PAUSE_SECONDS = 24 * 3600


def open_snapshot(settings: SourceSettings, out: Path | None, kept: Path | None) -> Snapshot:
    """What is known before anything is asked. `kept` is where the last finished run into `out` saved its snapshot."""
    if settings.snapshot:
        log.info("Taking every answer from %s", settings.snapshot)
        folder = inside_graph if (inside_graph := settings.snapshot / SNAPSHOT).is_dir() else settings.snapshot
        snapshot = Snapshot()
        snapshot.load(folder)
        if not kept or kept.resolve() != folder.resolve():  # that graph's own file of overrides does not come along
            snapshot.given_overrides = snapshot.own_overrides | snapshot.given_overrides
        return snapshot
    if not out or not kept:
        return Snapshot()

    # A refresh resumes only a recent refresh. Until it finishes, the earlier snapshot stays as it is.
    journal = beside(out, "refresh-journal" if settings.refresh else "journal")
    snapshot = Snapshot(journal)
    if settings.refresh:
        with suppress(WikimkgError):  # a refresh is also how a damaged snapshot is mended
            snapshot.load(kept, with_replies=False)
        beside(out, "journal").unlink(missing_ok=True)
        if journal.exists() and time.time() - journal.stat().st_mtime > MAX_REFRESH_PAUSE_SECONDS:
            snapshot.discard_journal()
    elif kept.is_dir() and any(kept.iterdir()):
        snapshot.load(kept)
        log.info("Asking only for what %s lacks. --refresh would fetch everything anew", kept)
    if resumed := snapshot.resume():
        log.info("Resuming after %s replies", f"{resumed:,}")
    return snapshot


def open_wikidata(settings: SourceSettings, snapshot: Snapshot) -> Sparql:
    if settings.snapshot:
        return Sparql(None, snapshot)
    return Sparql(
        EmbeddedStore(settings.rdf) if settings.rdf else Endpoint(settings.sparql_url, settings.operator), snapshot
    )


def open_wikipedia(settings: SourceSettings, snapshot: Snapshot) -> Wikipedia:
    return Wikipedia(None if settings.snapshot else ActionApi(settings.wikipedia_url, settings.operator), snapshot)
