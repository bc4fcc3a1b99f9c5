"""Recall@k over the whole catalogue. Each target film counts once, also where a turn has several."""

from collections.abc import Callable, Sequence
from itertools import batched

import torch
from torch import Tensor

from wikimkg.graph.examples import Context, Example
from wikimkg.progress import track

CUTOFFS = (1, 10, 50)
CONTEXTS_PER_BATCH = 256

Scorer = Callable[[Sequence[Context]], Tensor]
Figures = dict[str, float | None]


@torch.no_grad()
def measure(scorer: Scorer, examples: Sequence[Example]) -> dict[str, Figures]:
    """`all` counts every target. `new` drops the films that the context marks, as targets and from the ranking."""
    ranks: dict[str, list[float]] = {"all": [], "new": []}
    for batch in track(list(batched(examples, CONTEXTS_PER_BATCH)), "Scoring"):
        for example, scores in zip(batch, scorer([example.context for example in batch]).cpu(), strict=True):
            mentioned = {item for turn in example.context for item in turn.items}
            for target in example.targets:
                # Whatever does not score plainly lower is ahead, so neither a tie nor a NaN helps.
                ahead = ~(scores < scores[target])
                rank = torch.inf if scores[target].isnan() else int(ahead.sum())
                ranks["all"].append(rank)
                if target not in mentioned:
                    ranks["new"].append(rank - int(ahead[list(mentioned)].sum()))
    return {name: _recalls(found) for name, found in ranks.items()}


def _recalls(ranks: Sequence[float]) -> Figures:
    recalls = {f"recall@{k}": sum(rank <= k for rank in ranks) / len(ranks) if ranks else None for k in CUTOFFS}
    return {"targets": len(ranks), **recalls}
