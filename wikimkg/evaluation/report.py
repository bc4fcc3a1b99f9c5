"""A run's scores beside the popularity baseline."""

import logging
from pathlib import Path
from typing import Any

from wikimkg.errors import WikimkgError
from wikimkg.evaluation.metrics import CUTOFFS, measure
from wikimkg.graph.examples import read_examples, target_counts
from wikimkg.hardware import choose_hardware
from wikimkg.training.run import Run
from wikimkg.training.settings import Precision

log = logging.getLogger(__name__)


def evaluate_run(
    folder: Path, split: str = "test", device: str | None = None, precision: Precision | None = None
) -> dict[str, Any]:
    run = Run(folder)
    hardware = choose_hardware(device, precision)
    recommender = run.load_recommender().to(hardware.device)
    examples = read_examples(run.graph, split)
    if not examples:
        raise WikimkgError(f"The {split} dialogues of {folder} recommend no film. Name another --split.")
    log.info("Scoring %s turns (%s)", f"{len(examples):,}", hardware)
    with hardware.autocast():
        figures = measure(recommender, examples)
    counts = target_counts(run.graph).float()
    return {
        "targets": figures["all"]["targets"],
        **figures,
        "popularity": measure(lambda contexts: counts.expand(len(contexts), -1), examples),
        "model": run.record["model"],
        "dataset": run.graph.dataset,
        "split": split,
        "catalogue": len(counts),
        "description_encoder": run.graph.encoder,
        "history_encoder": run.record["kerl"]["history_encoder"],
        "precision": hardware.precision,
        "graph_checksum": run.graph.checksum,
    }


def format_report(report: dict[str, Any]) -> str:
    lines = [
        f"{report['dataset']}, {report['split']} split: each target film is ranked among {report['catalogue']:,}",
        f"Descriptions by {report['description_encoder']}, dialogues by {report['history_encoder']}",
        "",
        f"{'':<17}{'Targets':>8}" + "".join(f"{f'Recall@{k}':>11}" for k in CUTOFFS),
    ]
    for view in ("all", "new"):
        for name, figures in ((report["model"], report[view]), ("popularity", report["popularity"][view])):
            recalls = (f"{figures[f'recall@{k}']:.3f}" if figures["targets"] else "-" for k in CUTOFFS)
            lines.append(f"{view:<5}{name:<12}{figures['targets']:>8,}" + "".join(f"{cell:>11}" for cell in recalls))
    return "\n".join(lines)
