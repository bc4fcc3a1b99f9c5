"""A few dialogues in ReDial's format, and what a fake Wikimedia knows of their films."""

import json

from tests.fake_wikimedia import item

CATALOGUE = """\
movieId,movieName,nbMentions
1,Alien  (1979),3
2,Amélie (2001),1
3,Up (2009),1
4,Home Video,1
5,Alien (1979),0
"""


def dialogue(id_, *messages):
    """A message that starts with ">" is the recommender's."""
    return {
        "conversationId": id_,
        "initiatorWorkerId": 1,
        "respondentWorkerId": 2,
        "movieMentions": [],
        "messages": [
            {"text": text.removeprefix(">"), "senderWorkerId": 1 + text.startswith(">"), "timeOffset": 10 * position}
            for position, text in enumerate(messages)
        ],
    }


def save_redial(folder, **splits):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "movies_with_mentions.csv").write_text(CATALOGUE, encoding="utf-8")
    splits = {
        "train": [
            dialogue("10", "Something scary with sigourney weaver, like @1", ">Try @4", ">or @3"),
            dialogue("11", "I gave up on it", ">Have you seen Up? Or @2"),
        ],
        "test": [dialogue("12", "Hi", ">@5")],
    } | splits
    for split, dialogues in splits.items():
        (folder / f"{split}_data.jsonl").write_text("".join(json.dumps(record) + "\n" for record in dialogues))
    return folder


def fill(wikimedia):
    wikimedia.load(
        item(
            "Q1",
            "Alien",
            years=[1979],
            page="Alien (film)",
            more="wdt:P136 wd:Q20 ; wdt:P161 wd:Q10 ; wdt:P57 wd:Q11 ; wdt:P272 wd:Q30 ; wdt:P58 wd:Q13",
        ),
        item("Q2", "Amélie", years=[2001], more='schema:description "2001 French film"@en'),
        item("Q3", "Up", years=[2009], page="Up (2009 film)", more="wdt:P725 wd:Q12"),
        item("Q10", "Sigourney Weaver", instance_of="Q5", language="mul"),
        item("Q11", "Ridley Scott", instance_of="Q5"),
        item("Q12", "Ed Asner", instance_of="Q5"),
        item("Q13", "Dan O'Bannon", instance_of="Q5"),
        item("Q20", "horror film", instance_of="Q201658"),
        item("Q30", "Brandywine Productions", instance_of="Q1762059"),
    )
    wikimedia.add_page("Alien (film)", "Alien is a film.\nIt is set in space.", "Q1")
    wikimedia.add_page("Up (2009 film)", "", "Q3")
