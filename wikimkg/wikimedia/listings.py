"""The names of whole groups of films, for matching titles that no exact look-up finds.

These are the only queries that start from a class. Each group is cut into 256 parts by a hash of the item, so that one
that times out can be split however many of its films share a date.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from string.templatelib import Template

from pyoxigraph import Literal, NamedNode

from wikimkg.wikimedia.sparql import Sparql
from wikimkg.wikimedia.wikidata import nodes

YEARS_PER_QUERY = 10
PARTS = [f"{number:02x}" for number in range(256)]

_DATE_TIME = NamedNode("http://www.w3.org/2001/XMLSchema#dateTime")


def names_by_year(sparql: Sparql, classes: Collection[str], years: Collection[int]) -> dict[int, set[str]]:
    """The labels, aliases and articles' titles of the works that came out in each year."""

    def query(batch: Sequence[str]) -> Template:
        asked = sorted({int(key[:4]) for key in batch})
        start, end = ([Literal(f"{year}-01-01T00:00:00Z", datatype=_DATE_TIME)] for year in (asked[0], asked[-1] + 1))
        return t"""SELECT ?key ?en ?mul ?alias ?title WHERE {{
          {{ SELECT DISTINCT ?key ?item WHERE {{
            {{ SELECT DISTINCT ?class WHERE {{ VALUES ?root {{ {nodes(classes)} }} ?class wdt:P279* ?root }} }}
            ?item wdt:P31 ?class ; wdt:P577|wdt:P580 ?date
            FILTER(?date >= {start} && ?date < {end} && YEAR(?date) IN ({map(Literal, asked):,}))
            BIND(CONCAT(STR(YEAR(?date)), " ", SUBSTR(MD5(STR(?item)), 1, 2)) AS ?key)
            FILTER(?key >= {[Literal(batch[0])]} && ?key <= {[Literal(batch[-1])]})
          }} }}
          OPTIONAL {{ ?item rdfs:label ?en FILTER(LANG(?en) = "en") }}
          OPTIONAL {{ ?item rdfs:label ?mul FILTER(LANG(?mul) = "mul") }}
          OPTIONAL {{ ?item skos:altLabel ?alias FILTER(LANG(?alias) = "en") }}
          OPTIONAL {{ ?page schema:about ?item ; schema:isPartOf ?site ; schema:name ?title
                      FILTER(?site = <https://en.wikipedia.org/>) }}
        }}"""

    keys = [f"{year} {part}" for year in years for part in PARTS]
    names: dict[int, set[str]] = defaultdict(set)
    for key, rows in sparql.select("films by year", query, keys, YEARS_PER_QUERY * len(PARTS)).items():
        names[int(key[:4])].update(name for row in rows for name in row.values())
    return names


def article_titles(sparql: Sparql, classes: Collection[str]) -> set[str]:
    """The titles of the works' articles in the English Wikipedia."""

    def query(batch: Sequence[str]) -> Template:
        return t"""SELECT ?key ?title WHERE {{
          {{ SELECT DISTINCT ?key ?item WHERE {{
            {{ SELECT DISTINCT ?class WHERE {{ VALUES ?root {{ {nodes(classes)} }} ?class wdt:P279* ?root }} }}
            ?item wdt:P31 ?class
            BIND(SUBSTR(MD5(STR(?item)), 1, 2) AS ?key)
            FILTER(?key >= {[Literal(batch[0])]} && ?key <= {[Literal(batch[-1])]})
          }} }}
          ?page schema:about ?item ; schema:isPartOf ?site ; schema:name ?title
          FILTER(?site = <https://en.wikipedia.org/>)
        }}"""

    found = sparql.select("films with an article", query, PARTS, len(PARTS) // 4)
    return {row["title"] for rows in found.values() for row in rows}
