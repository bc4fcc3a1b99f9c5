"""The `wikimkg` command. Imports are lazy, so that `--help` loads neither torch nor Prefect."""

import json as json_module
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from wikimkg import __version__
from wikimkg.building.settings import BuildSettings
from wikimkg.errors import WikimkgError
from wikimkg.progress import show_log
from wikimkg.training.settings import MINILM, Precision, TrainSettings
lazy from wikimkg.building import launch
lazy from wikimkg.demo import run_demo
lazy from wikimkg.evaluation.report import evaluate_run, format_report
lazy from wikimkg.training.trainer import train_model

app = App(
    name="wikimkg",
    version=__version__,
    help="Build a film knowledge graph from Wikidata and Wikipedia, and train a conversational recommender on it.",
    default_parameter=Parameter(negative_iterable=()),
)
Flag = Annotated[bool, Parameter(negative=())]
BuildOptions = Annotated[BuildSettings | None, Parameter(name="*")]
TrainOptions = Annotated[TrainSettings | None, Parameter(name="*")]


@app.command(sort_key=1)
def demo(*, encoder: str = MINILM) -> None:
    """Build, train and evaluate on the bundled sample, in artifacts/demo and models/demo.

    Args:
        encoder: The encoder of both descriptions and dialogues: a Hugging Face name or a folder.
    """
    print(format_report(run_demo(encoder)))


@app.command(sort_key=2)
def build(*, settings: BuildOptions = None) -> None:
    """Build a graph from a dialogue corpus."""
    settings = settings or BuildSettings()
    for name, value in {"Graph": settings.graph_folder, **launch.build(settings)}.items():
        print(f"{name:<14}{value}")


@app.command(sort_key=3)
def deploy(*, settings: BuildOptions = None, port: int | None = None) -> None:
    """Serve the Prefect deployment build-wikimkg/default, with these options as its defaults.

    Args:
        port: The port of the loopback server that starts if PREFECT_API_URL is unset. The default is 4200, if free.
    """
    launch.deploy(settings or BuildSettings(), port)


@app.command(sort_key=4)
def train(*, settings: TrainOptions = None) -> None:
    """Train a recommender on a graph."""
    print(f"Trained. To score it: wikimkg evaluate {train_model(settings or TrainSettings())}")


@app.command(sort_key=5)
def evaluate(
    run: Path,
    /,
    *,
    split: Literal["train", "valid", "test"] = "test",
    json: Flag = False,
    device: str | None = None,
    precision: Precision | None = None,
) -> None:
    """Score a trained run, beside popularity.

    Args:
        run: The run folder.
        split: The dialogues to score.
        json: Print JSON alone.
        device: A torch device, such as cpu or cuda:1. The default is a GPU when there is one.
        precision: The default is bf16 where the hardware has it natively.
    """
    report = evaluate_run(run, split, device, precision)
    print(json_module.dumps(report, indent=2) if json else format_report(report))


def main() -> None:
    # Large pages for large tensors: without them, page faults take a quarter of a training step on Linux.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    show_log()
    try:
        app()
    except (WikimkgError, OSError) as error:
        sys.exit(f"Error: {error}")
