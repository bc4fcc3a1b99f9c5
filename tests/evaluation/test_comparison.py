import numpy as np
import pandas as pd
import pytest

from wikimkg.evaluation.bootstrap import intervals
from wikimkg.evaluation.comparison import compare_variants, format_comparison


def test_an_interval_is_as_wide_as_the_dialogues_make_it_whatever_their_targets():
    hit = pd.DataFrame({"recall": [0.0, 1.0] * 200})
    half = 1.96 * 0.5 / 400**0.5
    assert intervals(hit)["recall"] == pytest.approx([0.5 - half, 0.5 + half], abs=0.005)
    assert intervals(pd.concat([hit] * 9)) == intervals(hit)


def test_one_dialogue_or_none_gives_no_interval():
    assert intervals(pd.DataFrame({"recall": [0.0, 1.0]}, index=[3, 3])) == {"recall": None}
    assert intervals(pd.DataFrame({"recall": []})) == {"recall": None}


def test_differences_are_paired_and_seeds_are_averaged():
    def ranks(hits):
        rank = np.where(np.arange(400) < hits, 1, 99)
        return pd.DataFrame({"dialogue": range(400), "turn": 1, "all": rank, "new": np.nan})

    table = compare_variants({"full": [ranks(200)] * 2, "less": [ranks(190), ranks(186)], "same": [ranks(200)] * 2})
    full, less, same = table.query("view == 'all' and metric == 'recall@1'").itertuples()
    assert (less.value, less.difference) == pytest.approx((188 / 400, -12 / 400))
    assert less.seed_deviation == pytest.approx(np.std([190 / 400, 186 / 400], ddof=1))
    assert less.high > full.value  # only pairing shows the loss
    assert less.difference_low < less.difference < less.difference_high < 0
    assert same.difference_low == same.difference_high == 0
    assert ["*" in line for line in format_comparison(table).splitlines()[4:7]] == [False, True, False]
