"""The table of results that the README shows, from run folders."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.evaluation.baselines import rank_baselines
from wikimkg.evaluation.bootstrap import intervals
from wikimkg.evaluation.comparison import mean_gains
from wikimkg.evaluation.metrics import RECALLS, VIEWS, rank_targets
from wikimkg.evaluation.systems import System
from wikimkg.folders import replacing_file
from wikimkg.hardware import Hardware
from wikimkg.training.run import Run

START, END = "<!-- results -->", "<!-- end of results -->"


def results_table(folders: Sequence[Path], split: str, hardware: Hardware) -> str:
    """In Markdown. Runs that differ only by seed share a row, which is their mean."""
    by_graph: dict[str, dict[str, list[Run]]] = {}
    for run in map(Run, folders):
        if not run.finished:
            raise WikimkgError(f"{run.folder} has not finished training. Let it finish, or leave it out.")
        recipe = json.dumps(
            [run.settings, *map(run.record.get, ("model", "schedule", "encoder_checksum", "processes"))]
        )
        seeds = by_graph.setdefault(run.graph.checksum, {}).setdefault(recipe, [])
        if twin := next((other for other in seeds if other.record["seed"] == run.record["seed"]), None):
            raise WikimkgError(f"{twin.folder} and {run.folder} have the same settings and seed. Leave one out.")
        seeds.append(run)
    header = ["Corpus", "Model", *(f"`{view}`: Recall@1 / 10 / 50" for view in VIEWS)]
    rows = [row for groups in by_graph.values() for row in _rows(list(groups.values()), split, hardware)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def check_page(page: Path) -> None:
    _around_the_table(page)


def write_into(page: Path, table: str) -> None:
    before, after = _around_the_table(page)
    block = f"{START}\n\n{table}\n\n{END}".replace("\n", "\r\n" if "\r\n" in before + after else "\n")
    with replacing_file(page) as draft:
        draft.write_bytes((before + block + after).encode(errors="surrogateescape"))


def _around_the_table(page: Path) -> tuple[str, str]:
    parts = re.split(rf"(?m)^({START}|{END})(?=\r?$)", page.read_bytes().decode(errors="surrogateescape"))
    if parts[1::2] != [START, END]:
        raise WikimkgError(f"{page} has no one place for the table. Give it the lines {START} and {END}, once each.")
    return parts[0], parts[-1]


def _rows(groups: Sequence[Sequence[Run]], split: str, hardware: Hardware) -> Iterator[list[str]]:
    graph, models = groups[0][0].graph, [runs[0].record["model"] for runs in groups]
    ranked = []
    for model, runs in zip(models, groups, strict=True):
        name = f"`{model}` on {_escaped(Path(runs[0].settings['history_encoder']).name)}"
        name += f" ({_escaped(runs[0].folder.name)})" if models.count(model) > 1 else ""
        ranks = [rank_targets(System(run.folder).scores(split, hardware)) for run in runs]
        ranked.append((name + (f", {len(runs)} seeds" if len(runs) > 1 else ""), ranks, True))
    ranked += [(name.title(), [ranks], False) for name, ranks in rank_baselines(graph, split).items()]
    targets, new = ranked[0][1][0][list(VIEWS)].count()
    corpus = f"{_escaped(graph.dataset)}, {split}: {targets:,} targets, {new:,} new."
    corpus += f" Graph by {_escaped(Path(graph.encoder).name)}"
    for name, ranks, with_intervals in ranked:
        yield [corpus, name, *(_cell(mean_gains(ranks, view), with_intervals) for view in VIEWS)]
        corpus = ""


def _cell(values: pd.DataFrame, with_intervals: bool) -> str:
    """An interval is shown as half its width."""
    if values.empty:
        return "-"
    cell = " / ".join(f"{values[name].mean():.3f}" for name in RECALLS)
    bounds = intervals(values[list(RECALLS)]).values() if with_intervals else []
    halves = " / ".join(f"{(pair[1] - pair[0]) / 2:.3f}" for pair in bounds if pair)
    return f"{cell} (± {halves})" if halves else cell


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&]", r"\\\g<0>", " ".join(text.split()))
