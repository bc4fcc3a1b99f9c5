"""Wikimedia's addresses, and how a client must introduce itself there."""

import hashlib
from urllib.parse import urlsplit

from wikimkg import __version__
from wikimkg.errors import WikimkgError

SPARQL_URL = "https://query.wikidata.org/sparql"
WIKIPEDIA_URL = "https://en.wikipedia.org/w/api.php"
WIKIMEDIA_DOMAINS = ("wikidata.org", "wikipedia.org", "wikimedia.org", "wmcloud.org", "toolforge.org")


def is_wikimedia(url: str) -> bool:
    host = f".{urlsplit(url).hostname or ''}".rstrip(".")
    return host.endswith(tuple(f".{domain}" for domain in WIKIMEDIA_DOMAINS))


def public_address(url: str) -> str:
    """The address without a password or query string, either of which may be a secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def source_name(url: str) -> str:
    """What a snapshot knows an endpoint by. A query string may choose the data, so it counts, but it is not shown."""
    query = urlsplit(url).query
    return public_address(url) + (f"#{hashlib.sha256(query.encode()).hexdigest()[:8]}" if query else "")


def user_agent(url: str, contact: str | None) -> str:
    """The User-Agent for `url`. No client can be made without one, so none reaches Wikimedia without a contact."""
    if not contact and is_wikimedia(url):
        raise WikimkgError(
            f"Wikimedia asks every client for a contact, so nothing was sent to {public_address(url)}. "
            "Give your email address or a URL with --contact, or set WIKIMKG_CONTACT."
        )
    return f"wikimkg/{__version__} ({contact})" if contact else f"wikimkg/{__version__}"
