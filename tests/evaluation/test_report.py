import json

import pytest

from wikimkg.evaluation.report import evaluate_run, format_report


@pytest.fixture
def report(graph, rankings, save):
    return evaluate_run(save(rankings), graph_folder=graph)


def test_each_figure_has_its_count_and_interval(report):
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert (report["targets"], report["all"]["recall@1"], report["all"]["mrr@10"]) == (4, 2 / 4, 2.5 / 4)
    assert (report["new"]["targets"], report["new"]["recall@1"]) == (3, 2 / 3)
    assert report["per_turn"]["all"] == {"turns": 3, "recall@1": 0.5, "recall@10": 2 / 3, "recall@50": 2 / 3}
    for part in (report, report["per_turn"], report["echo"], report["slices"]["early"]):
        for name, (low, high) in part["intervals"]["all"].items():
            assert low <= part["all"][name] <= high
    assert report["intervals"]["all"]["recall@10"] == [0, 1]


def test_echo_ranks_the_latest_film_first_and_no_other_at_all(report):
    assert [report["echo"]["all"][name] for name in ("recall@1", "recall@50")] == [1 / 4, 1 / 4]
    assert report["echo"]["new"]["recall@50"] == 0
    assert [report["popularity"]["all"][name] for name in ("recall@1", "recall@10")] == [1 / 4, 1 / 4]


def test_slices_take_their_bounds_from_training(report):
    found = {name: (part["all"]["targets"], part["all"]["recall@1"]) for name, part in report["slices"].items()}
    assert found == {"popular": (1, 0), "rare": (1, 1), "never_seen": (2, 0.5), "early": (3, 1 / 3), "late": (1, 1)}
    for baseline in ("popularity", "echo"):
        halves = [report["slices"][name][baseline]["all"] for name in ("early", "late")]
        assert sum(half["targets"] * half["recall@1"] for half in halves) == pytest.approx(1)
    assert report["slices"]["never_seen"]["popularity"]["all"]["recall@10"] == 0


def test_the_text_says_what_is_counted_and_shows_both_baselines(report):
    by_film, by_turn = format_report(report).split("Each turn counts once")
    assert "Each film counts once" in by_film
    for view in ("all", "new"):
        for name in ("theirs.parquet", "popularity", "echo"):
            assert f"{view}  {name}" in by_film
            assert f"{view}  {name}" in by_turn
