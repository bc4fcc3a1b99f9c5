"""Wikipedia's leads, fetched in batches through the TextExtracts API."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

import httpx

from wikimkg.wikimedia.hosts import source_name, user_agent
from wikimkg.wikimedia.service import TIMEOUT_SECONDS, Service, TimedOut, TryAgain, in_batches, seconds_to_wait
from wikimkg.wikimedia.snapshot import Snapshot

type Page = dict[str, Any]

PAGES_PER_REQUEST = 20  # the most extracts that one reply holds
MAXLAG_WAIT_SECONDS = 5
PAUSE_AFTER_SLOW_SECONDS = 5

_QUERY = {
    "action": "query",
    "format": "json",
    "formatversion": "2",
    "prop": "extracts|pageprops|info",
    "exintro": "1",
    "explaintext": "1",
    "exlimit": str(PAGES_PER_REQUEST),
    "ppprop": "disambiguation|wikibase_item",
    "redirects": "1",
    "maxlag": "5",
}
_KEPT = {"title", "pageid", "extract", "pageprops", "lastrevid"}


@dataclass(frozen=True)
class Lead:
    text: str
    url: str
    revision: int | None


def article_url(title: str) -> str:
    """The article's public address, whichever endpoint served it."""
    return "https://en.wikipedia.org/wiki/" + quote(title.replace(" ", "_"), safe=";:@$!*(),/~")


class Wikipedia:
    """Asks `api` whatever `snapshot` does not know. With no API, the snapshot must know everything."""

    def __init__(self, api: ActionApi | None, snapshot: Snapshot) -> None:
        self._api = api
        self._answers = snapshot.answers_of("wikipedia", api.name if api else None)

    def provenance(self) -> dict[str, object]:
        return self._answers.provenance() | {"requests": self._api.requests if self._api else 0}

    def check(self) -> None:
        """Ask for one page, so that a wrong address shows before the long work on Wikidata and not after it."""
        self.fetch_leads({"Q11424": "Film"})

    def fetch_leads(self, titles: Mapping[str, str]) -> dict[str, Lead]:
        """The lead of each QID's article. One is left out if it is missing, empty or about something else."""

        def fetch(new: Sequence[str]) -> Iterator[dict[str, Page]]:
            assert self._api
            return self._api.fetch_pages(new)

        # The API would read a title with a bar as two. No real article has one.
        pages = self._answers.get("pages", {title for title in titles.values() if "|" not in title}, fetch)
        leads = {}
        for qid, title in titles.items():
            page = pages.get(title, {})
            properties = page.get("pageprops", {})
            # A redirect often leads to a wider article: a list, a series, the novel.
            is_about_item = properties.get("wikibase_item", None if page.get("redirected") else qid) == qid
            text = " ".join(page.get("extract", "").split())
            if text and is_about_item and "disambiguation" not in properties:
                leads[qid] = Lead(text, article_url(page["title"]), page.get("lastrevid"))
        return leads


class _Series:
    """The replies to one batch. Each holds only its share of the pages' fields."""

    def __init__(self, titles: Sequence[str]) -> None:
        self._titles = titles
        self._pages: dict[str, Page] = defaultdict(dict)
        self._normalized: dict[str, str] = {}
        self._redirects: dict[str, str] = {}

    def add(self, reply: Mapping[str, Any]) -> None:
        query = reply["query"]
        for step in query.get("normalized", ()):
            self._normalized[unquote(step["from"]) if step.get("fromencoded") else step["from"]] = step["to"]
        self._redirects |= {step["from"]: step["to"] for step in query.get("redirects", ())}
        for page in (*query.get("pages", ()), *query.get("interwiki", ())):
            self._pages[page["title"]] |= page
        if "continue" not in reply:
            for title, page in self.pages().items():
                if not page or ("pageid" in page and "extract" not in page):
                    raise TryAgain(f"a reply that leaves out {title!r}")

    def pages(self) -> dict[str, Page]:
        return {asked: self._page(self._normalized.get(asked, asked)) for asked in self._titles}

    def _page(self, title: str) -> Page:
        redirected = {"redirected": True} if title in self._redirects else {}
        for _ in self._redirects:  # a chain is no longer than this, and a loop must end
            title = self._redirects.get(title, title)
        return {name: value for name, value in self._pages[title].items() if name in _KEPT} | redirected


class ActionApi:
    def __init__(self, url: str, contact: str | None) -> None:
        self.name = source_name(url)
        self._url = url
        self.agent = f"{user_agent(url, contact)} httpx/{httpx.__version__}"
        self._service = Service(url, "--wikipedia-url", PAUSE_AFTER_SLOW_SECONDS)

    @property
    def requests(self) -> int:
        return self._service.requests

    def ask(self, parameters: Mapping[str, str]) -> dict[str, Any]:
        with self._client() as client:
            return self._service.send(partial(self._request, client, parameters), can_split=False)

    def fetch_pages(self, titles: Sequence[str]) -> Iterator[dict[str, Page]]:
        with self._client() as client:
            yield from in_batches(titles, PAGES_PER_REQUEST, partial(self._fetch_batch, client), "Fetching leads")

    def _client(self) -> httpx.Client:
        return httpx.Client(headers={"User-Agent": self.agent}, timeout=TIMEOUT_SECONDS)

    def _fetch_batch(self, client: httpx.Client, titles: Sequence[str]) -> dict[str, Page]:
        series = _Series(titles)

        def fetch_share(parameters: Mapping[str, str]) -> dict[str, str] | None:
            series.add(reply := self._request(client, parameters))
            return reply.get("continue")

        parameters = first = _QUERY | {"titles": "|".join(titles)}
        while continuation := self._service.send(partial(fetch_share, parameters), can_split=len(titles) > 1):
            previous, parameters = parameters, first | continuation
            if parameters == previous:
                raise self._service.failure("sends the same continuation again and again")
        return series.pages()

    def _request(self, client: httpx.Client, parameters: Mapping[str, str]) -> dict[str, Any]:
        try:
            response = client.get(httpx.URL(self._url).copy_merge_params(parameters))
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise self._service.connection_error(error) from None
        except httpx.TimeoutException:
            raise TimedOut(f"no answer in {TIMEOUT_SECONDS} s") from None
        except httpx.RequestError as error:
            raise TryAgain(f"a broken connection ({error})") from None
        retry_after = response.headers.get("Retry-After")
        if response.status_code != 200:
            raise self._service.status_error(response.status_code, response.text, retry_after)

        try:
            reply = response.json()
        except ValueError:
            reply = None
        match reply:
            case {"error": {"code": "maxlag"}}:
                raise TryAgain("a lagging database", max(MAXLAG_WAIT_SECONDS, seconds_to_wait(retry_after, 0) or 0))
            case {"error": {"code": "ratelimited"}}:
                raise TryAgain("a rate limit", seconds_to_wait(retry_after, None))
            case {"error": error}:
                raise self._service.failure(f"answered with an error: {error}")
            case {"query": dict()}:
                return dict(reply)
        raise TryAgain(f"a reply that is not the MediaWiki API's JSON ({response.text[:80]!r})")
