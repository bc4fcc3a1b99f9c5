"""From scores to each target's rank in the whole catalogue, and from ranks to recall, NDCG and MRR."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from wikimkg.graph.examples import Context, Example, mentioned_items
from wikimkg.progress import track

CUTOFFS = (1, 10, 50)
RECALLS = tuple(f"recall@{k}" for k in CUTOFFS)
VIEWS = ("all", "new")
CONTEXTS_PER_BATCH = 256

Scorer = Callable[[Sequence[Context]], Tensor]
Scored = Iterable[tuple[Example, Tensor]]


@torch.no_grad()
def scored(scorer: Scorer, examples: Sequence[Example]) -> Iterator[tuple[Example, Tensor]]:
    """Each example with its scores. A scorer meets the contexts alone."""
    for batch in track(list(batched(examples, CONTEXTS_PER_BATCH)), "Scoring"):
        yield from zip(batch, scorer([example.context for example in batch]).cpu(), strict=True)


def rank_targets(examples: Scored) -> pd.DataFrame:
    """One row per target: its dialogue, turn and film, its cross-entropy, and its rank in each view.

    `all` counts every target. `new` drops the films that the context marks, as targets (NaN) and from the ranking.
    A film scored NaN or minus infinity is not ranked, so it is a miss however small the catalogue.
    """
    rows = []
    for example, scores in examples:
        mentioned, values = mentioned_items(example.context), scores.double().numpy()
        log_total = float(scores.logsumexp(0))
        for target in example.targets:
            # Whatever does not score plainly lower is ahead, so neither a tie nor a NaN helps.
            ahead = ~(values < values[target])
            rank = float(ahead.sum()) if values[target] > -np.inf else np.inf
            new_rank = np.nan if target in mentioned else rank - ahead[mentioned].sum()
            loss = log_total - float(values[target])
            rows.append((example.conversation_id, len(example.context), target, loss, rank, new_rank))
    return pd.DataFrame(rows, columns=["dialogue", "turn", "item", "loss", *VIEWS])


def gains(ranks: pd.DataFrame, view: str) -> pd.DataFrame:
    """What each of the view's targets adds to each metric, indexed by dialogue and turn."""
    rank = ranks.set_index(["dialogue", "turn"])[view].dropna().astype(float)
    columns = {name: (rank <= k).astype(float) for name, k in zip(RECALLS, CUTOFFS, strict=True)}
    for name, gain in (("ndcg", 1 / np.log2(1 + rank)), ("mrr", 1 / rank)):
        columns |= {f"{name}@{k}": (rank <= k) * gain for k in CUTOFFS[1:]}  # at 1, both are recall
    return pd.DataFrame(columns)


def recall_by_turn(ranks: pd.DataFrame, view: str) -> pd.DataFrame:
    """The share of each turn's targets that is found, so that every turn counts once."""
    return gains(ranks, view)[list(RECALLS)].groupby(["dialogue", "turn"]).mean()


def means(values: pd.DataFrame) -> dict[str, float | None]:
    return {name: float(values[name].mean()) if len(values) else None for name in values}  # type: ignore[misc]


def metric_title(name: str) -> str:
    return name.title() if name in RECALLS else name.upper()
