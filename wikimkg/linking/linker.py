"""From a catalogue to the links table."""

from dataclasses import asdict

import pandas as pd

from wikimkg.linking.candidates import find_candidates
from wikimkg.linking.scoring import decide
from wikimkg.titles import titles_of, words
from wikimkg.wikimedia.sparql import Sparql


def link_catalogue(catalogue: pd.DataFrame, sparql: Sparql) -> pd.DataFrame:
    """Add entity_id, qid, status, confidence and reason to a table of item_id, title and year."""
    titles = titles_of(catalogue)
    decisions = {title: decide(*title, found) for title, found in find_candidates(sparql, set(titles)).items()}

    unlinked: dict[object, str] = {}  # so that two ids of one unlinked film share an entity too
    rows = []
    for item_id, (title, year) in zip(catalogue["item_id"], titles, strict=True):
        decision = decisions[title, year]
        entity_id = decision.qid or unlinked.setdefault((words(title) or title, year), f"item:{item_id}")
        rows.append({"entity_id": entity_id, **asdict(decision)})
    return catalogue.join(pd.DataFrame(rows, index=catalogue.index))
