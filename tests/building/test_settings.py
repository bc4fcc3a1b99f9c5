import inspect
from dataclasses import asdict

import pytest

from wikimkg.building.flow import build_wikimkg
from wikimkg.building.relations import choose_relations
from wikimkg.building.settings import BuildSettings
from wikimkg.errors import WikimkgError


def test_the_flows_parameters_are_the_settings():
    defaults = {name: parameter.default for name, parameter in inspect.signature(build_wikimkg.fn).parameters.items()}
    assert defaults == asdict(BuildSettings()) | {"properties": None, "dialogues": None}


def test_further_properties():
    relations = choose_relations(["Screenwriter, p86", "P1040=film_editor", "director"])
    assert [relation.name for relation in relations[5:]] == ["film_editor", "screenwriter", "composer"]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"properties": ["P1> }"]}, "Unknown property"),
        ({"properties": ["P57=boss"]}, "repeats"),
        ({"sparql_url": "file:///films.ttl"}, "--sparql-url must be"),
        ({"wikipedia_url": "127.0.0.1:80/api"}, "--wikipedia-url must be"),
        ({"sparql_url": "http://127.0.0.1:port/"}, "--sparql-url must be"),
        ({"sparql_url": "http://me:secret@127.0.0.1/"}, "user name"),
        ({"contact": "me@example.org\r\nX-Other: 1"}, "email address or a URL"),
        ({"max_tokens": 0}, "at least 3"),
        ({"rdf": "films.ttl", "sparql_url": "http://127.0.0.1/"}, "Give one"),
        ({"snapshot": "kept", "refresh": True}, "Give one"),
        ({"dialogues": ["chats.jsonl"]}, "--dataset custom"),
    ],
)
def test_a_wrong_setting_is_refused(setting, message):
    with pytest.raises(WikimkgError, match=message):
        BuildSettings(**setting).check()


def test_the_contact_may_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("WIKIMKG_CONTACT", "me@example.org")
    assert BuildSettings().operator == "me@example.org"
    assert BuildSettings(contact="you@example.org").operator == "you@example.org"
