"""Variants of a model, each over the same targets and several seeds, against the first of them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from wikimkg.evaluation.bootstrap import intervals
from wikimkg.evaluation.metrics import RECALLS, VIEWS, hits

_UNKNOWN = [np.nan, np.nan]


def compare_variants(ranks: Mapping[str, Sequence[pd.DataFrame]]) -> pd.DataFrame:
    """One row per view, variant and recall. A target's hit is its mean over the seeds, and differences are paired."""
    rows = []
    for view in VIEWS:
        first = None
        for variant, seeds in ranks.items():
            found = [hits(seed, view) for seed in seeds]
            mean = pd.DataFrame(np.mean(found, axis=0), found[0].index, list(RECALLS))
            first = mean if first is None else first
            difference = mean - first.to_numpy()
            bounds, difference_bounds = intervals(mean), intervals(difference)
            for name in RECALLS:
                own = (mean[name].mean(), *(bounds[name] or _UNKNOWN))
                spread = pd.Series([seed[name].mean() for seed in found]).std()
                paired = (difference[name].mean(), *(difference_bounds[name] or _UNKNOWN))
                rows.append((view, variant, name, len(mean), len(seeds), *own, spread, *paired))
    labels = ["view", "variant", "metric", "targets", "seeds"]
    figures = ["value", "low", "high", "seed_deviation", "difference", "difference_low", "difference_high"]
    return pd.DataFrame(rows, columns=labels + figures)


def format_comparison(table: pd.DataFrame) -> str:
    rows = table[table["view"] == "all"]
    first = rows.iloc[0]
    lines = [
        f"{first['targets']:,} targets, {first['seeds']} seed(s). In brackets is the 95% interval of the difference "
        f"from {first['variant']}, and * marks one that excludes 0.",
        "",
        f"{'':<24}" + "".join(f"{name.title():<27}" for name in RECALLS),
    ]
    for variant, own in rows.groupby("variant", sort=False):
        cells = [
            f"{value:.3f}" + ("" if variant == first["variant"] else _difference(low, high))
            for value, low, high in own[["value", "difference_low", "difference_high"]].to_numpy()
        ]
        lines.append(f"{variant!s:<24}" + "".join(f"{cell:<27}" for cell in cells))
    return "\n".join(line.rstrip() for line in lines)


def _difference(low: float, high: float) -> str:
    return f" ({low:+.3f}, {high:+.3f})" + ("*" if low > 0 or high < 0 else "")
