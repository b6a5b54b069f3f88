"""Drawing a document in a terminal."""

import re
from collections.abc import Iterator

from rich.cells import cell_len
from rich.color import Color
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from namelore.core.document import Document, Entity
from namelore.core.drawing.layout import Mark, Palette, cut, evidence, refusal, turned_down

# Control characters but for line ends and tabs, direction overrides, and lone surrogates.
_ACTIVE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n|$)"
)
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_WIDEST_COLUMN = 40
_DIM = Style(dim=True)
_PALETTE = Palette()


def inert(text: str) -> str:
    """The text with every character that a terminal would obey spelt out, as in `\\x1b`."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text).replace("\r", "")


def print_document(document: Document) -> None:
    """Print the text as `[Oslo LOC] slept`, then a line for each entity with its score and evidence.

    Brackets nest. Those of entities that cross are numbered, so they pair up without colour too.
    """
    segments = [*_draw_text(document), *_list_entities(document)]
    Console().print(Segments(segments), crop=False)


def _colour(entity: Entity) -> Style:
    return Style(color=Color.from_rgb(*_PALETTE.rgb(entity.label)))


def _number(mark: Mark) -> str:
    return str(mark.lane + 1).translate(_RAISED) if mark.crosses else ""


def _one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def _draw_text(document: Document) -> Iterator[Segment]:
    for piece in cut(document.text, document.entities):
        for mark in piece.opening:
            yield Segment(f"[{_number(mark)}", _colour(mark.entity))
        style = _colour(piece.marks[-1].entity) + Style(bold=True) if piece.marks else None
        yield Segment(inert(piece.text), style)
        for mark in reversed(piece.closing):
            yield Segment(f" {_one_line(mark.entity.label)}{_number(mark)}]", _colour(mark.entity))
    if not document.text.endswith("\n"):
        yield Segment.line()


def _list_entities(document: Document) -> Iterator[Segment]:
    rows: list[tuple[Entity, list[str]]] = [(entity, []) for entity in document.entities]
    rows += [(entity, [refusal(entity)]) for entity in turned_down(document)]
    names = _pad([_one_line(entity.text) for entity, _ in rows])
    labels = _pad([_one_line(entity.label) for entity, _ in rows])
    for (entity, status), name, label in zip(rows, names, labels, strict=True):
        yield Segment(f"  {name}  ", _DIM if status else None)
        yield Segment(label, _DIM if status else _colour(entity))
        if entity.score is not None:
            yield Segment(f"  {entity.score:.2f}", _DIM if status else None)
        if phrases := status + evidence(entity):
            yield Segment(f"  {_one_line('; '.join(phrases))}", _DIM)
        yield Segment.line()


def _pad(cells: list[str]) -> list[str]:
    width = min(max(map(cell_len, cells), default=0), _WIDEST_COLUMN)
    return [cell + " " * (width - cell_len(cell)) for cell in cells]
