"""The links that deserve a look, for the terminal and as a sheet of overrides to fill in."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from wikimkg.errors import WikimkgError
from wikimkg.folders import replacing_file
from wikimkg.graph.reader import Graph
from wikimkg.graph.schema import TABLES, read_table
from wikimkg.linking.overrides import COLUMNS
from wikimkg.titles import full_title, titles_of, words
from wikimkg.userfiles.columns import Columns
from wikimkg.userfiles.delimited import read_records, write_csv
from wikimkg.userfiles.text import TextFile
lazy from wikimkg.wikimedia.search import search_articles
lazy from wikimkg.wikimedia.wikipedia import ActionApi

DOUBTFUL_BELOW = 0.8


def read_links(path: Path) -> pd.DataFrame:
    """From a graph, or from a file that `wikimkg link` wrote."""
    if path.is_dir():
        return Graph(path).links
    if not path.exists():
        raise WikimkgError(f"There is no {path}. Give a graph, or a file from `wikimkg link`.")
    names = list(TABLES["links"].names)
    try:
        if path.suffix.casefold() != ".csv":
            return read_table(path)[names]
        records = read_records(TextFile(path), Columns({name: [name] for name in names}))
        links = pd.DataFrame([cells for _, cells in records])[names]
        return links.assign(year=pd.to_numeric(links["year"])).astype(
            {"year": "Int64", "mentions": int, "confidence": float}
        )
    except pa.ArrowException, OSError, KeyError, ValueError, WikimkgError:
        raise WikimkgError(f"{path} holds no links. Give a graph, or a file from `wikimkg link`.") from None


def doubtful_links(links: pd.DataFrame) -> pd.DataFrame:
    """The rows that are unlinked or weakly linked, most mentioned first. One that an override settled is left out."""
    doubtful = links[links["confidence"] < DOUBTFUL_BELOW].drop_duplicates("item_id")
    return doubtful.sort_values(["mentions", "status", "item_id"], ascending=[False, True, True])


def as_text(links: pd.DataFrame) -> pd.DataFrame:
    """The table with its runners-up in words, as a spreadsheet can hold them."""
    return links.assign(
        runners_up=[found if isinstance(found, str) else _in_words(found) for found in links["runners_up"]]
    )


def _in_words(runners_up: Iterable[Mapping[str, Any]]) -> str:
    return "; ".join(f"{one['qid']} {full_title(one['label'], one['year'] and int(one['year']))}" for one in runners_up)


def format_review(doubtful: pd.DataFrame, top: int, api: ActionApi | None = None) -> str:
    """With `api`, each film that was not found gets Wikipedia's suggestions."""
    lines = [
        f"{len(doubtful):,} doubtful links" + (f", of which the {top} most mentioned:" if len(doubtful) > top else "")
    ]
    shown = as_text(doubtful[:top])
    for row, title in zip(shown.to_dict("records"), titles_of(shown), strict=True):
        outcome = f"linked to {row['qid']} at {row['confidence']:.2f}" if row["status"] == "linked" else row["status"]
        lines += ["", f"{full_title(*title)}  [item_id {row['item_id']}, {row['mentions']:,} mentions]  {outcome}"]
        lines.append(f"  {row['reason']}")
        if row["runners_up"] and row["status"] != "ambiguous":
            lines.append(f"  Runners-up: {row['runners_up']}")
        if api and row["status"] == "not_found":
            # Plain lower-case words, so that nothing in a title is read as a search operator.
            hits = search_articles(api, [*words(title[0]), *([str(title[1])] if title[1] else []), "film"])
            lines.append(
                f"  Wikipedia's search: {'; '.join(f'{qid} {page}' for qid, page in hits.items()) or 'nothing'}"
            )
    # A title is the user's text and a label is anybody's: neither may steer the terminal.
    return "\n".join("".join(char if char.isprintable() else " " for char in line) for line in lines)


def add_to_sheet(doubtful: pd.DataFrame, path: Path) -> int:
    """Add the rows that the overrides file lacks, with an empty qid, and count them. Its own rows stay as they are."""
    sheet = as_text(doubtful).rename(columns={"qid": "linked_to"}).assign(qid="")
    sheet = sheet[
        ["item_id", "qid", "title", "year", "mentions", "status", "linked_to", "confidence", "reason", "runners_up"]
    ]
    kept = pd.DataFrame([cells for _, cells in read_records(TextFile(path), COLUMNS)] if path.exists() else [])
    if not kept.empty:
        kept = kept.rename(columns={header: field for field, header in COLUMNS.locate(kept.columns).items()})
        sheet = sheet[~sheet["item_id"].isin(kept["item_id"])]
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_file(path) as draft:
        write_csv(pd.concat([kept.astype(object), sheet.astype(object)]), draft)
    return len(sheet)
