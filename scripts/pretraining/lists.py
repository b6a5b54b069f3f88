"""The open name lists: evidence for the first model, and names that stand in for mentions in the second."""

import gzip
import random

from namelore import Document, Entity
from namelore.formats.lists import Names
from namelore.gazetteer.index import build_index

ENGLISH = {
    "wikidata-buildings": "LOC", "wikidata-cities": "LOC", "wikidata-companynames": "ORG",
    "wikidata-movies": "WORK", "wikidata-music-artists": "PER", "wikidata-persons": "PER",
    "wikidata-sportsteams": "ORG", "wikidata-tvshows": "WORK", "wikipedia-location-redirects": "LOC",
    "wikipedia-locations": "LOC", "wikipedia-organization-redirects": "ORG", "wikipedia-organizations": "ORG",
}  # fmt: skip


def _lines(path):
    with gzip.open(path, "rt", encoding="utf-8-sig") as stream:
        return [
            line.strip("\r\n")
            for line in stream
            if line.strip() and not line.startswith("# ") and len(line) < 200
        ]


def english(data, name):
    return _lines(data / "names" / "en" / f"{name}.txt.gz")


def world(data, name):
    """Rows of name, type and count."""
    rows = (line.split("\t") for line in _lines(data / "names" / "world" / f"{name}.tsv.gz"))
    return [(row[0], row[1], int(row[2] or 0)) for row in rows]


def index_of(lists):
    """An index of (label, names) pairs, each a list of its own."""
    return build_index(
        (f"list {n}", Names(names, [label] * len(names))) for n, (label, names) in enumerate(lists)
    )


def evidence(data):
    """Every list under a label of its own, with cities and given names apart by how well known they are."""
    lists = {name: english(data, name) for name in ENGLISH}
    for source in ("geonames", "given", "popular", "universities"):
        for name, kind, count in world(data, source):
            is_known = count > (100_000 if source == "geonames" else 200)
            lists.setdefault(f"{source} {kind} {is_known}", []).append(
                name.title() if source == "given" else name
            )
    return index_of(lists.items())


def names_by_label(data):
    draw = random.Random(0)
    given = [name.title() for name, _, count in world(data, "given") if count > 30 and name.isalpha()]
    people = [name for name in english(data, "wikidata-persons") if name.count(" ") == 1]
    family = [name.split()[1] for name in people] + [
        n for n, kind, _ in world(data, "popular") if kind == "surname" and n.isascii()
    ]
    places = [name for name, kind, count in world(data, "geonames") if kind == "city" and count > 15_000]
    companies = english(data, "wikidata-companynames")
    names = {
        "PER": people + [f"{draw.choice(given)} {draw.choice(family)}" for _ in range(40_000)],
        "LOC": places + 40 * [name for name, kind, _ in world(data, "geonames") if kind == "country"],
        "ORG": companies + draw.sample(english(data, "wikipedia-organizations"), 20_000),
    }
    return {
        label: [
            name for name in own if 3 < len(name) < 40 and name[0].isupper() and not set(name) & set("(),")
        ]
        for label, own in names.items()
    }


def substitutes(names):
    return [
        Document(name, [Entity(0, len(name), name, label)]) for label, own in names.items() for name in own
    ]
