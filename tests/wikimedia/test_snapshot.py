"""What is asked again, and what never is."""

import os
import shutil

import pandas as pd
import pytest

from tests import small_corpus
from tests.fake_wikimedia import PASS, FakeWikimedia, closed_port_url, item
from wikimkg import WikimkgError, link_titles
from wikimkg.folders import beside

TITLES = ["Alien (1979)", "amelie 2001", "Heat (1995)"]
REFUSAL = (403, "Banned")


@pytest.fixture
def link(wikimedia, tmp_path, pauses):
    small_corpus.fill(wikimedia)

    def link(titles=TITLES, **options):
        """The QIDs, and how many requests they took."""
        before = len(wikimedia.requests)
        defaults = {"sparql_url": wikimedia.sparql_url, "keep": tmp_path / "kept"}
        links = link_titles(pd.DataFrame({"title": titles}), **defaults | options)
        return links["qid"].fillna("").tolist(), len(wikimedia.requests) - before

    return link


def test_a_rerun_asks_nothing_and_a_refresh_everything(link, wikimedia):
    qids, requests = link()
    wikimedia.load(item("Q50", "Heat", years=[1995]))
    assert link() == (qids, 0)
    assert link(refresh=True) == (["Q1", "Q2", "Q50"], requests)
    assert link() == (["Q1", "Q2", "Q50"], 0)


def test_a_new_title_is_all_that_is_asked_and_a_dropped_one_is_not_forgotten(link, wikimedia):
    link()
    wikimedia.requests.clear()
    assert link(["Alien (1979)", "Up (2009)"])[0] == ["Q1", "Q3"]
    assert not any("Alien" in fields["query"] for _, fields in wikimedia.requests)
    assert link()[1] == 0


@pytest.mark.parametrize("refresh", [False, True])
def test_a_failed_run_resumes_from_its_replies(link, wikimedia, tmp_path, refresh):
    qids, requests = link(keep=tmp_path / "kept" if refresh else None)
    wikimedia.script = [PASS, PASS, REFUSAL]
    with pytest.raises(WikimkgError, match="Banned"):
        link(refresh=refresh)
    with next(tmp_path.glob(".kept.*journal")).open("a") as journal:
        journal.write('\n{"source": "cut off by a ki')
    assert link(refresh=refresh) == (qids, requests - 2)
    assert not any(tmp_path.glob("*journal"))


def test_a_failed_refresh_leaves_the_snapshot_and_is_not_resumed_days_later(link, wikimedia, tmp_path):
    qids, requests = link()
    wikimedia.script = [PASS, REFUSAL]
    with pytest.raises(WikimkgError, match="Banned"):
        link(refresh=True)
    assert link() == (qids, 0)
    os.utime(beside(tmp_path / "kept", "refresh-journal"), (0, 0))
    assert link(refresh=True) == (qids, requests)


@pytest.mark.parametrize("body", ["Please follow our policy", '{"head":{"vars":[]},"results":{"bindings":[]}}'])
def test_a_refusal_sent_as_200_is_never_kept_as_no_such_film(link, wikimedia, body):
    wikimedia.script = [(200, body)] * 100
    with pytest.raises(WikimkgError, match="failed 9 times"):
        link()
    wikimedia.script = []
    assert link()[0] == ["Q1", "Q2", ""]


def test_one_sources_answers_never_stand_in_for_anothers(link):
    link()
    with pytest.raises(WikimkgError, match="cannot be reached"):
        link(sparql_url=closed_port_url("/sparql"))
    with FakeWikimedia() as other:
        other.load(item("Q77", "Alien", years=[1979]))
        assert link(sparql_url=other.sparql_url)[0] == ["Q77", "", ""]
    assert link() == (["Q1", "Q2", ""], 0)


def test_an_empty_stores_answers_are_not_kept(link):
    with FakeWikimedia() as store:
        assert link(sparql_url=store.sparql_url)[0] == ["", "", ""]
        small_corpus.fill(store)
        assert link(sparql_url=store.sparql_url)[0] == ["Q1", "Q2", ""]


def test_overrides_hold_until_others_are_given(link, tmp_path):
    (fixes := tmp_path / "fixes.csv").write_text("item_id,qid\nHeat (1995),Q3")
    assert link(overrides=fixes)[0] == link()[0] == link(refresh=True)[0] == ["Q1", "Q2", "Q3"]
    fixes.write_text("item_id,qid")
    assert link(overrides=fixes)[0] == link()[0] == ["Q1", "Q2", ""]


def test_a_moved_snapshot_answers_alone_with_its_overrides(link, tmp_path):
    (tmp_path / "fixes.csv").write_text("item_id,qid\nHeat (1995),Q3")
    qids, _ = link(overrides=tmp_path / "fixes.csv")
    moved = shutil.move(tmp_path / "kept", tmp_path / "moved")
    assert link(snapshot=moved, keep=None) == (qids, 0) == (["Q1", "Q2", "Q3"], 0)
    with pytest.raises(WikimkgError, match=r"snapshot lacks .*Jaws"):
        link(["Jaws"], snapshot=moved, keep=None)


def test_a_damaged_snapshot_is_refused_and_a_refresh_mends_it(link, tmp_path):
    first = link()
    (tmp_path / "kept/replies.jsonl.zst").write_bytes(b"")
    with pytest.raises(WikimkgError, match=r"damaged.*--refresh"):
        link()
    assert link(refresh=True) == first


def test_an_rdf_file_is_a_source_and_a_changed_one_is_read_again(wikimedia, tmp_path):
    def link():
        wikimedia.store.dump(tmp_path / "films.trig")
        links = link_titles(pd.DataFrame({"title": TITLES}), rdf=tmp_path / "films.trig", keep=tmp_path / "kept")
        return links["qid"].fillna("").tolist()

    small_corpus.fill(wikimedia)
    assert link() == ["Q1", "Q2", ""]
    wikimedia.load(item("Q50", "Heat", years=[1995]))
    assert link() == ["Q1", "Q2", "Q50"]
