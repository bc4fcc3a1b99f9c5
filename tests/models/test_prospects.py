import math

import pytest
import torch

from wikimkg.graph.examples import Example, Turn, in_windows
from wikimkg.models.prospects import Prospects

DIALOGUE = tuple(Turn("seeker", "words", films, films) for films in [(0,), (), (0,), (1, 0), (2,), ()])


def weights(prospects):
    return {
        (prospects.after[prediction][1], film): weight
        for (prediction, film), weight in zip(prospects.targets, prospects.weights, strict=True)
    }


def test_new_films_are_predicted_and_named_ones_barred():
    prospects = Prospects.of([DIALOGUE], 0.5, repeats=False)
    assert weights(prospects) == {(2, 1): 1, (2, 2): 0.5, (3, 2): 1}
    assert prospects.loss(torch.zeros(2, 5)).item() == pytest.approx((1.5 * math.log(4) + math.log(3)) / 2.5)


def test_repeats_count_in_the_next_turn_alone():
    found = weights(Prospects.of([DIALOGUE], 0.5, repeats=True))
    assert found == {(1, 0): 1, (1, 1): 0.5, (1, 2): 0.5, (2, 0): 1, (2, 1): 1, (2, 2): 0.5, (3, 2): 1}


@pytest.mark.parametrize("turns", [2, 3, 4, 99])
def test_windows_hold_every_target_once(turns):
    windows = in_windows([Example(0, DIALOGUE, ())], turns)
    assert [film for window in windows for film in window.targets] == [0, 1, 0, 2]
    assert all(len(window.context) <= turns and window.context[-1].items for window in windows)
