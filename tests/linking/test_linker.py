import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from benchmarks.typing_habits import HABITS
from tests.fake_wikimedia import item
from wikimkg import WikimkgError, link_titles
from wikimkg.linking.lexicon import Lexicon


@pytest.fixture
def link(films):
    def link(*titles, imdb_id=None, **options):
        table = pd.DataFrame({"id": range(len(titles)), "title": titles, "imdb_id": imdb_id})
        return link_titles(table, sparql_url=films.sparql_url, **options)

    return link


@pytest.mark.parametrize(
    ("typed", "qid"),
    [
        ("Harbour (1984)", "Q3"),  # not the novel or the soundtrack
        ("Harbour (2021)", "Q4"),
        ("Harbour (1985)", "Q3"),  # not the sequel of that year
        ("harbour, 2021", "Q4"),
        ("HARBOUR [1984]", "Q3"),
        ("Harbour 2 (1985)", "Q5"),
        ("Harbour two 1985", "Q5"),
        ("Habrour (1984)", "Q3"),
        ("Late Snow (1999)", "Q7"),
        ("late snow (2000)", "Q7"),
        ("Late Snow", "Q7"),
        ("Well of Stars, The (2001)", "Q10"),
        ("well of stars the", "Q10"),
        ("Well of Stars (2001)", "Q10"),
        ("the wlel of stars", "Q10"),
        ("The Well of Stars (2003)", "Q10"),
        ("Deep Water (1990)", "Q11"),
        ("Puits (Deep Water) (1990)", None),
        ("Le Puits (a.k.a. The Well) (1990)", "Q11"),
        ("The Climb (2005)", "Q13"),
        ("Climb (2005)", "Q14"),
        ("Forgotten Reel (1930)", "Q15"),
        ("Forgoten Reel (1930)", "Q15"),
        ("Night Desk (2018)", "Q16"),
        ("sorens cafe 2 2012", "Q20"),
        ("Salt & Iron (1977)", "Q21"),
        ("Comet 1999", "Q22"),
        ("Comet (1999)", "Q23"),
        ("3 Lamps", "Q24"),
        ("Thre Lamps (1960)", "Q24"),
        ("Old Mill", "Q25"),  # far better known than its namesake
        ("Old Mill (2020)", "Q26"),
        ("Copy (2002)", "Q28"),  # two items, but one IMDb id
        ("Orchard (2015)", "Q29"),
        ("Orchard", None),
        ("Harbour 5", "Q39"),
        ("Harbour (Part 2) (1984)", "Q5"),
        ("Old Hill", None),
        ("Hales Come", "Q40"),
        ("bakers dozen", "Q41"),
        ("NB", None),
        ("Harbour 1 (1984)", "Q3"),
        ("Zoe", None),  # it may be Zoé
        ("Late Shift (2013)", "Q35"),  # not the sequel that has it as an alias
        ("Late Shift (2015)", None),
        ("Pilot Light (1990)", None),
    ],
)
def test_what_a_title_links_to(link, typed, qid):
    assert link(typed)["qid"].fillna("").tolist() == [qid or ""]


@pytest.mark.parametrize(
    ("typed", "status", "reason"),
    [
        ("Harbour", "ambiguous", "2 works fit"),
        ("Twins and Co (2005)", "ambiguous", "Q8.*Q9"),
        ("Harbour (1965)", "not_found", "another year"),  # not the novel, nor the undated namesake
        ("Harbour (1995)", "not_found", "another year"),  # not the episode
        ("Harbour (1991)", "not_found", "Harbours.*another work has exactly this title"),
        ("Harbour (1998)", "not_found", "The Return.*another work has exactly this title"),
        ("Harbour (2023)", "not_found", "another year"),
        ("Harbour 3 (1985)", "not_found", "no film"),
        ("Harbour III (1985)", "not_found", "no film"),
        ("Sorens Cafe (2011)", "linked", "without its subtitle"),
        ("Comet 1998", "linked", "year off by one"),
        ("Saga (2010)", "not_found", "no film"),  # a film series
        ("The Glass Pasture (2005)", "not_found", "no film"),
    ],
)
def test_status_and_reason(link, typed, status, reason):
    links = link(typed)
    assert links[["status"]].values.tolist() == [[status]]
    assert links["qid"].isna().all() == (status != "linked")
    assert links["reason"].str.contains(reason).all()


def test_every_habit_of_typing(link):
    known = {"Q10": ("The Well of Stars", 2001), "Q20": ("Sørén's Café: Part II", 2011), "Q21": ("Salt and Iron", 1977)}
    dice = random.Random(0)
    typed = {retype(*title, dice): qid for qid, title in known.items() for retype in [*HABITS.values()] * 20}
    assert dict(zip(typed, link(*typed)["qid"], strict=True)) == typed


def test_a_year_without_brackets_becomes_the_year(link):
    links = link("Harbour 1984", "Comet 1999")
    assert links[["title", "year"]].fillna(0).values.tolist() == [["Harbour", 1984], ["Comet 1999", 0]]


def test_runners_up_say_what_else_there_was(link):
    linked, ambiguous = link("Harbour (1984)", "Harbour")["runners_up"]
    assert {other["qid"] for other in linked} == {"Q4", "Q6"}
    assert [(other["qid"], other["year"], other["score"]) for other in ambiguous] == [
        ("Q3", 1984, 0.85),
        ("Q4", 2021, 0.85),
    ]


def test_a_year_that_is_off_and_is_a_sequels_makes_the_link_doubtful(link):
    links = link("Late Shift (2013)")
    assert links["confidence"][0] <= 0.6
    assert "the year may point to Late Shift 2" in links["reason"][0]


def test_a_plain_list_of_titles(films):
    assert link_titles(["Climb (2005)"], sparql_url=films.sparql_url)["qid"].tolist() == ["Q14"]
    with pytest.raises(WikimkgError, match="overrides must be a path"):
        link_titles(["Climb"], sparql_url=films.sparql_url, overrides={"Climb": "Q14"})


def test_weaker_evidence_gives_less_confidence(link):
    exact, off_by_one, typo = link("Harbour (1984)", "Harbour (1983)", "Habrour (1984)")["confidence"]
    assert 1 == exact > off_by_one > typo > 0


@pytest.mark.parametrize(
    ("typed", "imdb_id", "qid", "confidence", "reason"),
    [
        ("Twins & Co (2005)", "tt0000009", "Q9", 1, "IMDb id tt0000009; same title"),
        ("Harbour", "4", "Q4", 1, "IMDb id tt0000004"),
        ("Harbour (1984)", "tt0000004", "Q4", 0.7, "alone"),
        ("", "tt0000027", "Q28", 1, "alone"),
        ("Late Snow (1999)", "tt7777777", "Q7", 0.93, "not in Wikidata"),
        ("Harbour (2021)", "tt7777777", "", 0, "not in Wikidata"),  # the namesake has another id
    ],
)
def test_an_imdb_id_settles_a_link(link, typed, imdb_id, qid, confidence, reason):
    links = link(typed, imdb_id=imdb_id).fillna({"qid": ""})
    assert links[["qid", "confidence"]].values.tolist() == [[qid, confidence]]
    assert reason in links["reason"][0]


def test_which_ids_share_an_entity(link):
    titles = [
        "Harbour (1984)",
        "HARBOUR (1984)",
        "Unknown (1999)",
        "unknown (1999)",
        "Unknown (2003)",
        "Harbour",
        "Harbour",
    ]
    assert link(*titles)["entity_id"].tolist() == ["Q3", "Q3", "item:2", "item:2", "item:4", "item:5", "item:6"]


def test_titles_made_of_punctuation_are_different_films(link):
    assert link("? (2011)", "$ (2011)", "? (2011)")["entity_id"].tolist() == ["item:0", "item:1", "item:0"]


def test_listings_serve_only_what_is_left_and_can_be_turned_off(link, films):
    def listings_for(title, **options):
        films.requests.clear()
        link(title, **options)
        return sum("MD5" in fields["query"] for _, fields in films.requests)

    assert listings_for("harbour (1984)") == listings_for("Habrour (1984)", fuzzy=False) == 0
    assert listings_for("Habrour (1984)") == 1


def test_a_listing_splits_though_all_its_films_share_a_date(wikimedia):
    wikimedia.load(*(item(f"Q{n}", f"Zyx Qwv {n}", years=[1999]) for n in range(1, 200)))
    wikimedia.max_rows = 20
    links = link_titles(pd.DataFrame({"title": ["Zyx Qvw 150 (1999)"]}), sparql_url=wikimedia.sparql_url)
    assert links["qid"].tolist() == ["Q150"]


def test_a_listing_that_never_passes_names_the_way_out(wikimedia, pauses):
    wikimedia.load(item("Q1", "Zyx Qwv", years=[1999]))
    wikimedia.max_rows = 1
    with pytest.raises(WikimkgError, match="--no-fuzzy"):
        link_titles(pd.DataFrame({"title": ["Zyx Qvw (1999)"]}), sparql_url=wikimedia.sparql_url)


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.text("bcd", min_size=4, max_size=7), min_size=1, max_size=30), st.text("bcd", min_size=3, max_size=7)
)
def test_the_lexicon_misses_no_name_that_is_one_slip_away(names, typed):
    assert Lexicon(names).spellings(typed) == {name for name in names if OSA.distance(typed, name) <= 1}
