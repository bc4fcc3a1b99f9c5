import math

import pytest
import torch
from transformers import AutoModel, ElectraConfig

from wikimkg.graph.examples import Turn, read_dialogues
from wikimkg.graph.reader import Graph
from wikimkg.hardware import CPU, choose_hardware
from wikimkg.models.interface import Workspace
from wikimkg.models.kmte.clock import gaps
from wikimkg.models.kmte.model import Kmte, mask_words
from wikimkg.models.kmte.recommender import KmteSettings
from wikimkg.pretrained import load_encoder


@pytest.fixture
def model(toy_graph, tiny_bert):
    torch.manual_seed(0)
    model = Kmte(KmteSettings(), Graph(toy_graph), *load_encoder(tiny_bert, ""), CPU).eval()
    model.before_validation()
    return model


def turn(*films, seconds=None, text="hello"):
    return Turn("seeker", text, films, films, seconds)


def test_a_missing_gap_is_estimated_from_the_turns_length():
    context = (turn(seconds=3), turn(seconds=10), turn(text="x" * 20), turn(seconds=90, text=""), turn(seconds=80))
    assert gaps(context) == pytest.approx([5.5, 7, 10, 4, 0])


def test_scores_are_equations_4_to_6(model):
    recommender, users = model.recommender, []
    recommender.interest.register_forward_hook(lambda module, inputs, output: users.append(output[0]))
    torch.nn.init.zeros_(recommender.trust.weight)
    torch.nn.init.zeros_(recommender.trust.bias)
    recommender.log_scales.data = torch.tensor([16, 4, 0.7]).log()
    scores = recommender([(turn(1, seconds=0), turn(2, seconds=120), turn(seconds=150))])[0]

    def similarity(one, other):
        return torch.cosine_similarity(one, other, dim=0).item()

    user, films = users[0], recommender.nodes
    relevance = {n: math.exp(4 * similarity(user, films[n])) * math.exp(-0.7 * age) for n, age in ((1, 2.5), (2, 0.5))}
    new, expected = [0, *range(3, 20)], []
    for film in new:
        lately = sum(weight * similarity(films[n], films[film]) for n, weight in relevance.items())
        expected.append(16 * (similarity(user, films[film]) + lately / sum(relevance.values())))
    torch.testing.assert_close(scores[new], torch.tensor(expected).log_softmax(0), atol=1e-3, rtol=0)


def test_a_named_film_is_scored_by_when_and_how_often_it_came_up(model):
    again = model.recommender.again
    torch.nn.init.zeros_(again.weight)
    again.bias.data = -torch.arange(float(len(again.bias)))
    odds = model.recommender([(turn(1, 4), turn(2), turn(3, 4))])[0].exp()
    assert odds[3] > odds[2] > odds[1]
    assert odds[4].item() == pytest.approx((odds[1] + odds[3]).item())


def test_training_scores_a_turn_as_if_the_later_ones_were_not_there(model):
    dialogue = (turn(1, seconds=4), turn(seconds=9, text="like"), turn(2, 3, seconds=70), turn(4, seconds=75))
    recommender = model.recommender
    in_one_pass = recommender.score([dialogue], [(0, number) for number in range(4)], recommender.nodes)
    torch.testing.assert_close(in_one_pass, recommender([dialogue[:n] for n in range(1, 5)]), atol=1e-3, rtol=0)


def test_static_vectors_may_be_narrower_than_the_encoder(toy_graph, tiny_bert, tmp_path):
    encoder = AutoModel.from_config(ElectraConfig(embedding_size=8, hidden_size=16, num_hidden_layers=1))
    model = Kmte(KmteSettings(word_vectors="static"), Graph(toy_graph), load_encoder(tiny_bert, "")[0], encoder, CPU)
    model.before_training([], Workspace(tmp_path, choose_hardware("cpu", "fp32")))
    model.before_validation()
    assert model.recommender([(turn(1),)]).isfinite().all()


def test_words_are_masked_as_bert_masks_them(model):
    tokenizer = model.recommender.text.tokenizer
    ids = torch.tensor([tokenizer.cls_token_id, 9, 9, 9] * 10_000)
    shown, asked = mask_words(ids, tokenizer, 0.15)
    assert not asked[::4].any()
    assert torch.equal(shown[~asked], ids[~asked])
    assert asked.sum() / 30_000 == pytest.approx(0.15, abs=0.01)
    assert (shown[asked] == tokenizer.mask_token_id).float().mean() == pytest.approx(0.8, abs=0.03)


def test_only_adaptation_tunes_the_encoder(model, toy_graph):
    dialogues, encoder = read_dialogues(Graph(toy_graph), "train"), model.recommender.text.encoder
    model.train().recommendation_loss(dialogues).backward()
    assert all(parameter.grad is None for parameter in encoder.parameters())
    model.pretraining_loss(dialogues).backward()
    assert all(parameter.grad is not None for parameter in encoder.encoder.layer.parameters())
