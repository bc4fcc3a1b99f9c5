import pytest

from wikimkg.corpora.inspired import read_inspired
from wikimkg.errors import WikimkgError

HEADER = "dialog_id\tutt_id\tspeaker\tturn_id\ttext\tmovies\n"


def save(folder, train):
    (folder / "train.tsv").write_text(HEADER + train)
    (folder / "dev.tsv").write_text(HEADER + "d\t1\tSEEKER\t1\tNA\t\n")
    (folder / "test.tsv").write_text(HEADER + "t\t1\tSEEKER\t1\tHi\t Akira () \n")
    return folder


def test_films_follow_the_order_of_the_text(tmp_path):
    films = "Heat (1995);The Irishman (2019);  Joker (2019)"
    row = f'a\t1\tSEEKER\t1\t"QUOTATION_MARKjokerQUOTATION_MARK or\nirishman"\t{films}\n'
    corpus = read_inspired(save(tmp_path, row), 0)
    first = corpus.utterances.iloc[0]
    assert first["text"] == '"joker" or\nirishman'
    assert first["item_ids"] == ["Joker (2019)", "The Irishman (2019)", "Heat (1995)"]
    assert first["item_spans"] == [(1, 6), (11, 19), ()]
    assert corpus.catalogue["item_id"].tolist() == ["Akira ()", "Heat (1995)", "Joker (2019)", "The Irishman (2019)"]
    assert corpus.utterances["split"].tolist() == ["train", "valid", "test"]
    assert corpus.utterances["text"][1] == "NA"


def test_rows_that_were_sorted_as_text_get_their_order_back(tmp_path):
    corpus = read_inspired(save(tmp_path, "a\t10\tSEEKER\t1\tlast\t\na\t2\trecommender\t1\tfirst\t\n"), 0)
    assert corpus.utterances["text"].tolist()[:2] == ["first", "last"]


def test_an_unknown_speaker_is_named_by_its_line(tmp_path):
    with pytest.raises(WikimkgError, match=r"train.tsv, line 4: the speaker is 'BOT'"):
        read_inspired(save(tmp_path, 'a\t1\tSEEKER\t1\t"two\nlines"\t\na\t2\tBOT\t1\tHi\t\n'), 0)
