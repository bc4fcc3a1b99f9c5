"""Each part against its equation, written out plainly."""

import math
import shutil
from dataclasses import replace

import pandas as pd
import pytest
import torch
from torch import nn

from tests import toy
from wikimkg.graph.examples import Turn, read_examples
from wikimkg.graph.reader import Graph
from wikimkg.models.kerl.losses import contrastive_loss, transe_loss
from wikimkg.models.kerl.model import Kerl
from wikimkg.models.kerl.pooling import TextPooling
from wikimkg.models.kerl.rgcn import Rgcn
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.packing import Packing
from wikimkg.pretrained import load_encoder


@pytest.fixture
def make_model(toy_graph, tiny_bert):
    def make(graph=toy_graph, encoder=tiny_bert, **settings):
        tokenizer, encoder = load_encoder(encoder, "--history-encoder")
        torch.manual_seed(0)
        model = Kerl(KerlSettings(**settings), Graph(graph), tokenizer, encoder).eval()
        model.before_validation()
        return model

    return make


def context(*entities, text="hello"):
    return (Turn("seeker", text, (), entities),)


def test_pooling_is_self_attention_then_equation_1_and_ignores_padding():
    torch.manual_seed(0)
    pooling, attention = TextPooling(8, 2, 5), nn.MultiheadAttention(8, 2)
    for parameter in pooling.parameters():
        nn.init.normal_(parameter, std=0.5)
    attention.in_proj_weight, attention.in_proj_bias = pooling.query_key_value.weight, pooling.query_key_value.bias
    attention.out_proj = pooling.output
    states = torch.randn(3, 8)

    mixed, _ = attention(states, states, states)
    expected = pooling.attention.query(pooling.attention.projection(mixed).tanh()).softmax(0).T @ mixed
    padded = torch.cat([states, torch.full((2, 8), 99.0)])
    torch.testing.assert_close(pooling(padded, Packing.padded(torch.arange(5)[None] < 3)), expected)
    torch.testing.assert_close(pooling(padded, Packing.of([3, 1, 1]))[:1], expected)


@pytest.mark.parametrize("seed", range(5))
def test_the_rgcn_is_equations_3_and_4(seed):
    torch.manual_seed(seed)
    entities, relations = 9, 3  # the last entity has no edge
    triples = torch.stack([torch.randint(limit, (25,)) for limit in (8, relations, 8)], 1).unique(dim=0)
    triples = triples[torch.randperm(len(triples))]
    rgcn = Rgcn(KerlSettings(text_width=6, graph_widths=(5, 4), bases=2), triples, entities, relations)
    edges = triples.tolist() + [[tail, relation + relations, head] for head, relation, tail in triples.tolist()]

    layers = [torch.randn(entities, 6)]
    for layer in rgcn.layers:
        output = layer.self_loop(layers[-1])
        for entity in range(entities):
            for kind in range(2 * relations):
                weight = sum(share * basis for share, basis in zip(layer.coefficients[kind], layer.bases, strict=True))
                if neighbours := [head for head, relation, tail in edges if (relation, tail) == (kind, entity)]:
                    output[entity] += layers[-1][neighbours].mean(0) @ weight
        layers.append(output.relu())
    torch.testing.assert_close(rgcn(layers[0], torch.arange(entities)), torch.cat(layers, 1))


def test_transe_on_a_case_worked_by_hand():
    head, relation, tail = torch.tensor([[[0.0, 0]], [[3, 0]], [[3, 4]]])
    others = torch.tensor([[3.0, 12], [6, 12]])  # at distance 12 as the tail, and 10 as the head
    expected = math.log1p(math.exp(4 - 10)) + (math.log1p(math.exp(10 - 12)) + math.log(2)) / 2
    assert transe_loss(head, relation, tail, others, margin=10).item() == pytest.approx(expected)


def test_the_contrastive_loss_sets_only_other_users_apart():
    views = torch.eye(2)
    assert contrastive_loss(views, 3 * views, torch.tensor([0, 1]), 0.5).item() == pytest.approx(
        math.log1p(math.exp(-2))
    )
    assert contrastive_loss(views, views, torch.tensor([0, 0]), 0.5).item() == 0


def test_scores_do_not_depend_on_the_rest_of_the_batch(make_model):
    recommender = make_model().recommender
    contexts = [context(1, 2, 3, text="like " * 30), context(), context(4)]
    torch.testing.assert_close(recommender(contexts), torch.cat([recommender([one]) for one in contexts]))


def test_the_order_of_entities_and_the_words_both_count(make_model):
    scores = make_model().recommender([context(1, 2), context(2, 1), context(1, 2, text="try")])
    assert not torch.allclose(scores[0], scores[1], atol=1e-6)
    assert not torch.allclose(scores[0], scores[2], atol=1e-6)


def test_a_long_context_keeps_its_end(make_model):
    recommender = make_model(context_tokens=8, context_entities=2).recommender
    scores = recommender([context(5, 1, 2, text="hello" + " like" * 9), context(6, 1, 2, text="try" + " like" * 9)])
    torch.testing.assert_close(scores[0], scores[1])


def test_the_loss_is_the_cross_entropy_of_the_recommenders_scores(make_model, toy_graph):
    model = make_model()
    first, second = read_examples(Graph(toy_graph), "train")[:2]
    batch = [replace(first, targets=(3, 4)), replace(second, targets=(5,))]
    log_p = model.recommender([example.context for example in batch]).log_softmax(-1)
    torch.testing.assert_close(model.recommendation_loss(batch), -(log_p[0, 3] + log_p[0, 4] + log_p[1, 5]) / 3)


@pytest.mark.parametrize("encoder", ["tiny_bert", "tiny_bart"])
def test_every_part_learns_but_the_lower_layers(make_model, toy_graph, request, encoder):
    model = make_model(encoder=request.getfixturevalue(encoder)).train()
    batch = read_examples(Graph(toy_graph), "train")
    (model.pretraining_loss(batch) + model.recommendation_loss(batch)).backward()
    for name, parameter in model.named_parameters():
        frozen = name.startswith("recommender.history.encoder.") and ".1." not in name and ".2." not in name
        assert (parameter.grad is None) == frozen, name


def test_pretraining_takes_a_batch_that_mentions_nothing(make_model, toy_graph):
    example = replace(read_examples(Graph(toy_graph), "train")[0], context=context())
    assert make_model().pretraining_loss([example]).isfinite()


def test_the_table_is_wholly_renewed_in_one_period(make_model):
    rotating, exact = make_model(refresh_share=0.25).descriptions.train(), make_model().descriptions.train()
    for module in (rotating, exact):
        module()
        module.pooling.output.bias.data += torch.linspace(0, 1, 32)
    assert [torch.isclose(rotating(), exact(), atol=1e-5).all(1).sum() for _ in range(4)] == [7, 14, 22, 30]


def test_a_stale_table_does_not_give_the_target_away(make_model, toy_graph):
    example = read_examples(Graph(toy_graph), "train")[0]

    def probability(target):
        model = make_model(refresh_share=0.25)
        model.descriptions.train()()
        model.descriptions.pooling.output.bias.data += torch.linspace(0, 9, 32)
        return math.exp(-model.recommendation_loss([replace(example, targets=(target,))]).item())

    assert sum(map(probability, range(toy.FILMS))) == pytest.approx(1, abs=1e-4)


def test_the_step_that_fills_the_table_also_trains_the_pooling(make_model):
    descriptions = make_model(refresh_share=0.25).descriptions.train()
    with torch.autocast("cpu", torch.bfloat16):
        descriptions().square().sum().backward()
    assert all(parameter.grad.any() for parameter in descriptions.parameters())


@pytest.mark.parametrize(
    ("pooling", "pool"), [("mean", lambda states: states.mean(0)), ("cls", lambda states: states[0])]
)
@pytest.mark.parametrize("training", [False, True])
def test_the_other_poolings(make_model, toy_graph, pooling, pool, training):
    graph, descriptions = Graph(toy_graph), make_model(pooling=pooling).descriptions.train(training)
    states = graph.load_states().float().split(graph.state_rows["length"].tolist())
    torch.testing.assert_close(descriptions(), descriptions.feed_forward(torch.stack([*map(pool, states)])))


def test_without_descriptions_the_states_are_never_read(make_model, toy_graph, tmp_path):
    graph = shutil.copytree(toy_graph, tmp_path / "graph", ignore=shutil.ignore_patterns("states.safetensors"))
    vectors = make_model(graph, descriptions=False).descriptions()
    assert 0.9 < vectors.abs().max() / math.sqrt(6 / (30 + 256)) <= 1  # Xavier's bound


def test_without_positional_encoding_the_order_does_not_count(make_model):
    recommender = make_model(positional_encoding=False).recommender
    torch.testing.assert_close(*recommender([context(1, 2, 3), context(3, 1, 2)]))
    assert not recommender.positions.requires_grad


def test_each_pretraining_loss_can_be_left_out(make_model, toy_graph):
    batch = read_examples(Graph(toy_graph), "train")
    both, transe, contrastive = (
        make_model(**settings).pretraining_loss(batch) for settings in ({}, {"contrastive": False}, {"transe": False})
    )
    assert min(transe, contrastive) > 0
    torch.testing.assert_close(both, transe + contrastive)
    assert not make_model(transe=False, contrastive=False).pretraining_examples(batch)
    assert not make_model(transe=False).pretraining_examples([replace(batch[0], context=context())])


def test_all_splits_and_the_states_share_one_id_table(make_model, tmp_path):
    """Q7 alone has a composer, and only the test dialogues name either. Neither rows nor splits may move an id."""
    talk = {"train": [1, 2], "valid": [2, 1], "test": [7, 1]}
    tables = toy.tables(
        [
            row
            for split, (named, offered) in talk.items()
            for row in toy.utterance_rows(split, split, [("seeker", [named]), ("recommender", [offered])])
        ]
    )
    tables["triples"].loc[len(tables["triples"])] = ("Q7", "composer", "Q203")
    shuffled = {name: table.sample(frac=1, random_state=len(name)) for name, table in tables.items()}

    def scores(name, tables):
        graph = Graph(toy.save_graph(tmp_path / name, tables))
        recommender = make_model(graph.folder).recommender
        examples = [read_examples(graph, split)[0] for split in talk]
        assert [graph.links["item_id"][example.targets[0]] for example in examples] == ["m2", "m1", "m1"]
        found = recommender([example.context for example in examples])
        return found[:, [graph.item_index[f"m{film}"] for film in range(toy.FILMS)]]

    torch.testing.assert_close(scores("plain", tables), scores("shuffled", shuffled))


def test_states_are_joined_by_id_not_by_row(make_model, tmp_path):
    tables = toy.tables()
    tables["state_rows"] = tables["state_rows"][::-1]
    reordered = make_model(toy.save_graph(tmp_path, tables))
    torch.testing.assert_close(reordered.recommender.entity_vectors, make_model().recommender.entity_vectors)


def test_of_two_ids_for_one_film_the_more_recommended_comes_first(make_model, tmp_path):
    tables = toy.tables()
    tables["links"] = pd.concat([tables["links"], tables["links"].loc[[3]].assign(item_id="twin")])
    scores = make_model(toy.save_graph(tmp_path, tables)).recommender([context(1)])[0]
    assert (scores[3] - scores[toy.FILMS]).item() == pytest.approx(math.log(2), abs=1e-4)
