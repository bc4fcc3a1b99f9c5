import pandas as pd
import pytest

from tests.fake_wikimedia import FakeWikimedia, item
from wikimkg.linking.linker import link_catalogue
from wikimkg.wikimedia.sparql import Endpoint


@pytest.fixture(scope="module")
def link():
    with FakeWikimedia() as server:
        server.load(
            item("Q1", "Harbour", years=[1965], instance_of="Q7725634", page="Harbour (novel)"),
            item("Q2", "Harbour", years=[1984], instance_of="Q482994", page="Harbour (soundtrack)"),
            item("Q3", "Harbour", years=[1984], page="Harbour (1984 film)"),
            item("Q4", "Harbour", years=[2021], page="Harbour (2021 film)"),
            item("Q5", "Harbour II", years=[1985]),
            item("Q6", "Harbour"),
            item("Q7", "Late Snow", years=["1999-12-25", "2000-01-14"], language="mul"),
            item("Q8", "Twins & Co", years=[2005], page="Twins & Co (American film)"),
            item("Q9", "Twins & Co", years=[2005], page="Twins & Co (Korean film)"),
            item("Q10", "The Well of Stars", years=[2001], instance_of="Q900"),
            item("Q11", "Le Puits", years=[1990], more='skos:altLabel "Deep Water"@en'),
            item("Q12", "Saga", years=[2010], instance_of="Q901"),
            item("Q13", "The Climb", years=[2005], page="The Climb"),
            item("Q14", "Climb", years=[2005], page="Climb"),
            item("Q15", "Lost Reel"),
            item("Q16", "Night Desk", instance_of="Q5398426", page="Night Desk (2018 TV series)"),
            "wd:Q900 wdt:P279 [ wdt:P279 wd:Q11424 ] . wd:Q901 wdt:P279 wd:Q11424, wd:Q24856 .",
        )

        def link(*titles):
            rows = [(str(number), *title) for number, title in enumerate(titles)]
            catalogue = pd.DataFrame(rows, columns=["item_id", "title", "year"]).astype({"year": "Int32"})
            return link_catalogue(catalogue, Endpoint(server.sparql_url, None))

        yield link


@pytest.mark.parametrize(
    ("title", "year", "qid"),
    [
        ("Harbour", 1984, "Q3"),
        ("Harbour", 2021, "Q4"),
        ("Harbour", 1985, "Q3"),
        ("Harbour 2", 1985, "Q5"),
        ("Late Snow", 1999, "Q7"),
        ("late snow", 2000, "Q7"),
        ("Late Snow", None, "Q7"),
        ("Well of Stars, The", 2001, "Q10"),
        ("Well of Stars", 2001, "Q10"),
        ("Deep Water", 1990, "Q11"),
        ("The Climb", 2005, "Q13"),
        ("Climb", 2005, "Q14"),
        ("Lost Reel", 1930, "Q15"),
        ("Night Desk", 2018, "Q16"),
    ],
)
def test_linked(link, title, year, qid):
    assert link((title, year))[["status", "qid", "entity_id"]].values.tolist() == [["linked", qid, qid]]


@pytest.mark.parametrize(
    ("title", "year", "status", "reason"),
    [
        ("Harbour", None, "ambiguous", "2 works fit"),
        ("Twins and Co", 2005, "ambiguous", "Q8.*Q9"),
        ("Harbour", 1965, "not_found", "another year"),  # not the novel, nor the undated namesake
        ("Harbour 3", 1985, "not_found", "no film"),
        ("Saga", 2010, "not_found", "no film"),  # a film series
    ],
)
def test_not_linked(link, title, year, status, reason):
    links = link((title, year))
    assert links["qid"].isna().all()
    assert links[["status", "entity_id"]].values.tolist() == [[status, "item:0"]]
    assert links["reason"].str.contains(reason).all()


def test_two_ids_of_one_film_share_an_entity(link):
    links = link(("Harbour", 1984), ("HARBOUR", 1984), ("Unknown", 1999), ("unknown", 1999), ("Unknown", 2003))
    assert links["entity_id"].tolist() == ["Q3", "Q3", "item:2", "item:2", "item:4"]


def test_weaker_evidence_gives_less_confidence(link):
    exact, off_by_one = link(("Harbour", 1984), ("Harbour", 1983))["confidence"]
    assert 1 == exact > off_by_one > 0
