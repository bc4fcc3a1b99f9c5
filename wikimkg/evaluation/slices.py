"""Kinds of target on which a model may do very differently. The training dialogues alone set their bounds."""

import numpy as np
import pandas as pd

from wikimkg.graph.examples import mention_counts, read_examples
from wikimkg.graph.reader import Graph


def slices_of(ranks: pd.DataFrame, graph: Graph) -> dict[str, tuple[str, np.ndarray]]:
    """Each slice's meaning, and which targets are in it. Half of the training mentions are of popular films."""
    counts = mention_counts(graph).numpy()
    popular = max(2, int(np.median(np.repeat(counts, counts)))) if counts.any() else 2
    turns = [len(example.context) for example in read_examples(graph, "train") for _ in example.targets]
    early = int(np.median(turns)) if turns else 1
    mentions, turn = counts[ranks["item"]], ranks["turn"].to_numpy()
    return {
        "popular": (f"films named at least {popular} times in training", mentions >= popular),
        "rare": (f"films named 1 to {popular - 1} times", (mentions > 0) & (mentions < popular)),
        "never_seen": ("films never named in training", mentions == 0),
        "early": (f"after at most {early} turns", turn <= early),
        "late": (f"after more than {early} turns", turn > early),
    }
