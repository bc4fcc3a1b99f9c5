"""The Wikidata properties that become relations."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from wikimkg.errors import WikimkgError


class Relation(NamedTuple):
    pid: str
    name: str
    tail_kind: str


DEFAULT_RELATIONS = (
    Relation("P161", "cast_member", "person"),
    Relation("P725", "voice_actor", "person"),
    Relation("P57", "director", "person"),
    Relation("P136", "genre", "genre"),
    Relation("P272", "production_company", "company"),
)
OPTIONAL_RELATIONS = (
    Relation("P58", "screenwriter", "person"),
    Relation("P162", "producer", "person"),
    Relation("P86", "composer", "person"),
    Relation("P179", "series", "series"),
    Relation("P495", "country", "country"),
    Relation("P921", "main_subject", "other"),
)


def choose_relations(properties: Iterable[str]) -> list[Relation]:
    """The defaults, plus each of `properties`: a known name or id, or any other as `P1040=film_editor`."""
    known = {key.casefold(): relation for relation in DEFAULT_RELATIONS + OPTIONAL_RELATIONS for key in relation[:2]}
    chosen = dict.fromkeys(DEFAULT_RELATIONS)
    for text in (part.strip() for option in properties for part in option.split(",")):
        if text.casefold() in known:
            relation = known[text.casefold()]
        elif custom := re.fullmatch(r"(p[1-9][0-9]*)=([a-z][a-z0-9_]*)", text.lower()):
            relation = Relation(
                custom[1].upper(), custom[2], known[custom[1]].tail_kind if custom[1] in known else "other"
            )
        else:
            names = ", ".join(relation.name for relation in OPTIONAL_RELATIONS)
            raise WikimkgError(
                f"Unknown property {text!r}. Use one of {names}, or an id and a name: P1040=film_editor."
            )
        if any(other != relation and (other.pid == relation.pid or other.name == relation.name) for other in chosen):
            raise WikimkgError(
                f"The property {text!r} repeats the id or the name of another. Leave it out or rename it."
            )
        chosen[relation] = None
    return [*DEFAULT_RELATIONS, *sorted(set(chosen) - set(DEFAULT_RELATIONS))]
