import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from matplotlib.image import imread
from safetensors import safe_open
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests import toy
from wikimkg.errors import WikimkgError
from wikimkg.evaluation.metrics import RECALLS
from wikimkg.evaluation.report import evaluate_run, format_report
from wikimkg.training.loop import Loop
from wikimkg.training.run import Run


def losses(run, stage):
    return pd.read_csv(run / "log.csv").query("stage == @stage")["loss"].tolist()


@pytest.mark.parametrize("device", toy.DEVICES)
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
    assert report["echo"]["all"]["recall@50"] == 0
    assert f"all  {model}" in format_report(report)


def test_one_seed_gives_one_result(train, tmp_path):
    one, same, other = (
        load_file(train(model="kerl-small", batch_size=5, seed=seed, out=tmp_path / name) / "weights.safetensors")
        for name, seed in (("one", 1), ("same", 1), ("other", 2))
    )
    torch.testing.assert_close(one, same, rtol=0, atol=0)
    assert not torch.equal(one["relations"], other["relations"])


def test_training_stops_early_and_keeps_the_best_epoch(train, monkeypatch):
    curve, gates = iter([0.1, 0.3, 0.2, 0.3, 0.1, 0.9]), []

    def scripted(loop, _):
        gates.append(loop._model.recommender.gate.weight.detach().clone())
        return dict.fromkeys(["loss", *RECALLS], next(curve))

    monkeypatch.setattr(Loop, "_validate", scripted)
    run = train(epochs=10)
    assert len(losses(run, "training")) == 5
    kept = Run(run).load_recommender().gate.weight
    assert [torch.equal(kept, gate) for gate in gates] == [False, True, False, False, False]
    with safe_open(run / "weights.safetensors", "pt") as weights:
        assert weights.metadata() == {"epoch": "2"}


def test_tensorboard_and_the_curves_show_the_log(train, figures):
    run = train(epochs=2, batch_size=5)
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    for stage in ("pre-training", "training", "validation"):
        assert [event.value for event in events.Scalars(f"{stage}/loss")] == pytest.approx(losses(run, stage))
    assert [event.step for event in events.Scalars("validation/recall@10")] == [1, 2]
    assert imread(run / "curves.png").size
    batches, validation = figures[-1].axes[1].lines
    assert batches.get_ydata().tolist() == losses(run, "training")
    assert validation.get_xydata().T.tolist() == [[4, 8], losses(run, "validation")]


@pytest.mark.parametrize("name", ["states.safetensors", "triples.parquet", "state_rows.parquet"])
def test_a_changed_graph_is_refused_before_anything_is_written(train, toy_graph, tmp_path, name):
    graph = shutil.copytree(toy_graph, tmp_path / "graph")
    with (graph / name).open("ab") as file:
        file.write(b" ")
    with pytest.raises(WikimkgError, match=f"{name} does not match its checksum"):
        train(graph=graph, descriptions=False)
    assert not (tmp_path / "run").exists()


def test_a_kept_cache_serves_the_next_run_of_the_same_encoder(train, tmp_path, tiny_bart):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "cache").iterdir()}

    plain = train(out=tmp_path / "plain")
    assert not (plain / "unfinished").exists()
    train(cache=tmp_path / "cache", seed=5)
    first = stamps()
    again = train(cache=tmp_path / "cache", overwrite=True)
    assert stamps() == first
    assert losses(again, "training") == losses(plain, "training")
    train(cache=tmp_path / "cache", overwrite=True, history_encoder=str(tiny_bart))
    assert len(stamps()) == 2 * len(first)

    next(iter(first)).write_text("")
    with pytest.raises(WikimkgError, match="is damaged or gone"):
        train(cache=tmp_path / "cache", overwrite=True)


def test_a_cache_that_cannot_fit_is_refused(train, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(WikimkgError, match="--cache a folder on a larger disk"):
        train()


@pytest.mark.parametrize(
    ("changes", "steps"),
    [
        ({"epochs": 2}, (4, 8)),
        ({"pretrain_epochs": 0}, (0, 4)),
        ({"pretrain_epochs": 1.5, "epochs": 9, "max_steps": 7}, (6, 7)),
    ],
)
def test_the_steps_of_each_stage(train, changes, steps):
    run = train(batch_size=5, **changes)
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
    def start_another(loop, examples):
        monkeypatch.undo()
        with ThreadPoolExecutor() as pool, pytest.raises(WikimkgError, match="Another process"):
            pool.submit(train, overwrite=True).result()
        return loop._validate(examples)

    monkeypatch.setattr(Loop, "_validate", start_another)
    assert evaluate_run(train())["targets"] == toy.FILMS


@pytest.mark.parametrize("option", [{"epochs": 0}, {"pretrain_epochs": float("nan")}, {"refresh_share": 0}])
def test_a_wrong_number_is_refused(train, option):
    with pytest.raises(WikimkgError, match="Make it from"):
        train(**option)
