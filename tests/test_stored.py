"""What earlier releases stored must keep opening. The samples in `stored/` are never made again."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from wikimkg import link_titles, open_graph
from wikimkg.evaluation.report import evaluate_run
from wikimkg.graph.examples import Turn
from wikimkg.graph.schema import TABLES
from wikimkg.models.kerl import PRESETS
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.training.run import Run
from wikimkg.training.settings import Schedule, TrainSettings
from wikimkg.training.trainer import train_model

VERSION_1 = Path(__file__).with_name("stored") / "1"
VERSION_2 = VERSION_1.with_name("2")


def test_a_graph_of_version_1():
    graph = open_graph(VERSION_1 / "graph")
    assert {name: len(getattr(graph, name)) for name in TABLES} == {
        "links": 5,
        "entities": 9,
        "triples": 5,
        "utterances": 7,
        "state_rows": 9,
    }
    assert graph.links["entity_id"].tolist() == ["Q1", "Q2", "Q3", "item:4", "Q1"]
    assert len(graph.load_states()) == graph.state_rows["length"].sum()


def test_a_snapshot_of_version_1():
    links = link_titles(["Alien (1979)", "Amélie (2001)", "Home Video"], snapshot=VERSION_1 / "graph")
    assert links["qid"].fillna("").tolist() == ["Q1", "Q2", ""]


def test_a_run_of_version_1():
    recommender = Run(VERSION_1 / "run").load_recommender()
    scores = recommender([(Turn("seeker", "hello film", (0,), (0,)),)])[0]
    assert scores.tolist() == pytest.approx([-0.14538, 0.52062, 0.59945, 0.44507, -0.14538], abs=1e-4)
    assert evaluate_run(VERSION_1 / "run", device="cpu")["targets"] == 1


def test_a_stopped_run_of_version_2_scores_and_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(VERSION_2, tmp_path / "2"))
    run = Run(Path("run"))
    scores = run.load_recommender()([(Turn("seeker", "hello film", (0,), (0,)),)])[0]
    assert scores.tolist() == pytest.approx([-0.16519, 0.50305, 0.57883, 0.43278, -0.16519], abs=1e-4)

    preset = replace(
        PRESETS["kerl-small"], settings=KerlSettings(**run.settings), schedule=Schedule(**run.record["schedule"])
    )
    monkeypatch.setitem(PRESETS, "kerl-small", preset)
    monkeypatch.setattr(Run, "create", None)  # it must not start again
    train_model(
        TrainSettings(graph=VERSION_1 / "graph", model="kerl-small", out=run.folder, device="cpu", precision="fp32")
    )
    losses = pd.read_csv("run/log.csv").query("stage == 'validation'")["loss"]
    assert losses.tolist() == pytest.approx([1.38535, 1.38564, 1.38576], abs=3e-5)


@pytest.mark.parametrize(
    ("model", "expected"),
    [("turnrec", [-3.364, -4.383, -3.891, -2.672, -3.384]), ("kmte", [-2.906, -2.965, -3.474, -3.068, -3.2])],
)
def test_the_other_models_runs_of_version_2(model, expected):
    context = (
        Turn("seeker", "hello film", (0,), (0,)),
        Turn("recommender", "hello film 1 a", (1,), (1, 21)),
        Turn("seeker", "hello b", (), ()),
    )
    scores = Run(VERSION_2 / model).load_recommender()([context])[0]
    assert scores[:5].tolist() == pytest.approx(expected, abs=5e-3)
