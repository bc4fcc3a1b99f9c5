import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikimkg.mentions.utterances import add_mentions, graph_finder
from wikimkg.titles import Film, catalogue_of, split_title

FILMS = [
    *["It (2017)", "Up (2009)", "Dune (1984)", "Dune (2021)", "The Matrix (1999)", "Toy Story (1995)", "1917 (2019)"],
    *["Toy Story 2 (1999)", "Scary Movie (2000)", "Get Out (2017)", "Amélie (2001)", "Romance (1986)"],
    *["Good Time (2017)", "Hitchcock (2012)", "Paul (2011)", "Airplane! (1980)", "Spider-Man (2002)"],
    *["Terminator 2: Judgment Day (1991)", "Star Wars: The Empire Strikes Back (1980)", "Godfather, The (1972)"],
]
PEOPLE = ["Tom Hanks", "Samuel L. Jackson", "Quentin Tarantino", "Alfred Hitchcock", "Will Power"]
GENRES = ["horror film", "romantic comedy", "comedy film", "science fiction film", "family film", "romance film"]

LINKS = catalogue_of(Film(name, *split_title(name)) for name in FILMS).assign(entity_id=FILMS)
ENTITIES = pd.DataFrame(
    [(name, name, name, "person") for name in PEOPLE] + [(name, name, name, "genre") for name in GENRES],
    columns=["entity_id", "qid", "label", "kind"],
)
TRIPLES = pd.DataFrame([(film, tail) for film in FILMS for tail in PEOPLE + GENRES], columns=["head", "tail"])
MARKED = pd.DataFrame({"split": ["train", "test", "test"], "item_ids": [["Dune (2021)"], *[["Dune (1984)"]] * 2]})
FINDER = graph_finder(LINKS, ENTITIES, TRIPLES, MARKED)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("something scary, or a rom-com", ["horror film", "romantic comedy"]),
        ("Romantic comedies and SCI-FI", ["romantic comedy", "science fiction film"]),
        ("a family movie", ["family film"]),
        ("I like Romance, mostly", ["romance film"]),
        ("tom hanks in Toy Story 2, then a comedy", ["Tom Hanks", "Toy Story 2 (1999)", "comedy film"]),
        ("Samuel Jackson is in Tarantino's best", ["Samuel L. Jackson", "Quentin Tarantino"]),
        ("my favourite Hitchcock film", ["Alfred Hitchcock"]),
        ("have you seen Hitchcock with Hopkins?", ["Hitchcock (2012)"]),
        ("Have you seen It?", ["It (2017)"]),
        ('my kids love "up"', ["Up (2009)"]),
        ("it (2017) was good", ["It (2017)"]),
        ("I thought Get Out was clever", ["Get Out (2017)"]),
        ("i loved amelie and watched the matrix", ["Amélie (2001)", "The Matrix (1999)"]),
        ("we saw 1917", ["1917 (2019)"]),
        ("I laughed at Scary Movie", ["Scary Movie (2000)"]),
        ("I want a scary movie", ["horror film"]),
        ("Airplane! (1980) or Spiderman", ["Airplane! (1980)", "Spider-Man (2002)"]),
        ("Terminator II, and toy story II", ["Terminator 2: Judgment Day (1991)", "Toy Story 2 (1999)"]),
        ("The Empire Strikes Back is the best", ["Star Wars: The Empire Strikes Back (1980)"]),
        ("I loved Ame\u0301lie, and up 2009", ["Amélie (2001)", "Up (2009)"]),
        ("Try these:\n1. Toy Story\n2. **Up**\n3. *Dune* (1984)", ["Toy Story (1995)", "Up (2009)", "Dune (1984)"]),
        ("I saw Toy Story 3 times", ["Toy Story (1995)"]),
        ("Try Dune, the 1984 one", ["Dune (1984)"]),
        ("I liked Toy Story Scary Movie (2000)", ["Toy Story (1995)", "Scary Movie (2000)"]),
        ("or the godfather", ["Godfather, The (1972)"]),
        ("Dune from 1984", ["Dune (1984)"]),
        ("I watched Dune", ["Dune (2021)"]),  # the one that the training dialogues mark most
    ],
)
def test_found(text, expected):
    assert [mention.name.entity_id for mention in FINDER.find(text)] == expected


@pytest.mark.parametrize(
    "text",
    [
        "It was great. Up to you!",
        "I have seen it, and I will look it up",
        "I LOVED IT",
        "I Have Seen It Many Times",
        "I never get out much, but have a good time",
        "my family is well",
        "he was born in 1917",
        "it takes will power",
        "I like Paul Bettany",
        "I saw Dune (2000)",
        "toy. Story",
        "Try Toy Story 3",
        "Try The Matrix Reloaded",
        "Try Spider-Man: No Way Home",
        "Have you seen Up in the Air?",
        "Try Dune 2000",
        "we broke up in 2009",
        "I saw it in 2017",
    ],
)
def test_ordinary_words_need_evidence(text):
    assert list(FINDER.find(text)) == []


@settings(derandomize=True, database=None)
@given(st.lists(st.sampled_from([*FILMS, *PEOPLE, "scary", "seen", "It", "'s", '"', " ", ". ", "\n", "ß", "\u0301"])))
def test_mentions_come_in_order(pieces):
    starts = [mention.start for mention in FINDER.find("".join(pieces))]
    assert starts == sorted(set(starts))


def mentions_in(texts, marks_films, **marks):
    utterances = pd.DataFrame({"conversation_id": "1", "split": "test", "text": texts, **marks})
    return add_mentions(utterances, LINKS, ENTITIES, TRIPLES, marks_films)


def test_marked_films_join_the_rest_in_order_and_are_not_read_again():
    text = "Tom Hanks or Scary Movie (2000) or horror"
    marked = {"item_ids": [["Scary Movie (2000)", "Up (2009)"]], "item_spans": [[(13, 31), ()]]}
    utterances = mentions_in([text], marks_films=True, **marked)
    assert utterances["entity_ids"][0] == ["Tom Hanks", "Scary Movie (2000)", "horror film", "Up (2009)"]


def test_films_in_plain_text_become_the_marks_of_a_corpus_that_has_none():
    unmarked = {"item_ids": [[]] * 3, "item_spans": [[]] * 3}
    utterances = mentions_in(["I watched Dune", "Try Dune (2021)!", "I watched Dune"], marks_films=False, **unmarked)
    # A namesake that the dialogue has named is preferred, but a later message changes no earlier one.
    assert utterances["item_ids"].tolist() == [["Dune (1984)"], ["Dune (2021)"], ["Dune (2021)"]]
    assert utterances["item_spans"].tolist() == [[(10, 14)], [(4, 8)], [(10, 14)]]
