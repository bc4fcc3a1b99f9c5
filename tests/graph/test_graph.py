import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests import toy
from wikimkg.errors import WikimkgError
from wikimkg.graph.examples import read_examples
from wikimkg.graph.reader import Graph
from wikimkg.graph.schema import TABLES, published_contract

SCHEMAS = Path(__file__).parents[2] / "schemas"


def test_the_published_schemas_are_the_codes():
    published = {path.stem: json.loads(path.read_text()) for path in SCHEMAS.glob("*.json")}
    assert published == {table: published_contract(table) for table in TABLES}, "run `make schemas`"


@pytest.mark.parametrize("table", TABLES)
def test_a_written_table_has_its_schema(toy_graph, table):
    assert pq.read_schema(toy_graph / f"{table}.parquet").equals(TABLES[table])


def test_whoever_can_read_one_file_can_read_all(toy_graph):
    assert len({path.stat().st_mode for path in toy_graph.iterdir()}) == 1


def test_a_changed_file_is_refused(toy_graph, tmp_path):
    graph = Graph(shutil.copytree(toy_graph, tmp_path / "graph"))
    Graph(toy_graph).triples[1:].to_parquet(graph.folder / "triples.parquet")
    with pytest.raises(WikimkgError, match=r"triples.parquet does not match its checksum"):
        _ = graph.triples


def test_a_newer_format_is_refused(toy_graph, tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps(Graph(toy_graph).manifest | {"format_version": 99}))
    with pytest.raises(WikimkgError, match="newer wikimkg"):
        Graph(tmp_path)


def examples_of(folder, messages):
    return read_examples(Graph(toy.save_graph(folder, toy.tables(toy.utterance_rows("1", "test", messages)))), "test")


def test_targets_are_the_distinct_films_of_a_recommenders_turn_after_the_first(tmp_path):
    messages = [("recommender", [1]), ("seeker", [2]), ("recommender", [3, 4]), ("recommender", [3, 2])]
    first, second = examples_of(tmp_path, [*messages, ("seeker", [5]), ("recommender", [6])])
    assert (first.targets, second.targets) == ((3, 4, 2), (6,))
    assert [turn.items for turn in first.context] == [(1,), (2,)]
    assert [turn.entities for turn in second.context] == [(1,), (2,), (3, 4, 3, 2), (5,)]


def test_a_context_holds_nothing_of_the_target_turn_or_later_ones(tmp_path):
    opening = [("seeker", [1], "I like film 1")]
    one = examples_of(tmp_path / "one", [*opening, ("recommender", [], "Hm"), ("recommender", [2]), ("seeker", [3])])
    other = examples_of(tmp_path / "other", [*opening, ("recommender", [7, 8], "Other words"), ("seeker", [9])])
    assert one[0].context == other[0].context
