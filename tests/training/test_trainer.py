import logging
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file

from tests import toy
from wikimkg.errors import WikimkgError
from wikimkg.evaluation.report import evaluate_run, format_report
from wikimkg.training import trainer
from wikimkg.training.settings import TrainSettings


@pytest.fixture
def train(toy_graph, tiny_bert, tmp_path):
    def train(**options):
        defaults = {"graph": toy_graph, "out": tmp_path / "run", "history_encoder": str(tiny_bert), "device": "cpu"}
        return trainer.train_model(TrainSettings(**defaults | {"epochs": 1, "pretrain_epochs": 1} | options))

    return train


def losses(run, stage):
    return pd.read_csv(run / "log.csv").query("stage == @stage")["loss"].tolist()


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
@pytest.mark.parametrize(("model", "encoder"), [("kerl", "tiny_bart"), ("kerl-small", "tiny_bert")])
def test_each_preset_learns_twenty_toy_dialogues(train, request, model, encoder, device):
    encoder = str(request.getfixturevalue(encoder))
    run = train(model=model, history_encoder=encoder, epochs=15, pretrain_epochs=4, batch_size=4, device=device)
    for stage in ("pre-training", "training"):
        assert sum(losses(run, stage)[-3:]) < sum(losses(run, stage)[:3])
    report = evaluate_run(run, device=device)
    assert report["targets"] == report["new"]["targets"] == toy.FILMS
    assert report["all"]["recall@1"] >= 0.9
    assert report["popularity"]["all"]["recall@10"] == 0  # all twenty tie
    assert f"all  {model}" in format_report(report)


def test_one_seed_gives_one_result(train, tmp_path):
    one, same, other = (
        load_file(train(model="kerl-small", batch_size=5, seed=seed, out=tmp_path / name) / "weights.safetensors")
        for name, seed in (("one", 1), ("same", 1), ("other", 2))
    )
    torch.testing.assert_close(one, same, rtol=0, atol=0)
    assert not torch.equal(one["relations"], other["relations"])


def test_training_stops_early_and_keeps_the_best_epoch(train, monkeypatch):
    curve = iter([0.1, 0.3, 0.2, 0.3, 0.1, 0.9])
    monkeypatch.setattr(trainer.Trainer, "_validate", lambda *_: next(curve))
    run = train(epochs=10)
    assert len(losses(run, "training")) == 5
    with safe_open(run / "weights.safetensors", "pt") as weights:
        assert weights.metadata() == {"epoch": "2"}


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({"epochs": 2}, (4, 8)),
        ({"pretrain_epochs": 0}, (0, 4)),
        ({"pretrain_epochs": 1.5, "epochs": 9, "max_steps": 7}, (6, 7)),
    ],
)
def test_the_steps_of_each_stage(train, options, steps):
    run = train(batch_size=5, **options)
    assert (len(losses(run, "pre-training")), len(losses(run, "training"))) == steps


def test_the_device_and_precision_are_said(train, caplog):
    with caplog.at_level(logging.INFO, "wikimkg"):
        train(precision="fp32")
    assert "device cpu, precision fp32" in caplog.text


@pytest.mark.parametrize("encoder", ["tiny_bert", "tiny_bart"])
def test_a_moved_run_needs_neither_its_graph_nor_its_encoder(train, toy_graph, tmp_path, request, encoder):
    graph = shutil.copytree(toy_graph, tmp_path / "inputs/graph")
    encoder = shutil.copytree(request.getfixturevalue(encoder), tmp_path / "inputs/encoder")
    run = train(graph=graph, history_encoder=str(encoder), batch_size=5)
    shutil.rmtree(tmp_path / "inputs")
    logged = pd.read_csv(run / "log.csv").iloc[-1]
    report = evaluate_run(run.rename(tmp_path / "moved"), "valid", device="cpu")
    assert [report["all"][name] for name in ("recall@1", "recall@10")] == logged[["recall@1", "recall@10"]].tolist()


def test_a_run_refuses_another_graph(train):
    run = train()
    tables = toy.tables()
    tables["triples"].loc[0, "tail"] = "Q101"
    toy.save_graph(run / "graph", tables)
    with pytest.raises(WikimkgError, match="not the graph that this run was trained on"):
        evaluate_run(run)


@pytest.mark.parametrize("name", ["weights.safetensors", "run.json", "history_encoder/tokenizer.json"])
@pytest.mark.parametrize("damage", [lambda path: path.write_text("{"), lambda path: path.unlink()], ids=["cut", "gone"])
def test_a_damaged_run_is_refused(train, name, damage):
    run = train(pretrain_epochs=0)
    damage(run / name)
    with pytest.raises(WikimkgError, match=r"damaged|has no|missing"):
        evaluate_run(run)


def test_a_trained_run_is_replaced_only_on_request(train, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [train(out=None).name for _ in range(2)] == ["toy-kerl-1", "toy-kerl-2"]
    run = train()
    with pytest.raises(WikimkgError, match="--overwrite"):
        train()
    assert len(losses(train(overwrite=True, epochs=2), "training")) == 2
    assert len({path.stat().st_mode for path in run.iterdir() if path.is_file()}) == 1


def test_a_run_in_training_is_not_replaced(train, monkeypatch):
    def start_another(*_):
        monkeypatch.undo()
        with ThreadPoolExecutor() as pool, pytest.raises(WikimkgError, match="Another process"):
            pool.submit(train, overwrite=True).result()

    monkeypatch.setattr(trainer.Trainer, "pretrain", start_another)
    assert evaluate_run(train())["targets"] == toy.FILMS


@pytest.mark.parametrize("option", [{"epochs": 0}, {"pretrain_epochs": float("nan")}, {"batch_size": -1}])
def test_a_wrong_number_is_refused(train, option):
    with pytest.raises(WikimkgError, match="Make it from"):
        train(**option)
