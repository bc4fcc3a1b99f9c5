import json
from dataclasses import replace
from typing import get_args

import pandas as pd
import pytest
import torch
from matplotlib.image import imread

from tests import toy
from wikimkg.errors import WikimkgError
from wikimkg.evaluation.comparison import format_comparison
from wikimkg.evaluation.report import evaluate_run
from wikimkg.folders import replacing
from wikimkg.graph.encoding import DescriptionEncoder, states_at_length
from wikimkg.graph.reader import Graph
from wikimkg.graph.writer import write_graph
from wikimkg.training.experiment import EXPERIMENTS, VARIANTS, run_experiment
from wikimkg.training.log import TrainingLog
from wikimkg.training.settings import ExperimentName, ExperimentSettings


def save_encoded_graph(folder, encoder_folder, max_tokens):
    tables = toy.tables()
    tables["entities"]["description"] += " a b c" * 20
    encoder = DescriptionEncoder(str(encoder_folder), max_tokens)
    tables["state_rows"], states = encoder.encode(tables["entities"])
    settings = {"dataset": "toy", "encoder": str(encoder_folder), "max_tokens": max_tokens}
    with replacing(folder) as draft:
        write_graph(draft, tables, states, {"settings": settings, "sources": {"encoder": encoder.checksum}})
    return Graph(folder)


@pytest.fixture
def settings(options, tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr(TrainingLog, "draw", lambda _: None)
    graph = save_encoded_graph(tmp_path / "graph", tiny_bert, 40).folder
    return ExperimentSettings(**options | {"graph": graph, "model": "kerl-small", "out": tmp_path / "studies"})


def test_every_study_runs_and_they_share_their_runs(settings, stop_at, figures):
    taken = stop_at(0)
    for name in [name for name in get_args(ExperimentName) if name != "word-vectors"]:
        table, file = run_experiment(name, settings)
        assert table["variant"].unique().tolist() == [*EXPERIMENTS[name], "popularity baseline", "echo baseline"]
        pd.testing.assert_frame_equal(pd.read_csv(file), table, atol=1e-5, check_dtype=False)
        assert imread(file.with_suffix(".png")).size
        lines = figures[-1].axes[1].lines
        drawn = [line.get_ydata()[0] for line in lines] if name == "convergence" else list(lines[0].get_xdata())
        assert drawn == pytest.approx(table.query("view == 'all' and metric == 'recall@10'")["value"].tolist()[:-2])
        assert all(variant in format_comparison(table) for variant in EXPERIMENTS[name])
    trained = {variant: changes for variant, changes in VARIANTS.items() if "vectors" not in variant}
    del trained["40-tokens"]  # which is full
    assert len(taken) == 2 * len(trained)
    for variant, changes in trained.items():
        assert json.loads((settings.out / f"{variant}-seed0/run.json").read_text())["kerl"].items() >= changes.items()
    assert len({(settings.out / f"{variant}-seed0/weights.safetensors").read_bytes() for variant in trained}) == 10


def test_the_study_of_word_vectors_is_kmtes(settings):
    with pytest.raises(WikimkgError, match="kerl-small has no variant pretrained-vectors"):
        run_experiment("word-vectors", settings)
    run_experiment("word-vectors", replace(settings, model="kmte"))
    logs = [pd.read_csv(settings.out / f"{variant}-seed0/log.csv") for variant in EXPERIMENTS["word-vectors"]]
    assert [(log["stage"] == "pre-training").any() for log in logs] == [True, False, False]
    assert len({log["loss"].iloc[-1] for log in logs}) == 3


@pytest.mark.parametrize("option", [{"pooling": "mean"}, {"descriptions": False}])
def test_an_option_that_would_make_variants_equal_is_refused(settings, option):
    with pytest.raises(WikimkgError, match="Leave that option out"):
        run_experiment("pooling", replace(settings, **option))


def test_runs_of_a_changed_encoder_are_not_mixed(settings, stop_at, tmp_path):
    (encoder := tmp_path / "encoder").mkdir()
    settings = replace(settings, history_encoder=str(toy.save_bert(encoder)))
    stop_at(3)
    with pytest.raises(KeyboardInterrupt):
        run_experiment("pooling", settings)
    toy.save_bert(encoder, initializer_range=0.1)
    with pytest.raises(WikimkgError, match="full-seed0 was trained otherwise: encoder_checksum"):
        run_experiment("pooling", settings)


def test_an_experiment_resumes_and_takes_more_seeds(settings, stop_at):
    taken = stop_at(4)
    with pytest.raises(KeyboardInterrupt):
        run_experiment("pooling", settings)
    table, _ = run_experiment("pooling", replace(settings, seeds=2))
    assert len(taken) == 3 * 2 * 2 + 1
    seeds = [evaluate_run(settings.out / f"cls-pooling-seed{seed}")["new"]["recall@10"] for seed in (0, 1)]
    row = table.set_index(["view", "variant", "metric"]).loc["new", "cls-pooling", "recall@10"]
    assert (row["seeds"], row["targets"], row["value"]) == (2, toy.FILMS, pytest.approx(sum(seeds) / 2))
    with pytest.raises(WikimkgError, match="epochs was 1, not 2"):
        run_experiment("ablations", replace(settings, epochs=2))


def test_another_description_length_gives_the_states_of_a_graph_built_at_it(tmp_path):
    (encoder := tmp_path / "encoder").mkdir()
    usual, short = (save_encoded_graph(tmp_path / str(length), toy.save_bert(encoder), length) for length in (40, 20))
    rows, states = states_at_length(usual, 20, "cpu")
    assert set(rows["length"]) == {20}
    assert torch.equal(states, short.load_states())
    toy.save_bert(encoder, initializer_range=0.1)
    with pytest.raises(WikimkgError, match="has changed since"):
        states_at_length(usual, 20, "cpu")
