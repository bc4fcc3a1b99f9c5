"""The Python interface. `wikimkg` itself offers these names."""

import os
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from wikimkg.building.settings import BuildSettings
from wikimkg.errors import WikimkgError
from wikimkg.graph.reader import Graph
from wikimkg.linking.settings import LinkSettings
from wikimkg.training.settings import Precision
lazy from wikimkg.building import launch
lazy from wikimkg.linking.job import link_and_keep
lazy from wikimkg.recommending.advisor import Advisor, Chat
lazy from wikimkg.recommending.requests import Recommendation
lazy from wikimkg.userfiles.title_list import read_title_list, title_list_of

type PathLike = str | os.PathLike[str]

_PATH_OPTIONS = ("data", "out", "overrides", "rdf", "snapshot")


def link_titles(
    titles: pd.DataFrame | Iterable[str] | PathLike, *, keep: PathLike | None = None, **options: Any
) -> pd.DataFrame:
    """Link films to Wikidata, and return the links table with one row for each of theirs, under the same index.

    Args:
        titles: A table or a file, with the columns that `wikimkg link` takes, or just the titles.
        keep: A folder that keeps what was fetched, so that the next call asks only for what is new.
        options: Those of `wikimkg link`, such as `contact`, `sparql_url` or `overrides`.
    """
    if isinstance(titles, str | os.PathLike):
        catalogue = read_title_list(Path(titles))
    else:
        catalogue = title_list_of(titles if isinstance(titles, pd.DataFrame) else pd.DataFrame({"title": titles}))
    return link_and_keep(catalogue, _settings(LinkSettings, options), Path(keep) if keep else None)


def build_graph(**options: Any) -> Graph:
    """Run the flow build-wikimkg, and open its graph. The options are those of `wikimkg build`."""
    settings = _settings(BuildSettings, options)
    launch.build(settings, quiet=False)
    return Graph(settings.graph_folder)


def open_graph(folder: PathLike) -> Graph:
    """Open a built graph. Its `links`, `entities`, `triples` and `utterances` are DataFrames."""
    return Graph(Path(folder))


def open_run(folder: PathLike, *, device: str | None = None, precision: Precision | None = None) -> Advisor:
    """Load a trained run once. Its `recommend(chat, top=10)` then answers as `wikimkg.recommend` does."""
    return Advisor(Path(folder), device, precision)


def recommend(
    run: PathLike, chat: Chat, top: int = 10, *, device: str | None = None, precision: Precision | None = None
) -> list[Recommendation]:
    """The best films for a text, or for messages like `{"role": "user", "content": "I loved Alien"}`, with reasons."""
    return open_run(run, device=device, precision=precision).recommend(chat, top)


def _settings[T: LinkSettings](kind: type[T], options: dict[str, Any]) -> T:
    names = [field.name for field in fields(kind)]
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if name not in names:
            raise WikimkgError(f"There is no option {name!r}. Use one of {', '.join(names)}.")
        if name in _PATH_OPTIONS:
            if not isinstance(value, str | os.PathLike):
                raise WikimkgError(f"{name} must be a path, not a {type(value).__name__}. Save it, and give its file.")
            given[name] = Path(value)
        elif name == "encoder":
            given[name] = os.fspath(value)
        elif name in ("dialogues", "properties"):
            values = [value] if isinstance(value, str | os.PathLike) else value
            given[name] = [*map(Path, values)] if name == "dialogues" else [*values]
    return kind(**given)
