"""What the terminal and the page share: cutting a text at its entities, colours, and words for evidence."""

import colorsys
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, pairwise

from namelore.core.document import Document, Entity

TURNED_DOWN = "turned_down"
"""The field of an explained document that holds the list matches which were turned down."""

_HUES = (212, 24, 140, 280, 350, 182, 48, 320, 250, 90)
_ENOUGH_DEGREES = 60


@dataclass(eq=False, slots=True)
class Mark:
    """An entity's place in a drawing. Marks that overlap have different lanes."""

    entity: Entity
    lane: int
    crosses: bool = False
    """True when it overlaps another mark and neither holds the other."""


@dataclass(frozen=True, slots=True)
class Piece:
    """A stretch of text with no entity boundary inside it. Each tuple runs from outer to inner."""

    text: str
    marks: tuple[Mark, ...]
    opening: tuple[Mark, ...]
    closing: tuple[Mark, ...]


def cut(text: str, entities: Iterable[Entity], also_at: Iterable[int] = ()) -> list[Piece]:
    """Cut a text at every entity boundary. The pieces join up to the text, however entities overlap."""
    starting: defaultdict[int, list[Entity]] = defaultdict(list)
    boundaries = {0, len(text), *also_at}
    for entity in sorted(entities, key=lambda entity: -entity.end):
        if entity.start < entity.end:
            starting[entity.start].append(entity)
            boundaries.update((entity.start, entity.end))

    marks: list[Mark] = []
    pieces = []
    for start, end in pairwise(sorted(boundaries)):
        carried = len(marks)
        for entity in starting[start]:
            taken = {mark.lane for mark in marks}
            mark = Mark(entity, next(lane for lane in count() if lane not in taken))
            for earlier in marks[:carried]:
                if earlier.entity.end < entity.end:
                    earlier.crosses = mark.crosses = True
            marks.append(mark)
        closing = tuple(mark for mark in marks if mark.entity.end == end)
        pieces.append(Piece(text[start:end], tuple(marks), tuple(marks[carried:]), closing))
        marks = [mark for mark in marks if mark.entity.end > end]
    return pieces


class Palette:
    """Gives each label a hue: its usual one, unless that lies too near the hue of an earlier label."""

    def __init__(self, labels: Iterable[str] = ()) -> None:
        self._hues: dict[str, int] = {}
        self._taken: set[int] = set()
        for label in labels:
            self.hue(label)

    def hue(self, label: str) -> int:
        if label not in self._hues:
            first = zlib.crc32(ascii(label).encode()) % len(_HUES)
            choices = _HUES[first:] + _HUES[:first]
            self._hues[label] = max(choices, key=self._room)
            self._taken.add(self._hues[label])
        return self._hues[label]

    def _room(self, hue: int) -> int:
        """Degrees to the nearest hue in use, up to as many as the eye needs."""
        return min([_ENOUGH_DEGREES, *(180 - abs(180 - abs(hue - other)) for other in self._taken)])

    def rgb(self, label: str) -> tuple[float, float, float]:
        """A colour, with parts from 0 to 255, that can be read on both black and white."""
        red, green, blue = colorsys.hls_to_rgb(self.hue(label) / 360, 0.5, 0.6)
        return 255 * red, 255 * green, 255 * blue


def turned_down(document: Document) -> list[Entity]:
    """The list matches that were turned down. A user's own field of that name holds none."""
    value = document.fields.get(TURNED_DOWN)
    return [item for item in value if isinstance(item, Entity)] if isinstance(value, list) else []


def refusal(entity: Entity) -> str:
    """A phrase for a list match that was turned down, with the reason."""
    detail = (entity.why or {}).get("detail")
    return f"turned down: {detail}" if detail else "turned down"


def evidence(entity: Entity) -> list[str]:
    """Short phrases for an entity's IDs, its list entries and its score without them."""
    why = entity.why or {}
    phrases = []
    if entity.ids:
        phrases.append(f"{'ID' if len(entity.ids) == 1 else 'IDs'} {', '.join(entity.ids)}")
        phrases[-1] += "" if entity.link_score is None else f" ({entity.link_score:.2f})"
    elif entity.listed and not why.get("entries"):
        phrases.append("listed")
    for entry in why.get("entries", ()):
        details = ", ".join(str(entry[key]) for key in ("label", "id") if entry.get(key))
        phrases.append(f'"{entry["name"]}" ({details}) in {entry.get("list") or "a list"}')
    # Where the linker had one listed entry and chose it, it has nothing to add.
    listed = {(entry["name"], entry.get("id")) for entry in why.get("entries", ())}
    if (link := why.get("link")) and listed != {(link["name"], link["id"])}:
        phrases.append(
            f'nearest entry "{link["name"]}" ({link["id"] or "no ID"}, {link["score"]:.2f}): {link["reason"]}'
        )
    if (score := why.get("score_without_lists")) is not None:
        phrases.append(f"{score:.2f} without lists")
    return phrases
