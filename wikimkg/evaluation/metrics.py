"""Recall@k over the whole catalogue. Each target film counts once, also where a turn has several."""

from collections.abc import Callable, Sequence
from itertools import batched

import pandas as pd
import torch
from torch import Tensor

from wikimkg.graph.examples import Context, Example
from wikimkg.progress import track

CUTOFFS = (1, 10, 50)
RECALLS = tuple(f"recall@{k}" for k in CUTOFFS)
VIEWS = ("all", "new")
CONTEXTS_PER_BATCH = 256

Scorer = Callable[[Sequence[Context]], Tensor]
Figures = dict[str, float | None]


@torch.no_grad()
def rank_targets(scorer: Scorer, examples: Sequence[Example]) -> pd.DataFrame:
    """One row per target: its dialogue, its cross-entropy, and its rank in each view.

    `all` counts every target. `new` drops the films that the context marks, as targets (NaN) and from the ranking.
    """
    rows = []
    for batch in track(list(batched(examples, CONTEXTS_PER_BATCH)), "Scoring"):
        for example, scores in zip(batch, scorer([example.context for example in batch]).cpu(), strict=True):
            mentioned = {item for turn in example.context for item in turn.items}
            for target in example.targets:
                # Whatever does not score plainly lower is ahead, so neither a tie nor a NaN helps.
                ahead = ~(scores < scores[target])
                rank = torch.inf if scores[target].isnan() else int(ahead.sum())
                new_rank = torch.nan if target in mentioned else rank - int(ahead[list(mentioned)].sum())
                rows.append((example.dialogue, float(scores.logsumexp(0) - scores[target]), rank, new_rank))
    return pd.DataFrame(rows, columns=["dialogue", "loss", *VIEWS])


def hits(ranks: pd.DataFrame, view: str) -> pd.DataFrame:
    """For each of the view's targets, indexed by dialogue: 1 in the column of each recall that it counts for."""
    rank = ranks.set_index("dialogue")[view].dropna().astype(float)
    return pd.DataFrame({name: (rank <= k).astype(float) for name, k in zip(RECALLS, CUTOFFS, strict=True)})


def recalls(ranks: pd.DataFrame) -> dict[str, Figures]:
    return {view: _means(hits(ranks, view)) for view in VIEWS}


def _means(found: pd.DataFrame) -> Figures:
    return {"targets": len(found), **{name: float(found[name].mean()) if len(found) else None for name in RECALLS}}
