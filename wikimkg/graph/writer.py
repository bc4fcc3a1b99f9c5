"""Write a graph folder."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from torch import Tensor

from wikimkg import __version__
from wikimkg.folders import check_replaceable, replacing, save_tensors, sha256, write_json
from wikimkg.graph.schema import FORMAT_VERSION, MANIFEST, STATES, TABLES


def check_graph_destination(folder: Path) -> None:
    check_replaceable(folder, MANIFEST, "graph", FORMAT_VERSION)


def write_graph(folder: Path, tables: Mapping[str, pd.DataFrame], states: Tensor, about: Mapping[str, object]) -> None:
    """Write the tables, the states and a manifest that holds `about`. An earlier graph stays until all is written."""
    check_graph_destination(folder)
    with replacing(folder) as draft:
        files = {}
        for name, schema in TABLES.items():
            table = pa.Table.from_pandas(tables[name], schema, preserve_index=False)
            path = draft / f"{name}.parquet"
            # pandas' own metadata holds its version, which would change the checksum of an equal table.
            pq.write_table(table.replace_schema_metadata(), path, compression="zstd")
            files[path.name] = {"rows": len(table), "sha256": sha256(path)}
        save_tensors(draft / STATES, {"states": states})
        files[STATES] = {"rows": len(states), "sha256": sha256(draft / STATES)}
        header = {"format": "wikimkg-graph", "format_version": FORMAT_VERSION, "wikimkg": __version__}
        write_json(draft / MANIFEST, {**header, **about, "files": files})
