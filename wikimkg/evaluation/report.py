"""One system's scores, with their intervals and slices, beside the baselines."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from wikimkg.evaluation.baselines import BASELINES, rank_baselines
from wikimkg.evaluation.bootstrap import intervals
from wikimkg.evaluation.metrics import RECALLS, VIEWS, gains, means, metric_title, rank_targets, recall_by_turn
from wikimkg.evaluation.rankings import writing_rankings
from wikimkg.evaluation.slices import slices_of
from wikimkg.evaluation.systems import open_systems
from wikimkg.hardware import choose_hardware
from wikimkg.training.settings import Precision


def evaluate_run(
    path: Path,
    split: str = "test",
    device: str | None = None,
    precision: Precision | None = None,
    graph_folder: Path | None = None,
    rankings: Path | None = None,
) -> dict[str, Any]:
    """`path` is a run, or a rankings file for the graph at `graph_folder`. `rankings` is a file to write."""
    (system,) = open_systems([path], graph_folder)
    graph, hardware = system.graph, choose_hardware(device, precision)
    scores = system.scores(split, hardware)
    ranks = rank_targets(writing_rankings(scores, graph, rankings) if rankings else scores)
    baselines = rank_baselines(graph, split)
    return {
        "targets": len(ranks),
        **_figures(ranks),
        **{name: _figures(own) for name, own in baselines.items()},
        "slices": {
            name: {"meaning": meaning, **_per_target(ranks[rows])}
            | {baseline: _per_target(own[rows]) for baseline, own in baselines.items()}
            for name, (meaning, rows) in slices_of(ranks, graph).items()
        },
        **system.about(),
        "dataset": graph.dataset,
        "split": split,
        "catalogue": len(graph.links),
        "precision": hardware.precision if system.run else None,
        "graph_checksum": graph.checksum,
    }


def _figures(ranks: pd.DataFrame) -> dict[str, Any]:
    return _per_target(ranks) | {"per_turn": _summary({view: recall_by_turn(ranks, view) for view in VIEWS}, "turns")}


def _per_target(ranks: pd.DataFrame) -> dict[str, Any]:
    return _summary({view: gains(ranks, view) for view in VIEWS}, "targets")


def _summary(views: Mapping[str, pd.DataFrame], unit: str) -> dict[str, Any]:
    figures = {view: {unit: len(values), **means(values)} for view, values in views.items()}
    return figures | {"intervals": {view: intervals(values) for view, values in views.items()}}


def format_report(report: dict[str, Any]) -> str:
    metrics = list(report["intervals"]["all"])
    width = max(len(report["model"]), 12) + 1

    def row(view: str, name: str, count: str, cells: Iterable[str]) -> str:
        return f"{view:<5}{name:<{width}}{count:>8}" + "".join(f"{cell:>13}" for cell in cells)

    def scores(view: str, name: str, part: dict[str, Any], with_intervals: bool) -> list[str]:
        count, *values = part[view].values()
        lines = [row(view, name, f"{count:,}", (f"{value:.3f}" if count else "-" for value in values))]
        bounds = ("{:.3f}-{:.3f}".format(*pair) if pair else "-" for pair in part["intervals"][view].values())
        return [*lines, row("", "95% interval", "", bounds)] if with_intervals else lines

    lines = [f"{report['dataset']}, {report['split']} split: each target film is ranked among {report['catalogue']:,}"]
    if "history_encoder" in report:
        lines.append(f"The graph's encoder is {report['description_encoder']}, the model's {report['history_encoder']}")
    if not report["finished"]:
        lines.append("The training has not finished. This is its best epoch so far.")
    systems = [(report["model"], report), *((name, report[name]) for name in BASELINES)]
    for heading, unit, names in (
        ("Each film counts once", "Targets", metrics),
        ("Each turn counts once", "Turns", RECALLS),
    ):
        lines += ["", heading, row("", "", unit, map(metric_title, names))]
        for view in VIEWS:
            for name, part in systems:
                lines += scores(view, name, part["per_turn"] if unit == "Turns" else part, part is report)
    lines += ["", "Slices", row("", "", "Targets", map(metric_title, metrics))]
    for view in VIEWS:
        for name, part in report["slices"].items():
            lines += scores(view, name, part, True)
            lines += [line for baseline in BASELINES for line in scores(view, f"  {baseline}", part[baseline], False)]
    lines += ["", *(f"{name}: {part['meaning']}" for name, part in report["slices"].items())]
    return "\n".join(lines)
