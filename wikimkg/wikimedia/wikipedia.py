"""Wikipedia's leads, fetched in batches through the TextExtracts API."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx

from wikimkg.wikimedia.hosts import user_agent
from wikimkg.wikimedia.service import TIMEOUT_SECONDS, Service, TimedOut, TryAgain, in_batches, seconds_to_wait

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


@dataclass(frozen=True)
class Lead:
    text: str
    url: str
    revision: int | None


def article_url(title: str) -> str:
    """The article's public address, whichever endpoint served it."""
    return "https://en.wikipedia.org/wiki/" + quote(title.replace(" ", "_"), safe=";:@$!*(),/~")


class Wikipedia:
    def __init__(self, url: str, contact: str | None) -> None:
        self._url = url
        self._agent = f"{user_agent(url, contact)} httpx/{httpx.__version__}"
        self._service = Service(url, "--wikipedia-url", PAUSE_AFTER_SLOW_SECONDS)

    def provenance(self) -> dict[str, object]:
        return {"url": self._service.address, "requests": self._service.requests}

    def check(self) -> None:
        """Make one small request, so that a wrong address shows before the long work on Wikidata and not after it."""
        self.fetch_leads({"Q11424": "Film"})

    def fetch_leads(self, pages: Mapping[str, str]) -> dict[str, Lead]:
        """The lead of each QID's article. One is left out if it is missing, empty or about something else."""
        with httpx.Client(headers={"User-Agent": self._agent}, timeout=TIMEOUT_SECONDS) as client:
            fetch = partial(self._fetch_batch, client)
            return dict(in_batches(sorted(pages.items()), PAGES_PER_REQUEST, fetch, "Fetching leads"))

    def _fetch_batch(self, client: httpx.Client, batch: Sequence[tuple[str, str]]) -> list[tuple[str, Lead]]:
        pages: dict[str, dict[str, Any]] = defaultdict(dict)
        normalized: dict[str, str] = {}
        redirects: dict[str, str] = {}
        parameters = first = _QUERY | {"titles": "|".join(title for _, title in batch)}
        while True:
            reply = self._service.send(partial(self._request, client, parameters), can_split=len(batch) > 1)
            normalized |= {step["from"]: step["to"] for step in reply["query"].get("normalized", ())}
            redirects |= {step["from"]: step["to"] for step in reply["query"].get("redirects", ())}
            for page in reply["query"].get("pages", ()):
                pages[page["title"]] |= page  # each reply of a series holds only its share of the fields
            if "continue" not in reply:
                break
            previous, parameters = parameters, first | reply["continue"]
            if parameters == previous:
                raise self._service.failure("sends the same continuation again and again")

        leads = []
        for qid, asked in batch:
            title = normalized.get(asked, asked)
            redirected = title in redirects
            for _ in redirects:  # a chain is no longer than this, and a loop must end
                title = redirects.get(title, title)
            properties = pages[title].get("pageprops", {})
            # A redirect often leads to a wider article: a list, a series, the novel.
            is_about_item = properties.get("wikibase_item", None if redirected else qid) == qid
            text = " ".join(pages[title].get("extract", "").split())
            if text and is_about_item and "disambiguation" not in properties:
                leads.append((qid, Lead(text, article_url(title), pages[title].get("lastrevid"))))
        return leads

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
