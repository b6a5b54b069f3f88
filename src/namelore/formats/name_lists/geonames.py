"""GeoNames dumps: the main table, alternateNames, countryInfo and the admin codes."""

import re
from collections.abc import Iterator

from namelore.formats.inputs.source import Input
from namelore.formats.name_lists.names import NameRow

_CELL = r"[^\t]*\t"
_PLACE = re.compile(
    rf"\d+\t(?:{_CELL}){{3}}-?[\d.]+\t-?[\d.]+\t(?:{_CELL}){{8}}-?\d*\t(?:{_CELL}){{3}}[^\t]*"
)
_ALTERNATE = re.compile(rf"\d+\t\d+\t[\w-]*\t[^\t]*(?:\t1?){{4}}(?:\t{_CELL}[^\t]*)?")
_COUNTRY = re.compile(
    rf"[A-Z]{{2}}\t[A-Z]{{3}}\t\d+\t(?:{_CELL}){{4}}\d*\t(?:{_CELL}){{8}}[^\t]*(?:\t[^\t]*){{0,2}}"
)
_DIVISION = re.compile(rf"[A-Z]{{2}}(?:\.[^\t.]+){{1,2}}\t(?:{_CELL}){{2}}\d+")
_NOT_LANGUAGES = {"link", "post", "iata", "icao", "faac", "tcid", "unlc", "wkdt"}


def recognises(source: Input) -> bool:
    first = next((line for line in source.sample() if line.strip() and line[0] != "#"), "")
    return any(shape.fullmatch(first) for shape in (_PLACE, _ALTERNATE, _COUNTRY, _DIVISION))


def entries(source: Input) -> Iterator[NameRow]:
    """Names under their GeoNames ID, weighted by population where the table gives it."""
    source.notes.took("name", "GeoNames' names and their variants")
    source.notes.took("ID", "geonameid")
    source.notes.took("weight", "any population")
    source.notes.took("context", "any country and region")
    source.notes.took("left", "the other fields")
    for line in source.tracked_lines():
        cells = line.split("\t")
        if _PLACE.fullmatch(line):
            names = dict.fromkeys(filter(None, [cells[1], cells[2], *cells[3].split(",")]))
            weight, context = float(cells[14] or 0), (cells[8], cells[10])
            yield from (NameRow(source.line, name, "", cells[0], weight, context) for name in names)
        elif _ALTERNATE.fullmatch(line):
            if cells[2] in _NOT_LANGUAGES:
                source.note("links and codes skipped")
            else:
                yield NameRow(source.line, cells[3], "", cells[1])
        elif _COUNTRY.fullmatch(line):
            yield NameRow(source.line, cells[4], "", cells[16], float(cells[7] or 0), cells[:1])
        elif _DIVISION.fullmatch(line):
            yield from (
                NameRow(source.line, name, "", cells[3], None, cells[0].split(".")[:2])
                for name in dict.fromkeys(cells[1:3])
                if name
            )
        elif line.strip() and line[0] != "#":
            source.reject(
                "this is no row of a GeoNames table of places, alternate names, countries or divisions"
            )
