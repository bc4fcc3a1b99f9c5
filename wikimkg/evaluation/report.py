"""A run's scores beside the popularity baseline."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.evaluation.bootstrap import intervals
from wikimkg.evaluation.metrics import RECALLS, VIEWS, hits, rank_targets, recalls
from wikimkg.graph.examples import Example, read_examples, target_counts
from wikimkg.graph.reader import Graph
from wikimkg.hardware import Hardware, choose_hardware
from wikimkg.training.run import Run
from wikimkg.training.settings import Precision

log = logging.getLogger(__name__)


def examples_to_score(graph: Graph, split: str) -> list[Example]:
    if not (examples := read_examples(graph, split)):
        raise WikimkgError(f"The {split} dialogues of {graph.folder} recommend no film. Name another --split.")
    return examples


def rank_with_run(run: Run, examples: list[Example], hardware: Hardware) -> pd.DataFrame:
    recommender = run.load_recommender().to(hardware.device)
    log.info("Scoring %s turns with %s (%s)", f"{len(examples):,}", run.folder, hardware)
    with hardware.autocast():
        return rank_targets(recommender, examples)


def evaluate_run(
    folder: Path, split: str = "test", device: str | None = None, precision: Precision | None = None
) -> dict[str, Any]:
    run = Run(folder)
    hardware = choose_hardware(device, precision)
    examples = examples_to_score(run.graph, split)
    ranks = rank_with_run(run, examples, hardware)
    counts = target_counts(run.graph).float()
    return {
        "targets": len(ranks),
        **recalls(ranks),
        "intervals": {view: intervals(hits(ranks, view)) for view in VIEWS},
        "popularity": recalls(rank_targets(lambda contexts: counts.expand(len(contexts), -1), examples)),
        "model": run.record["model"],
        "finished": run.finished,
        "dataset": run.graph.dataset,
        "split": split,
        "catalogue": len(counts),
        "description_encoder": run.graph.encoder,
        "history_encoder": run.record["kerl"]["history_encoder"],
        "precision": hardware.precision,
        "graph_checksum": run.graph.checksum,
    }


def format_report(report: dict[str, Any]) -> str:
    def row(view: str, name: str, targets: str, cells: list[str]) -> str:
        return f"{view:<5}{name:<12}{targets:>8}" + "".join(f"{cell:>14}" for cell in cells)

    def scores(view: str, name: str, figures: dict[str, Any]) -> str:
        cells = [f"{figures[recall]:.3f}" if figures["targets"] else "-" for recall in RECALLS]
        return row(view, name, f"{figures['targets']:,}", cells)

    lines = [
        f"{report['dataset']}, {report['split']} split: each target film is ranked among {report['catalogue']:,}",
        f"Descriptions by {report['description_encoder']}, dialogues by {report['history_encoder']}",
        *([] if report["finished"] else ["The training has not finished. This is its best epoch so far."]),
        "",
        row("", "", "Targets", [name.title() for name in RECALLS]),
    ]
    for view in VIEWS:
        bounds = ["{:.3f}-{:.3f}".format(*pair) if pair else "-" for pair in report["intervals"][view].values()]
        lines += [
            scores(view, report["model"], report[view]),
            row("", "95% interval", "", bounds),
            scores(view, "popularity", report["popularity"][view]),
        ]
    return "\n".join(lines)
