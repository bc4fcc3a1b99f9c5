import json

import wikipediaapi

from tests.fake_wikimedia import wikipedia_at
from wikimkg.wikimedia.wikipedia import Lead


def fetch(wikimedia, pages):
    return wikipedia_at(wikimedia.wikipedia_url).fetch_leads(pages)


def test_batches_give_what_wikipedia_api_gives_page_by_page(wikimedia):
    class OnePageAtATime(wikipediaapi.Wikipedia):
        @staticmethod
        def _build_url(language):
            return wikimedia.wikipedia_url

    pages = {f"Q{number}": f"Film {number}" for number in range(45)}
    for qid, title in pages.items():
        wikimedia.add_page(title, f"About {title}.", qid)
    leads = fetch(wikimedia, pages)
    assert len(wikimedia.requests) == 3
    client = OnePageAtATime(user_agent="wikimkg-tests")
    assert {qid: lead.text for qid, lead in leads.items()} == {q: client.page(t).summary for q, t in pages.items()}


def test_continuations_are_merged(wikimedia):
    wikimedia.extracts_per_reply = 1
    for qid, title in {"Q1": "A", "Q2": "B", "Q9": "C"}.items():
        wikimedia.add_page(title, f"About {title}", qid)
    leads = fetch(wikimedia, {"Q1": "A", "Q2": "B", "Q3": "C"})
    assert {qid: (lead.text, lead.revision) for qid, lead in leads.items()} == {
        "Q1": ("About A", 7),
        "Q2": ("About B", 7),
    }


def test_a_title_is_followed_through_normalising_and_redirects(wikimedia):
    wikimedia.redirects = {"Se7en film": "Seven film", "Seven film": "Seven's & Co/2 (1995 film)"}
    wikimedia.add_page("Seven's & Co/2 (1995 film)", "A film.", "Q1")
    url = "https://en.wikipedia.org/wiki/Seven%27s_%26_Co/2_(1995_film)"
    assert fetch(wikimedia, {"Q1": "se7en_film"}) == {"Q1": Lead("A film.", url, 7)}


def test_a_page_about_something_else_is_no_lead(wikimedia):
    wikimedia.redirects = {"The film": "The novel", "Episode": "List"}
    wikimedia.add_page("The novel", "A novel.", "Q9")
    wikimedia.add_page("Blank", "", "Q4")
    wikimedia.pages["List"] = {"extract": "A list."}
    wikimedia.pages["Bug"] = {"extract": "Bug may refer to:", "pageprops": {"disambiguation": ""}}
    assert fetch(wikimedia, {"Q1": "The film", "Q2": "Episode", "Q3": "Bug", "Q4": "Blank", "Q5": "Missing"}) == {}


def test_invalid_interwiki_and_looping_titles_are_no_leads_and_spoil_no_other(wikimedia):
    query = {
        "normalized": [{"fromencoded": True, "from": "Cafe%CC%81", "to": "Caf\u00e9"}],
        "interwiki": [{"title": "fr:Film", "iw": "fr"}],
        "redirects": [{"from": "Ping", "to": "Pong"}, {"from": "Pong", "to": "Ping"}],
        "pages": [{"title": "A[b", "invalid": True}, {"pageid": 1, "title": "Caf\u00e9", "extract": "A film."}],
    }
    wikimedia.script = [(200, json.dumps({"batchcomplete": True, "warnings": {"main": {}}, "query": query}))]
    leads = fetch(wikimedia, {"Q1": "Cafe\u0301", "Q2": "fr:Film", "Q3": "Ping", "Q4": "A[b", "Q5": "Two|titles"})
    assert {qid: lead.text for qid, lead in leads.items()} == {"Q1": "A film."}
