import shutil

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests import toy
from wikimkg.errors import WikimkgError
from wikimkg.evaluation.metrics import RECALLS
from wikimkg.evaluation.report import evaluate_run, format_report
from wikimkg.training import loop

TWO_EPOCHS = {"model": "kerl-small", "epochs": 2, "batch_size": 5}  # 4 steps of pre-training, then 4 and 4


def assert_same_run(one, other):
    torch.testing.assert_close(*(load_file(run / "weights.safetensors") for run in (one, other)), rtol=0, atol=0)
    pd.testing.assert_frame_equal(*(pd.read_csv(run / "log.csv").drop(columns="seconds") for run in (one, other)))


@pytest.fixture(autouse=True)
def scripted_validation(monkeypatch):
    """Each epoch beats the last, so the weights that are kept are those that came after the stop."""
    validate = loop.Loop._validate
    monkeypatch.setattr(
        loop.Loop,
        "_validate",
        lambda self, examples: validate(self, examples) | dict.fromkeys(RECALLS, self._progress.epochs_done),
    )


@pytest.mark.parametrize(
    ("stop", "seconds", "steps_again", "variant"),
    [
        (1, 0, 12, {}),
        (3, 0, 10, {"refresh_share": 0.3}),
        (5, 0, 8, {"refresh_share": 1}),
        (7, 0, 6, {"refresh_share": 0.3, "precision": "fp32"}),
        (9, 999, 4, {"descriptions": False}),
        (11, 999, 4, {"pooling": "mean"}),
    ],
)
def test_a_stopped_run_resumes_to_the_same_weights(
    train, stop_at, monkeypatch, tmp_path, stop, seconds, steps_again, variant
):
    straight = train(**TWO_EPOCHS | variant, out=tmp_path / "straight")
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", seconds)
    monkeypatch.setattr(loop.TrainingLog, "draw", lambda _: None)
    taken = stop_at(stop)
    with pytest.raises(KeyboardInterrupt):
        train(**TWO_EPOCHS | variant)
    shutil.rmtree(tmp_path / "run/unfinished/cache")
    resumed = train(**TWO_EPOCHS | variant, out=(tmp_path / "run").rename(tmp_path / "moved"))

    assert len(taken) == stop + steps_again
    assert_same_run(straight, resumed)
    events = EventAccumulator(str(resumed / "tensorboard")).Reload().Scalars("training/loss")
    assert [event.step for event in events] == list(range(1, 9))


def test_the_same_command_finds_its_stopped_run(train, stop_at, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stop_at(6)
    with pytest.raises(KeyboardInterrupt):
        train(**TWO_EPOCHS, out=None)
    names = [train(**TWO_EPOCHS, out=None, seed=seed).name for seed in (1, 0, 0)]
    assert names == ["toy-kerl-small-2", "toy-kerl-small-1", "toy-kerl-small-3"]


@pytest.fixture
def stopped(train, stop_at, tmp_path):
    stop_at(10)
    with pytest.raises(KeyboardInterrupt):
        train(**TWO_EPOCHS)
    return tmp_path / "run"


def test_a_stopped_run_takes_no_other_seed_setting_or_graph(train, stopped, tmp_path):
    tables = toy.tables()
    tables["triples"].loc[0, "tail"] = "Q101"
    changes = {
        "seed was 0, not 7": {"seed": 7},
        "epochs was 2, not 3": {"epochs": 3},
        "graph_checksum was": {"graph": toy.save_graph(tmp_path / "other", tables)},
    }
    for message, change in changes.items():
        with pytest.raises(WikimkgError, match=message):
            train(**TWO_EPOCHS | change)
    assert_same_run(train(**TWO_EPOCHS, seed=7, overwrite=True), train(**TWO_EPOCHS, seed=7, out=tmp_path / "new"))


def test_a_stopped_run_takes_no_changed_encoder(train, stop_at, tmp_path):
    (encoder := tmp_path / "encoder").mkdir()
    stop_at(6)
    with pytest.raises(KeyboardInterrupt):
        train(**TWO_EPOCHS, history_encoder=str(toy.save_bert(encoder)))
    with pytest.raises(WikimkgError, match="encoder_checksum was"):
        train(**TWO_EPOCHS, history_encoder=str(toy.save_bert(encoder, initializer_range=0.1)))
    assert evaluate_run(train(**TWO_EPOCHS, history_encoder=str(encoder), overwrite=True))["finished"]


def test_the_report_of_a_stopped_run_says_so_even_without_its_checkpoint(train, stopped):
    shutil.rmtree(stopped / "unfinished")
    assert "has not finished" in format_report(evaluate_run(stopped))
    assert "has not finished" not in format_report(evaluate_run(train(**TWO_EPOCHS)))


def test_a_damaged_checkpoint_is_refused(train, stopped):
    (stopped / "unfinished/checkpoint.safetensors").write_text("{")
    with pytest.raises(WikimkgError, match=r"checkpoint\.safetensors is damaged"):
        train(**TWO_EPOCHS)
