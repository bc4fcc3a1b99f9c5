import json

import pytest

from wikimkg.corpora.custom import read_custom
from wikimkg.errors import WikimkgError


def chat(id_, *messages, **more):
    return (
        json.dumps({"id": id_, "messages": [{"role": role, "content": text} for role, text in messages], **more}) + "\n"
    )


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "Our shelf.csv").write_text("title,year\nUp,2009\nAlien,1979\nUp,2009\n")
    (tmp_path / "README.txt").write_text("Our films")
    return tmp_path


def splits(corpus):
    return corpus.utterances.drop_duplicates("conversation_id")["split"].value_counts().to_dict()


def test_a_catalogue_alone(folder):
    for data in (folder, folder / "Our shelf.csv"):
        corpus = read_custom(data, [], 0)
        assert corpus.catalogue["item_id"].tolist() == ["Alien (1979)", "Up (2009)"]
        assert corpus.utterances.empty


def test_two_files_of_one_name_each_have_a_checksum(folder):
    files = [folder / month / "chats.jsonl" for month in ("may", "june")]
    for file in files:
        file.parent.mkdir()
        file.write_text(chat(file.parent.name, ("user", "Hi")))
    assert len(set(read_custom(folder, files, 0).checksums.values())) == 3


def test_messages_as_chat_apis_write_them(folder):
    parts = [{"type": "text", "text": "Try"}, {"type": "image_url"}, {"type": "text", "text": "Up"}]
    messages = [("system", "Be kind"), ("User", "Hi"), ("assistant", None), ("tool", "{}"), ("assistant", parts)]
    (folder / "export.jsonl").write_text(chat(7, *messages))
    rows = read_custom(folder, [], 0).utterances[["conversation_id", "turn", "role", "text"]]
    assert rows.values.tolist() == [
        ["7", 0, "seeker", "Hi"],
        ["7", 1, "recommender", ""],
        ["7", 1, "recommender", "Try Up"],
    ]


def test_splits_come_from_the_record_the_files_name_or_the_seed(folder):
    (folder / "dialogues.jsonl").write_text("".join(chat(None, ("user", "Hi")) for _ in range(100)))
    assert splits(read_custom(folder, [], 0)) == {"train": 81, "test": 10, "valid": 9}
    (folder / "test.jsonl").write_text(chat("a", ("user", "Hi")) + chat("b", ("user", "Hi"), split="Dev"))
    assert splits(read_custom(folder, [], 0)) == {"train": 100, "test": 1, "valid": 1}
    assert splits(read_custom(folder, [folder / "test.jsonl"], 0)) == {"test": 1, "valid": 1}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "1", "mess', "line 1: invalid JSON"),
        ('{"id": "1"}', "line 1: messages: Field required"),
        (chat("1", ("Bob", "Hi")), "line 1: a message's role is 'bob'"),
        (chat("1", ("user", "x" * 100_001)), "line 1: messages.0.content: .*100000"),
        ('{"messages": [{"role": "user", "text": "Hi"}]}', 'line 1: no message has a "content"'),
        (chat("1", ("user", "Hi"), split="holdout"), "line 1: split"),
        (chat("1", ("user", "Hi")) * 2, "line 2: dialogue 1 already stands"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_dialogue_is_named(folder, line, message):
    (folder / "chats.jsonl").write_text(line)
    with pytest.raises(WikimkgError, match=f"chats.jsonl, {message}"):
        read_custom(folder, [], 0)


def test_two_possible_catalogues_are_not_guessed_between(folder):
    (folder / "prices.csv").write_text("name\nPopcorn")
    with pytest.raises(WikimkgError, match=r"several files.*Our shelf.csv, prices.csv"):
        read_custom(folder, [], 0)
    (folder / "Our shelf.csv").rename(folder / "catalogue.csv")
    assert len(read_custom(folder, [], 0).catalogue) == 2
