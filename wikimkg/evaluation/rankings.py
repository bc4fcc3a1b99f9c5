"""Rankings as a Parquet file, which any system can write: one row for each turn and ranked film."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torch import Tensor

from wikimkg.errors import WikimkgError
from wikimkg.evaluation.metrics import Scored
from wikimkg.folders import replacing_file
from wikimkg.graph.examples import Example, mentioned_items
from wikimkg.graph.reader import Graph

# Beyond the context's own. It exceeds every cut-off, so a tie that the file cuts short is a miss all the same.
FILMS_PER_TURN = 100
MOST_ROWS = 200_000_000
RANKINGS = pa.schema(
    {
        "conversation_id": pa.string(),
        "turn": pa.int32(),
        "rank": pa.int32(),
        "item_id": pa.string(),
        "score": pa.float64(),
    },
    metadata={"format": "wikimkg-rankings"},
)
_TURN = ["conversation_id", "turn"]


def writing_rankings(examples: Scored, graph: Graph, path: Path) -> Iterator[tuple[Example, Tensor]]:
    """Pass the scores on, and write the file after the last."""
    if path.suffix.casefold() != ".parquet" or (path.exists() and not _is_ours(path)):
        raise WikimkgError(f"Give --rankings a new .parquet file, or one of rankings to replace. {path} is neither.")
    path.parent.mkdir(parents=True, exist_ok=True)
    item_ids, turns = pa.array(graph.links["item_id"], pa.string()), []
    for example, scores in examples:
        yield example, scores
        best, items = scores.topk(min(len(scores), FILMS_PER_TURN + len(mentioned_items(example.context))))
        keys = ([key] * len(items) for key in (example.conversation_id, len(example.context)))
        columns = [*keys, np.arange(len(items)) + 1, item_ids.take(items.numpy()), pa.array(best.double().numpy())]
        turns.append(pa.table(columns, schema=RANKINGS))
    with replacing_file(path) as draft:
        pq.write_table(pa.concat_tables(turns).combine_chunks(), draft, compression="zstd")


def read_rankings(path: Path, graph: Graph, examples: Sequence[Example]) -> Iterator[tuple[Example, Tensor]]:
    """Each example with the file's scores. A film that the file leaves out is not ranked."""
    rows = _read_rows(path)
    items = rows["item_id"].map(graph.item_index)
    listed = rows["item_id"].notna()
    _refuse(path, rows, listed & items.isna(), "is not in the catalogue. Use the item_id of links.parquet")
    _refuse(path, rows, listed & rows.duplicated([*_TURN, "item_id"]), "is listed twice for its turn. Keep one row")
    if "rank" in rows:
        _refuse(path, rows, listed & rows["rank"].isna(), "has no rank. Give it one")
        # Were the ranks renumbered, a file of the targets alone would be perfect.
        has_gap = rows["rank"] > rows.groupby(_TURN)["rank"].rank(method="max")
        _refuse(path, rows, listed & has_gap, "is ranked behind films that are not listed. List them all")
    if {"rank", "score"} <= set(rows):
        rises = rows.sort_values(["rank", "score"], ascending=[True, False]).groupby(_TURN)["score"].diff() > 0
        _refuse(path, rows, rises, "scores above a film of better rank. Make higher scores better, or drop the scores")
    values = (rows["score"] if "score" in rows else -rows["rank"]).to_numpy(float)
    positions, is_listed, item_of_row = rows.groupby(_TURN).indices, listed.to_numpy(), items.fillna(0).to_numpy(int)
    if missing := [example for example in examples if (example.conversation_id, len(example.context)) not in positions]:
        raise WikimkgError(
            f"{path} has no row for {len(missing):,} of the {len(examples):,} turns, such as turn "
            f"{len(missing[0].context)} of dialogue {missing[0].conversation_id}. Check --split, and number the turns "
            "as utterances.parquet does. Give a turn that has no answer one row with a null item_id."
        )
    for example in examples:
        own = np.asarray(positions[example.conversation_id, len(example.context)])
        own = own[is_listed[own]]
        scores = np.full(len(graph.links), -np.inf)
        scores[item_of_row[own]] = values[own]
        yield example, torch.from_numpy(scores)


def _read_rows(path: Path) -> pd.DataFrame:
    try:
        file = pq.ParquetFile(path)
        if file.metadata.num_rows > MOST_ROWS:
            raise WikimkgError(f"{path} has over {MOST_ROWS:,} rows. Keep each turn's best {FILMS_PER_TURN} new films.")
        names = {name.strip().casefold(): name for name in file.schema_arrow.names}
        if not {*_TURN, "item_id"} <= names.keys() or not {"rank", "score"} & names.keys():
            raise WikimkgError(
                f"{path} has the columns {', '.join(names)}. "
                "It needs conversation_id, turn, item_id, and rank or score."
            )
        table = file.read([names[name] for name in RANKINGS.names if name in names])
    except (pa.ArrowException, OSError) as error:
        raise WikimkgError(f"{path} is not a whole Parquet file ({error}). Save the rankings as one.") from None
    if "score" in names and (nulls := table[names["score"]].null_count):
        if "rank" in names and nulls == len(table):
            del names["score"]
        elif nulls > table[names["item_id"]].null_count:
            raise WikimkgError(f"{path} has films with no score. Give each one, or drop the column and give ranks.")
    columns = {}
    for column in (column for column in RANKINGS if column.name in names):
        try:
            columns[column.name] = table[names[column.name]].cast(column.type)
        except pa.ArrowException as error:
            raise WikimkgError(f"{path}: {column.name} must hold one {column.type} in each row ({error}).") from None
    rows: pd.DataFrame = pa.table(columns).to_pandas()
    return rows


def _refuse(path: Path, rows: pd.DataFrame, faulty: "pd.Series[bool]", fault: str) -> None:
    if faulty.any():
        row = faulty[faulty].index.min()
        raise WikimkgError(f"{path}, row {row + 1}: the film {rows['item_id'][row]!r} {fault}.")


def _is_ours(path: Path) -> bool:
    try:
        return bool(pq.read_schema(path).equals(RANKINGS, check_metadata=True))
    except (pa.ArrowException, OSError):
        return False
