"""The options that `link` and `build` share."""

from dataclasses import dataclass
from pathlib import Path

from wikimkg.wikimedia.settings import SourceSettings


@dataclass(frozen=True, kw_only=True)
class LinkSettings(SourceSettings):
    overrides: Path | None = None
    """A CSV file of corrections, with the columns item_id and qid. A build also obeys the graph's own overrides.csv."""
    fuzzy: bool = True
    """Match titles that no exact look-up settles against listings of films. This is what finds typos."""
