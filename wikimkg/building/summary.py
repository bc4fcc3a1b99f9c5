"""A graph in a few figures, for the terminal and for Prefect's UI."""

import pandas as pd
lazy import networkx as nx

from wikimkg.graph.reader import Graph
from wikimkg.linking.review import doubtful_links


def summarise(graph: Graph) -> dict[str, str]:
    network = nx.Graph()
    network.add_nodes_from(graph.entities["entity_id"])
    network.add_edges_from(zip(graph.triples["head"], graph.triples["tail"], strict=True))
    largest = max(map(len, nx.connected_components(network)))
    dialogues = graph.utterances.drop_duplicates("conversation_id")
    return {
        **summarise_links(graph.links),
        "Entities": _counts(graph.entities["kind"]),
        "Descriptions": _counts(graph.entities["description_source"]),
        "Triples": _counts(graph.triples["relation"]),
        "Connected": f"{largest / len(network):.1%} of entities are in the largest component",
        "Dialogues": _counts(dialogues["split"]),
        "Mentions": f"{graph.utterances['entity_ids'].map(len).sum():,} in {len(graph.utterances):,} utterances",
    }


def summarise_links(links: pd.DataFrame) -> dict[str, str]:
    return {
        "Films": _counts(links["status"]),
        "Doubtful": f"{len(doubtful_links(links)):,} links, which `wikimkg review` lists",
    }


def _counts(values: pd.Series) -> str:
    parts = ", ".join(f"{count:,} {value}" for value, count in values.value_counts().items())
    return f"{len(values):,} ({parts})" if parts else "0"
