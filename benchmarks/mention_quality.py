"""Precision and recall of film mentions in plain text, on dialogues whose marked films are written out as people type."""

import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import cyclopts
import pandas as pd
from anyascii import anyascii

from benchmarks.typing_habits import without_punctuation
from wikimkg import open_graph
from wikimkg.mentions.utterances import add_mentions
from wikimkg.titles import Title, full_title, titles_of

STYLES: dict[str, Callable[[str, int | None], str]] = {
    "Title (year)": full_title,
    "Title": lambda title, year: title,
    "title, plain lower case": lambda title, year: without_punctuation(anyascii(title)).lower(),
}
MIXED = "a random one of these"


def write_out(utterances: pd.DataFrame, titles: dict[str, Title], style: str) -> pd.DataFrame:
    """The utterances as a custom corpus has them: with no marks."""
    dice = random.Random(0)
    texts = []
    for text, item_ids, spans in utterances[["text", "item_ids", "item_spans"]].to_numpy():
        for item_id, (start, end) in reversed(list(zip(item_ids, spans, strict=True))):
            retype = STYLES[dice.choice(list(STYLES)) if style == MIXED else style]
            text = text[:start] + retype(*titles[item_id]) + text[end:]
        texts.append(text)
    unmarked = pd.Series([[] for _ in texts], utterances.index)
    return utterances.assign(text=texts, item_ids=unmarked, item_spans=unmarked)


def main(graph: Path, *, split: Literal["valid", "test"] = "test") -> None:
    """Score the mention finder as `--dataset custom` runs it, knowing nothing of the films' popularity.

    A mention is right if its message marks that film, and not a namesake. Speakers also name films without marking
    them. Those count as wrong, so the precision is a lower bound.

    Args:
        graph: A graph of ReDial.
        split: The dialogues to score.
    """
    built = open_graph(graph)
    links, marked = built.links.assign(mentions=0), built.utterances[built.utterances["split"] == split]
    titles = dict(zip(links["item_id"], titles_of(links), strict=True))
    entity_of = dict(zip(links["item_id"], links["entity_id"], strict=True))

    def films(utterances: pd.DataFrame) -> Counter[tuple[int, str]]:
        return Counter((row, entity_of[id_]) for row, item_ids in enumerate(utterances["item_ids"]) for id_ in item_ids)

    expected = films(marked)
    print(f"{expected.total():,} marked mentions\n{'':<26}{'Precision':>10}{'Recall':>8}")
    for style in (*STYLES, MIXED):
        plain = write_out(marked, titles, style)
        found = films(add_mentions(plain, links, built.entities, built.triples, marks_films=False))
        right = (found & expected).total()
        print(f"{style:<26}{right / found.total():>10.3f}{right / expected.total():>8.3f}")


if __name__ == "__main__":
    cyclopts.run(main)
