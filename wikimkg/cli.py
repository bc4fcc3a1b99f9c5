"""The `wikimkg` command. Imports are lazy, so that `--help` loads neither torch nor Prefect."""

import io
import json as json_module
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter, validators

from wikimkg import __version__
from wikimkg.building.settings import BuildSettings
from wikimkg.errors import WikimkgError
from wikimkg.linking.settings import LinkSettings
from wikimkg.progress import show_log
from wikimkg.training.settings import MINILM, ExperimentName, ExperimentSettings, Precision, TrainSettings
lazy from wikimkg.building import launch
lazy from wikimkg.building.summary import summarise_links
lazy from wikimkg.demo import run_demo
lazy from wikimkg.evaluation.comparison import format_comparison
lazy from wikimkg.evaluation.report import evaluate_run, format_report
lazy from wikimkg.linking import review as link_review
lazy from wikimkg.linking.job import link_file
lazy from wikimkg.training.experiment import run_experiment
lazy from wikimkg.training.trainer import train_model
lazy from wikimkg.wikimedia.wikipedia import ActionApi

app = App(
    name="wikimkg",
    version=__version__,
    help="Build a film knowledge graph from Wikidata and Wikipedia, and train a conversational recommender on it.",
    suppress_keyboard_interrupt=False,
    default_parameter=Parameter(negative_iterable=()),
)
Flag = Annotated[bool, Parameter(negative=())]
LinkOptions = Annotated[LinkSettings | None, Parameter(name="*")]
BuildOptions = Annotated[BuildSettings | None, Parameter(name="*")]
TrainOptions = Annotated[TrainSettings | None, Parameter(name="*")]
ExperimentOptions = Annotated[ExperimentSettings | None, Parameter(name="*")]


@app.command(sort_key=1)
def demo(*, encoder: str = MINILM) -> None:
    """Build, train and evaluate on the bundled sample, in artifacts/demo and models/demo.

    Args:
        encoder: The encoder of both descriptions and dialogues: a Hugging Face name or a folder.
    """
    print(format_report(run_demo(encoder)))


@app.command(sort_key=2)
def link(titles: Path, /, *, out: Path = Path("links.parquet"), settings: LinkOptions = None) -> None:
    """Link a list of films to Wikidata.

    Args:
        titles: A CSV, TSV, JSON Lines, Parquet or plain-text list, with titles and perhaps ids, years and IMDb ids.
        out: A .parquet or .csv file. What was fetched is kept beside it, in a .snapshot folder.
    """
    _print_summary({"Links": out, **summarise_links(link_file(titles, out, settings or LinkSettings()))})


@app.command(sort_key=3)
def build(*, settings: BuildOptions = None) -> None:
    """Build a graph from a dialogue corpus, or from your own films."""
    settings = settings or BuildSettings()
    _print_summary({"Graph": settings.graph_folder, **launch.build(settings)})


@app.command(sort_key=4)
def review(
    links: Path,
    /,
    *,
    top: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 20,
    out: Path | None = None,
    search: Flag = False,
    wikipedia_url: str = LinkSettings.wikipedia_url,
    contact: str | None = None,
) -> None:
    """List the doubtful links, most mentioned first.

    Args:
        links: A graph, or a file from `wikimkg link`.
        top: How many to show.
        out: An overrides file to add them all to, for you to fill in. Builds find GRAPH/overrides.csv by themselves.
        search: Ask Wikipedia's search about each film shown that was not found.
        wikipedia_url: Wikipedia's API, or one like it, for --search.
        contact: Your email address or URL, which Wikimedia's hosts require. The default is WIKIMKG_CONTACT.
    """
    source = LinkSettings(wikipedia_url=wikipedia_url, contact=contact)
    source.check()
    api = ActionApi(wikipedia_url, source.operator) if search else None
    doubtful = link_review.doubtful_links(link_review.read_links(links))
    print(link_review.format_review(doubtful, top, api))
    if out:
        added = link_review.add_to_sheet(doubtful, out)
        print(f"\nAdded {added:,} rows to {out}. In its qid column, write a QID, or none to keep a film unlinked.")


@app.command(sort_key=5)
def deploy(*, settings: BuildOptions = None, port: int | None = None) -> None:
    """Serve the Prefect deployment build-wikimkg/default, with these options as its defaults.

    Args:
        port: The port of the loopback server that starts if PREFECT_API_URL is unset. The default is 4200, if free.
    """
    launch.deploy(settings or BuildSettings(), port)


@app.command(sort_key=6)
def train(*, settings: TrainOptions = None) -> None:
    """Train a recommender on a graph. A stopped training resumes when you run the same command."""
    print(f"Trained. To score it: wikimkg evaluate {train_model(settings or TrainSettings())}")


@app.command(sort_key=7)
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


@app.command(sort_key=8)
def experiment(name: ExperimentName, /, *, settings: ExperimentOptions = None) -> None:
    """Train and compare the variants of one of the KERL paper's studies. The same command resumes.

    Args:
        name: The study.
    """
    table, file = run_experiment(name, settings or ExperimentSettings())
    print(format_comparison(table), end="\n\n")
    _print_summary({"Table": file, "Plot": file.with_suffix(".png")})


def _print_summary(summary: dict[str, object]) -> None:
    for name, value in summary.items():
        print(f"{name:<14}{value}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show every title
        sys.stdout.reconfigure(errors="backslashreplace")
    show_log()
    try:
        app()
    except (WikimkgError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        print("Stopped. The same command resumes a linking, a build or a training.", file=sys.stderr)
        sys.exit(130)
