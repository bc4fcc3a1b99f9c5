import pandas as pd
import pytest

from tests import toy


@pytest.fixture
def graph(tmp_path):
    """In training, film 1 is named four times and film 2 once. Two test dialogues hold four targets."""
    dialogues = {
        ("1", "train"): [("seeker", [2]), ("recommender", [1])],
        ("2", "train"): [("seeker", [1]), ("recommender", [1]), ("seeker", []), ("recommender", [])],
        ("3", "train"): [("seeker", []), ("recommender", [1])],
        ("7", "test"): [("seeker", [3, 4]), ("recommender", [1, 4]), ("seeker", []), ("recommender", [2])],
        ("8", "test"): [("seeker", []), ("recommender", [5])],
    }
    rows = [row for key, messages in dialogues.items() for row in toy.utterance_rows(*key, messages)]
    return toy.save_graph(tmp_path / "graph", toy.tables(rows))


@pytest.fixture
def rankings():
    """The targets m1, m4, m2 and m5 have ranks 2, 1, 1 and none."""
    rows = [("7", 1, 1, "m4"), ("7", 1, 2, "m1"), ("7", 3, 1, "m2"), ("8", 1, 1, "m0")]
    return pd.DataFrame(rows, columns=["conversation_id", "turn", "rank", "item_id"])


@pytest.fixture
def save(tmp_path):
    def save(rows, name="theirs.parquet"):
        rows.to_parquet(tmp_path / name)
        return tmp_path / name

    return save
