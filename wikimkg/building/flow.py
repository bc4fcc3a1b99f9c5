"""The Prefect flow. Each task wraps one plain stage."""

import logging
from pathlib import Path

import pandas as pd
from prefect import flow, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE

from wikimkg.building.entities import describe_entities, fetch_triples
from wikimkg.building.relations import choose_relations
from wikimkg.building.settings import BuildSettings, Dataset
from wikimkg.building.summary import summarise
from wikimkg.corpora.corpus import Corpus
from wikimkg.corpora.custom import read_custom
from wikimkg.corpora.download import download_corpus
from wikimkg.corpora.inspired import read_inspired
from wikimkg.corpora.redial import read_redial
from wikimkg.errors import WikimkgError
from wikimkg.folders import claimed, replacing
from wikimkg.graph.encoding import DescriptionEncoder
from wikimkg.graph.reader import Graph
from wikimkg.graph.schema import OVERRIDES
from wikimkg.graph.writer import check_graph_destination, write_graph
from wikimkg.linking.job import found_nothing, link_with_overrides
from wikimkg.mentions.utterances import add_mentions, count_mentions
from wikimkg.sample.dialogues import read_sample
from wikimkg.wikimedia.snapshot import SNAPSHOT, Snapshot, now
from wikimkg.wikimedia.source import open_snapshot, open_wikidata, open_wikipedia

log = logging.getLogger(__name__)
logging.getLogger("wikimkg").setLevel(logging.getLogger("wikimkg").level or logging.INFO)  # for Prefect's UI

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
    dialogues: list[Path] | None = None,
    out: Path | None = None,
    encoder: str = BuildSettings.encoder,
    max_tokens: int = BuildSettings.max_tokens,
    properties: list[str] | None = None,
    leads: bool = BuildSettings.leads,
    seed: int = BuildSettings.seed,
    overrides: Path | None = None,
    fuzzy: bool = BuildSettings.fuzzy,
    sparql_url: str = BuildSettings.sparql_url,
    wikipedia_url: str = BuildSettings.wikipedia_url,
    contact: str | None = None,
    rdf: Path | None = None,
    snapshot: Path | None = None,
    refresh: bool = BuildSettings.refresh,
) -> dict[str, str]:
    """Link a dialogue corpus's films to Wikidata, and write a knowledge graph with Wikipedia's descriptions."""
    dialogues, properties = dialogues or [], properties or []
    settings = BuildSettings(**locals())  # the parameters are its fields, so no other name may be set above
    settings.check()
    settings.check_contact()
    with claimed(settings.graph_folder):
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
    if settings.dataset == "custom":
        if not settings.data:
            raise WikimkgError("--dataset custom needs --data: your list of films, or the folder that holds it.")
        return read_custom(settings.data, settings.dialogues, settings.seed)
    read = {"redial": read_redial, "inspired": read_inspired}[settings.dataset]
    return read(settings.data or download_corpus(settings.dataset), settings.seed)


def _build(settings: BuildSettings) -> None:
    folder, relations = settings.graph_folder, choose_relations(settings.properties)

    # Whatever can fail on bad input comes before the long work.
    log.info("Reading the %s corpus", settings.dataset)
    corpus = stage(read_corpus)(settings)
    log.info("Loading the encoder %s", settings.encoder)
    encoder = DescriptionEncoder(settings.encoder, settings.max_tokens)
    snapshot = open_snapshot(settings, folder, folder / SNAPSHOT)
    sparql = open_wikidata(settings, snapshot)
    wikipedia = open_wikipedia(settings, snapshot) if settings.leads else None
    if wikipedia:
        wikipedia.check()

    links = stage(link_with_overrides)(corpus.catalogue, settings, sparql, snapshot, folder / OVERRIDES)
    _check_any_found(links, snapshot)
    log.info("Fetching the properties of %s films", f"{links['qid'].nunique():,}")
    triples = stage(fetch_triples)(links, relations, sparql)
    log.info("Fetching names and descriptions")
    entities = stage(describe_entities)(links, triples, relations, sparql, wikipedia)
    log.info("Finding mentions in %s utterances", f"{len(corpus.utterances):,}")
    utterances = stage(add_mentions)(corpus.utterances, links, entities, triples, corpus.marks_films)
    state_rows, states = stage(DescriptionEncoder.encode)(encoder, entities, folder)

    log.info("Writing %s", folder)
    tables = {
        "links": count_mentions(links, utterances),
        "entities": entities,
        "triples": triples,
        "utterances": utterances,
        "state_rows": state_rows,
    }
    recorded = ("dataset", "encoder", "max_tokens", "leads", "fuzzy", "seed")
    about = {
        "built": now(),
        "settings": {
            **{name: getattr(settings, name) for name in recorded},
            "relations": {relation.name: relation.pid for relation in relations},
        },
        "sources": {
            "corpus": corpus.checksums,
            "encoder": encoder.checksum,
            "wikidata": sparql.provenance(),
            "wikipedia": wikipedia and wikipedia.provenance(),
        },
        "licences": {"corpus": corpus.credit, **LICENCES},
    }
    with replacing(folder) as draft:
        stage(write_graph)(draft, tables, states, about)
        snapshot.save(draft / SNAPSHOT)
    snapshot.discard_journal()


def _check_any_found(links: pd.DataFrame, snapshot: Snapshot) -> None:
    """Such a graph must not replace a good one, nor its answers be kept."""
    if found_nothing(links):
        snapshot.discard_journal()
        raise WikimkgError(
            f"None of the {len(links):,} titles was found. "
            "Check them with `wikimkg link`, and that --sparql-url or --rdf holds Wikidata's films."
        )
