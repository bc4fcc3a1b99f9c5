"""How many of a source's claims about linked films are triples of a graph, and whether any triple dangles."""

from pathlib import Path

import cyclopts
import pandas as pd

from wikimkg import open_graph


def main(graph: Path, claims: Path) -> None:
    """Compare a graph with its source.

    Args:
        graph: The graph folder.
        claims: A Parquet file of the source's claims: subject, property and object.
    """
    built = open_graph(graph)
    name_of = {pid: name for name, pid in built.manifest["settings"]["relations"].items()}
    films, entities = set(built.links["qid"].dropna()), set(built.entities["entity_id"])
    expected = {
        (film, name_of[pid], value)
        for film, pid, value in pd.read_parquet(claims)[["subject", "property", "object"]].to_numpy()
        if film in films and pid in name_of
    }
    triples = set(map(tuple, built.triples.to_numpy()))
    print(f"{len(expected & triples):,} of {len(expected):,} claims are triples")
    print(f"{len(triples - expected):,} triples are not claims")
    print(f"{sum(not {head, tail} <= entities for head, _, tail in triples):,} triples dangle")
    print(f"{built.links['entity_id'].isin(entities).sum():,} of {len(built.links):,} films have an entity")


if __name__ == "__main__":
    cyclopts.run(main)
