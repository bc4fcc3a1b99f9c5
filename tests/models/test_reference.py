"""The plain reference against a case worked on paper, and the package against the reference."""

import math
import random

import pandas as pd
import pytest
import torch
from torch import nn

from benchmarks.kerl_reference import ReferenceKerl, name_here
from tests import toy
from wikimkg import packing
from wikimkg.folders import replacing
from wikimkg.graph.examples import Example, Turn
from wikimkg.graph.reader import Graph
from wikimkg.graph.writer import write_graph
from wikimkg.hardware import choose_hardware
from wikimkg.models.kerl import descriptions, history
from wikimkg.models.kerl.cache import FrozenStates
from wikimkg.models.kerl.model import Kerl
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.pretrained import load_encoder

CPU = torch.device("cpu")
SMALL = {
    "description_hidden_width": 9,
    "text_width": 12,
    "graph_widths": (8, 6),
    "bases": 3,
    "attention_width": 5,
    "dropout": 0,
    "negatives": 6,
}


def test_the_reference_on_a_case_worked_on_paper(tiny_bert, tmp_path):
    """Films Q0 and Q1 share the genre Q2. Q0's description has two tokens, and the others are padded to that."""
    tables = toy.tables(toy.utterance_rows("only", "train", [("seeker", [0])]))
    tables["links"], tables["entities"] = tables["links"][:2], tables["entities"][:3]
    tables["triples"] = pd.DataFrame({"head": ["Q0", "Q1"], "relation": "genre", "tail": "Q2"})
    tables["state_rows"] = pd.DataFrame({"entity_id": ["Q0", "Q1", "Q2"], "start": [0, 2, 3], "length": [2, 1, 1]})
    with replacing(tmp_path / "graph") as draft:
        write_graph(draft, tables, torch.tensor([[4.0, 0], [0, 2], [0, 6], [5, 1]]).half(), {})
    graph = Graph(tmp_path / "graph")
    settings = KerlSettings(
        description_hidden_width=2, text_width=2, graph_widths=(1,), bases=1, attention_heads=1, attention_width=1
    )
    reference = ReferenceKerl(Kerl(settings, graph, *load_encoder(tiny_bert, "")), graph, CPU)
    log_3, tanh_half = math.log(3), math.atanh(0.5)
    weights = {
        "description.self_attention.in_proj_weight": [[0, 0]] * 4 + [[1, 0], [0, 1]],
        "description.self_attention.out_proj.weight": [[1, 0], [0, 1]],
        "description.feed_forward.0.weight": [1, 1],
        "description.feed_forward.1.weight": [[10, 0], [0, 10]],
        "description.feed_forward.3.weight": [[0.1, 0], [0, 0.2]],
        "layers.0.bases": [[[1], [1]]],
        "layers.0.coefficients": [[2], [-1]],
        "layers.0.self_loop.weight": [[0, 1]],
        "positions": [[0, 0, 0]] + [[0, 0, tanh_half]] * 63,
        "entity_attention.projection.weight": [[0, 0, 1]],
        "entity_attention.projection.bias": [0],
        "entity_attention.query.weight": [[0]],
        "history.feed_forward.3.bias": [0, 4, 0],
        "gate.bias": [log_3],
    }
    with torch.no_grad():
        for name, parameter in reference.named_parameters():
            parameter.copy_(torch.tensor(weights.get(name, 0.0)))

    # Self-attention with no queries averages the real tokens: (2, 1), (0, 6), (5, 1). Normalised, these are (1, -1),
    # (-1, 1), (1, -1). GELU keeps 10 and drops -10, so the descriptions are (1, 0), (0, 2), (1, 0).
    # The genre gets 2 * mean(1, 2) = 3. Q0 gets relu(0 - 1) = 0, and Q1 gets 2 - 1 = 1.
    vectors = reference.description_vectors()
    expected = torch.tensor([[1.0, 0, 0], [0, 2, 1], [1, 0, 3]])
    torch.testing.assert_close(reference.entity_vectors(vectors), expected, atol=1e-4, rtol=0)

    # Equation 1 scores two states 0 and 2 log 3 * tanh(atanh 0.5) = log 3, so their weights are 1/4 and 3/4.
    reference.entity_attention.query.weight.data.fill_(2 * log_3)
    states = torch.tensor([[[8.0, 0, 0], [0, 4, tanh_half], [9, 9, 9]]])
    summed = reference.entity_attention(states, torch.tensor([[True, True, False]]))
    torch.testing.assert_close(summed, torch.tensor([[2, 3, 0.75 * tanh_half]]))

    # Who named Q0 twice is (1, 0, 0) plus 3/4 of the second position by entities, and (0, 4, 0) by words. The gate is
    # 3/4, so the user is (3/4, 1, 9/16 atanh 0.5). Q0 scores 3/4, and Q1 scores 2 + 9/16 atanh 0.5.
    lead = 2 + 9 / 16 * tanh_half - 3 / 4
    loss = reference.backpropagate([Example(0, (Turn("seeker", "hello", (), (0, 0)),), (1,))], vectors)
    assert loss == pytest.approx(math.log1p(math.exp(-lead)), abs=1e-4)
    # The loss falls by P(Q0) for each unit of that lead, and the words' second feature adds 1/4 * 2 to it.
    gradient = reference.history.feed_forward[3].bias.grad[1].item()
    assert gradient == pytest.approx(-0.5 / (1 + math.exp(lead)), abs=1e-4)


def random_batch(dice):
    def turn(role):
        words = dice.choices(["film", "like", "try", "hello", "a", "7"], k=dice.choice([1, 1, 3, 20]))
        return Turn(role, " ".join(words), (), tuple(dice.choices(range(30), k=dice.choice([0, 0, 1, 4]))))

    contexts = [(turn("seeker"), turn("recommender"), turn("seeker"))[: dice.randint(1, 3)] for _ in range(11)]
    targets = [tuple(dice.sample(range(toy.FILMS), dice.randint(1, 3))) for _ in contexts]
    return [Example(dice.randrange(8), *pair) for pair in zip(contexts, targets, strict=True)]


@pytest.fixture
def twins(tmp_path, tiny_bert, monkeypatch):
    """The package's model and the reference, with equal random weights, in chunks small enough to matter."""
    monkeypatch.setattr(packing, "LARGE_BLOCK", 3)
    monkeypatch.setattr(history, "PACKED_TOKENS", 64)
    monkeypatch.setitem(history.PADDED_TOKENS, "cpu", 64)
    monkeypatch.setitem(descriptions.TOKENS_PER_CHUNK, "cpu", 32)
    monkeypatch.setitem(descriptions.KEPT_BYTES, "cpu", 64 * 32 * 4)

    def make(family, seed, device):
        tables = toy.tables()
        tables["links"] = pd.concat([tables["links"], tables["links"].loc[[3]].assign(item_id="twin")])
        tables["state_rows"].loc[5, ["start", "length"]] = tables["state_rows"].loc[4, ["start", "length"]]
        tables["state_rows"].loc[29, "length"] += 1
        tables = {name: table.sample(frac=1, random_state=seed) for name, table in tables.items()}
        graph = Graph(toy.save_graph(tmp_path / "graph", tables))
        encoder = toy.save_encoder(tmp_path / "encoder", family, tiny_bert)
        settings = KerlSettings(**SMALL, context_tokens=30, context_entities=5)
        torch.manual_seed(seed)
        model = Kerl(settings, graph, *load_encoder(encoder, "")).train()
        for parameter in model.parameters():
            nn.init.normal_(parameter, std=0.3)
        return model.to(device), ReferenceKerl(model, graph, device)

    return make


def assert_same_gradients(model, reference):
    expected = {name: weight.grad for name, weight in reference.named_parameters() if weight.grad is not None}
    found = {name_here(name): weight.grad for name, weight in model.named_parameters() if weight.grad is not None}
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=2e-6)
    assert found["description.self_attention.in_proj_weight"].abs().max() > 1e-4


@pytest.mark.parametrize("device", toy.DEVICES)
@pytest.mark.parametrize(("seed", "family"), list(enumerate(["bart", "bert", "roberta", "distilbert", "electra"])))
def test_the_exact_path_gives_the_references_loss_and_gradients(twins, tmp_path, seed, family, device):
    hardware = choose_hardware(device, "fp32")
    model, reference = twins(family, seed, hardware.device)
    batch = random_batch(random.Random(seed))
    encoder = model.recommender.history
    assert encoder.packs == (family != "electra" and device == "cpu")
    if encoder.packs:
        encoder.frozen_states = FrozenStates(tmp_path, encoder, hardware, [example.context for example in batch])
        encoder.frozen_states.fill()

    loss = model.recommendation_loss(batch)
    loss.backward()
    assert loss.item() == pytest.approx(reference.backpropagate(batch, reference.description_vectors()), rel=1e-5)
    assert_same_gradients(model, reference)


@pytest.mark.parametrize("seed", range(2))
def test_pretraining_gives_the_references_loss_and_gradients(twins, seed):
    model, reference = twins("bart", seed, CPU)
    batch = random_batch(random.Random(seed))
    torch.manual_seed(seed)
    loss = model.pretraining_loss(batch)
    torch.manual_seed(seed)
    expected = reference.pretraining_loss(batch, torch.randint(40, (512,)), torch.randint(30, (6,)))
    (loss + expected).backward()
    torch.testing.assert_close(loss, expected)
    assert_same_gradients(model, reference)
