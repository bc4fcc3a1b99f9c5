"""The pictures of a training and of an experiment."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wikimkg.evaluation.metrics import RECALLS
from wikimkg.folders import replacing_file
from wikimkg.training.plan import MAIN, PRETRAINING


def draw_learning_curves(log: Path, out: Path) -> None:
    rows = pd.read_csv(log)
    validation = rows[rows["stage"] == "validation"]
    figure, (pretraining, main, recall) = _three_panels()
    for axes, stage in ((pretraining, PRETRAINING), (main, MAIN)):
        losses = rows.loc[rows["stage"] == stage, "loss"]
        axes.plot(range(1, len(losses) + 1), losses, linewidth=0.7, label="batch")
        axes.set(title=f"Loss in {stage}", xlabel="Step")
    main.plot((rows["stage"] == MAIN).cumsum()[validation.index], validation["loss"], "o-", label="validation")
    main.legend()
    for name in RECALLS:
        recall.plot(validation["epoch"], validation[name], "o-", label=name.title())
    recall.set(title="Recall on validation", xlabel="Epoch", ylim=(0, None))
    recall.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    recall.legend()
    _save(figure, out)


def draw_recalls(table: pd.DataFrame, title: str, out: Path) -> None:
    """Each variant's recall and its interval."""
    figure, panels = _three_panels(title, sharey=True)
    for axes, name in zip(panels, RECALLS, strict=True):
        rows = table[(table["view"] == "all") & (table["metric"] == name)]
        axes.hlines(rows["variant"], rows["low"], rows["high"])
        axes.plot(rows["value"], rows["variant"], "o")
        axes.axvline(rows["value"].iloc[0], color="grey", linestyle=":")
        axes.set(title=name.title(), ylim=(len(rows) - 0.5, -0.5))
    _save(figure, out)


def draw_convergence(logs: Mapping[str, Sequence[Path]], title: str, out: Path) -> None:
    """Each variant's validation recall by epoch: the mean of its seeds, for as long as they all went on."""
    figure, panels = _three_panels(title)
    for variant, paths in logs.items():
        epochs = pd.concat(map(pd.read_csv, paths)).query("stage == 'validation'").groupby("epoch")
        means = epochs[list(RECALLS)].mean()[epochs.size() == len(paths)]
        for axes, name in zip(panels, RECALLS, strict=True):
            axes.plot(means[name], "o-", label=variant)
            axes.set(title=name.title(), xlabel="Epoch")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    panels[0].legend()
    _save(figure, out)


def _three_panels(title: str = "", sharey: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(12, 3.6))
    figure.subplots_adjust(left=0.15 if sharey else 0.05, right=0.98, bottom=0.14, top=0.82 if title else 0.9)
    figure.suptitle(title, parse_math=False)
    return figure, list(figure.subplots(1, 3, sharey=sharey))


def _save(figure: Figure, out: Path) -> None:
    with replacing_file(out) as draft:
        figure.savefig(draft, format="png")
