import datetime
import io
import itertools

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikimkg.errors import WikimkgError
from wikimkg.titles import Film, films_of
from wikimkg.userfiles import title_list
from wikimkg.userfiles.delimited import write_csv
from wikimkg.userfiles.title_list import read_title_list, title_list_of

CLEAN = "id,title,year,imdb_id\n1,Amélie,2001,tt0211915\n2,NA,,\n3,1917,2019,\n"
FILMS = [Film("1", "Amélie", 2001, "tt0211915"), Film("2", "NA", None), Film("3", "1917", 2019)]


@pytest.fixture
def read(tmp_path):
    def read(content, name="films.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return films_of(read_title_list(tmp_path / name))

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        *(CLEAN.replace(",", delimiter) for delimiter in (";", "\t", "|", ", ")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", ",,\n,,,,,\n\n"),
        f"```csv\n{CLEAN}```",
        f"sep=,\nFilms,,,\nName, 2026\n\n{CLEAN}",
        CLEAN.replace("id,title,year,imdb_id", '" MOVIE ID ", MovieName ,"Release Year",IMDb'),
        CLEAN.replace("\n2,", "\nid,title,year,imdb_id\n2.0,").replace("NA,,", "NA"),
        CLEAN.replace("NA,,", "NA,N/A,\\N"),
        *(
            CLEAN.replace("2001", year)
            for year in ("2001.0", '"2,001"', "2001-04-25", "25/04/2001", '"April 25, 2001"')
        ),
        CLEAN.replace("Amélie,2001", "Amélie (2001),"),
        *(
            CLEAN.replace("tt0211915", imdb)
            for imdb in ("211915", "211915.0", "https://www.imdb.com/title/tt0211915/?a=b")
        ),
    ],
    ids=itertools.count(),
)
def test_as_spreadsheets_save_it(read, content):
    assert read(content) == FILMS


def test_every_format_gives_the_same(read):
    frame = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, na_values=[""])
    assert frame["year"].dtype == float
    assert films_of(title_list_of(frame)) == FILMS
    assert read(frame.to_parquet(), "films.parquet") == FILMS
    assert read(frame.to_json(orient="records", lines=True), "films.jsonl") == FILMS
    assert read(frame.to_json(orient="records", indent=2), "films.json") == FILMS
    assert read(frame.to_csv(sep="\t").encode("utf-16"), "films.txt") == FILMS
    dated = frame.assign(year=[datetime.date(2001, 4, 25), None, datetime.date(2019, 12, 4)])
    assert read(dated.to_parquet(), "FILMS.PARQUET") == FILMS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("films.txt", "Matrix, The (1999)\n\nName\n"),
        ("films", "1. Matrix, The (1999)\n2. Name\n"),
        ("films.txt", "Title\nMatrix, The (1999)\nName\n"),
        ("films.csv", "title\nMatrix, The (1999)\nName\n"),
        ("films.csv", 'title\n"Matrix, The (1999)"\nName\n'),
    ],
)
def test_a_bare_list_takes_its_ids_from_its_titles(read, name, content):
    assert read(content, name) == [Film("Matrix, The (1999)", "Matrix, The", 1999), Film("Name", "Name", None)]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (CLEAN + "4,Up,09,", "a.csv", "line 5: cannot read a year in '09'"),
        (CLEAN + "4,Up (1976),2009,", "a.csv", "line 5: the title says 1976"),
        (CLEAN + "4,Up,2009,nm0000001", "a.csv", "line 5: 'nm0000001' is not a film's IMDb id"),
        (CLEAN + "4,,2009,", "a.csv", "line 5: there is no title"),
        (CLEAN + "1,Up,2009,", "a.csv", "line 5: the id 1 already stands for 'Amélie.*line 2"),
        (CLEAN + "4,I, Robot,2004,tt0343818", "a.csv", "line 5: 5 cells"),
        (CLEAN + "4," + "x" * 1001, "a.csv", "line 5: the title is over the limit"),
        (CLEAN + "4," + "x" * 200_000, "a.csv", "line 5: field larger than field limit"),
        (CLEAN.encode() + "4,Léon".encode("cp1252"), "a.csv", "mixes UTF-8"),
        ("title,title\nUp,Heat", "a.csv", "two columns are called title"),
        ("Up,2009\nFilm,1965\n", "a.csv", "no header row"),
        ("title,year\n", "a.csv", "has none"),
        ("\n\n", "a.txt", "is empty"),
        (b"PK\x03\x04\x00\x00\x00\xff\xfe\x81", "a.xlsx", "not a text file"),
        (CLEAN, "a.parquet", "not a whole Parquet file"),
        ('{"title": "Up"}\n{"label": "Heat"}', "a.jsonl", "line 2: expected the column title, but found label"),
        ('{"title": ["Up"]}', "a.jsonl", "line 1: title holds more than one value"),
        ('{"title": "\\ud800"}', "a.jsonl", "line 1: invalid JSON"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_fault_is_named(read, content, name, message):
    with pytest.raises(WikimkgError, match=message):
        read(content, name)


@pytest.mark.parametrize(
    ("content", "film"),
    [
        ('id\ttitle\n2,000\t"Crocodile" Dundee\n', Film("2,000", '"Crocodile" Dundee', None)),
        ('title,id\n"Up" ,7\n', Film("7", "Up", None)),
        ("movieId,imdbId\n1,0114709\n", Film("1", "", None, "tt0114709")),
        ("title\nhttps://www.imdb.com/title/tt0114709/\n", Film("tt0114709", "", None, "tt0114709")),
    ],
)
def test_odd_but_clear_rows(read, content, film):
    assert read(content) == [film]


@pytest.mark.parametrize("name", ["films.csv", "films.parquet"])
def test_too_many_films_are_refused(read, monkeypatch, name):
    monkeypatch.setattr(title_list, "MAX_FILMS", 2)
    with pytest.raises(WikimkgError, match="2 films"):
        read(CLEAN if name.endswith("csv") else pd.DataFrame({"title": list("abc")}).to_parquet(), name)


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.text("=+-@'\",;\\aé1", min_size=1), min_size=1, max_size=5, unique=True))
def test_written_text_reads_back_and_is_no_formula(tmp_path_factory, titles):
    path = tmp_path_factory.mktemp("written") / "films.csv"
    write_csv(pd.DataFrame({"title": titles, "year": 1999}), path)
    assert read_title_list(path)["title"].tolist() == titles
    assert not pd.read_csv(path, dtype=str)["title"].str.match("[=+@-]").any()
