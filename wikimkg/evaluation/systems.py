"""What can be scored: a run, or another system's rankings of a graph's dialogues."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from wikimkg.errors import WikimkgError
from wikimkg.evaluation.metrics import scored
from wikimkg.evaluation.rankings import read_rankings
from wikimkg.graph.examples import Example, read_examples
from wikimkg.graph.reader import Graph
from wikimkg.hardware import Hardware
from wikimkg.training.run import Run

log = logging.getLogger(__name__)


class System:
    def __init__(self, path: Path, graph: Graph | None = None) -> None:
        """A file needs `graph`. A run has its own."""
        if path.suffix.casefold() == ".parquet" and not path.exists():
            raise WikimkgError(f"There is no file {path}. Check its name.")
        self.path = path
        self.run = None if path.is_file() else Run(path)
        if not (known := self.run.graph if self.run else graph):
            raise WikimkgError(f"{path} is a file. To score it as rankings, give --graph the graph that it ranks.")
        self.graph = known

    @property
    def name(self) -> str:
        return f"{self.path} (unfinished)" if self.run and not self.run.finished else str(self.path)

    def about(self) -> dict[str, Any]:
        if not self.run:
            return {"model": self.path.name, "finished": True}
        return {
            "model": self.run.record["model"],
            "finished": self.run.finished,
            "description_encoder": self.graph.encoder,
            "history_encoder": self.run.settings["history_encoder"],
        }

    def scores(self, split: str, hardware: Hardware) -> Iterator[tuple[Example, Tensor]]:
        examples = examples_to_score(self.graph, split)
        if not self.run:
            yield from read_rankings(self.path, self.graph, examples)
            return
        recommender = self.run.load_recommender().to(hardware.device)
        log.info("Scoring %s turns with %s (%s)", f"{len(examples):,}", self.path, hardware)
        yield from scored(hardware.autocast()(recommender), examples)


def examples_to_score(graph: Graph, split: str) -> list[Example]:
    if not (examples := read_examples(graph, split)):
        raise WikimkgError(f"The {split} dialogues of {graph.folder} recommend no film. Name another --split.")
    return examples


def open_systems(paths: Sequence[Path], graph_folder: Path | None) -> list[System]:
    """Files rank the graph that is given, or else the first run's."""
    runs = {path: System(path) for path in paths if not path.is_file()}
    if graph_folder and len(runs) == len(set(paths)):
        raise WikimkgError("A run is scored on the graph that it was trained on. Leave --graph out.")
    graph = Graph(graph_folder) if graph_folder else next((run.graph for run in runs.values()), None)
    return [runs.get(path) or System(path, graph) for path in paths]
