"""What a build asks Wikidata about names and items.

Every query is plain SPARQL 1.1 and starts from bound values, so it is cheap on the whole graph. `VALUES` is repeated
in each arm of a `UNION`, since not every engine pushes it down.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from string.templatelib import Template

from pyoxigraph import Literal, NamedNode

from wikimkg.wikimedia.sparql import Row, Sparql

ENTITY = "http://www.wikidata.org/entity/"
DIRECT = "http://www.wikidata.org/prop/direct/"
NAMES_PER_QUERY = 800
ITEMS_PER_QUERY = 500

_ITEM = re.compile(rf"{re.escape(ENTITY)}(Q\d+)")
_DATE = re.compile(r"(\d{4})-\d\d-\d\d")


@dataclass(frozen=True)
class Item:
    qid: str
    label: str | None
    description: str | None
    page: str | None  # the title of its English Wikipedia article


@dataclass(frozen=True)
class Work(Item):
    """An item with what tells one film from another."""

    aliases: frozenset[str]
    classes: frozenset[str]
    years: frozenset[int]  # of release or first broadcast
    imdb_ids: frozenset[str]
    sitelinks: int
    merged_into: str | None


def find_named(sparql: Sparql, names: Collection[str]) -> dict[str, set[tuple[str, str | None]]]:
    """The (QID, class) of each item that has the name as its label, alias or article's title."""

    def query(batch: Sequence[str]) -> Template:
        english = [Literal(name, language="en") for name in batch]
        both = english + [Literal(name, language="mul") for name in batch]
        return t"""SELECT DISTINCT ?key ?item ?class WHERE {{
          {{ VALUES ?key {{ {both} }} ?item rdfs:label ?key OPTIONAL {{ ?item wdt:P31 ?class }} }} UNION
          {{ VALUES ?key {{ {both} }} ?item skos:altLabel ?key ; wdt:P31 ?class }} UNION
          {{ VALUES ?key {{ {english} }}
             ?page schema:name ?key ; schema:about ?item ; schema:isPartOf ?site
             OPTIONAL {{ ?item wdt:P31 ?class }}
             FILTER(?site = <https://en.wikipedia.org/>) }}
        }}"""

    return {
        name: {(item, _qid(row.get("class", ""))) for row in rows if (item := _qid(row["item"]))}
        for name, rows in sparql.select("names", query, names, NAMES_PER_QUERY).items()
    }


def find_by_imdb_id(sparql: Sparql, imdb_ids: Collection[str]) -> dict[str, set[str]]:
    def query(batch: Sequence[str]) -> Template:
        return t"SELECT ?key ?item WHERE {{ VALUES ?key {{ {map(Literal, batch)} }} ?item wdt:P345 ?key }}"

    found = sparql.select("IMDb ids", query, imdb_ids, ITEMS_PER_QUERY)
    return {imdb_id: _qids(row["item"] for row in rows) for imdb_id, rows in found.items()}


def find_ancestors(sparql: Sparql, classes: Collection[str]) -> dict[str, set[str]]:
    """Each class itself, and all that it is a subclass of."""

    def query(items: list[NamedNode]) -> Template:
        return t"SELECT DISTINCT ?key ?above WHERE {{ VALUES ?key {{ {items} }} ?key (wdt:P279|owl:sameAs)+ ?above }}"

    found = _about(sparql, "superclasses", query, classes, ITEMS_PER_QUERY // 4)
    return {class_: {class_} | _qids(row["above"] for row in rows) for class_, rows in found.items()}


def fetch_items(sparql: Sparql, qids: Collection[str]) -> dict[str, Item]:
    def query(items: list[NamedNode]) -> Template:
        return t"SELECT ?key ?en ?mul ?description ?title WHERE {{" + _text_arms(items) + t"}}"

    found = _about(sparql, "items", query, qids, ITEMS_PER_QUERY)
    return {qid: Item(qid, *_texts(_columns(rows))) for qid, rows in found.items()}


def fetch_works(sparql: Sparql, qids: Collection[str]) -> dict[str, Work]:
    """`wdt:P577` shows the preferred date alone, so the statements are read too."""

    def query(items: list[NamedNode]) -> Template:
        return (
            t"SELECT ?key ?en ?mul ?description ?title ?alias ?class ?date ?imdb ?sitelinks ?target WHERE {{"
            + _text_arms(items)
            + t""" UNION
              {{ VALUES ?key {{ {items} }} ?key skos:altLabel ?alias
                 FILTER(LANG(?alias) = "en" || LANG(?alias) = "mul") }} UNION
              {{ VALUES ?key {{ {items} }} ?key p:P577 ?statement . ?statement ps:P577 ?date
                 OPTIONAL {{ ?statement wikibase:rank ?rank }}
                 FILTER(!BOUND(?rank) || ?rank != wikibase:DeprecatedRank) }} UNION
              {{ VALUES ?key {{ {items} }} ?key wdt:P577 ?date }} UNION
              {{ VALUES ?key {{ {items} }} ?key wdt:P580 ?date }} UNION
              {{ VALUES ?key {{ {items} }} ?key wdt:P31 ?class }} UNION
              {{ VALUES ?key {{ {items} }} ?key wdt:P345 ?imdb }} UNION
              {{ VALUES ?key {{ {items} }} ?key wikibase:sitelinks ?sitelinks }} UNION
              {{ VALUES ?key {{ {items} }} ?key owl:sameAs ?target }}
            }}"""
        )

    works = {}
    for qid, rows in _about(sparql, "works", query, qids, ITEMS_PER_QUERY // 2).items():
        known = _columns(rows)
        works[qid] = Work(
            qid,
            *_texts(known),
            aliases=frozenset(known["alias"] | known["mul"]),
            classes=frozenset(_qids(known["class"])),
            years=frozenset(int(date[1]) for date in map(_DATE.match, known["date"]) if date),
            imdb_ids=frozenset(value for value in known["imdb"] if value.startswith("tt")),
            sitelinks=max(map(int, filter(str.isdecimal, known["sitelinks"])), default=0),
            merged_into=min(_qids(known["target"]), default=None),
        )
    return works


def fetch_claims(sparql: Sparql, qids: Collection[str], pids: Collection[str]) -> set[tuple[str, str, str]]:
    """(QID, property, QID) for each best-rank claim whose value is an item. A merged item gives way to its target."""

    def query(items: list[NamedNode]) -> Template:
        properties = [NamedNode(DIRECT + pid) for pid in sorted(pids)]
        return t"""SELECT ?key ?property ?value ?target WHERE {{
          VALUES ?key {{ {items} }} ?key ?property ?value FILTER(?property IN ({properties:,}))
          OPTIONAL {{ ?value owl:sameAs ?target }}
        }}"""

    return {
        (qid, row["property"].removeprefix(DIRECT), value)
        for qid, rows in _about(sparql, f"claims {' '.join(sorted(pids))}", query, qids, ITEMS_PER_QUERY // 3).items()
        for row in rows
        if (value := _qid(row.get("target", "")) or _qid(row["value"]))
    }


def nodes(qids: Iterable[str]) -> list[NamedNode]:
    return [NamedNode(ENTITY + qid) for qid in sorted(qids)]


def _about(
    sparql: Sparql, question: str, query: Callable[[list[NamedNode]], Template], qids: Collection[str], batch_size: int
) -> dict[str, list[Row]]:
    keys = [ENTITY + qid for qid in qids]
    found = sparql.select(question, lambda batch: query([*map(NamedNode, batch)]), keys, batch_size)
    return {key.removeprefix(ENTITY): rows for key, rows in found.items()}


def _text_arms(items: list[NamedNode]) -> Template:
    return t"""
      {{ VALUES ?key {{ {items} }} ?key rdfs:label ?en FILTER(LANG(?en) = "en") }} UNION
      {{ VALUES ?key {{ {items} }} ?key rdfs:label ?mul FILTER(LANG(?mul) = "mul") }} UNION
      {{ VALUES ?key {{ {items} }} ?key schema:description ?description FILTER(LANG(?description) = "en") }} UNION
      {{ VALUES ?key {{ {items} }} ?page schema:about ?key ; schema:name ?title ; schema:isPartOf ?site
         FILTER(?site = <https://en.wikipedia.org/>) }}"""


def _columns(rows: Iterable[Row]) -> dict[str, set[str]]:
    columns = defaultdict(set)
    for row in rows:
        for variable, value in row.items():
            columns[variable].add(value)
    return columns


def _texts(known: dict[str, set[str]]) -> tuple[str | None, str | None, str | None]:
    """Wikidata has one of each. For a source that has more, `min` keeps the result free of its row order."""
    label = min(known["en"] or known["mul"], default=None)
    return label, min(known["description"], default=None), min(known["title"], default=None)


def _qid(value: str) -> str | None:
    """None for anything but an item, such as an unknown value."""
    return found[1] if (found := _ITEM.fullmatch(value)) else None


def _qids(values: Iterable[str]) -> set[str]:
    return {qid for qid in map(_qid, values) if qid}
