"""The contract of the graph folder. `make schemas` publishes it as JSON in `schemas/`."""

import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from wikimkg.folders import write_json

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
STATES = "states.safetensors"
OVERRIDES = "overrides.csv"  # the user's own, which every later build obeys

_TEXT = pa.string()
_RUNNER_UP = pa.struct({"qid": _TEXT, "label": _TEXT, "year": pa.int32(), "score": pa.float64(), "reason": _TEXT})


def _column(name: str, kind: pa.DataType, meaning: str, *, nullable: bool = False) -> pa.Field:
    return pa.field(name, kind, nullable, metadata={"description": meaning})


def _list(kind: pa.DataType) -> pa.DataType:
    return pa.list_(pa.field("element", kind))  # the name that Parquet gives back


TABLES: dict[str, pa.Schema] = {
    "links": pa.schema(
        [
            _column("item_id", _TEXT, "The corpus's own id of the film. Unique."),
            _column("title", _TEXT, "The corpus's title, without its year."),
            _column("year", pa.int32(), "The corpus's year.", nullable=True),
            _column("imdb_id", _TEXT, "The corpus's IMDb id.", nullable=True),
            _column("mentions", pa.int64(), "How often the dialogues name the film, or else the title list's count."),
            _column("entity_id", _TEXT, "The film's entity. Two ids of one film share it."),
            _column("qid", _TEXT, "The Wikidata item. Null unless linked.", nullable=True),
            _column("status", _TEXT, "linked, ambiguous or not_found."),
            _column("confidence", pa.float64(), "The strength of the evidence, 0 to 1. Not a probability."),
            _column("reason", _TEXT, "The evidence, in words."),
            _column("runners_up", _list(_RUNNER_UP), "The best candidates that were not chosen, best first."),
        ]
    ),
    "entities": pa.schema(
        [
            _column("entity_id", _TEXT, "The QID, or item:ITEM_ID for an unlinked film. Unique."),
            _column("qid", _TEXT, "The Wikidata item. Null for an unlinked film.", nullable=True),
            _column("label", _TEXT, "The English name."),
            _column("kind", _TEXT, "film, person, genre, company, series, country or other."),
            _column("description", _TEXT, "The text that the encoder reads. Never empty."),
            _column("description_source", _TEXT, "wikipedia (a lead), wikidata (a short description) or label."),
            _column("source_url", _TEXT, "The article or item that the description came from.", nullable=True),
            _column("source_revision", pa.int64(), "The article's revision, for a lead.", nullable=True),
        ]
    ),
    "triples": pa.schema(
        [
            _column("head", _TEXT, "A linked film's entity_id."),
            _column("relation", _TEXT, "The relation's name, such as director. Forward direction only."),
            _column("tail", _TEXT, "An entity_id."),
        ]
    ),
    "utterances": pa.schema(
        [
            _column("conversation_id", _TEXT, "The corpus's own id of the dialogue."),
            _column("split", _TEXT, "train, valid or test."),
            _column("position", pa.int32(), "The message's place in its dialogue, from 0."),
            _column("turn", pa.int32(), "From 0. Consecutive messages of one speaker share a turn."),
            _column("role", _TEXT, "seeker or recommender."),
            _column("text", _TEXT, "The message, with ReDial's @ids written out as titles."),
            _column("time_offset", pa.float64(), "Seconds since the dialogue began.", nullable=True),
            _column(
                "item_ids", _list(_TEXT), "The films that the corpus marks, in order. If custom, those in the text."
            ),
            _column(
                "item_spans",
                _list(_list(pa.int32())),
                "For each of item_ids, its [start, end) in characters of text. Empty if the text does not name it.",
            ),
            _column("entity_ids", _list(_TEXT), "Marked films, and films, people and genres found in text, in order."),
        ]
    ),
    "state_rows": pa.schema(
        [
            _column("entity_id", _TEXT, "An entity_id. Unique."),
            _column("start", pa.int64(), f"Its description's first row in {STATES}. Equal texts share their rows."),
            _column("length", pa.int32(), "Its number of rows: one per token, special tokens included."),
        ]
    ),
}


def write_table(name: str, rows: pd.DataFrame, path: Path) -> None:
    table = pa.Table.from_pandas(rows, TABLES[name], preserve_index=False)
    # pandas' own metadata holds its version, which would change the checksum of an equal table.
    pq.write_table(table.replace_schema_metadata(), path, compression="zstd")


def read_table(path: Path) -> pd.DataFrame:
    """Whole numbers stay whole where some are missing."""
    table = pq.read_table(path)
    nullable = {field.name: "Int64" for field in table.schema if field.nullable and pa.types.is_integer(field.type)}
    rows: pd.DataFrame = table.to_pandas().astype(nullable)
    return rows


def published_contract(table: str) -> dict[str, object]:
    columns = [
        {
            "name": field.name,
            "type": str(field.type).replace("element: ", ""),
            "nullable": field.nullable,
            "description": field.metadata[b"description"].decode(),
        }
        for field in TABLES[table]
    ]
    return {"file": f"{table}.parquet", "format_version": FORMAT_VERSION, "columns": columns}


if __name__ == "__main__":
    for name in TABLES:
        write_json(Path(sys.argv[1], f"{name}.json"), published_contract(name))
