import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import Literal

from tests.fake_wikimedia import FakeWikimedia, item, sparql_at
from wikimkg.errors import WikimkgError
from wikimkg.wikimedia import wikidata
from wikimkg.wikimedia.sparql import EmbeddedStore, render


@pytest.fixture
def sparql(wikimedia):
    return sparql_at(wikimedia.sparql_url)


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(
    st.lists(
        st.sampled_from(['"', "'", "\\", "\n", "\r", "#", "{", "}", "\\u0022", "é", "%", "&", "DROP ALL"]), min_size=1
    )
)
def test_a_name_stays_text_in_a_query(pieces):
    name = "".join(pieces)
    with FakeWikimedia() as server:
        server.load(item("Q1", name), item("Q2", "Another"))
        assert wikidata.find_named(sparql_at(server.sparql_url), [name]) == {name: {("Q1", "Q11424")}}


def test_plain_text_cannot_be_put_into_a_query():
    assert 'VALUES ?x { "a" }' in render(t"VALUES ?x {{ {[Literal('a')]} }}")
    with pytest.raises(TypeError):
        render(t"VALUES ?x {{ {['a']} }}")


def test_english_comes_before_mul_and_other_languages_are_left(wikimedia, sparql):
    wikimedia.load(
        item("Q1", "Default", language="mul", more='rdfs:label "English"@en, "Deutsch"@de'),
        item("Q2", "Default", language="mul"),
        item("Q3", "Deutsch", language="de"),
    )
    found = wikidata.fetch_items(sparql, ["Q1", "Q2", "Q3", "Q4"])
    assert [item.label for item in found.values()] == ["English", "Default", None, None]


def test_years_hold_every_rank_but_deprecated(wikimedia, sparql):
    more = """p:P577 [ ps:P577 "2001-05-01T00:00:00Z" ; wikibase:rank wikibase:PreferredRank ],
        [ ps:P577 "1950-01-01T00:00:00Z" ; wikibase:rank wikibase:DeprecatedRank ],
        [ ps:P577 <http://www.wikidata.org/.well-known/genid/1234> ]"""
    wikimedia.load(
        item("Q1", "Film", years=[2000], more=more), item("Q2", "Show", more='wdt:P580 "1999-02-03T00:00:00Z"')
    )
    assert [work.years for work in wikidata.fetch_works(sparql, ["Q1", "Q2"]).values()] == [{2000, 2001}, {1999}]


def test_claims_follow_merges_and_drop_unknown_values(wikimedia, sparql):
    cast = "wdt:P161 wd:Q10, wd:Q11, wd:Q12, [], <http://www.wikidata.org/.well-known/genid/Q1> ; wdt:P58 wd:Q13"
    wikimedia.load(item("Q1", "Film", more=cast), "wd:Q11 owl:sameAs wd:Q10 . wd:Q12 owl:sameAs wd:Q14 .")
    assert wikidata.fetch_claims(sparql, ["Q1"], ["P161", "P57"]) == {("Q1", "P161", "Q10"), ("Q1", "P161", "Q14")}


@pytest.mark.parametrize("name", ["broken.ttl", "missing.ttl", "broken.docx"])
def test_an_unreadable_rdf_file_is_named(tmp_path, name):
    for broken in ("broken.ttl", "broken.docx"):
        (tmp_path / broken).write_text("not Turtle")
    with pytest.raises(WikimkgError, match=f"Cannot read .*{name}"):
        EmbeddedStore(tmp_path / name).run("SELECT * {}", can_split=False)
