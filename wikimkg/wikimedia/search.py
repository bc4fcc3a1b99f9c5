"""Wikipedia's full-text search, which knows films by names that Wikidata's labels do not hold."""

from typing import override

import httpx
import wikipediaapi

from wikimkg.wikimedia.wikipedia import ActionApi

HITS = 3


class _Through(httpx.BaseTransport):
    """wikipedia-api has no option for another address and keeps no pace, so its requests go through our client."""

    def __init__(self, api: ActionApi) -> None:
        self._api = api

    @override
    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return httpx.Response(200, json=self._api.ask(dict(request.url.params)))


def search_articles(api: ActionApi, words: list[str]) -> dict[str, str]:
    """The QID and title of the best articles that hold all `words`."""
    client = wikipediaapi.Wikipedia(user_agent=api.agent, transport=_Through(api))
    titles = list(client.search(" ".join(words), limit=HITS).pages)
    pages = {title: page for batch in api.fetch_pages(titles) for title, page in batch.items()}
    return {qid: title for title in titles if (qid := pages[title].get("pageprops", {}).get("wikibase_item"))}
