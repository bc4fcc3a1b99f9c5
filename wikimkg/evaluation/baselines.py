"""Two ways to score with no model. A result means little until it beats both."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from wikimkg.evaluation.metrics import Scorer
from wikimkg.graph.examples import Context, mentioned_items, target_counts
from wikimkg.graph.reader import Graph

BASELINES = ("popularity", "echo")


def baselines(graph: Graph) -> dict[str, Scorer]:
    counts = target_counts(graph).float()
    return {"popularity": lambda contexts: counts.expand(len(contexts), -1), "echo": partial(_echo, len(counts))}


def _echo(films: int, contexts: Sequence[Context]) -> Tensor:
    """The context's own films, latest first, and no others."""
    scores = torch.full((len(contexts), films), -torch.inf)
    for row, context in zip(scores, contexts, strict=True):
        mentioned = mentioned_items(context)
        row[mentioned] = -torch.arange(float(len(mentioned)))
    return scores
