import random

import pytest
import torch

from tests import toy
from wikimkg.graph.examples import Turn
from wikimkg.graph.reader import Graph
from wikimkg.models.text import TextVectors
from wikimkg.models.turnrec.memory import fill_archive
from wikimkg.models.turnrec.recommender import TurnRecRecommender
from wikimkg.models.turnrec.sequences import Sequences
from wikimkg.models.turnrec.settings import TurnRecSettings
from wikimkg.pretrained import load_encoder


@pytest.fixture
def recommender(toy_graph, tiny_bert):
    torch.manual_seed(0)
    recommender = TurnRecRecommender(TurnRecSettings(), Graph(toy_graph), *load_encoder(tiny_bert, "")).eval()
    recommender.encode.fit(TextVectors(*load_encoder(tiny_bert, ""), 16), ["a b", "c d a", "e f g", "hiya :)"])
    return recommender


def dialogues(seed, count):
    dice = random.Random(seed)

    def turn(number):
        films = tuple(dice.sample(range(toy.FILMS), dice.randint(0, 2)))
        return Turn(("seeker", "recommender")[number % 2], " ".join(dice.choices("abcdefg", k=4)), films, films)

    return [tuple(map(turn, range(dice.randint(2, 7)))) for _ in range(count)]


@torch.no_grad()
@pytest.mark.parametrize("seed", range(3))
def test_a_folds_evidence_owes_nothing_to_its_own_dialogues(recommender, seed):
    before, after, contexts = dialogues(f"a{seed}", 6), dialogues(f"b{seed}", 9), dialogues(f"c{seed}", 5)

    def figures(fold, hidden):
        fill_archive(recommender.archive, [*before, *fold, *after], recommender.turns_of)
        falling = -torch.arange(float(toy.FILMS)).expand(len(contexts), -1)
        return recommender.evidence(hidden).gather(recommender.turns_of(contexts), falling, toy.FILMS)[1].float()

    other = dialogues(f"d{seed}", 5)
    torch.testing.assert_close(figures(contexts, range(6, 11)), figures(other, range(6, 11)), atol=0.02, rtol=0.01)
    assert (figures(contexts, range(0)) - figures(other, range(0))).abs().max() > 1


@torch.no_grad()
@pytest.mark.parametrize("seed", range(3))
def test_dialogues_that_share_a_row_do_not_see_each_other(recommender, seed):
    contexts = dialogues(seed, 12)

    def scores(some):
        return recommender.log_chances(some, recommender.turns_of(some), [0])

    assert Sequences(contexts, torch.zeros(1), [0], recommender.catalogue, 12).shape[0] < len(contexts)
    torch.testing.assert_close(scores(contexts), torch.cat([scores([one]) for one in contexts]), atol=5e-3, rtol=0)


@torch.no_grad()
def test_a_recommender_who_writes_like_one_in_training_gets_that_ones_films(recommender):
    def dialogue(greeting, *films):
        return (
            Turn("recommender", greeting, (), ()),
            Turn("seeker", "hi", (), ()),
            Turn("recommender", "", films, films),
        )

    greetings = ["Howdy pardner!!", "hiya :)", "Good evening, Sir."]
    training = [dialogue(greeting, film) for film, greeting in enumerate(greetings) for _ in range(3)]
    fill_archive(recommender.archive, training, recommender.turns_of)
    turns = recommender.turns_of([dialogue(greeting)[:2] for greeting in greetings])
    memory = recommender.evidence().memory
    *_, by_phrasing, _ = memory.neighbours(turns, memory.gists_of(turns))
    assert by_phrasing.argmax(1).tolist() == [0, 1, 2]


@torch.no_grad()
def test_training_scores_a_turn_as_if_the_later_ones_were_not_there(recommender):
    stage = recommender.first_stages[0]

    def scores(contexts, after):
        texts = recommender.encode([turn.text for context in contexts for turn in context])
        sequences = Sequences(contexts, texts, after, recommender.catalogue, 12)
        return stage(sequences, stage.films(recommender.catalogue))

    longest = max(dialogues(0, 9), key=len)
    one_by_one = torch.cat([scores([longest[: turn + 1]], [turn]) for turn in range(len(longest))])
    torch.testing.assert_close(scores([longest], list(range(len(longest)))), one_by_one, atol=1e-3, rtol=0)
