"""Intervals from a bootstrap over dialogues, since the targets of one dialogue are not independent."""

import numpy as np
import pandas as pd

RESAMPLES = 2000
COVERAGE = 0.95


def intervals(values: pd.DataFrame) -> dict[str, list[float] | None]:
    """The interval of each column's mean. The index's first level is the dialogue. One dialogue gives none."""
    dialogues = values.groupby(level=0)
    sums, sizes = dialogues.sum().to_numpy(), dialogues.size().to_numpy()
    if len(sizes) < 2:
        return dict.fromkeys(values.columns)
    dice = np.random.default_rng(0)
    draws = (dice.integers(len(sizes), size=len(sizes)) for _ in range(RESAMPLES))
    means = [sums[drawn].sum(0) / sizes[drawn].sum() for drawn in draws]
    bounds = np.quantile(means, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], axis=0)
    return dict(zip(values.columns, bounds.T.tolist(), strict=True))
