import pandas as pd
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests import toy
from wikimkg.errors import WikimkgError
from wikimkg.evaluation import rankings as rankings_module
from wikimkg.evaluation.comparison import compare_systems
from wikimkg.evaluation.metrics import VIEWS, gains, rank_targets
from wikimkg.evaluation.rankings import read_rankings, writing_rankings
from wikimkg.evaluation.report import evaluate_run
from wikimkg.evaluation.systems import System, open_systems
from wikimkg.graph.examples import read_examples
from wikimkg.graph.reader import Graph
from wikimkg.hardware import choose_hardware


@pytest.mark.parametrize(
    "habit",
    [
        lambda rows: rows.iloc[::-1],
        lambda rows: rows.astype({"conversation_id": int, "turn": float, "item_id": "category"}),
        lambda rows: rows.rename(columns=lambda name: f" {name.upper()}").assign(note="x"),
        lambda rows: rows.assign(rank=rows["rank"] - 1),
        lambda rows: rows.assign(score=1 / rows["rank"]),
        lambda rows: rows.assign(score=1 / rows["rank"]).drop(columns="rank"),
        lambda rows: rows.assign(score=None),
        lambda rows: rows.set_index(["conversation_id", "turn"]),
        lambda rows: rows.assign(item_id=["m4", "m1", "m2", None]),
        lambda rows: pd.concat([rows, rows.assign(conversation_id="of another split").drop_duplicates("item_id")]),
    ],
)
def test_a_file_as_another_system_might_write_it(graph, rankings, save, habit):
    plain = evaluate_run(save(rankings), graph_folder=graph)
    assert evaluate_run(save(habit(rankings)), graph_folder=graph) == plain


def test_ties_in_a_file_do_not_help(graph, rankings, save):
    for tied in (rankings.assign(rank=1), rankings.assign(score=0.5)):
        assert evaluate_run(save(tied), graph_folder=graph)["all"]["recall@1"] == 1 / 4


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda rows: rows[:3], "no row for 1 of the 3 turns, such as turn 1 of dialogue 8"),
        (lambda rows: rows.assign(turn=rows["turn"] + 1), "no row for 3 of the 3"),
        (lambda rows: rows[:0], "no row for 3 of the 3"),
        (lambda rows: rows.replace("m1", "Alien"), "row 2: the film 'Alien' is not in the catalogue"),
        (lambda rows: rows.replace("m1", "m4"), "row 2: the film 'm4' is listed twice"),
        (lambda rows: rows.assign(score=rows["rank"]), "row 2: the film 'm1' scores above"),
        (lambda rows: rows.assign(rank=[1, None, 1, 1]), "row 2: the film 'm1' has no rank"),
        (lambda rows: rows.assign(rank=[1, 2, 3712, 1]), "row 3: the film 'm2' is ranked behind films that are not"),
        (lambda rows: rows.assign(score=[1, None, 1, 1]), "films with no score"),
        (lambda rows: rows.drop(columns="rank"), "needs conversation_id, turn, item_id, and rank or score"),
        (lambda rows: rows.assign(turn="first"), "turn must hold one int32"),
        (lambda rows: rows.assign(item_id=[["m1"]] * 4), "item_id must hold one string"),
    ],
)
def test_a_faulty_file_is_refused(graph, rankings, save, fault, message):
    with pytest.raises(WikimkgError, match=message):
        evaluate_run(save(fault(rankings)), graph_folder=graph)


def test_a_file_must_be_parquet_of_a_bearable_size_with_a_graph(graph, rankings, save, tmp_path, monkeypatch):
    rankings.to_csv(tmp_path / "theirs.csv")
    with pytest.raises(WikimkgError, match="not a whole Parquet file"):
        evaluate_run(tmp_path / "theirs.csv", graph_folder=graph)
    with pytest.raises(WikimkgError, match="There is no file"):
        evaluate_run(tmp_path / "typo.parquet", graph_folder=graph)
    with pytest.raises(WikimkgError, match="give --graph"):
        evaluate_run(save(rankings))
    monkeypatch.setattr(rankings_module, "MOST_ROWS", 3)
    with pytest.raises(WikimkgError, match="over 3 rows"):
        evaluate_run(save(rankings), graph_folder=graph)


def test_only_our_own_rankings_are_overwritten(graph, rankings, save, tmp_path):
    theirs = save(rankings)
    for other in (theirs, graph / "links.parquet", tmp_path / "ours.csv"):
        with pytest.raises(WikimkgError, match=r"a new \.parquet file"):
            evaluate_run(theirs, graph_folder=graph, rankings=other)
    for _ in range(2):
        report = evaluate_run(theirs, graph_folder=graph, rankings=tmp_path / "new/ours.parquet")
    assert evaluate_run(tmp_path / "new/ours.parquet", graph_folder=graph)["all"] == report["all"]


@settings(derandomize=True, max_examples=25, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 999), levels=st.sampled_from([1, 3, 40, 9999]), nan_share=st.sampled_from([0, 0.05]))
def test_written_rankings_score_as_the_scores_did(graph, tmp_path, seed, levels, nan_share):
    graph = Graph(graph)
    graph.links = pd.DataFrame({"item_id": [f"m{number}" for number in range(300)]})
    examples, dice = read_examples(graph, "test"), torch.Generator().manual_seed(seed)
    scores = torch.randint(levels, (len(examples), 300), generator=dice).float()
    scores[:, :6] = (scores[:, :6] + levels // 2).clamp(max=levels - 1)  # the targets, often near the cut
    scores[torch.rand(scores.shape, generator=dice) < nan_share] = torch.nan
    direct = rank_targets(writing_rankings(zip(examples, scores, strict=True), graph, tmp_path / "ours.parquet"))
    again = rank_targets(read_rankings(tmp_path / "ours.parquet", graph, examples))
    for view in VIEWS:
        pd.testing.assert_frame_equal(gains(direct, view), gains(again, view))


def test_compare_pairs_the_targets_of_one_corpus_and_no_other(graph, rankings, save, tmp_path):
    files = [save(rankings), save(rankings.replace("m0", "m5"), "better.parquet")]
    table = compare_systems(open_systems(files, graph), "test", choose_hardware("cpu"))
    assert table.query("view == 'all' and metric == 'recall@1'")["difference"].tolist() == [0, 1 / 4, -1 / 4, -1 / 4]
    other = System(files[1], Graph(toy.save_graph(tmp_path / "other")))
    with pytest.raises(WikimkgError, match="cannot be paired"):
        compare_systems([System(files[0], Graph(graph)), other], "test", choose_hardware("cpu"))
    with pytest.raises(WikimkgError, match="two or more different"):
        compare_systems(open_systems(files[:1] * 2, graph), "test", choose_hardware("cpu"))
