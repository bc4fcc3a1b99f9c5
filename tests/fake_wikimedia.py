"""A loopback stand-in for both services. Oxigraph answers the queries. A test can script failures ahead of it."""

import json
import math
import random
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from pyoxigraph import Literal, QueryResultsFormat, RdfFormat, Store

from wikimkg.wikimedia.snapshot import Snapshot
from wikimkg.wikimedia.sparql import PREFIXES, Endpoint, Sparql
from wikimkg.wikimedia.wikipedia import ActionApi, Wikipedia

DROP = object()  # a scripted reply: close the connection
PASS = object()  # a scripted reply: answer as usual


def closed_port_url(path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"http://127.0.0.1:{probe.getsockname()[1]}{path}"


def sparql_at(url, contact=None):
    return Sparql(Endpoint(url, contact), Snapshot())


def wikipedia_at(url, contact=None):
    return Wikipedia(ActionApi(url, contact), Snapshot())


def item(qid, label, *, years=(), instance_of="Q11424", page=None, more="", language="en"):
    """One item as Turtle, in Wikidata's shape."""
    turtle = f"wd:{qid} rdfs:label {Literal(label, language=language)} ; wdt:P31 wd:{instance_of} ; {more} .\n"
    for year in years:
        date = f'"{(f"{year}-01-01")[:10]}T00:00:00Z"^^<http://www.w3.org/2001/XMLSchema#dateTime>'
        turtle += f"wd:{qid} p:P577 [ ps:P577 {date} ; wikibase:rank wikibase:NormalRank ] .\n"
        turtle += f"wd:{qid} wdt:P577 {date} .\n"
    if page:
        name = Literal(page, language="en")
        turtle += f"[] schema:about wd:{qid} ; schema:isPartOf <https://en.wikipedia.org/> ; schema:name {name} .\n"
    return turtle


class FakeWikimedia(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.store = Store()
        self.pages = {}  # title: the page's fields
        self.redirects = {}
        self.extracts_per_reply = 20
        self.max_rows = math.inf  # a query with more times out
        self.dice = random.Random(0)
        self.script = []  # each a (status, body), a (status, body, headers) or a function, before any real answer
        self.requests = []  # (headers, fields)
        self.sparql_url = f"http://127.0.0.1:{self.server_port}/sparql"
        self.wikipedia_url = f"http://127.0.0.1:{self.server_port}/w/api.php"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def load(self, *turtle):
        self.store.load(f"{PREFIXES}PREFIX wd: <http://www.wikidata.org/entity/>\n{''.join(turtle)}", RdfFormat.TURTLE)

    def add_page(self, title, lead, qid):
        self.pages[title] = {"extract": lead, "pageprops": {"wikibase_item": qid}, "lastrevid": 7}

    def answer(self, path, fields):
        if self.script and (reply := self.script.pop(0)) is not PASS:
            return reply() if callable(reply) else reply
        if path == "/sparql":
            result = json.loads(self.store.query(fields["query"]).serialize(format=QueryResultsFormat.JSON))
            self.dice.shuffle(rows := result["results"]["bindings"])  # no engine promises an order
            return (500, "TimeoutException") if len(rows) > self.max_rows else (200, json.dumps(result))
        if words := fields.get("srsearch", "").split():
            titles = [title for title, page in self.pages.items() if all(w in page["extract"].lower() for w in words)]
            return 200, json.dumps({"query": {"search": [{"ns": 0, "title": title} for title in titles]}})
        if path == "/w/api.php":
            return 200, json.dumps(self.query_pages(fields))
        return 404, "Not found"

    def query_pages(self, fields):
        asked = fields["titles"].split("|")
        normal = {title: title[0].upper() + title[1:].replace("_", " ") for title in asked}
        redirects, titles = [], set()
        for title in normal.values():
            while title in self.redirects:
                redirects.append({"from": title, "to": self.redirects[title]})
                title = self.redirects[title]
            titles.add(title)
        present = sorted(titles & self.pages.keys())
        start = int(fields.get("excontinue", 0))
        end = start + self.extracts_per_reply
        pages = [{"title": title, "missing": True} for title in titles - self.pages.keys()]
        for number, title in enumerate(present):
            wanted = [*([] if start else ["pageprops", "lastrevid"]), *(["extract"] if start <= number < end else [])]
            known = self.pages[title]
            pages.append({"pageid": number + 1, "ns": 0, "title": title} | {k: known[k] for k in wanted if k in known})
        query = {"pages": pages[::-1] if fields.get("formatversion") == "2" else dict(enumerate(pages, 1))}
        if changed := [{"from": old, "to": new} for old, new in normal.items() if old != new]:
            query["normalized"] = changed
        if redirects:
            query["redirects"] = redirects
        if end < len(present):
            return {"continue": {"excontinue": end, "continue": "||pageprops|info"}, "query": query}
        return {"batchcomplete": True, "query": query}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = dict(parse_qsl(f"{url.query}&{body}"))
        self.server.requests.append((self.headers, fields))
        if (reply := self.server.answer(url.path, fields)) is DROP:
            return
        status, text, headers = (*reply, {})[:3]
        content = text.encode() if isinstance(text, str) else text
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass
