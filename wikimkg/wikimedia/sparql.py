"""The one SPARQL path: the same query text goes to an endpoint or to an embedded store."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from http.client import HTTPException
from pathlib import Path
from string.templatelib import Template
from urllib.error import HTTPError, URLError

from pyoxigraph import Literal, NamedNode, QueryResultsFormat, QuerySolutions, Store
from SPARQLWrapper import JSON, POST, SPARQLWrapper
from SPARQLWrapper.SPARQLExceptions import SPARQLWrapperException

from wikimkg.errors import WikimkgError
from wikimkg.folders import sha256
from wikimkg.wikimedia.hosts import user_agent
from wikimkg.wikimedia.service import TIMEOUT_SECONDS, Service, TimedOut, TryAgain, in_batches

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
    """Write out a query. Its values must be RDF terms, which escape themselves, so a title can never become syntax."""
    return PREFIXES + "".join(part if isinstance(part, str) else _terms(part.value, part.format_spec) for part in query)


def _terms(terms: Iterable[object], separator: str) -> str:
    written = []
    for term in terms:
        if not isinstance(term, Literal | NamedNode):
            raise TypeError(f"{term!r} is not an RDF term")
        written.append(str(term))
    return f"{separator} ".join(written)


def _rows(body: bytes) -> list[Row]:
    return [{name: term["value"] for name, term in row.items()} for row in json.loads(body)["results"]["bindings"]]


class Sparql(ABC):
    def select[T](
        self, query: Callable[[Sequence[T]], Template], values: Sequence[T], batch_size: int, label: str
    ) -> list[Row]:
        """The rows of `query` for all `values`. An unbound variable has no key in its row."""
        return in_batches(values, batch_size, lambda batch: self._run(render(query(batch)), len(batch) > 1), label)

    @abstractmethod
    def _run(self, query: str, can_split: bool) -> list[Row]: ...

    @abstractmethod
    def provenance(self) -> dict[str, object]:
        """What the manifest records about this source."""


class EmbeddedStore(Sparql):
    """An RDF file in Wikidata's shape, held in memory by Oxigraph."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._store = Store()
        try:
            self._store.bulk_load(path=path)
        except (OSError, SyntaxError, ValueError) as error:
            raise WikimkgError(
                f"Cannot read {path}: {error}. Give --rdf a Turtle (.ttl) or N-Triples (.nt) file."
            ) from None

    def _run(self, query: str, can_split: bool) -> list[Row]:
        solutions = self._store.query(query)
        assert isinstance(solutions, QuerySolutions)
        return _rows(solutions.serialize(format=QueryResultsFormat.JSON) or b"")

    def provenance(self) -> dict[str, object]:
        return {"file": self._path.name, "sha256": sha256(self._path)}


class Endpoint(Sparql):
    def __init__(self, url: str, contact: str | None) -> None:
        self._service = Service(url, "--sparql-url")
        self._client = SPARQLWrapper(url, returnFormat=JSON, agent=f"{user_agent(url, contact)} SPARQLWrapper/2")
        self._client.setMethod(POST)
        self._client.setTimeout(TIMEOUT_SECONDS)
        self._client.setOnlyConneg(True)

    def provenance(self) -> dict[str, object]:
        return {"url": self._service.address, "requests": self._service.requests}

    def _run(self, query: str, can_split: bool) -> list[Row]:
        self._client.setQuery(query)
        return self._service.send(self._request, can_split=can_split)

    def _request(self) -> list[Row]:
        try:
            body = self._post()
        except TimeoutError:
            raise TimedOut(f"no answer in {TIMEOUT_SECONDS} s") from None
        except (OSError, HTTPException) as error:
            raise TryAgain(f"a broken connection ({error})") from None
        try:
            return _rows(body)
        except ValueError, LookupError, TypeError:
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
        return self._service.status_error(error.code, body, error.headers.get("Retry-After"))
