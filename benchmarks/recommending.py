"""`recommend` as users call it, on the test dialogues: its recall beside the evaluator's, and its time per answer."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean, quantiles

import wikimkg
from wikimkg.evaluation.metrics import CUTOFFS
from wikimkg.evaluation.report import evaluate_run
from wikimkg.graph.examples import Example, mentioned_items, read_examples
from wikimkg.graph.reader import Graph
from wikimkg.training.run import Run

TIMED = 300


def chats_of(graph: Graph, examples: list[Example]) -> list[list[dict[str, object]]]:
    """The messages before each example's turn, as text alone."""
    dialogues = dict(list(graph.utterances.sort_values("position").groupby("conversation_id")))
    return [
        [
            {"role": "user" if role == "seeker" else "assistant", "content": text}
            for turn, role, text in dialogues[example.conversation_id][["turn", "role", "text"]].to_numpy()
            if turn < len(example.context)
        ]
        for example in examples
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--split", default="test", choices=["valid", "test"])
    parser.add_argument("--time-only", action="store_true")
    options = parser.parse_args()
    graph = Run(options.run).graph
    examples = read_examples(graph, options.split)
    chats = chats_of(graph, examples)

    advisor, milliseconds = wikimkg.open_run(options.run), []
    for chat in chats[:: max(1, len(chats) // TIMED)]:
        start = time.perf_counter()
        advisor.recommend(chat)
        milliseconds.append(1000 * (time.perf_counter() - start))
    cuts = quantiles(milliseconds, n=20)
    print(f"One answer of ten films with reasons: median {cuts[9]:.1f} ms, 95th percentile {cuts[18]:.1f} ms")
    if options.time_only:
        return

    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "chats.jsonl")).write_text("\n".join(json.dumps({"messages": chat}) for chat in chats))
        command = [str(Path(sys.executable).with_name("wikimkg")), "recommend", options.run, "--dialogues", str(file)]
        command += ["--top", str(CUTOFFS[-1]), "--json"]
        start = time.perf_counter()
        output = subprocess.run(command, capture_output=True, check=True).stdout
    print(f"recommend --dialogues: {len(chats):,} dialogues in {time.perf_counter() - start:.0f} s")
    answers = [
        [graph.item_index[film["item_id"]] for film in json.loads(line)["items"]] for line in output.splitlines()
    ]
    new = [
        (target, answer)
        for example, answer in zip(examples, answers, strict=True)
        for target in set(example.targets) - set(mentioned_items(example.context))
    ]
    evaluated = evaluate_run(options.run, options.split)["new"]
    for k in CUTOFFS:
        recall = fmean(target in answer[:k] for target, answer in new)
        print(
            f"Recall@{k} of {len(new):,} new targets: {recall:.4f}, and the evaluator's {evaluated[f'recall@{k}']:.4f}"
        )


if __name__ == "__main__":
    main()
