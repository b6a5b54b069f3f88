"""A text and its entities."""

from typing import Any

import msgspec

from namelore.core.errors import NameloreError

LONGEST_TEXT = 100_000_000
"""In characters. A text is tagged whole, in memory."""


def too_long(place: str) -> NameloreError:
    return NameloreError(
        f"{place}: a text is over the limit of {LONGEST_TEXT:,} characters. "
        "Split it into records; --lines reads plain text as one a line."
    )


class Entity(msgspec.Struct, gc=False, omit_defaults=True):
    """A labelled range of code points, end excluded. Gold entities have no score, listed or ids."""

    start: int
    end: int
    text: str
    label: str
    score: float | None = None
    listed: bool | None = None
    ids: list[str] | None = None
    why: dict[str, Any] | None = None
    """With `explain`: the list entries behind the entity, and its score without them."""


class Document(msgspec.Struct):
    """One record: a text, unchanged, with its entities."""

    text: str
    entities: list[Entity] = []
    labelled: bool = True
    """False for a record that says nothing about its entities, as opposed to having none."""
    partial: bool = False
    """True when the text may hold more entities than are marked."""
    fields: dict[str, Any] = {}
    """The record's other fields, such as `id`, which writers keep."""
    tokens: list[tuple[int, int]] | None = None
    """The corpus's own tokens as (start, end), where it has them."""
    place: str = ""
    """Where the record was read, as `file:line`, for messages."""

    def _repr_html_(self) -> str:
        from namelore.core.drawing.html import draw_document

        return draw_document(self)
