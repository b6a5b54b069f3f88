"""Entities as comparable values, and how they overlap and nest."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import msgspec


class Extent(msgspec.Struct, frozen=True, order=True, gc=False):
    """Where an entity is and what it is called: all that exact scoring compares."""

    record: int
    start: int
    end: int
    label: str

    def place(self) -> tuple[int, int, int]:
        return self.record, self.start, self.end

    def holds(self, other: "Extent") -> bool:
        """Whether the other, of the same record, lies inside this one and is shorter."""
        return self.start <= other.start and other.end <= self.end and self.place() != other.place()


Found: TypeAlias = dict[Extent, float | None]
"""A side's distinct entities, in the order of the text, each with its score."""


def overlapping(left: Iterable[Extent], right: Iterable[Extent]) -> Iterator[tuple[Extent, Extent]]:
    """Every pair of one from the left and one from the right that share a character, in one sweep."""
    arrivals = [(extent.record, extent.start, 0, extent) for extent in left]
    arrivals += [(extent.record, extent.start, 1, extent) for extent in right]
    alive: list[list[Extent]] = [[], []]
    for record, start, side, extent in sorted(arrivals):
        others = [other for other in alive[1 - side] if other.record == record and other.end > start]
        alive[1 - side] = others
        alive[side].append(extent)
        for other in others:
            yield (other, extent) if side else (extent, other)


def inner(extents: Iterable[Extent]) -> set[Extent]:
    """Those that lie inside a longer one."""
    inside = set()
    outer = None
    for extent in sorted(extents, key=lambda extent: (extent.record, extent.start, -extent.end)):
        if outer is None or outer.record != extent.record or outer.end < extent.end:
            outer = extent
        elif outer.holds(extent):
            inside.add(extent)
    return inside
