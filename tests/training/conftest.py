import pytest

from wikimkg.training import plots
from wikimkg.training.settings import TrainSettings
from wikimkg.training.trainer import train_model


@pytest.fixture
def options(toy_graph, tiny_bert):
    return {"graph": toy_graph, "history_encoder": str(tiny_bert), "device": "cpu", "epochs": 1, "pretrain_epochs": 1}


@pytest.fixture
def train(options, tmp_path):
    return lambda **changes: train_model(TrainSettings(**options | {"out": tmp_path / "run"} | changes))


@pytest.fixture
def figures(monkeypatch):
    """The figures that are saved from now on."""
    saved, save = [], plots._save
    monkeypatch.setattr(plots, "_save", lambda figure, out: (saved.append(figure), save(figure, out)))
    return saved
