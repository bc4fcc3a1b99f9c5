"""How both clients treat each reply that the live services are known to send."""

import json

import pytest

from tests.fake_wikimedia import DROP, PASS, closed_port_url, item, sparql_at, wikipedia_at
from wikimkg.errors import WikimkgError
from wikimkg.wikimedia import hosts, service
from wikimkg.wikimedia.wikidata import fetch_items

PAGES = {"Q1": "One", "Q2": "Two"}
CUT = '{"head":{"vars":["item"]},"results":{"bindings":[{"item":'


def labels(url, contact=None):
    return {qid: found.label for qid, found in fetch_items(sparql_at(f"{url}/sparql", contact), PAGES).items()}


def leads(url, contact=None):
    return {qid: lead.text for qid, lead in wikipedia_at(f"{url}/w/api.php", contact).fetch_leads(PAGES).items()}


both_clients = pytest.mark.parametrize("fetch", [labels, leads])


@pytest.fixture
def url(wikimedia, pauses):
    for qid, name in PAGES.items():
        wikimedia.load(item(qid, name))
        wikimedia.add_page(name, name, qid)
    return f"http://127.0.0.1:{wikimedia.server_port}"


@both_clients
@pytest.mark.parametrize(
    ("reply", "pause"),
    [
        ((429, "Slow down", {"Retry-After": "17"}), 17),
        ((429, "Slow down", {"Retry-After": "Thu, 01 Jan 2015 00:00:00 GMT"}), 0),
        ((429, "Slow down"), 60),
        ((502, "Bad gateway"), 0.5),
        ((503, "Busy", {"Retry-After": "3"}), 3),
        ((200, "<html>Wikimedia Error</html>"), 0.5),
        ((200, "Please follow our policy"), 0.5),
        ((200, "", {"Content-Length": 500}), 0.5),
        (DROP, 0.5),
    ],
)
def test_a_passing_failure_is_waited_out(fetch, url, wikimedia, pauses, reply, pause):
    wikimedia.script = [reply]
    assert fetch(url) == PAGES
    assert pauses == [pause]
    assert wikimedia.requests[0][1] == wikimedia.requests[1][1]


@pytest.mark.parametrize(
    "reply",
    [
        (500, "java.util.concurrent.TimeoutException"),
        (200, CUT + "SPARQL-QUERY: queryStr=\njava.util.concurrent.TimeoutException"),
        (200, CUT + "\n !!!!>># An error has occurred"),
        (429, '{"exception":"Operation timed out.","status":"ERROR"}'),
        (504, "upstream request timeout"),
        (500, "Tried to allocate 9 GB"),
        (200, CUT, {"Content-Length": 500}),
        (200, '{"head":{"vars":[]},"results":{"bindings":[]}}'),  # a refusal that looks like "no such film"
    ],
)
def test_a_time_out_splits_the_batch(url, wikimedia, reply):
    wikimedia.script = [reply, reply]  # the second meets a batch of one, which can only be sent again
    assert labels(url) == PAGES
    asked = [[qid for qid in PAGES if f"/{qid}>" in fields["query"]] for _, fields in wikimedia.requests]
    assert asked == [["Q1", "Q2"], ["Q1"], ["Q1"], ["Q2"]]


def test_batches_shrink_to_what_passes_and_grow_again():
    sizes = []

    def fetch(batch):
        sizes.append(len(batch))
        if len(batch) > 10 and batch[0] < 50:
            raise service.TimedOut("too many")
        return batch

    assert [key for batch in service.in_batches(range(1000), 64, fetch, "") for key in batch] == list(range(1000))
    assert sizes[:4] == [64, 32, 16, 8]
    assert sizes[-2] == 64


@pytest.mark.parametrize(
    "pages", [[], [{"pageid": 1, "title": "One"}, {"pageid": 2, "title": "Two", "extract": "Two"}]]
)
def test_an_api_reply_that_leaves_a_page_out_is_not_taken_for_a_missing_page(url, wikimedia, pages):
    wikimedia.script = [(200, json.dumps({"batchcomplete": True, "query": {"pages": pages}}))]
    assert leads(url) == PAGES


def test_html_then_a_429_keep_the_earlier_pages(url, wikimedia, pauses):
    wikimedia.extracts_per_reply = 1
    wikimedia.script = [PASS, (200, "<html>"), (429, "Slow down", {"Retry-After": "7"})]
    assert leads(url) == PAGES
    assert pauses == [0.5, 7]
    assert ["excontinue" in fields for _, fields in wikimedia.requests] == [False, True, True, True]


def test_an_outage_of_wikimedias_is_waited_out(url, wikimedia, pauses, monkeypatch):
    monkeypatch.setattr(hosts, "WIKIMEDIA_DOMAINS", ["127.0.0.1"])
    wikimedia.extracts_per_reply = 1
    wikimedia.script = [PASS] + [(503, "Down")] * 60
    assert leads(url, "me@example.org") == PAGES
    assert sum(pauses) > 600


def test_wikimedia_gets_at_most_30_errors_a_minute(url, wikimedia, pauses, monkeypatch):
    monkeypatch.setattr(hosts, "WIKIMEDIA_DOMAINS", ["127.0.0.1"])
    wikimedia.script = [(500, "TimeoutException")]
    assert labels(url, "me@example.org") == PAGES
    assert pauses[1] == pytest.approx(2, abs=0.9)


@pytest.mark.parametrize(("code", "pause"), [("maxlag", 5), ("ratelimited", 2)])
def test_an_api_error_that_passes(url, wikimedia, pauses, code, pause):
    wikimedia.script = [(200, f'{{"error": {{"code": "{code}"}}}}', {"Retry-After": "2"})]
    assert leads(url) == PAGES
    assert pauses == [pause]


def test_any_other_api_error_stops(url, wikimedia):
    wikimedia.script = [(200, '{"error": {"code": "badvalue"}}')]
    with pytest.raises(WikimkgError, match="badvalue"):
        leads(url)


@both_clients
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((403, "Unauthorized User-Agent"), "Unauthorized User-Agent.*--contact"),
        ((400, "MalformedQueryException"), "HTTP 400.*MalformedQueryException"),
        ((404, "Nothing here"), "HTTP 404"),
        ((301, "", {"Location": "/elsewhere"}), "has moved.*final address"),
        ((308, "", {"Location": "/elsewhere"}), "has moved.*final address"),
        ((429, "Banned", {"Retry-After": "86400"}), "pause of 24.0 hours"),
    ],
)
def test_a_lasting_failure_stops_at_once(fetch, url, wikimedia, reply, message):
    wikimedia.script = [reply]
    with pytest.raises(WikimkgError, match=message):
        fetch(url)
    assert sum(bool(fields) for _, fields in wikimedia.requests) == 1


@both_clients
def test_a_service_that_keeps_failing_is_an_error_not_an_empty_answer(fetch, url, wikimedia):
    wikimedia.script = [(200, "<html>")] * service.ATTEMPTS + [PASS]
    with pytest.raises(WikimkgError, match="failed 9 times"):
        fetch(url)


@both_clients
def test_an_unreachable_address_fails_at_once(fetch, pauses):
    with pytest.raises(WikimkgError, match=r"cannot be reached.*Check --\w+-url"):
        fetch(closed_port_url(""))
    assert pauses == []


@both_clients
def test_wikimedia_gets_nothing_without_a_contact(fetch, url, wikimedia, monkeypatch):
    monkeypatch.setattr(hosts, "WIKIMEDIA_DOMAINS", ["127.0.0.1"])
    with pytest.raises(WikimkgError, match="--contact"):
        fetch(url)
    assert wikimedia.requests == []
    fetch(url, "me@example.org")
    assert wikimedia.requests[0][0]["User-Agent"].startswith("wikimkg/0.1.0 (me@example.org) ")


def test_only_wikimedia_is_paced(url, pauses, monkeypatch):
    def two_requests(seconds_each):
        clock = [0]
        api = service.Service(url, "--wikipedia-url", pause_after_slow=5)
        with monkeypatch.context() as patch:
            patch.setattr(service.time, "monotonic", lambda: sum(clock))
            for _ in range(2):
                api.send(lambda: clock.append(seconds_each), can_split=False)
        return sum(pauses.pop() for _ in range(len(pauses)))

    assert two_requests(0.1) == 0
    monkeypatch.setattr(hosts, "WIKIMEDIA_DOMAINS", ["127.0.0.1"])
    assert two_requests(0.1) == pytest.approx(0.2)
    assert two_requests(1.5) == pytest.approx(5)


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        (hosts.SPARQL_URL, True),
        (hosts.WIKIPEDIA_URL, True),
        ("https://QUERY-next.Wikidata.org.:443/sparql", True),
        ("https://notwikidata.org/sparql", False),
        ("http://127.0.0.1/wikidata.org", False),
    ],
)
def test_which_hosts_are_wikimedias(address, expected):
    assert hosts.is_wikimedia(address) is expected
