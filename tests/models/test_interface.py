"""What holds for every model, that of docs/models.md included."""

import re
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from tests import toy
from wikimkg import models
from wikimkg.errors import WikimkgError
from wikimkg.evaluation.report import evaluate_run
from wikimkg.evaluation.systems import System
from wikimkg.graph.examples import Turn
from wikimkg.hardware import choose_hardware
from wikimkg.training import loop
from wikimkg.training.run import Run
from wikimkg.training.settings import TrainSettings
from wikimkg.training.trainer import train_model

MODELS = ["kerl-small", "kmte", "turnrec", "lastturn"]


@pytest.fixture(autouse=True)
def documented_model(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/models.md").read_text()
    (tmp_path / "lastturn.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.setattr(models, "__path__", [*models.__path__, str(tmp_path)])
    monkeypatch.setattr(loop.TrainingLog, "draw", lambda _: None)


@pytest.fixture
def train(toy_graph, tiny_bert, tmp_path):
    def train(model, name="run", **changes):
        options = {"graph": toy_graph, "history_encoder": str(tiny_bert), "device": "cpu", "out": tmp_path / name}
        return train_model(TrainSettings(model=model, **options | {"epochs": 1, "pretrain_epochs": 1} | changes))

    return train


def repeated_dialogues(copies):
    """Whoever names film n is recommended film n + 1, in each part of the training dialogues."""
    return [
        row
        for split, count in (("train", copies), ("valid", 1), ("test", 1))
        for copy in range(count)
        for n in range(toy.FILMS)
        for row in toy.utterance_rows(
            f"{split}{copy}-{n:02}", split, [("seeker", [n]), ("recommender", [(n + 1) % 20])]
        )
    ]


@pytest.mark.parametrize("device", toy.DEVICES)
@pytest.mark.parametrize("model", MODELS[1:])
def test_it_learns_and_its_moved_run_scores_as_it_did_in_training(train, tiny_bert, tmp_path, model, device):
    graph = toy.save_graph(tmp_path / "inputs/graph", toy.tables(repeated_dialogues(4)))
    encoder = str(shutil.copytree(tiny_bert, tmp_path / "inputs/encoder"))
    small = {"batch_size": 4} if model == "lastturn" else {}  # the others fit theirs to the corpus
    run = train(model, graph=graph, history_encoder=encoder, **small, epochs=3, pretrain_epochs=1, device=device)
    shutil.rmtree(tmp_path / "inputs")
    logged = pd.read_csv(run / "log.csv")["recall@1"].max()
    assert evaluate_run(run.rename(tmp_path / "moved"), "valid", device)["all"]["recall@1"] == logged >= 0.9


@pytest.mark.parametrize("model", MODELS)
def test_rewriting_the_target_turn_and_all_later_ones_changes_no_score(train, tmp_path, model):
    """The model is trained anew on each graph, so a leak through what it computes from the graph would show too."""
    opening = [("seeker", [1], "hello a"), ("recommender", [2]), ("seeker", [3], "like b")]

    def scores(name, messages, seconds):
        others = [row for row in repeated_dialogues(1) if row["split"] != "test"]
        rows = toy.utterance_rows("7", "test", messages)
        rows = [row | {"time_offset": time} for row, time in zip(rows, seconds, strict=True)]
        graph = toy.save_graph(tmp_path / f"{name}-graph", toy.tables(others + rows))
        system = System(train(model, name, graph=graph, precision="fp32"))
        return {len(case.context): own for case, own in system.scores("test", choose_hardware("cpu", "fp32"))}

    one = scores("one", [*opening, ("recommender", [4]), ("seeker", [4]), ("recommender", [5])], [1, 5, 9, 12, 15, 20])
    ending = [("recommender", [9, 1], "try z"), ("seeker", [9, 8, 7], "x"), ("recommender", [9])]
    other = scores("other", [*opening, *ending], [1, 5, 9, 900, 901, 999])
    for turn in (1, 3):
        torch.testing.assert_close(one[turn], other[turn], atol=2e-3, rtol=0)
    assert (one[5] - other[5]).abs().max() > 0.02


@pytest.mark.parametrize("model", MODELS[1:3])
@pytest.mark.parametrize("stop", [3, 11])
def test_a_stopped_training_resumes_to_the_same_weights(train, monkeypatch, stop_at, model, stop):
    train = partial(train, epochs=2)  # the eleventh step is of the main stage
    straight = train(model, "straight", batch_size=5)
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    taken = stop_at(stop)
    with pytest.raises(KeyboardInterrupt):
        train(model, batch_size=5)
    eigh = torch.linalg.eigh  # on another machine, its signs may differ
    monkeypatch.setattr(torch.linalg, "eigh", lambda matrix: SimpleNamespace(eigenvectors=-eigh(matrix).eigenvectors))
    resumed = train(model, batch_size=5)
    assert len(taken) == pd.read_csv(straight / "log.csv")["step"].count() + 1

    def weights(run):  # the gists are stored with their axes, and change sign together with them
        return {
            name: own.abs() if "gist" in name else own for name, own in load_file(run / "weights.safetensors").items()
        }

    torch.testing.assert_close(weights(straight), weights(resumed), rtol=0, atol=0)


@pytest.mark.parametrize("model", MODELS[:3])
def test_any_context_gets_scores_that_its_batch_does_not_change(train, model):
    recommender = Run(train(model, max_steps=1)).load_recommender()
    every = tuple(range(toy.FILMS))
    contexts = [
        (Turn("seeker", "", (), ()),),
        (Turn("recommender", "[SEP] \0 é 映画", (3, 3), (25,), 1e9),),
        (Turn("seeker", "film " * 3000, every * 40, every * 40),),
        (Turn("seeker", "like", (1,), (1,), 9), Turn("recommender", "try", (2,), (2,), 3)) * 200,
    ]
    with torch.no_grad():
        together = recommender(contexts)
        assert together.shape == (len(contexts), toy.FILMS)
        assert together.isfinite().all()
        torch.testing.assert_close(together, torch.cat([recommender([one]) for one in contexts]), atol=5e-3, rtol=0)


@pytest.mark.parametrize(
    ("model", "option", "message"),
    [
        ("kerl-huge", {}, "no model 'kerl-huge'. The models are kerl, kerl-small, kmte, turnrec, lastturn"),
        ("../text", {}, "no model"),
        ("turnrec", {"transe": False}, "turnrec has no setting transe"),
        ("kerl", {"word_vectors": "static"}, "kerl has no setting word-vectors"),
    ],
)
def test_an_unknown_model_or_an_option_of_another_is_refused(train, model, option, message):
    with pytest.raises(WikimkgError, match=message):
        train(model, **option)


@pytest.mark.parametrize("model", MODELS[1:3])
def test_the_least_that_a_graph_can_hold_and_a_short_encoder(train, tmp_path, model):
    """One training dialogue, no triple and no year."""
    messages = [("seeker", [1], "film " * 99), ("recommender", [2])]
    tables = toy.tables([row for split in ("train", "valid") for row in toy.utterance_rows(split, split, messages)])
    tables |= {"triples": tables["triples"][:0], "links": tables["links"].assign(year=None)}
    (encoder := tmp_path / "encoder").mkdir()
    toy.save_bert(encoder, max_position_embeddings=16)
    run = train(model, graph=toy.save_graph(tmp_path / "graph", tables), history_encoder=str(encoder))
    assert evaluate_run(run, "valid")["all"]["recall@50"] == 1


@pytest.mark.parametrize("change", [{"width": 8}, {"depth": 2}])
def test_a_run_whose_model_has_since_changed_is_refused(train, change):
    run = Run(train("lastturn"))
    run.record["lastturn"] |= change
    with pytest.raises(WikimkgError, match="code of lastturn has changed"):
        run.load_recommender()
