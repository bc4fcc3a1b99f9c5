"""Read a graph folder."""

import hashlib
import shutil
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.folders import await_swap, read_record, sha256
from wikimkg.graph.schema import FORMAT_VERSION, MANIFEST, STATES, TABLES, read_table

if TYPE_CHECKING:
    from torch import Tensor


class Graph:
    """A built graph. Each file is read when first needed, and checked against the manifest's checksum."""

    def __init__(self, folder: Path) -> None:
        await_swap(folder)
        if not folder.exists():
            raise WikimkgError(f"There is no graph at {folder}. Make one with `wikimkg build`, or name another.")
        self.folder = folder
        self.manifest = read_record(folder / MANIFEST, "graph", FORMAT_VERSION)

    @property
    def dataset(self) -> str:
        return str(self.manifest["settings"]["dataset"])

    @property
    def encoder(self) -> str:
        return str(self.manifest["settings"]["encoder"])

    @property
    def checksum(self) -> str:
        """One hash of every file's content."""
        checksums = (entry["sha256"] for _, entry in sorted(self.manifest["files"].items()))
        return hashlib.sha256("".join(checksums).encode()).hexdigest()

    @cached_property
    def links(self) -> pd.DataFrame:
        return self._table("links")

    @cached_property
    def entities(self) -> pd.DataFrame:
        return self._table("entities")

    @cached_property
    def triples(self) -> pd.DataFrame:
        return self._table("triples")

    @cached_property
    def utterances(self) -> pd.DataFrame:
        return self._table("utterances")

    @cached_property
    def state_rows(self) -> pd.DataFrame:
        return self._table("state_rows")

    @cached_property
    def item_index(self) -> dict[str, int]:
        """The number that models know each item_id by."""
        return {item_id: index for index, item_id in enumerate(self.links["item_id"])}

    @cached_property
    def entity_index(self) -> dict[str, int]:
        """The number that models know each entity_id by."""
        return {entity_id: index for index, entity_id in enumerate(self.entities["entity_id"])}

    @cached_property
    def entity_of_item(self) -> list[int]:
        return [self.entity_index[entity_id] for entity_id in self.links["entity_id"]]

    def load_states(self) -> "Tensor":
        """One row for each token of each description. `state_rows` says which rows are whose."""
        from safetensors.torch import load_file  # torch takes seconds to load, and the tables do without it

        return load_file(self._verified(STATES))["states"]

    def verify(self) -> None:
        """Check every file now, rather than when it is first needed."""
        for name in self.manifest["files"]:
            self._verified(name)

    def copy_tables(self, folder: Path) -> None:
        """Copy everything but the encoder's states, which are large and which only training reads."""
        folder.mkdir()
        shutil.copyfile(self.folder / MANIFEST, folder / MANIFEST)
        for name in TABLES:
            shutil.copyfile(self._verified(f"{name}.parquet"), folder / f"{name}.parquet")

    def _table(self, name: str) -> pd.DataFrame:
        return read_table(self._verified(f"{name}.parquet"))

    def _verified(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file():
            raise WikimkgError(f"{path} is missing. Restore it, or build the graph again.")
        if sha256(path) != self.manifest["files"][name]["sha256"]:
            raise WikimkgError(
                f"{path} does not match its checksum in {MANIFEST}. Restore it, or build the graph again."
            )
        return path
