import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from wikimkg.evaluation.metrics import RECALLS, VIEWS, gains, means, rank_targets, recall_by_turn
from wikimkg.graph.examples import Example, Turn

FALLING = -torch.arange(100.0)  # film n has rank n + 1


def ranks(scores, mentioned, *turns):
    context = (Turn("seeker", "", tuple(mentioned), ()),)
    return rank_targets((Example(0, context * n, tuple(targets)), scores) for n, targets in enumerate(turns, 1))


def recalls(scores, mentioned, targets, view="all"):
    found = gains(ranks(scores, mentioned, targets), view)
    return len(found), *means(found[list(RECALLS)]).values()


def test_each_target_film_counts_once():
    assert recalls(FALLING, [], [0, 9, 10, 50]) == (4, 1 / 4, 2 / 4, 3 / 4)
    assert recalls(FALLING, [], [3, 70]) == (2, 0, 0.5, 0.5)


def test_ndcg_and_mrr_stop_at_their_cutoffs():
    found = means(gains(ranks(FALLING, [], [0, 2, 14, 50]), "all"))
    assert [found[name] for name in ("ndcg@10", "ndcg@50")] == pytest.approx([1.5 / 4, 1.75 / 4])
    assert [found[name] for name in ("mrr@10", "mrr@50")] == pytest.approx([(1 + 1 / 3) / 4, (1 + 1 / 3 + 1 / 15) / 4])


def test_each_turn_counts_once_in_the_recall_by_turn():
    found = ranks(FALLING, [5], [0], [5], [1, 60, 61, 62])
    assert means(gains(found, "all"))["recall@10"] == 3 / 6
    assert recall_by_turn(found, "all")["recall@10"].tolist() == [1, 1, 1 / 4]
    assert recall_by_turn(found, "new")["recall@10"].tolist() == [1, 1 / 4]


def test_new_drops_mentioned_films_as_targets_and_from_the_ranking():
    assert recalls(FALLING, [0, 0, 1, 70], [1, 2, 12]) == (3, 0, 2 / 3, 1)
    assert recalls(FALLING, [0, 0, 1, 70], [1, 2, 12], "new") == (2, 1 / 2, 1 / 2, 1)


def test_no_new_target_gives_no_recall():
    assert recalls(FALLING, [3], [3], "new") == (0, None, None, None)


def test_ties_and_nan_never_help():
    assert recalls(torch.zeros(100), [], [0]) == (1, 0, 0, 0)
    assert recalls(torch.full([100], torch.inf), [], [0]) == (1, 0, 0, 0)
    assert recalls(torch.tensor([1.0, torch.nan]), [], [0]) == (1, 0, 1, 1)
    for unranked in (torch.nan, -torch.inf):
        assert recalls(torch.full([5], unranked), [], [0]) == (1, 0, 0, 0)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([0.0, 1.0, 2.0, math.inf, -math.inf, math.nan]), min_size=2, max_size=12), st.data())
def test_no_way_of_breaking_ties_or_filling_in_nan_does_worse(scores, data):
    films = st.lists(st.sampled_from(range(len(scores))), unique=True, min_size=1)
    mentioned, targets = data.draw(films), data.draw(films)
    order = data.draw(st.permutations(range(len(scores))))
    given_scores = torch.tensor(scores)
    settled = given_scores.nan_to_num(data.draw(st.integers(-9, 9)), 5, -5) + torch.tensor(order) / 100
    for view in VIEWS:
        vague, exact = (gains(ranks(one, mentioned, targets), view) for one in (given_scores, settled))
        assert (vague.to_numpy() <= exact.to_numpy()).all()
