"""The one SPARQL path: the same query text goes to an endpoint or to an embedded store."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from string.templatelib import Template
from urllib.error import HTTPError, URLError

from pyoxigraph import Literal, NamedNode, QueryResultsFormat, QuerySolutions, Store
from SPARQLWrapper import JSON, POST, SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import SPARQLWrapperException

from wikimkg.errors import WikimkgError
from wikimkg.folders import sha256
from wikimkg.wikimedia.hosts import source_name, user_agent
from wikimkg.wikimedia.service import TIMEOUT_SECONDS, Service, TimedOut, TryAgain, in_batches
from wikimkg.wikimedia.snapshot import Snapshot

type Row = dict[str, str]

PREFIXES = """\
PREFIX wdt: <http://www.wikidata.org/prop/direct/>
PREFIX p: <http://www.wikidata.org/prop/>
PREFIX ps: <http://www.wikidata.org/prop/statement/>
PREFIX wikibase: <http://wikiba.se/ontology#>
PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
PREFIX skos: <http://www.w3.org/2004/02/skos/core#>
PREFIX owl: <http://www.w3.org/2002/07/owl#>
PREFIX schema: <http://schema.org/>
"""


def render(query: Template) -> str:
    """Write out a query. Its values must be RDF terms, which escape themselves, so a title can never become syntax.

    One row is added to the result, so that a refusal dressed as an empty result is not taken for "no such film".
    """
    text = "".join(part if isinstance(part, str) else _terms(part.value, part.format_spec) for part in query)
    return f"{PREFIXES}SELECT * WHERE {{ {{ {text} }} UNION {{ BIND(true AS ?answered) }} }}"


def _terms(terms: Iterable[object], separator: str) -> str:
    written = []
    for term in terms:
        if not isinstance(term, Literal | NamedNode):
            raise TypeError(f"{term!r} is not an RDF term")
        written.append(str(term))
    return f"{separator} ".join(written)


def _rows(body: bytes) -> list[Row]:
    rows = [{name: term["value"] for name, term in row.items()} for row in json.loads(body)["results"]["bindings"]]
    if not any("answered" in row for row in rows):
        raise TimedOut("a result that lacks rows")
    return rows


class Sparql:
    """Asks `engine` whatever `snapshot` does not know. With no engine, the snapshot must know everything."""

    def __init__(self, engine: Endpoint | EmbeddedStore | None, snapshot: Snapshot) -> None:
        self._engine = engine
        self._answers = snapshot.answers_of("wikidata", engine.name if engine else None)

    def select(
        self, question: str, query: Callable[[Sequence[str]], Template], keys: Collection[str], batch_size: int
    ) -> dict[str, list[Row]]:
        """The rows whose ?key is each of `keys`. An unbound variable is absent from its row.

        Snapshots file the rows under `question`, so a query that changes its rows needs a new one.
        """

        def fetch(batch: Sequence[str]) -> dict[str, list[Row]]:
            assert self._engine
            found: dict[str, list[Row]] = {key: [] for key in batch}
            for row in self._engine.run(render(query(batch)), can_split=len(batch) > 1):
                if (key := row.pop("key", None)) in found:
                    found[key].append(row)
            return found

        return self._answers.get(question, keys, lambda new: in_batches(new, batch_size, fetch, f"Fetching {question}"))

    def provenance(self) -> dict[str, object]:
        return self._answers.provenance() | {"requests": self._engine.requests if self._engine else 0}


class EmbeddedStore:
    """An RDF file in Wikidata's shape, held in memory by Oxigraph."""

    requests = 0

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self.name = f"{path.name} (sha256 {sha256(path)})"
        except OSError as error:
            raise self._unreadable(error.strerror) from None

    def run(self, query: str, can_split: bool) -> list[Row]:
        solutions = self._store.query(query)
        assert isinstance(solutions, QuerySolutions)
        return _rows(solutions.serialize(format=QueryResultsFormat.JSON) or b"")

    @cached_property
    def _store(self) -> Store:
        store = Store()
        try:
            store.bulk_load(path=self._path)
        except (OSError, SyntaxError, ValueError) as error:
            raise self._unreadable(error) from None
        return store

    def _unreadable(self, cause: object) -> WikimkgError:
        return WikimkgError(f"Cannot read {self._path}: {cause}. Give --rdf a Turtle (.ttl) or N-Triples (.nt) file.")


class Endpoint:
    def __init__(self, url: str, contact: str | None) -> None:
        self.name = source_name(url)
        self._service = Service(url, "--sparql-url")
        self._client = SPARQLWrapper(url, returnFormat=JSON, agent=f"{user_agent(url, contact)} SPARQLWrapper/2")
        self._client.setMethod(POST)
        self._client.setTimeout(TIMEOUT_SECONDS)
        self._client.setOnlyConneg(True)

    @property
    def requests(self) -> int:
        return self._service.requests

    def run(self, query: str, can_split: bool) -> list[Row]:
        self._client.setQuery(query)
        return self._service.send(self._request, can_split=can_split)

    def _request(self) -> list[Row]:
        try:
            body = self._post()
        except TimeoutError:
            raise TimedOut(f"no answer in {TIMEOUT_SECONDS} s") from None
        except IncompleteRead as error:
            body = error.partial
        except (OSError, HTTPException) as error:
            raise TryAgain(f"a broken connection ({error})") from None
        try:
            return _rows(body)
        except ValueError, LookupError, TypeError, AttributeError:
            # A query that times out while streaming has already been sent as a 200.
            if body.lstrip().startswith(b"{") or b"TimeoutException" in body or b"!!!!>>#" in body:
                raise TimedOut("a reply that breaks off") from None
            raise TryAgain(f"a reply that is not SPARQL results in JSON ({body[:80]!r})") from None

    def _post(self) -> bytes:
        try:
            with self._client.query().response as response:
                if response.url != self._client.endpoint:  # urllib follows a redirect, but drops the query
                    raise self._service.status_error(301, "", None)
                return bytes(response.read())
        except SPARQLWrapperException as error:
            # SPARQLWrapper swaps five statuses for its own errors, and keeps their body only as text.
            assert isinstance(error.__context__, HTTPError)
            raise self._refusal(error.__context__, str(error)) from None
        except HTTPError as error:
            raise self._refusal(error, error.read().decode(errors="replace")) from None
        except URLError as error:
            raise self._service.connection_error(error.reason) from None

    def _refusal(self, error: HTTPError, body: str) -> Exception:
        status = error.code if error.url == self._client.endpoint else 301
        return self._service.status_error(status, body, error.headers.get("Retry-After"))
