"""The stages that make the triples and entities tables."""

from collections.abc import Mapping, Sequence

import pandas as pd

from wikimkg.building.relations import Relation
from wikimkg.titles import full_title, titles_of
from wikimkg.wikimedia import wikidata
from wikimkg.wikimedia.sparql import Sparql
from wikimkg.wikimedia.wikipedia import Lead, Wikipedia


def fetch_triples(links: pd.DataFrame, relations: Sequence[Relation], sparql: Sparql) -> pd.DataFrame:
    names = {relation.pid: relation.name for relation in relations}
    claims = wikidata.fetch_claims(sparql, set(links["qid"].dropna()), names)
    rows = sorted((film, names[pid], value) for film, pid, value in claims)
    return pd.DataFrame(rows, columns=["head", "relation", "tail"], dtype=str)


def describe_entities(
    links: pd.DataFrame,
    triples: pd.DataFrame,
    relations: Sequence[Relation],
    sparql: Sparql,
    wikipedia: Wikipedia | None,
) -> pd.DataFrame:
    """One row for each film of the catalogue and each tail of a triple."""
    kinds = _kinds(links, triples, relations)
    items = wikidata.fetch_items(sparql, {*links["qid"].dropna(), *triples["tail"]})
    pages = {qid: item.page for qid, item in items.items() if item.page}
    leads = wikipedia.fetch_leads(pages) if wikipedia else {}
    titles = {
        entity_id: full_title(*title) for entity_id, title in zip(links["entity_id"], titles_of(links), strict=True)
    }

    rows = []
    for entity_id, kind in sorted(kinds.items()):
        item = items.get(entity_id)
        label = (item and (item.label or item.page)) or titles.get(entity_id, entity_id)
        rows.append((entity_id, item and item.qid, label, kind, *_description(item, leads.get(entity_id), label)))
    columns = [
        "entity_id",
        "qid",
        "label",
        "kind",
        "description",
        "description_source",
        "source_url",
        "source_revision",
    ]
    return pd.DataFrame(rows, columns=columns).astype({"source_revision": "Int64"})


def _kinds(links: pd.DataFrame, triples: pd.DataFrame, relations: Sequence[Relation]) -> Mapping[str, str]:
    """An entity takes its kind from the relation that points to it most often, since a few claims are strays."""
    kind_of = {relation.name: relation.tail_kind for relation in relations}
    counts = triples.assign(kind=triples["relation"].map(kind_of)).groupby(["tail", "kind"]).size()
    kinds: dict[str, str] = dict(counts.sort_values(kind="stable").index.to_list())  # the last one stays
    return kinds | dict.fromkeys(links["entity_id"], "film")


def _description(item: wikidata.Item | None, lead: Lead | None, label: str) -> tuple[str, str, str | None, int | None]:
    if lead:
        return lead.text, "wikipedia", lead.url, lead.revision
    url = f"https://www.wikidata.org/wiki/{item.qid}" if item else None
    if item and item.description:
        return item.description, "wikidata", url, None
    return label, "label", url, None
