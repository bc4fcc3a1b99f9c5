"""The settings of a build. They are the options of `build` and `deploy`, and the flow's parameters."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from wikimkg.building.relations import choose_relations
from wikimkg.errors import WikimkgError
from wikimkg.wikimedia.hosts import SPARQL_URL, WIKIPEDIA_URL, user_agent

Dataset = Literal["redial", "inspired", "sample"]
BERT_MINI = "google/bert_uncased_L-4_H-256_A-4"


@dataclass(frozen=True, kw_only=True)
class BuildSettings:
    dataset: Dataset = "redial"
    """The dialogue corpus. `sample` is the demo's."""
    data: Path | None = None
    """The corpus's folder or zip. Without it, the corpus is downloaded."""
    out: Path | None = None
    """The graph folder. The default is artifacts/DATASET."""
    encoder: str = BERT_MINI
    """The frozen description encoder: a Hugging Face name or a folder."""
    max_tokens: int = 40
    """How many tokens of each description to encode."""
    properties: list[str] = field(default_factory=list)
    """A further relation, by name (screenwriter) or as P1040=film_editor. May be repeated."""
    sparql_url: str = SPARQL_URL
    """Wikidata's SPARQL endpoint, or one like it."""
    rdf: Path | None = None
    """An RDF file in Wikidata's shape, to query instead of an endpoint."""
    wikipedia_url: str = WIKIPEDIA_URL
    """Wikipedia's API, or one like it."""
    leads: bool = True
    """Fetch Wikipedia's leads. Without them, descriptions come from Wikidata alone."""
    contact: str | None = None
    """Your email address or URL, which Wikimedia's hosts require. The default is WIKIMKG_CONTACT."""
    seed: int = 0
    """Picks the validation dialogues of a corpus that has none."""

    @property
    def graph_folder(self) -> Path:
        return self.out or Path("artifacts", self.dataset)

    @property
    def operator(self) -> str | None:
        """The contact, from the setting or the environment."""
        return (self.contact or os.environ.get("WIKIMKG_CONTACT", "")).strip() or None

    def check(self) -> None:
        """Refuse a wrong setting. This reads no file and sends nothing."""
        choose_relations(self.properties)
        _check_url(self.sparql_url, "--sparql-url")
        _check_url(self.wikipedia_url, "--wikipedia-url")
        if self.max_tokens < 3:
            raise WikimkgError("--max-tokens must be at least 3, since the encoder adds two of its own.")
        if self.rdf and self.sparql_url != SPARQL_URL:
            raise WikimkgError("--rdf and --sparql-url each name a source. Give one of them.")
        if self.data and self.dataset == "sample":
            raise WikimkgError("The sample is bundled. Leave --data out, or name another --dataset.")
        contact = self.operator
        if contact and not (contact.isascii() and contact.isprintable() and ("@" in contact or "." in contact)):
            raise WikimkgError(f"The contact {contact!r} must be an email address or a URL, in plain ASCII.")

    def check_contact(self) -> None:
        if not self.rdf:
            user_agent(self.sparql_url, self.operator)
        if self.leads:
            user_agent(self.wikipedia_url, self.operator)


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
