import os
import tempfile

import pytest

from tests import toy
from wikimkg.training.stepper import Stepper

# Before anything imports Prefect: no analytics, and none of the developer's own servers or settings.
for name in [name for name in os.environ if name.startswith(("PREFECT_", "WIKIMKG_"))]:
    del os.environ[name]
PREFECT_HOME = tempfile.TemporaryDirectory(prefix="wikimkg-tests-")
os.environ |= {
    "PREFECT_HOME": PREFECT_HOME.name,
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
}


def pytest_unconfigure():
    PREFECT_HOME.cleanup()


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return toy.save_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def tiny_bart(tmp_path_factory, tiny_bert):
    return toy.save_encoder(tmp_path_factory.mktemp("bart"), "bart", tokenizer_folder=tiny_bert)


@pytest.fixture(scope="session")
def toy_graph(tmp_path_factory):
    return toy.save_graph(tmp_path_factory.mktemp("toy") / "graph")


@pytest.fixture
def wikimedia():
    from tests.fake_wikimedia import FakeWikimedia  # the training half's tests run without Oxigraph

    with FakeWikimedia() as server:
        yield server


@pytest.fixture
def pauses(monkeypatch):
    """The pauses that the code under test asks for, instead of taking them."""
    asked = []
    monkeypatch.setattr("time.sleep", asked.append)
    return asked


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
