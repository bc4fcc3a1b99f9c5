"""Systems or variants, each over the same targets and perhaps several seeds, against the first of them."""

from collections.abc import Mapping, Sequence
from itertools import batched

import numpy as np
import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.evaluation.baselines import rank_baselines
from wikimkg.evaluation.bootstrap import intervals
from wikimkg.evaluation.metrics import VIEWS, gains, metric_title, rank_targets
from wikimkg.evaluation.systems import System, examples_to_score
from wikimkg.graph.examples import mentioned_items
from wikimkg.graph.reader import Graph
from wikimkg.hardware import Hardware

_UNKNOWN = [np.nan, np.nan]


def compare_systems(systems: Sequence[System], split: str, hardware: Hardware) -> pd.DataFrame:
    """Their graphs may differ, so long as their catalogues and targets do not."""
    if len({system.path.resolve() for system in systems}) < max(2, len(systems)):
        raise WikimkgError("Name two or more different runs or rankings files to compare.")
    first = _task(systems[0], split)
    for system in systems:
        if _task(system, split) != first:
            raise WikimkgError(
                f"{system.path} and {systems[0].path} have different catalogues or {split} dialogues, so their targets "
                "cannot be paired. Train both on graphs of the same corpus."
            )
    ranks = {system.name: [rank_targets(system.scores(split, hardware))] for system in systems}
    return compare_variants(with_baselines(ranks, systems[0].graph, split))


def with_baselines(ranks: dict[str, list[pd.DataFrame]], graph: Graph, split: str) -> dict[str, list[pd.DataFrame]]:
    return ranks | {f"{name} baseline": [own] for name, own in rank_baselines(graph, split).items()}


def compare_variants(ranks: Mapping[str, Sequence[pd.DataFrame]]) -> pd.DataFrame:
    """One row per view, variant and metric. Differences are paired."""
    rows = []
    for view in VIEWS:
        first = None
        for variant, seeds in ranks.items():
            mean = mean_gains(seeds, view)
            first = mean if first is None else first
            difference = mean - first.to_numpy()
            bounds, difference_bounds = intervals(mean), intervals(difference)
            spreads = pd.DataFrame([gains(seed, view).mean() for seed in seeds]).std()
            for name in mean.columns:
                own = (mean[name].mean(), *(bounds[name] or _UNKNOWN))
                paired = (difference[name].mean(), *(difference_bounds[name] or _UNKNOWN))
                rows.append((view, variant, name, len(mean), len(seeds), *own, spreads[name], *paired))
    labels = ["view", "variant", "metric", "targets", "seeds"]
    figures = ["value", "low", "high", "seed_deviation", "difference", "difference_low", "difference_high"]
    return pd.DataFrame(rows, columns=labels + figures)


def mean_gains(seeds: Sequence[pd.DataFrame], view: str) -> pd.DataFrame:
    found = [gains(ranks, view) for ranks in seeds]
    return pd.DataFrame(np.mean(found, axis=0), found[0].index, found[0].columns)


def format_comparison(table: pd.DataFrame) -> str:
    first = table.iloc[0]
    width = table["variant"].str.len().max() + 2
    lines = [
        f"{first['seeds']} seed(s). After each figure come its difference from {first['variant']} and the 95% interval "
        "of that. * marks one that excludes 0."
    ]
    for view, rows in table[table["targets"] > 0].groupby("view", sort=False):
        lines += ["", f"{view}: {rows['targets'].iloc[0]:,} targets"]
        for names in batched(rows["metric"].unique(), 3):
            lines.append(" " * width + "".join(f"{metric_title(name):<33}" for name in names))
            for variant, own in rows[rows["metric"].isin(names)].groupby("variant", sort=False):
                cells = [
                    f"{value:.3f}" + ("" if variant == first["variant"] else _difference(*paired))
                    for value, *paired in own[["value", "difference", "difference_low", "difference_high"]].to_numpy()
                ]
                lines.append(f"{variant!s:<{width}}" + "".join(f"{cell:<33}" for cell in cells))
    return "\n".join(line.rstrip() for line in lines)


def _difference(difference: float, low: float, high: float) -> str:
    interval = "" if np.isnan(low) else f" ({low:+.3f}, {high:+.3f})"
    return f" {difference:+.3f}{interval}" + ("*" if low > 0 or high < 0 else "")


def _task(system: System, split: str) -> object:
    item_ids = system.graph.links["item_id"].to_numpy()
    return set(item_ids), [
        (
            case.conversation_id,
            len(case.context),
            [*item_ids[[*case.targets]]],
            {*item_ids[mentioned_items(case.context)]},
        )
        for case in examples_to_score(system.graph, split)
    ]
