"""Why a film suits a dialogue: a path in the graph to something that was named, or a count from the training set."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import networkx as nx

from wikimkg.graph.examples import Context, read_dialogues
from wikimkg.graph.reader import Graph

_PHRASES = {
    "series": "part of {}",
    "director": "directed by {}",
    "cast_member": "with {}",
    "voice_actor": "with the voice of {}",
    "screenwriter": "written by {}",
    "genre": "in the genre {}",
    "production_company": "made by {}",
}
_PRECEDENCE = {relation: place for place, relation in enumerate(_PHRASES)}
# So many films share one of these that it says less than being named together does.
_BROAD = {"genre", "production_company", "country"}
LEAST_DIALOGUES = 3
LATEST_MENTIONS = 20


class Explainer:
    def __init__(self, graph: Graph) -> None:
        self._labels: list[str] = graph.entities["label"].tolist()
        self._entity_of_item = graph.entity_of_item
        self._facts = nx.DiGraph()
        self._facts.add_nodes_from(range(len(self._labels)))
        # Where two relations join one pair, the one that takes precedence is added last, and stays.
        triples = sorted(graph.triples.to_numpy().tolist(), key=lambda triple: -_precedence(triple[1]))
        index = graph.entity_index
        self._facts.add_edges_from((index[head], index[tail], {"relation": name}) for head, name, tail in triples)
        self._films_of_tail = dict(self._facts.in_degree)
        self._dialogues_of: dict[int, set[int]] = defaultdict(set)
        for dialogue in read_dialogues(graph, "train"):
            for item in (item for turn in dialogue.context for item in turn.items):
                self._dialogues_of[self._entity_of_item[item]].add(dialogue.dialogue)

    def reason(self, item: int, context: Context) -> str:
        """What the user named comes before what the assistant did, and the latest first."""
        turns = sorted(context, key=lambda turn: turn.role == "seeker")[::-1]
        named = list(dict.fromkeys(entity for turn in turns for entity in reversed(turn.entities)))
        return next(self._reasons(self._entity_of_item[item], named[:LATEST_MENTIONS]))

    def _reasons(self, film: int, named: list[int]) -> Iterator[str]:
        """Every true one, best first."""
        relations = {tail: edge["relation"] for tail, edge in self._facts.succ[film].items()}
        facts = sorted(relations, key=lambda tail: self._weakness(relations[tail], tail))
        narrow = [tail for tail in facts if relations[tail] not in _BROAD]
        yield from self._paths(film, narrow, named)
        dialogues = self._dialogues_of.get(film, set())
        together = Counter({other: len(dialogues & self._dialogues_of.get(other, set())) for other in named})
        for other, count in together.most_common(1):
            if count >= LEAST_DIALOGUES:
                yield f"named together with {self._labels[other]} in {count:,} training dialogues"
        yield from self._paths(film, facts, named)
        if len(dialogues) >= LEAST_DIALOGUES:
            yield f"named in {len(dialogues):,} training dialogues"
        yield from (self._phrase(film, tail) for tail in facts)
        yield "ranked high by the model, though the graph has no fact about it"

    def _paths(self, film: int, tails: list[int], named: list[int]) -> Iterator[str]:
        yield from (f"{self._phrase(film, tail)}, as mentioned" for tail in named if tail in tails)
        tails_of = {other: set(self._facts.successors(other)) for other in named}
        for tail in tails:
            for other in named:
                if tail in tails_of[other] and self._relation(other, tail) == self._relation(film, tail):
                    yield f"{self._phrase(film, tail)}, like {self._labels[other]}"

    def _weakness(self, relation: str, tail: int) -> tuple[int, int, str]:
        """A well-known person says more than an obscure one, and a narrow genre more than a wide one."""
        films = self._films_of_tail[tail]
        return _precedence(relation), films if relation in _BROAD else -films, self._labels[tail]

    def _relation(self, film: int, tail: int) -> str:
        return str(self._facts.edges[film, tail]["relation"])

    def _phrase(self, film: int, tail: int) -> str:
        relation = self._relation(film, tail)
        return _PHRASES.get(relation, f"its {relation.replace('_', ' ')} is {{}}").format(self._labels[tail])


def _precedence(relation: str) -> int:
    return _PRECEDENCE.get(relation, len(_PRECEDENCE))
