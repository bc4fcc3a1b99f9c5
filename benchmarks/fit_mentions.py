"""Fit the weights in `wikimkg/mentions/evidence.py` by logistic regression, and print them."""

from pathlib import Path
from unittest.mock import patch

import cyclopts
import pandas as pd
import torch

from benchmarks.mention_quality import MIXED, write_out
from wikimkg import open_graph
from wikimkg.mentions import evidence
from wikimkg.mentions.names import Name
from wikimkg.mentions.phrase import Phrase
from wikimkg.mentions.utterances import add_mentions
from wikimkg.titles import titles_of, words


def main(graph: Path) -> None:
    """Learn from the training dialogues alone, with their marked films written out as people type.

    Args:
        graph: A graph of ReDial.
    """
    built = open_graph(graph)
    links, marked = built.links.assign(mentions=0), built.utterances[built.utterances["split"] == "train"]
    plain = write_out(marked, dict(zip(links["item_id"], titles_of(links), strict=True)), MIXED)
    spans_in = dict(zip(plain["text"], plain["typed_spans"], strict=True))
    cases, labels = [], []

    def note_and_answer(phrase: Phrase, film: Name) -> float:
        spans = [(start, end) for start, end in spans_in[phrase.text] if start <= phrase.start < end]
        is_title = any(words(phrase.text[start:end]) == phrase.words for start, end in spans)
        cases.append(evidence.clues(phrase, film))
        labels.append(float(is_title))
        return 9 if is_title else -9

    with patch.object(evidence, "film_odds", note_and_answer):
        add_mentions(plain, links, built.entities, built.triples, marks_films=False)

    table = pd.DataFrame(cases).fillna(0)
    inputs, targets = torch.tensor(table.to_numpy()), torch.tensor(labels, dtype=torch.float64)
    weights = torch.zeros(inputs.shape[1], dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=1000, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        misfit = torch.nn.functional.binary_cross_entropy_with_logits(inputs @ weights, targets, reduction="sum")
        total = misfit + weights.square().sum() * 5
        total.backward()
        return total

    optimiser.step(loss)
    for clue, weight in sorted(zip(table.columns, weights.tolist(), strict=True)):
        print(f'    "{clue}": {weight:.1f},')


if __name__ == "__main__":
    cyclopts.run(main)
