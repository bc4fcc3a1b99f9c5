import pytest

from tests.commands import assert_one_error, run
from wikimkg.evaluation.report import evaluate_run
from wikimkg.graph.reader import Graph


def loaded_by(code):
    result = run("python", "-c", f"import sys\n{code}\nprint(*sys.modules, file=sys.stderr)")
    assert result.returncode == 0, result.stderr
    return set(result.stderr.split())


def test_help_loads_nothing_heavy():
    loaded = loaded_by("from wikimkg.cli import app\napp(['train', '--help'], result_action='return_value')")
    assert "cyclopts" in loaded
    assert not loaded & {"torch", "prefect", "pandas", "transformers"}


def test_the_training_half_loads_nothing_of_the_building_half():
    loaded = loaded_by("import wikimkg.training.experiment, benchmarks.kerl_step")
    assert "torch" in loaded
    assert not loaded & {"prefect", "rapidfuzz", "pydantic", "pyoxigraph", "wikimkg.building"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["train"], "no graph at artifacts/redial"), (["evaluate", "nowhere"], "no run at nowhere")],
)
def test_a_missing_folder_is_one_error(tmp_path, arguments, cause):
    assert_one_error(run("wikimkg", *arguments, cwd=tmp_path), cause)


def test_an_experiment_and_a_variant_from_the_command_line(toy_graph, tiny_bert, tmp_path):
    options = ["--graph", toy_graph, "--history-encoder", tiny_bert, "--epochs", 1, "--pretrain-epochs", 1]
    variant = "models/toy-kerl-experiments/no-transe-seed0"
    assert run("wikimkg", "train", *options, "--no-transe", "--out", variant, cwd=tmp_path).returncode == 0
    result = run("wikimkg", "experiment", "convergence", *options, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Training kerl") == 3
    assert "no-transe" in result.stdout
    assert (tmp_path / result.stdout.split()[-1]).name == "convergence-test.png"


def test_the_demo_in_an_empty_folder(tmp_path):
    """The one test that downloads a model: MiniLM."""
    demo = run("wikimkg", "demo", cwd=tmp_path)
    assert demo.returncode == 0, demo.stderr
    graph = Graph(tmp_path / "artifacts/demo")
    assert graph.links["status"].value_counts().to_dict() == {"linked": 100}
    assert graph.utterances["conversation_id"].str.startswith("synthetic-").all()

    report = evaluate_run(tmp_path / "models/demo")
    assert report["all"]["recall@10"] > 2 * report["popularity"]["all"]["recall@10"]
    assert f"{report['all']['recall@10']:.3f}" in demo.stdout
