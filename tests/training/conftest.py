import pytest

from wikimkg.training import plots
from wikimkg.training.settings import TrainSettings
from wikimkg.training.stepper import Stepper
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


@pytest.fixture
def stop_at(monkeypatch):
    """Press Ctrl-C during the nth step from now, once. Return the list that counts the steps taken."""
    step = Stepper.step

    def stop_at(nth):
        taken = []

        def counted(*arguments):
            taken.append(step(*arguments))
            if len(taken) == nth:
                raise KeyboardInterrupt
            return taken[-1]

        monkeypatch.setattr(Stepper, "step", counted)
        return taken

    return stop_at
