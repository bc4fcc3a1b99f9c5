"""From a list to links, their review and their correction, through the command line."""

import csv

import pandas as pd
import pytest

from tests.commands import assert_one_error, run
from wikimkg import WikimkgError, link_titles
from wikimkg.linking.job import link_file
from wikimkg.linking.review import add_to_sheet, doubtful_links, format_review, read_links
from wikimkg.linking.settings import LinkSettings
from wikimkg.wikimedia.wikipedia import ActionApi

AWKWARD = ["NA", "1917", "=Say \"Hi\" \\ 'Bye'"]


@pytest.fixture
def link(films, tmp_path):
    def link(overrides):
        (tmp_path / "overrides.csv").write_text(overrides)
        titles = pd.DataFrame({"id": ["1", "2", "3"], "title": ["Harbour", "Twins & Co (2005)", "Climb (2005)"]})
        return link_titles(titles, sparql_url=films.sparql_url, overrides=tmp_path / "overrides.csv")

    return link


def test_link_review_correct(films, tmp_path):
    (tmp_path / "films.csv").write_text("id,title,mentions\n1,Harbour,2\n2,Twins & Co (2005),9\n3,Climb (2005),50\n")
    command = ["link", "films.csv", "--out", "links.parquet", "--sparql-url", films.sparql_url]
    assert "1 linked" in run("wikimkg", *command, cwd=tmp_path).stdout

    listed = run("wikimkg", "review", "links.parquet", "--out", "fixes.csv", cwd=tmp_path).stdout
    assert listed.index("Twins & Co (2005)") < listed.index("Harbour  [item_id 1")
    sheet = tmp_path / "fixes.csv"
    sheet.write_text(sheet.read_text().replace('"2",""', '"2","Q9"'))

    assert run("wikimkg", *command, "--overrides", "fixes.csv", cwd=tmp_path).returncode == 0
    assert pd.read_parquet(tmp_path / "links.parquet")["qid"].fillna("").tolist() == ["", "Q9", "Q14"]
    assert_one_error(run("wikimkg", "review", "films.csv", cwd=tmp_path), "holds no links")


def test_overrides_join_by_id_and_follow_a_merge(link):
    links = link("Item_ID;QID;note\n3;None;\n2.0;https://www.wikidata.org/wiki/Q800;old id\n1;q4;\n1;;undecided\n")
    assert links["qid"].fillna("").tolist() == ["Q4", "Q9", ""]
    assert "Q800 was merged" in links["reason"][1]
    assert doubtful_links(links).empty


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2,Q800\n1,Q999", "line 3: the source has no item Q999"),
        ("9,Q3", "line 2: no film has the item_id '9'"),
        ("1,Harbour", "line 2: 'Harbour' is not a QID"),
        ("1,Q3\n1,Q4", "line 3: 1 already has another qid"),
    ],
)
def test_a_wrong_override_is_named(link, rows, message):
    with pytest.raises(WikimkgError, match=message):
        link(f"item_id,qid\n{rows}\n")


def test_a_second_review_keeps_what_the_user_wrote(link, tmp_path):
    links = link("id;qid;My note\n1;Q4;the remake\n")
    assert [add_to_sheet(doubtful_links(links), tmp_path / "overrides.csv") for _ in range(2)] == [1, 0]
    sheet = pd.read_csv(tmp_path / "overrides.csv", dtype=str, keep_default_na=False)
    assert sheet[["item_id", "qid", "My note"]].values.tolist() == [["1", "Q4", "the remake"], ["2", "", ""]]


def test_awkward_titles_stay_text(films, tmp_path):
    (tmp_path / "films.txt").write_text("\n".join(AWKWARD))
    for name in ("links.parquet", "links.csv"):
        link_file(tmp_path / "films.txt", tmp_path / name, LinkSettings(sparql_url=films.sparql_url))
    links = pd.read_parquet(tmp_path / "links.parquet")
    assert links[["title", "qid"]].values.tolist() == [[title, f"Q{30 + n}"] for n, title in enumerate(AWKWARD)]
    with (tmp_path / "links.csv").open(encoding="utf-8-sig") as file:
        assert [row[1] for row in csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)] == [
            "title",
            "NA",
            "1917",
            f"'{AWKWARD[2]}",
        ]
    assert format_review(read_links(tmp_path / "links.csv"), 3) == format_review(
        read_links(tmp_path / "links.parquet"), 3
    )
    assert link_titles(tmp_path / "links.csv", sparql_url=films.sparql_url)["title"].tolist() == AWKWARD


def test_wikipedias_search_suggests_what_no_label_finds(films):
    films.add_page("Salt and Iron", "Salt and Iron, or Rust 2, is a 1977 film.", "Q21")
    links = link_titles(pd.DataFrame({"title": ['"Rust" -2 (1977)']}), sparql_url=films.sparql_url)
    assert "search: Q21 Salt and Iron" in format_review(links, 1, ActionApi(films.wikipedia_url, None))


def test_a_title_cannot_steer_the_terminal(films):
    links = link_titles(pd.DataFrame({"title": ["Red\x1b[31m"]}), sparql_url=films.sparql_url)
    assert "Red [31m" in format_review(links, 1)


@pytest.mark.parametrize(
    ("out", "message"),
    [("films.csv", "would replace"), ("shelf.csv", "would replace"), ("links.xlsx", "ends in .parquet")],
)
def test_a_wrong_output_is_refused(films, tmp_path, out, message):
    for name in ("films.csv", "shelf.csv"):
        (tmp_path / name).write_text("title\nHarbour")
    with pytest.raises(WikimkgError, match=message):
        link_file(tmp_path / "films.csv", tmp_path / out, LinkSettings(sparql_url=films.sparql_url))
    assert (tmp_path / "films.csv").read_text() == "title\nHarbour"
