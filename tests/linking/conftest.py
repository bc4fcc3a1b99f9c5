import pytest

from tests.fake_wikimedia import FakeWikimedia, item

NOVEL, ALBUM, EPISODE, SERIES = "Q7725634", "Q482994", "Q21191270", "Q5398426"


@pytest.fixture(scope="module")
def films():
    """A Wikidata of made-up films, with the traps of the real one."""
    with FakeWikimedia() as server:
        server.load(
            item("Q1", "Harbour", years=[1965], instance_of=NOVEL, page="Harbour (novel)"),
            item("Q2", "Harbour", years=[1984], instance_of=ALBUM, page="Harbour (soundtrack)"),
            item("Q3", "Harbour", years=[1984], page="Harbour (1984 film)", more='wdt:P345 "tt0000003"'),
            item("Q4", "Harbour", years=[2021], page="Harbour (2021 film)", more='wdt:P345 "tt0000004"'),
            item("Q5", "Harbour II", years=[1985], page="Harbour II"),
            item("Q6", "Harbour"),
            item("Q7", "Late Snow", years=["1999-12-25", "2000-01-14"], language="mul"),
            item("Q8", "Twins & Co", years=[2005], page="Twins & Co (American film)", more='wdt:P345 "tt0000008"'),
            item("Q9", "Twins & Co", years=[2005], page="Twins & Co (Korean film)", more='wdt:P345 "tt0000009"'),
            item("Q10", "The Well of Stars", years=[2001], instance_of="Q900", page="The Well of Stars"),
            item("Q11", "Le Puits", years=[1990], more='skos:altLabel "Deep Water"@en'),
            item("Q12", "Saga", years=[2010], instance_of="Q901"),
            item("Q13", "The Climb", years=[2005], page="The Climb"),
            item("Q14", "Climb", years=[2005], page="Climb"),
            item("Q15", "Forgotten Reel"),
            item("Q16", "Night Desk", instance_of=SERIES, page="Night Desk (2018 TV series)"),
            item("Q17", "Harbour", years=[1995], instance_of=EPISODE, page="Harbour (Night Desk)"),
            item("Q18", "Harbours", years=[1991], page="Harbours"),
            item("Q19", "Harbour: The Return", years=[1998], page="Harbour: The Return"),
            item("Q20", "Sørén's Café: Part II", years=[2011], page="Sørén's Café: Part II"),
            item("Q21", "Salt and Iron", years=[1977], page="Salt and Iron"),
            item("Q22", "Comet 1999", years=[1975], page="Comet 1999"),
            item("Q23", "Comet", years=[1999]),
            item("Q24", "Three Lamps", years=[1960], page="Three Lamps"),
            item("Q25", "Old Mill", years=[1950], page="Old Mill", more="wikibase:sitelinks 60"),
            item("Q26", "Old Mill", years=[2020], more="wikibase:sitelinks 1"),
            item("Q27", "Copy", years=[2002], more='wdt:P345 "tt0000027" ; wikibase:sitelinks 2'),
            item("Q28", "Copy", years=[2002], more='wdt:P345 "tt0000027" ; wikibase:sitelinks 3'),
            item("Q29", "Orchard: A Long Story", years=[2015], page="Orchard: A Long Story"),
            item("Q30", "NA", years=[2003]),
            item("Q31", "1917", years=[2019]),
            item("Q32", "=Say \"Hi\" \\ 'Bye'", years=[2004]),
            item("Q33", "Zoe", years=[1961], page="Zoe (1961 film)"),
            item("Q34", "Zoé", years=[2001], page="Zoé"),
            item("Q35", "Late Shift", years=[2012]),
            item("Q36", "Late Shift: The Return", years=[2015], page="Late Shift: The Return"),
            item("Q37", "Late Shift 2", years=[2013], page="Late Shift 2", more='skos:altLabel "Late Shift"@en'),
            item("Q38", "Pilot Light", years=[1990], instance_of=EPISODE, more="wdt:P31 wd:Q506240"),
            item("Q39", "Harbour 5: Low Tide", years=[2030], page="Harbour 5: Low Tide"),
            item("Q40", "Hale's Comet", years=[1994], page="Hale's Comet", more="wikibase:sitelinks 70"),
            item("Q41", "Baker's Dozen", years=[1994]),
            "wd:Q900 wdt:P279 wd:Q902 . wd:Q902 wdt:P279 wd:Q11424 . wd:Q901 wdt:P279 wd:Q11424, wd:Q24856 .",
            "wd:Q800 owl:sameAs wd:Q9 .",
        )
        yield server
