import json
import shutil

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.small_corpus import CATALOGUE, dialogue, save_redial
from wikimkg.corpora.redial import read_redial, write_out
from wikimkg.errors import WikimkgError
from wikimkg.userfiles.text import MAX_FILE_BYTES


@pytest.fixture
def folder(tmp_path):
    return save_redial(tmp_path / "redial")


def assert_same(corpus, other):
    pd.testing.assert_frame_equal(corpus.catalogue, other.catalogue)
    pd.testing.assert_frame_equal(corpus.utterances, other.utterances)


def test_roles_turns_and_films(folder):
    rows = read_redial(folder, 0).utterances.query("conversation_id == '10'")
    assert rows["role"].tolist() == ["seeker", "recommender", "recommender"]
    assert rows["turn"].tolist() == [0, 1, 1]
    assert rows["time_offset"].tolist() == [0, 10, 20]
    assert rows["item_ids"].tolist() == [["1"], ["4"], ["3"]]
    assert rows["text"].tolist()[1:] == ["Try Home Video", "or Up (2009)"]


def test_a_blank_message_does_not_end_the_dialogue(tmp_path):
    corpus = read_redial(save_redial(tmp_path, test=[dialogue("12", "", ">@1, &quot;wow&quot; @ 5 @99")]), 0)
    assert corpus.utterances["text"].tolist()[-2:] == ["", 'Alien (1979), "wow" @ 5 @99']


@settings(derandomize=True, database=None)
@given(st.lists(st.sampled_from(["@1", "@22", "@", " ", "é", "&amp;", "x\n", "@7 "])))
def test_spans_point_at_the_titles(pieces):
    titles = {"1": "Up (2009)", "22": "@1 & Co"}
    message = write_out("seeker", "".join(pieces), titles)
    assert message.item_ids == [piece[1:] for piece in pieces if piece[1:] in titles]
    assert [message.text[start:end] for start, end in message.item_spans] == [titles[i] for i in message.item_ids]


@pytest.mark.parametrize("base", [".", "redial"])
def test_a_zip_gives_the_folders_result(folder, tmp_path, base):
    archive = shutil.make_archive(tmp_path / "corpus", "zip", folder if base == "." else tmp_path, base)
    assert_same(read_redial(tmp_path / archive, 0), read_redial(folder, 0))


def test_validation_is_a_seeded_tenth_whatever_the_order(tmp_path):
    training = [dialogue(str(number), "Hi") for number in range(100, 150)]

    def held_out(dialogues, seed):
        rows = read_redial(save_redial(tmp_path, train=dialogues), seed).utterances
        return set(rows.query("split == 'valid'")["conversation_id"])

    assert len(held_out(training, 0)) == 5
    assert held_out(training, 0) == held_out(training[::-1], 0) != held_out(training, 1)


def test_a_validation_file_is_used(tmp_path):
    rows = read_redial(save_redial(tmp_path, valid=[dialogue("77", "Hi")]), 0).utterances
    assert set(rows.query("split == 'valid'")["conversation_id"]) == {"77"}


@pytest.mark.parametrize(
    "content",
    [
        CATALOGUE.encode("utf-8-sig"),
        CATALOGUE.encode("utf-16"),
        CATALOGUE.encode("cp1252"),
        CATALOGUE.replace("\n", "\r\n").encode(),
        CATALOGUE.replace(",", ";").encode(),
        CATALOGUE.replace(",", "\t").encode(),
        CATALOGUE.replace("movieId,movieName", '" MOVIEID ", MOVIENAME ').encode(),
        CATALOGUE.replace("\n1,", "\n\n,,\n1.0,").encode(),
        f"My films, 2018\n\n{CATALOGUE}".encode(),
    ],
)
def test_a_catalogue_as_spreadsheets_save_it(folder, content):
    clean = read_redial(folder, 0)
    (folder / "movies_with_mentions.csv").write_bytes(content)
    assert_same(read_redial(folder, 0), clean)


@pytest.mark.parametrize(
    ("name", "added", "message"),
    [
        ("train_data.jsonl", '\n{"conversationId": "9', r"train_data.jsonl, line 4: invalid JSON"),
        ("train_data.jsonl", "[" * 100_000, r"line 3: .*recursion limit"),
        ("train_data.jsonl", '{"conversationId": "9"}', r"line 3: initiatorWorkerId: Field required"),
        ("train_data.jsonl", json.dumps(dialogue("9", "x" * 100_001)), r"line 3: messages.0.text: .*100000"),
        ("test_data.jsonl", json.dumps(dialogue("10", "Hi")), r"line 2: dialogue 10 already stands at .*train.*line 1"),
        ("test_data.jsonl", json.dumps(dialogue("9") | {"movieMentions": {"8": "Jaws"}}), r"line 2: film 8 \(Jaws\)"),
        ("movies_with_mentions.csv", "1,Jaws,1", r"line 7: movieId 1 already stands"),
        ("movies_with_mentions.csv", "9,I, Robot,1", r"line 7: 4 cells, but the header has 3"),
        ("movies_with_mentions.csv", '9,"Jaws,1\n10,Heat,1', r"line 7: .*double quotes"),
        ("movies_with_mentions.csv", "9,,1", r"line 7: expected a numeric movieId and a movieName"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_line_is_named(folder, name, added, message):
    with (folder / name).open("a") as file:
        file.write(added)
    with pytest.raises(WikimkgError, match=message):
        read_redial(folder, 0)


@pytest.mark.parametrize("name", ["train_data.jsonl", "test_data.jsonl", "movies_with_mentions.csv"])
def test_a_missing_or_empty_file_is_named(folder, name):
    (folder / name).write_text("")
    with pytest.raises(WikimkgError, match=f"{name} (is empty|has no header)"):
        read_redial(folder, 0)
    (folder / name).unlink()
    with pytest.raises(WikimkgError, match=f"has no {name}"):
        read_redial(folder, 0)


def test_a_file_over_the_limit_is_refused_unread(folder):
    with (folder / "train_data.jsonl").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(WikimkgError, match="over the limit"):
        read_redial(folder, 0)
