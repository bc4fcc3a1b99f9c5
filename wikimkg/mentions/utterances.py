"""The stage that adds to each utterance what it mentions."""

import math
from collections import Counter, defaultdict
from itertools import chain
from operator import itemgetter

import pandas as pd

from wikimkg.mentions.finder import MentionFinder
from wikimkg.mentions.names import Name, film_names, genre_names, person_names
from wikimkg.titles import films_of

# Where a corpus marks its films, few are left unmarked, so a title in plain text needs more evidence.
ODDS_IF_MARKED = 1.0
FITTED_FILMS = 7000  # the size of the catalogue that the evidence's weights come from


def add_mentions(
    utterances: pd.DataFrame, links: pd.DataFrame, entities: pd.DataFrame, triples: pd.DataFrame, marks_films: bool
) -> pd.DataFrame:
    """Add entity_ids: the marked films and whatever else the text names, in order.

    In a corpus that marks no films, those found in the text become its item_ids. No later message bears on one.
    """
    finder = graph_finder(links, entities, triples, utterances, marks_films)
    entity_of = dict(zip(links["item_id"], links["entity_id"], strict=True))
    recent_in: dict[str, dict[str, int]] = defaultdict(dict)
    rows: list[tuple[object, object, list[str]]] = []
    for dialogue, text, item_ids, spans in utterances[["conversation_id", "text", "item_ids", "item_spans"]].to_numpy():
        mentions = list(finder.find(text, [span for span in spans if span], recent_in[dialogue]))
        placed = [(mention.start, mention.name.entity_id) for mention in mentions]
        in_text = {entity_id for _, entity_id in placed}
        for item_id, span in zip(item_ids, spans, strict=True):
            if span or entity_of[item_id] not in in_text:
                placed.append((span[0] if span else len(text), entity_of[item_id]))
        if not marks_films:
            films = [mention for mention in mentions if mention.name.item_id is not None]
            item_ids, spans = [film.name.item_id for film in films], [(film.start, film.end) for film in films]
        entity_ids = [entity_id for _, entity_id in sorted(placed, key=itemgetter(0))]
        recent_in[dialogue].update(dict.fromkeys(entity_ids, len(rows)))
        rows.append((item_ids, spans, entity_ids))
    found = pd.DataFrame(rows, utterances.index, ["item_ids", "item_spans", "entity_ids"])
    return utterances.drop(columns=found.columns, errors="ignore").join(found)


def count_mentions(links: pd.DataFrame, utterances: pd.DataFrame) -> pd.DataFrame:
    """With no dialogues, the catalogue's own counts stand."""
    if utterances.empty:
        return links
    counts = Counter(chain.from_iterable(utterances["item_ids"]))
    return links.assign(mentions=[counts[item_id] for item_id in links["item_id"]])


def graph_finder(
    links: pd.DataFrame,
    entities: pd.DataFrame,
    triples: pd.DataFrame,
    utterances: pd.DataFrame,
    marks_films: bool = False,
) -> MentionFinder:
    """A title that several films share means the one most marked in the training dialogues, or else the best known."""
    marked = Counter(chain.from_iterable(utterances.loc[utterances["split"] == "train", "item_ids"]))
    credits, facts = Counter(triples["tail"]), Counter(triples["head"])
    films = sorted(
        zip(films_of(links), links["entity_id"], strict=True),
        key=lambda pair: (-marked[pair[0].item_id], -pair[0].mentions, -facts[pair[1]], pair[0].item_id),
    )

    def labels(kind: str) -> dict[str, str]:
        chosen = entities[(entities["kind"] == kind) & entities["qid"].notna()]
        return dict(zip(chosen["entity_id"], chosen["label"], strict=True))

    film_labels = labels("film")
    named_films = [
        (
            Name(entity_id, "film", film.year, film.item_id, facts[entity_id]),
            [film.title, film_labels.get(entity_id, film.title)],
        )
        for film, entity_id in films
    ]
    # The fewer the films, the likelier each is to come up.
    least_odds = max(-1, 0.3 * math.log(len(links) / FITTED_FILMS)) + ODDS_IF_MARKED * marks_films
    return MentionFinder(
        chain(genre_names(labels("genre"), credits), person_names(labels("person"), credits), film_names(named_films)),
        least_odds,
    )
