"""Precision and recall of the linker against known-good links: as listed, as people type, and on invented titles."""

import random
from pathlib import Path

import cyclopts
import pandas as pd

from benchmarks.typing_habits import HABITS, invent_titles
from wikimkg import link_titles
from wikimkg.titles import full_title, split_title


def main(gold: Path, *, sparql_url: str, seed: int = 0, keep: Path | None = None, errors: Path | None = None) -> None:
    """Score the linker.

    Args:
        gold: A CSV file with title, qid and also_accept, which holds any other right QIDs.
        sparql_url: The endpoint to link against.
        seed: Seeds the typos and the invented titles.
        keep: A folder that keeps the endpoint's answers between runs.
        errors: A CSV file to list the misses in.
    """
    known = pd.read_csv(gold, dtype=str, keep_default_na=False)
    titles = [split_title(name) for name in known["title"]]
    accepted = (known["qid"] + " " + known["also_accept"]).str.findall(r"Q\d+")
    dice = random.Random(seed)

    rows = [("as listed", name, qids) for name, qids in zip(known["title"], accepted, strict=True)]
    for habit, retype in HABITS.items():
        for title, qids in zip(titles, accepted, strict=True):
            if (typed := retype(*title, dice)) != full_title(*title):
                rows.append((habit, typed, qids))
    rows += [("invented", name, []) for name in invent_titles(titles, len(titles), dice)]
    cases = pd.DataFrame(rows, columns=["set", "title", "accepted"])
    links = link_titles(cases[["title"]], sparql_url=sparql_url, keep=keep)
    is_right = [qid in qids for qid, qids in zip(links["qid"], cases["accepted"], strict=True)]
    cases = cases.assign(linked=links["qid"].notna(), right=is_right, qid=links["qid"], reason=links["reason"])

    is_invented = cases["set"] == "invented"
    is_typed = cases["set"].isin(HABITS)
    print(f"{'':<45}{'Titles':>8}{'Precision':>11}{'Recall':>8}")
    for name, group in [*cases[~is_invented].groupby("set", sort=False), ("all typed", cases[is_typed])]:
        right = group["right"].sum()
        print(f"{name!s:<45}{len(group):>8,}{right / group['linked'].sum():>11.4f}{right / len(group):>8.4f}")
    print(f"Of {is_invented.sum():,} invented titles, {cases['linked'][is_invented].mean():.2%} got a link")
    if errors:
        cases[cases["linked"].where(is_invented, ~cases["right"])].to_csv(errors, index=False)


if __name__ == "__main__":
    cyclopts.run(main)
