"""What a build asks Wikidata.

Every query is plain SPARQL 1.1 and starts from bound values, so it is cheap on the whole graph. `VALUES` is repeated
in each arm of a `UNION`, since not every engine pushes it down.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from string.templatelib import Template

from pyoxigraph import Literal, NamedNode

from wikimkg.wikimedia.sparql import Sparql

ENTITY = "http://www.wikidata.org/entity/"
DIRECT = "http://www.wikidata.org/prop/direct/"
NAMES_PER_QUERY = 600
ITEMS_PER_QUERY = 250

_ITEM = re.compile(rf"{re.escape(ENTITY)}(Q\d+)")
_DATE = re.compile(r"(\d{4})-\d\d-\d\dT")


@dataclass
class Item:
    qid: str
    label: str | None = None
    description: str | None = None
    page: str | None = None  # the title of its English Wikipedia article
    aliases: set[str] = field(default_factory=set)


def find_named(sparql: Sparql, names: Collection[str]) -> set[tuple[str, str, str]]:
    """(name, QID, class) for each item that has one of `names` as its label, alias or article's title."""

    def query(batch: Sequence[str]) -> Template:
        english = [Literal(name, language="en") for name in batch]
        both = english + [Literal(name, language="mul") for name in batch]
        return t"""SELECT DISTINCT ?name ?item ?class WHERE {{
          {{ VALUES ?name {{ {both} }} ?item rdfs:label ?name ; wdt:P31 ?class }} UNION
          {{ VALUES ?name {{ {both} }} ?item skos:altLabel ?name ; wdt:P31 ?class }} UNION
          {{ VALUES ?name {{ {english} }}
             ?page schema:name ?name ; schema:about ?item ; schema:isPartOf ?site . ?item wdt:P31 ?class
             FILTER(?site = <https://en.wikipedia.org/>) }}
        }}"""

    rows = sparql.select(query, sorted(names), NAMES_PER_QUERY, "Looking up titles")
    return {
        (row["name"], item, class_) for row in rows if (item := _qid(row["item"])) and (class_ := _qid(row["class"]))
    }


def find_ancestors(sparql: Sparql, classes: Collection[str], roots: Collection[str]) -> dict[str, set[str]]:
    """For each class, those of `roots` that it is, or is a subclass of."""

    def query(batch: Sequence[str]) -> Template:
        return t"""SELECT DISTINCT ?class ?root WHERE {{
          VALUES ?class {{ {_nodes(batch)} }} ?class wdt:P279+ ?root FILTER(?root IN ({_nodes(roots):,}))
        }}"""

    ancestors = {class_: {class_}.intersection(roots) for class_ in classes}
    for row in sparql.select(query, sorted(classes), ITEMS_PER_QUERY, "Fetching classes"):
        ancestors[row["class"].removeprefix(ENTITY)].add(row["root"].removeprefix(ENTITY))
    return ancestors


def fetch_years(sparql: Sparql, qids: Collection[str]) -> dict[str, set[int]]:
    """Each item's years of release or first broadcast. `wdt:` would show the preferred date alone."""

    def query(batch: Sequence[str]) -> Template:
        items = _nodes(batch)
        return t"""SELECT DISTINCT ?item ?date WHERE {{
          {{ VALUES ?item {{ {items} }} ?item p:P577 ?statement . ?statement ps:P577 ?date
             OPTIONAL {{ ?statement wikibase:rank ?rank }}
             FILTER(!BOUND(?rank) || ?rank != wikibase:DeprecatedRank) }} UNION
          {{ VALUES ?item {{ {items} }} ?item wdt:P580 ?date }}
        }}"""

    years: dict[str, set[int]] = {qid: set() for qid in qids}
    for row in sparql.select(query, sorted(qids), ITEMS_PER_QUERY, "Fetching dates"):
        if date := _DATE.match(row["date"]):
            years[row["item"].removeprefix(ENTITY)].add(int(date[1]))
    return years


def fetch_items(sparql: Sparql, qids: Collection[str]) -> dict[str, Item]:
    def query(batch: Sequence[str]) -> Template:
        items = _nodes(batch)
        return t"""SELECT ?item ?en ?mul ?alias ?description ?title WHERE {{
          {{ VALUES ?item {{ {items} }} ?item rdfs:label ?en FILTER(LANG(?en) = "en") }} UNION
          {{ VALUES ?item {{ {items} }} ?item rdfs:label ?mul FILTER(LANG(?mul) = "mul") }} UNION
          {{ VALUES ?item {{ {items} }} ?item skos:altLabel ?alias
             FILTER(LANG(?alias) = "en" || LANG(?alias) = "mul") }} UNION
          {{ VALUES ?item {{ {items} }} ?item schema:description ?description FILTER(LANG(?description) = "en") }} UNION
          {{ VALUES ?item {{ {items} }} ?page schema:about ?item ; schema:name ?title ; schema:isPartOf ?site
             FILTER(?site = <https://en.wikipedia.org/>) }}
        }}"""

    texts: dict[str, dict[str, set[str]]] = {qid: defaultdict(set) for qid in qids}
    for row in sparql.select(query, sorted(qids), ITEMS_PER_QUERY, "Fetching names"):
        known = texts[row.pop("item").removeprefix(ENTITY)]
        for variable, text in row.items():
            known[variable].add(text)
    # Wikidata has one of each. For a source that has more, `min` keeps the result free of its row order.
    return {
        qid: Item(
            qid,
            label=min(known["en"] or known["mul"], default=None),
            description=min(known["description"], default=None),
            page=min(known["title"], default=None),
            aliases=known["alias"] | known["mul"],
        )
        for qid, known in texts.items()
    }


def fetch_claims(sparql: Sparql, qids: Collection[str], pids: Collection[str]) -> set[tuple[str, str, str]]:
    """(QID, property, QID) for each best-rank claim whose value is an item. A merged item gives way to its target."""

    def query(batch: Sequence[str]) -> Template:
        properties = [NamedNode(DIRECT + pid) for pid in sorted(pids)]
        return t"""SELECT ?item ?property ?value ?target WHERE {{
          VALUES ?item {{ {_nodes(batch)} }} ?item ?property ?value FILTER(?property IN ({properties:,}))
          OPTIONAL {{ ?value owl:sameAs ?target }}
        }}"""

    return {
        (row["item"].removeprefix(ENTITY), row["property"].removeprefix(DIRECT), value)
        for row in sparql.select(query, sorted(qids), ITEMS_PER_QUERY // 2, "Fetching properties")
        if (value := _qid(row.get("target", "")) or _qid(row["value"]))
    }


def _nodes(qids: Iterable[str]) -> list[NamedNode]:
    return [NamedNode(ENTITY + qid) for qid in sorted(qids)]


def _qid(value: str) -> str | None:
    """None for anything but an item, such as an unknown value."""
    return found[1] if (found := _ITEM.fullmatch(value)) else None
