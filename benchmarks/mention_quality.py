"""Precision and recall of film mentions in plain text, with a corpus's marked films written out as people type."""

import random
import re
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
    "Title, with no article": lambda title, year: re.sub(r"^(The|An?) ", "", title),
    "title, plain lower case": lambda title, year: without_punctuation(anyascii(title)).lower(),
}
MIXED = "a random one of these"


def write_out(utterances: pd.DataFrame, titles: dict[str, Title], style: str) -> pd.DataFrame:
    """The utterances as a custom corpus has them: with no marks. `typed_spans` says where the films were."""
    dice = random.Random(0)
    texts, all_spans = [], []
    for text, item_ids, spans in utterances[["text", "item_ids", "item_spans"]].to_numpy():
        written, done, typed_spans = "", 0, []
        for item_id, (start, end) in zip(item_ids, spans, strict=True):
            written += text[done:start]
            typed = STYLES[dice.choice(list(STYLES)) if style == MIXED else style](*titles[item_id])
            typed_spans.append((len(written), len(written) + len(typed)))
            written, done = written + typed, end
        texts.append(written + text[done:])
        all_spans.append(typed_spans)
    unmarked = pd.Series([[] for _ in texts], utterances.index)
    return utterances.assign(
        text=texts, item_ids=unmarked, item_spans=unmarked, typed_spans=pd.Series(all_spans, utterances.index)
    )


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
