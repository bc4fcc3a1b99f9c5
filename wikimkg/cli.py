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
lazy from wikimkg.evaluation import table as results
lazy from wikimkg.evaluation.comparison import compare_systems, format_comparison
lazy from wikimkg.evaluation.report import evaluate_run, format_report
lazy from wikimkg.evaluation.systems import open_systems
lazy from wikimkg.hardware import choose_hardware
lazy from wikimkg.linking import review as link_review
lazy from wikimkg.linking.job import link_file
lazy from wikimkg.recommending.advisor import Advisor
lazy from wikimkg.recommending.requests import answer_as_json, check_request, format_answer, read_request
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
Split = Annotated[Literal["train", "valid", "test"], Parameter(help="The dialogues to score.")]
Device = Annotated[str | None, Parameter(help="A torch device, such as cpu or cuda:1. The default is a GPU, if any.")]
PrecisionOption = Annotated[Precision | None, Parameter(help="The default is bf16 where the hardware has it natively.")]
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
    split: Split = "test",
    json: Flag = False,
    rankings: Path | None = None,
    graph: Path | None = None,
    device: Device = None,
    precision: PrecisionOption = None,
) -> None:
    """Score a trained run or another system's rankings, beside the popularity and echo baselines.

    Args:
        run: The run folder, or a Parquet file of rankings.
        json: Print JSON alone.
        rankings: A Parquet file to write the rankings to.
        graph: The graph whose dialogues a rankings file ranks.
    """
    report = evaluate_run(run, split, device, precision, graph, rankings)
    print(json_module.dumps(report, indent=2) if json else format_report(report))


@app.command(sort_key=8)
def recommend(
    run: Path,
    text: str | None = None,
    /,
    *,
    dialogues: Path | None = None,
    top: int = 10,
    json: Flag = False,
    device: Device = None,
    precision: PrecisionOption = None,
) -> None:
    """Recommend films, each with a reason. Those that the text names are left out.

    Args:
        run: The run folder.
        text: What a user says, such as "I loved Alien".
        dialogues: A JSON Lines file of chats, in place of a text.
        top: How many films to give.
        json: Print one line of JSON for each dialogue.
    """
    chats = read_request(text, dialogues)
    check_request([chat.messages for chat in chats], top)
    answers = Advisor(run, device, precision).recommend_each([chat.messages for chat in chats], top)
    for chat, films in zip(chats, answers, strict=True):
        print(answer_as_json(chat.id, films) if json else format_answer(chat.id if dialogues else None, films))


@app.command(sort_key=9)
def compare(
    *runs: Path,
    split: Split = "test",
    json: Flag = False,
    graph: Path | None = None,
    device: Device = None,
    precision: PrecisionOption = None,
) -> None:
    """Give the paired difference of each run from the first.

    Args:
        runs: Run folders, or Parquet files of rankings.
        json: Print JSON alone.
        graph: The graph whose dialogues the files rank. The default is the first run's.
    """
    table = compare_systems(open_systems(runs, graph), split, choose_hardware(device, precision))
    print(table.to_json(orient="records", indent=2) if json else format_comparison(table))


@app.command(sort_key=10)
def table(
    run: Path,
    /,
    *more: Path,
    into: list[Path] | None = None,
    split: Split = "test",
    device: Device = None,
    precision: PrecisionOption = None,
) -> None:
    """Score runs, and print a table of results in Markdown. Runs that differ only by seed share a row.

    Args:
        run: A run folder.
        more: Other run folders.
        into: A Markdown file whose table to replace. It may be given more than once.
    """
    for page in into or []:
        results.check_page(page)
    print(markdown := results.results_table([run, *more], split, choose_hardware(device, precision)))
    for page in into or []:
        results.write_into(page, markdown)


@app.command(sort_key=11)
def experiment(name: ExperimentName, /, *, settings: ExperimentOptions = None) -> None:
    """Train and compare the variants of one of the papers' studies. The same command resumes.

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
