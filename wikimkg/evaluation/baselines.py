"""Two ways to score with no model. A result means little until it beats both."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import torch
from torch import Tensor

from wikimkg.evaluation.metrics import Scorer, rank_targets, scored
from wikimkg.graph.examples import Context, mentioned_items, read_examples, target_counts
from wikimkg.graph.reader import Graph

BASELINES = ("popularity", "echo")


def rank_baselines(graph: Graph, split: str) -> dict[str, pd.DataFrame]:
    examples, counts = read_examples(graph, split), target_counts(graph).float()
    scorers: list[Scorer] = [lambda contexts: counts.expand(len(contexts), -1), partial(_echo, len(counts))]
    return {name: rank_targets(scored(scorer, examples)) for name, scorer in zip(BASELINES, scorers, strict=True)}


def _echo(films: int, contexts: Sequence[Context]) -> Tensor:
    """The context's own films, latest first, and no others."""
    scores = torch.full((len(contexts), films), -torch.inf)
    for row, context in zip(scores, contexts, strict=True):
        mentioned = mentioned_items(context)
        row[mentioned] = -torch.arange(float(len(mentioned)))
    return scores
