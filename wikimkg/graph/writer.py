"""Write a graph folder."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from torch import Tensor

from wikimkg.folders import check_replaceable, record_header, sha256, write_json
from wikimkg.graph.schema import FORMAT_VERSION, MANIFEST, OVERRIDES, STATES, TABLES, write_table
from wikimkg.tensors import save_tensors


def check_graph_destination(folder: Path) -> None:
    check_replaceable(folder, MANIFEST, "graph", FORMAT_VERSION, harmless=[OVERRIDES])


def write_graph(draft: Path, tables: Mapping[str, pd.DataFrame], states: Tensor, about: Mapping[str, object]) -> None:
    """Write the tables, the states and a manifest that holds `about`, into the draft that `replacing` gives."""
    files = {}
    for name in TABLES:
        path = draft / f"{name}.parquet"
        write_table(name, tables[name], path)
        files[path.name] = {"rows": len(tables[name]), "sha256": sha256(path)}
    save_tensors(draft / STATES, {"states": states})
    files[STATES] = {"rows": len(states), "sha256": sha256(draft / STATES)}
    write_json(draft / MANIFEST, {**record_header("graph", FORMAT_VERSION), **about, "files": files})
