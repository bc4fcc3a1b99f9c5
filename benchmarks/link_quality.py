"""Precision and recall of a graph's links against known-good ones."""

from pathlib import Path

import cyclopts
import pandas as pd

from wikimkg.graph.reader import Graph


def main(graph: Path, gold: Path) -> None:
    """Score a graph's links.

    Args:
        graph: The graph folder.
        gold: A CSV file with item_id, qid and also_accept, which holds any other right QIDs.
    """
    known = pd.read_csv(gold, dtype=str, keep_default_na=False)
    found = Graph(graph).links.set_index("item_id").loc[known["item_id"], "qid"]
    accepted = (known["qid"] + " " + known["also_accept"]).str.findall(r"Q\d+")
    right = sum(qid in qids for qid, qids in zip(found, accepted, strict=True))
    print(f"{len(known):,} titles: precision {right / found.count():.4f}, recall {right / len(known):.4f}")


if __name__ == "__main__":
    cyclopts.run(main)
