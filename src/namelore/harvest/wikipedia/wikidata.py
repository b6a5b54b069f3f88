"""Scanning a Wikidata JSON dump for what items are instances and subclasses of."""

import itertools
import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import msgspec

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.core.workers import ordered_map
from namelore.harvest.wikipedia.dumps import cut_short, pieces
from namelore.harvest.wikipedia.wikitext import page_title

# Only the fields named here are decoded. Some dumps write an empty object as [].
_Empty = tuple[()]
_OTHER_JSON = re.compile(rb'\[?\s*\{\s*(?:\n|"entities")')
"""JSON that is spread over lines, or an answer of Wikidata's API."""
_DAY = re.compile(r"([+-]?\d+)-(\d\d)-(\d\d)")


class _Value(msgspec.Struct):
    id: str = ""
    number: int = msgspec.field(default=0, name="numeric-id")
    time: str = ""


class _DataValue(msgspec.Struct):
    value: _Value


class _Snak(msgspec.Struct):
    datavalue: _DataValue | None = None
    snaktype: str = "value"


class _Qualifiers(msgspec.Struct):
    end_time: list[_Snak] = msgspec.field(default=[], name="P582")


class _Statement(msgspec.Struct):
    mainsnak: _Snak
    rank: str = "normal"
    qualifiers: _Qualifiers | _Empty = ()


class _Claims(msgspec.Struct):
    instance_of: list[_Statement] = msgspec.field(default=[], name="P31")
    subclass_of: list[_Statement] = msgspec.field(default=[], name="P279")


class _Sitelink(msgspec.Struct):
    title: str


class _Item(msgspec.Struct):
    id: str
    claims: _Claims | _Empty = ()
    sitelinks: dict[str, _Sitelink] | _Empty = ()


@dataclass
class ItemScan:
    """What one piece of a dump holds. Classes are numbers: 5 is Q5."""

    items: list[tuple[str, str]] = field(default_factory=list)
    """A page's title and its item's ID."""
    instances: list[tuple[str, int]] = field(default_factory=list)
    """A page's title and a class that it is an instance of."""
    subclasses: list[tuple[int, int]] = field(default_factory=list)
    """A class and one of its direct subclasses."""


def scan_items(path: FilePath, site: str, workers: int) -> Iterator[ItemScan]:
    """Check the dump's start now, and scan it lazily: one item a line, with or without the brackets."""
    rest = pieces(path, b"\n", workers)
    first = next(rest).lstrip()
    if not first.startswith((b"[\n", b"[\r", b"{")) or _OTHER_JSON.match(first):
        raise NameloreError(
            f"{path}: not a Wikidata JSON dump with one item a line. Give a file like latest-all.json.bz2."
        )
    whole = _to_the_end(path, itertools.chain([first], rest), bracketed=first.startswith(b"["))
    return ordered_map(partial(_scan, path, site), whole, workers, processes=True)


def _to_the_end(path: FilePath, parts: Iterator[bytes], bracketed: bool) -> Iterator[bytes]:
    ending = b""
    for piece in parts:
        yield piece
        ending = (ending + piece[-100:]).rstrip()[-100:]
    if ending.rpartition(b"\n")[2] != b"]" if bracketed else not ending.endswith((b"}", b"},")):
        raise cut_short(path, "it does not end with a line that closes its [ or {")


def _scan(path: FilePath, site: str, piece: bytes) -> ItemScan:
    scan = ItemScan()
    decoder, wanted = msgspec.json.Decoder(_Item), f'"{site}"'.encode()
    for line in piece.split(b"\n"):
        if wanted not in line and b'"P279"' not in line:
            continue
        try:
            item = decoder.decode(line.rstrip().removesuffix(b","))
            if not item.id.startswith("Q"):
                continue
            claims = item.claims or _Claims()
            scan.subclasses += [(parent, int(item.id[1:])) for parent in _classes(claims.subclass_of)]
            if item.sitelinks and (link := item.sitelinks.get(site)):
                title = page_title(link.title, capitalise=False)
                scan.items.append((title, item.id))
                scan.instances += [(title, number) for number in _classes(claims.instance_of)]
        except (msgspec.DecodeError, ValueError) as error:
            start = line[:50].decode(errors="replace")
            raise cut_short(path, f"the line that starts {start} is not one whole item: {error}") from None
    return scan


def _classes(statements: list[_Statement]) -> list[int]:
    """The classes of the best rank that still hold or, if none does, that held last."""
    standings = [
        ((statement.rank == "preferred", _end(statement)), data.value.number or int(data.value.id[1:]))
        for statement in statements
        if statement.rank != "deprecated" and (data := statement.mainsnak.datavalue)
    ]
    best = max((standing for standing, _ in standings), default=None)
    return [number for standing, number in standings if standing == best]


def _end(statement: _Statement) -> float:
    """The day on which a statement ceased to hold, as the number YYYYMMDD. Infinity if it still holds."""
    return max(map(_day, statement.qualifiers.end_time if statement.qualifiers else []), default=math.inf)


def _day(end: _Snak) -> float:
    if not (found := end.datavalue and _DAY.match(end.datavalue.value.time)):
        return math.inf if end.snaktype == "novalue" else -math.inf  # It has no end, or one of unknown date.
    year, month, day = map(int, found.groups())
    number = year * 10_000 + month * 100 + day
    return number if number <= int(time.strftime("%Y%m%d")) else math.inf
