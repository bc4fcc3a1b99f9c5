"""Synthetic dialogues about the sample's films, from templates. Scores on them say nothing about real people."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pyoxigraph import Literal, parse

from wikimkg.corpora.corpus import Corpus, Dialogue, Role, assemble, catalogue_of_names
from wikimkg.corpora.redial import write_out
from wikimkg.sample import FILMS
from wikimkg.titles import full_title

CREDIT = "Synthetic dialogues, made from templates by wikimkg. MIT licence."
DIALOGUES = {"train": 500, "test": 100}

_GREETINGS = ["Hi! What are you in the mood for?", "Hello, what can I find for you?", "Hey there. What do you like?"]
_BY_GENRE = ["I'm after a good {} movie.", "Know any {} films?", "Tonight I want a {} flick."]
_BY_PERSON = ["I'll watch anything by or with {}.", "I'm a big fan of {}.", "Got something from {}?"]
_BY_FILM = ["I really enjoyed @{}.", "Something like @{}, please.", "Last week I saw @{} and loved it."]
_OFFERS = ["Have you seen @{}?", "You might like @{}.", "Then try @{}.", "How about @{}?"]
_MORE = ["Seen that one. Anything else?", "Sounds good. One more?", "Nice. What else is like that?"]
_THANKS = ["Thanks, I'll watch it!", "Great, that's my evening sorted.", "Perfect, thank you."]
_EVERYDAY_GENRES = {"horror": "scary", "romantic comedy": "rom-com", "science fiction": "sci-fi", "comedy": "funny"}


@dataclass(frozen=True)
class _Film:
    item_id: str
    name: str
    genres: list[str]
    people: list[str]


def read_sample(seed: int) -> Corpus:
    films = _read_films()
    names = {film.item_id: film.name for film in films}
    dice = random.Random(0)  # `seed` picks the validation dialogues only, as for any corpus
    splits = [split for split, count in DIALOGUES.items() for _ in range(count)]
    dialogues = [
        Dialogue(
            f"synthetic-{number:04}", split, FILMS.name, [write_out(*line, names) for line in _script(films, dice)]
        )
        for number, split in enumerate(splits, 1)
    ]
    return assemble(catalogue_of_names(names), dialogues, seed, CREDIT, {})


def _script(films: Sequence[_Film], dice: random.Random) -> list[tuple[Role, str]]:
    """A seeker who has one film in mind, and a recommender who offers those most like it."""
    liked = dice.choice(films)
    genre, person = liked.genres[0], dice.choice(liked.people)
    wish, pool = dice.choice(
        [
            (
                dice.choice(_BY_GENRE).format(_EVERYDAY_GENRES.get(genre, genre)),
                [f for f in films if genre in f.genres],
            ),
            (dice.choice(_BY_PERSON).format(person), [f for f in films if person in f.people]),
            (dice.choice(_BY_FILM).format(liked.item_id), [f for f in films if f is not liked]),
        ]
    )

    def likeness(film: _Film) -> float:
        shared_people, shared_genres = set(film.people) & set(liked.people), set(film.genres) & set(liked.genres)
        return 2 * len(shared_people) + len(shared_genres) + 1.5 * dice.random()

    script: list[tuple[Role, str]] = [("recommender", dice.choice(_GREETINGS))]
    for film in sorted(pool, key=likeness, reverse=True)[: dice.randint(2, 3)]:
        script += [("seeker", wish), ("recommender", dice.choice(_OFFERS).format(film.item_id))]
        wish = dice.choice(_MORE)
    return [*script, ("seeker", dice.choice(_THANKS))]


def _read_films() -> list[_Film]:
    facts: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for triple in parse(path=FILMS):
        value = triple.object.value if isinstance(triple.object, Literal) else str(triple.object)
        facts[str(triple.subject)][triple.predicate.value.rpartition("/")[2]].append(value)

    def label(node: str) -> str:
        return facts[node]["rdf-schema#label"][0]

    return [
        _Film(
            item_id=str(number),
            name=full_title(label(node), int(facts[facts[node]["P577"][0]]["P577"][0][:4])),
            genres=[label(genre).removesuffix(" film") for genre in facts[node]["P136"]],
            people=[label(person) for pid in ("P57", "P161", "P725") for person in facts[node][pid]],
        )
        for number, node in enumerate([node for node in facts if facts[node]["P31"]], 1)
    ]
