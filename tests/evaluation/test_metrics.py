import torch

from wikimkg.evaluation.metrics import rank_targets, recalls
from wikimkg.graph.examples import Example, Turn

FALLING = -torch.arange(100.0)  # film n has rank n + 1


def figures(scores, mentioned, targets):
    example = Example(0, (Turn("seeker", "", tuple(mentioned), ()),), tuple(targets))
    return recalls(rank_targets(lambda contexts: scores.expand(len(contexts), -1), [example]))


def test_each_target_film_counts_once():
    assert figures(FALLING, [], [0, 9, 10, 50])["all"] == {
        "targets": 4,
        "recall@1": 1 / 4,
        "recall@10": 2 / 4,
        "recall@50": 3 / 4,
    }


def test_new_drops_mentioned_films_as_targets_and_from_the_ranking():
    found = figures(FALLING, [0, 0, 1, 70], [1, 2, 12])
    assert found["all"] == {"targets": 3, "recall@1": 0, "recall@10": 2 / 3, "recall@50": 1}
    assert found["new"] == {"targets": 2, "recall@1": 1 / 2, "recall@10": 1 / 2, "recall@50": 1}


def test_no_new_target_gives_no_recall():
    assert figures(FALLING, [3], [3])["new"] == {"targets": 0, "recall@1": None, "recall@10": None, "recall@50": None}


def test_ties_and_nan_never_help():
    assert figures(torch.zeros(100), [], [0])["all"]["recall@50"] == 0
    assert figures(torch.full([5], torch.nan), [], [0])["all"]["recall@50"] == 0
    assert figures(torch.tensor([1.0, torch.nan]), [], [0])["all"]["recall@1"] == 0
