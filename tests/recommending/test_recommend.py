import json

import pandas as pd
import pytest

import wikimkg
from tests import toy
from wikimkg import cli
from wikimkg.errors import WikimkgError
from wikimkg.evaluation.table import END, START
from wikimkg.graph.examples import Turn
from wikimkg.graph.reader import Graph
from wikimkg.recommending.reasons import Explainer
from wikimkg.training.settings import TrainSettings
from wikimkg.training.trainer import train_model

TITLES = {0: "Alien", 1: "Blade Runner", 7: "Gladiator", 19: "Alien"}
LABELS = {"Q100": "horror film", "Q101": "drama film", "Q102": "comedy film", "Q200": "Ridley Scott"}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    """Whoever names film n is recommended film n + 1. m0 and m19 are one film, and m18 is unlinked."""
    rows = [
        row
        for split, copies in (("train", 4), ("valid", 1), ("test", 1))
        for copy in range(copies)
        for n in range(17)
        for row in toy.utterance_rows(f"{split}{copy}-{n:02}", split, [("seeker", [n], "hi"), ("recommender", [n + 1])])
    ]
    tables = toy.tables(rows)
    links, entities = tables["links"], tables["entities"].set_index("entity_id", drop=False)
    links.loc[list(TITLES), "title"] = list(TITLES.values())
    links.loc[19, "entity_id"] = "Q0"
    entities["label"] = pd.Series(dict(zip(links["entity_id"], links["title"], strict=True)) | LABELS)
    entities["label"] = entities["label"].fillna(entities["entity_id"])
    entities["kind"] = ["film"] * 20 + ["genre"] * 3 + ["person"] * 7
    tables |= {"entities": entities.reset_index(drop=True), "triples": tables["triples"].query("head != 'Q18'")}
    return toy.save_graph(tmp_path_factory.mktemp("films") / "graph", tables)


@pytest.fixture(scope="module")
def runs(graph, tiny_bert):
    options = {
        "model": "turnrec",
        "history_encoder": str(tiny_bert),
        "pretrain_epochs": 2,
        "batch_size": 8,
        "epochs": 3,
    }
    return [train_model(TrainSettings(graph=graph, out=graph.with_name(str(n)), seed=n, **options)) for n in range(2)]


@pytest.fixture(scope="module")
def advisor(runs):
    return wikimkg.open_run(runs[0])


@pytest.fixture
def command(capsys):
    def command(*arguments):
        cli.app([*map(str, arguments)], result_action="return_value")
        return capsys.readouterr().out

    return command


def test_a_named_film_leads_to_the_next_and_is_left_out_under_both_its_ids(runs):
    films = wikimkg.recommend(str(runs[0]), "I loved Alien", top=99)
    assert (films[0].item_id, films[0].title, films[0].year) == ("m1", "Blade Runner", 2000)
    assert {film.item_id for film in films} == {f"m{n}" for n in range(1, 19)}
    scores = [film.score for film in films]
    assert scores == sorted(scores, reverse=True)
    assert sum(scores) == pytest.approx(1)


@pytest.mark.parametrize("chat", ["", "anything good?", [], [{"role": "system", "content": "You recommend films"}]])
def test_a_chat_that_names_no_film_gets_each_film_once(advisor, chat):
    assert len(advisor.recommend(chat)) == 10
    assert [film.title for film in advisor.recommend(chat, top=99)].count("Alien") == 1


def test_messages_become_the_protocols_turns(advisor):
    said = [("User", "I loved Alien"), ("user", "and  Ridley Scott"), ("assistant", "Try Gladiator (2000)")]
    chat = [{"role": role, "content": content} for role, content in said]
    assert advisor.context_of(wikimkg.corpora.custom.messages_of(chat)) == (
        Turn("seeker", "I loved Alien and Ridley Scott", (0,), (0, 23)),
        Turn("recommender", "Try Gladiator (2000)", (7,), (7,)),
    )
    assert not {"Alien", "Gladiator"} & {film.title for film in advisor.recommend(chat, top=99)}


@pytest.mark.parametrize(
    ("film", "named", "reason"),
    [
        (7, [0], "directed by Ridley Scott, like Alien"),
        (7, [0, 23], "directed by Ridley Scott, as mentioned"),
        (1, [0], "named together with Alien in 4 training dialogues"),
        (3, [0], "in the genre horror film, like Alien"),
        (3, [20], "in the genre horror film, as mentioned"),
        (5, [0], "named in 8 training dialogues"),
        (18, [0], "ranked high by the model, though the graph has no fact about it"),
    ],
)
def test_a_reason_is_the_most_telling_true_one(graph, film, named, reason):
    assert Explainer(Graph(graph)).reason(film, (Turn("seeker", "", (), tuple(named)),)) == reason


@pytest.mark.parametrize(
    ("chat", "top", "message"),
    [
        (["I loved Alien"], 1, "messages.0: .* Give a text, or messages like"),
        (None, 1, "Give a text"),
        ([{"role": "critic", "content": "no"}], 1, "Make it user or assistant"),
        ("x" * 100_001, 1, "at most 100000"),
        ([{"role": "user", "content": "hi"}] * 10_001, 1, "the limit is 10,000"),
        ("hi", 0, "--top is 0"),
    ],
    ids=range(6),
)
def test_a_bad_request_is_refused(advisor, chat, top, message):
    with pytest.raises(WikimkgError, match=message):
        advisor.recommend(chat, top)


def test_the_command_answers_a_text_and_a_file_as_python_does(runs, advisor, command, tmp_path):
    assert command("recommend", runs[0], "I loved Alien", "--top", 1) == (
        "  1. Blade Runner (2000): named together with Alien in 4 training dialogues\n"
    )
    texts = {"7": "I loved Alien", "\x1b[2J": "I loved Gladiator"}
    lines = (json.dumps({"id": id_, "messages": [{"role": "user", "content": text}]}) for id_, text in texts.items())
    (file := tmp_path / "chats.jsonl").write_text("\n".join(lines))
    answers = map(json.loads, command("recommend", runs[0], "--dialogues", file, "--top", 1, "--json").splitlines())
    assert {answer["id"]: [film["item_id"] for film in answer["items"]] for answer in answers} == {
        id_: [advisor.recommend(text)[0].item_id] for id_, text in texts.items()
    }
    assert "\x1b" not in command("recommend", runs[0], "--dialogues", file)
    for arguments in ([], ["hi", "--dialogues", file]):
        with pytest.raises(WikimkgError, match="but not both"):
            command("recommend", runs[0], *arguments)


def test_a_run_and_its_rankings_do_not_differ(runs, command, tmp_path):
    report = json.loads(command("evaluate", runs[0], "--json", "--rankings", file := tmp_path / "ours.parquet"))
    assert json.loads(command("evaluate", file, "--graph", runs[0] / "graph", "--json"))["new"] == report["new"]
    rows = json.loads(command("compare", runs[0], file, "--json"))
    assert {(row["difference_low"], row["difference_high"]) for row in rows if row["variant"] == str(file)} == {(0, 0)}
    assert str(runs[1]) in command("compare", *runs)


def test_the_table_averages_seeds_and_replaces_only_its_own_lines(runs, command, tmp_path):
    (page := tmp_path / "README.md").write_text(f"Before {START}\n{START}\nold\n{END}\nAfter \\1\n")
    table = command("table", *runs, "--into", page)
    assert page.read_text() == f"Before {START}\n{START}\n\n{table}\n{END}\nAfter \\1\n"
    mean = sum(json.loads(command("evaluate", run, "--json"))["all"]["recall@1"] for run in runs) / 2
    assert "17 targets, 17 new. Graph by random | `turnrec` on bert" in table
    assert f", 2 seeds | {mean:.3f} / " in table
    assert "| Echo | 0.000 / 0.000 / 0.000 |" in table
    with pytest.raises(WikimkgError, match="same settings and seed"):
        command("table", runs[0], runs[0])
    page.write_text("No marks")
    with pytest.raises(WikimkgError, match="no one place for the table"):
        command("table", runs[0], "--into", page)
