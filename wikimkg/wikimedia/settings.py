"""The options that say where Wikidata's and Wikipedia's answers come from."""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from wikimkg.errors import WikimkgError
from wikimkg.wikimedia.hosts import SPARQL_URL, WIKIPEDIA_URL, user_agent


@dataclass(frozen=True, kw_only=True)
class SourceSettings:
    sparql_url: str = SPARQL_URL
    """Wikidata's SPARQL endpoint, or one like it."""
    wikipedia_url: str = WIKIPEDIA_URL
    """Wikipedia's API, or one like it."""
    contact: str | None = None
    """Your email address or URL, which Wikimedia's hosts require. The default is WIKIMKG_CONTACT."""
    rdf: Path | None = None
    """An RDF file in Wikidata's shape, to query instead of an endpoint."""
    snapshot: Path | None = None
    """A snapshot, or the graph that holds one. It answers everything, and no other source is asked."""
    refresh: bool = False
    """Fetch everything anew, instead of using what an earlier run into the same --out kept."""

    @property
    def operator(self) -> str | None:
        """The contact, from the setting or the environment."""
        return (self.contact or os.environ.get("WIKIMKG_CONTACT", "")).strip() or None

    def check(self) -> None:
        """Refuse a wrong setting. This reads no file and sends nothing."""
        _check_url(self.sparql_url, "--sparql-url")
        _check_url(self.wikipedia_url, "--wikipedia-url")
        if self.rdf and (self.snapshot or self.sparql_url != SPARQL_URL):
            raise WikimkgError(
                f"--rdf and --{'snapshot' if self.snapshot else 'sparql-url'} each name a source. Give one."
            )
        if self.snapshot and self.refresh:
            raise WikimkgError("--snapshot fetches nothing, and --refresh fetches everything. Give one.")
        contact = self.operator
        if contact and not (contact.isascii() and contact.isprintable() and ("@" in contact or "." in contact)):
            raise WikimkgError(f"The contact {contact!r} must be an email address or a URL, in plain ASCII.")

    def check_contact(self) -> None:
        if not self.rdf and not self.snapshot:
            user_agent(self.sparql_url, self.operator)


def _check_url(url: str, option: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.fragment
    except ValueError:
        valid = False
    if not valid or not (url.isascii() and url.isprintable()) or " " in url:
        raise WikimkgError(f"{option} must be a whole address that starts with http:// or https://, not {url!r}.")
    if parts.username is not None:
        raise WikimkgError(f"{option} holds a user name, and endpoints that need a login are not supported.")
