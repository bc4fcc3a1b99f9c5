"""The Prefect flow. Each task wraps one plain stage."""

import logging
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
from prefect import flow, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE

from wikimkg.building.encoding import DescriptionEncoder
from wikimkg.building.entities import describe_entities, fetch_triples
from wikimkg.building.relations import choose_relations
from wikimkg.building.settings import BuildSettings, Dataset
from wikimkg.building.summary import summarise
from wikimkg.corpora.corpus import Corpus
from wikimkg.corpora.download import download_corpus
from wikimkg.corpora.inspired import read_inspired
from wikimkg.corpora.redial import read_redial
from wikimkg.errors import WikimkgError
from wikimkg.graph.reader import Graph
from wikimkg.graph.writer import check_graph_destination, write_graph
from wikimkg.linking.linker import link_catalogue
from wikimkg.mentions.finder import add_mentions
from wikimkg.sample.dialogues import read_sample
from wikimkg.wikimedia.sparql import EmbeddedStore, Endpoint
from wikimkg.wikimedia.wikipedia import Wikipedia

log = logging.getLogger(__name__)

# Prefect would hash every table for a cache key that lasts only as long as the run.
stage = task(cache_policy=NO_CACHE, persist_result=False)

LICENCES = {
    "wikidata": "Wikidata's structured data is CC0 1.0.",
    "wikipedia": "Descriptions whose description_source is wikipedia are by the authors of the article at source_url, "
    "under CC BY-SA 4.0 (https://creativecommons.org/licenses/by-sa/4.0/). Each is the lead section as plain text, "
    "with its white space collapsed.",
}


@flow(name="build-wikimkg")
def build_wikimkg(
    dataset: Dataset = BuildSettings.dataset,
    data: Path | None = None,
    out: Path | None = None,
    encoder: str = BuildSettings.encoder,
    max_tokens: int = BuildSettings.max_tokens,
    properties: list[str] | None = None,
    sparql_url: str = BuildSettings.sparql_url,
    rdf: Path | None = None,
    wikipedia_url: str = BuildSettings.wikipedia_url,
    leads: bool = BuildSettings.leads,
    contact: str | None = None,
    seed: int = BuildSettings.seed,
) -> dict[str, str]:
    """Link a dialogue corpus's films to Wikidata, and write a knowledge graph with Wikipedia's descriptions."""
    properties = properties or []
    settings = BuildSettings(**locals())
    settings.check()
    settings.check_contact()
    check_graph_destination(settings.graph_folder)
    _build(settings)

    summary = summarise(Graph(settings.graph_folder))
    create_table_artifact(
        [{"Figure": name, "Value": value} for name, value in summary.items()],
        key="wikimkg-summary",
        description=f"The {dataset} graph",
    )
    return summary


def read_corpus(settings: BuildSettings) -> Corpus:
    if settings.dataset == "sample":
        return read_sample(settings.seed)
    read = {"redial": read_redial, "inspired": read_inspired}[settings.dataset]
    return read(settings.data or download_corpus(settings.dataset), settings.seed)


def _build(settings: BuildSettings) -> None:
    started = _now()
    relations = choose_relations(settings.properties)

    # Whatever can fail on bad input comes before the long work.
    log.info("Reading the %s corpus", settings.dataset)
    corpus = stage(read_corpus)(settings)
    log.info("Loading the encoder %s", settings.encoder)
    encoder = DescriptionEncoder(settings.encoder, settings.max_tokens)
    sparql = EmbeddedStore(settings.rdf) if settings.rdf else Endpoint(settings.sparql_url, settings.operator)
    wikipedia = Wikipedia(settings.wikipedia_url, settings.operator) if settings.leads else None
    if wikipedia:
        wikipedia.check()

    log.info("Linking %s titles", f"{len(corpus.catalogue):,}")
    links = stage(link_catalogue)(corpus.catalogue, sparql)
    _check_any_found(links)
    log.info("Fetching the properties of %s films", f"{links['qid'].nunique():,}")
    triples = stage(fetch_triples)(links, relations, sparql)
    log.info("Fetching names and descriptions")
    entities = stage(describe_entities)(links, triples, relations, sparql, wikipedia)
    fetched = {"from": started, "to": _now()}
    log.info("Finding mentions in %s utterances", f"{len(corpus.utterances):,}")
    utterances = stage(add_mentions)(corpus.utterances, links, entities, triples)
    log.info("Encoding %s descriptions (%s)", f"{len(entities):,}", encoder.hardware)
    state_rows, states = stage(DescriptionEncoder.encode)(encoder, entities)

    log.info("Writing %s", settings.graph_folder)
    tables = {
        "links": links,
        "entities": entities,
        "triples": triples,
        "utterances": utterances,
        "state_rows": state_rows,
    }
    about = {
        "built": _now(),
        "settings": {
            **{name: getattr(settings, name) for name in ("dataset", "encoder", "max_tokens", "leads", "seed")},
            "relations": {relation.name: relation.pid for relation in relations},
        },
        "sources": {
            "corpus": corpus.checksums,
            "wikidata": sparql.provenance(),
            "wikipedia": wikipedia and wikipedia.provenance(),
            "fetched": fetched,
        },
        "licences": {"corpus": corpus.credit, **LICENCES},
    }
    stage(write_graph)(settings.graph_folder, tables, states, about)


def _check_any_found(links: pd.DataFrame) -> None:
    """An empty or unrelated store answers every query without an error. Its graph must not replace a good one."""
    if (links["status"] == "not_found").all():
        raise WikimkgError(
            f"None of the {len(links):,} titles was found. Check that --sparql-url or --rdf holds Wikidata's films."
        )


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
