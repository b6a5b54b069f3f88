"""A text and its entities."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from namelore.core.errors import NameloreError

LONGEST_TEXT = 100_000_000
"""In characters. A text is tagged whole, in memory."""
PAGE_OFFSETS = "page_offsets"
"""The field of a record that holds where each of its pages begins."""


def too_long(place: str) -> NameloreError:
    return NameloreError(
        f"{place}: a text is over the limit of {LONGEST_TEXT:,} characters. "
        "Split it into records; --lines reads plain text as one a line."
    )


def check_collection(items: object, call: str, wanted: str = 'several texts, such as frame["text"]') -> None:
    """Refuse what cannot be iterated, or would yield something else: column names, keys or characters."""
    if hasattr(type(items), "columns") or hasattr(type(items), "column_names"):
        given = "a whole table"
    elif isinstance(items, Mapping):
        given = "a dictionary, which would give its keys"
    elif isinstance(items, bytes | bytearray | memoryview):
        given = "bytes, which must be decoded first"
    elif isinstance(items, str | Document):
        given = "one text (for one, use tag, or put it in a list)"
    elif not (isinstance(items, Iterable) or hasattr(items, "__getitem__")):
        given = f"{items!r:.60}"
    else:
        return
    raise NameloreError(f"{call} takes {wanted}. It was given {given}.")


class Entity(msgspec.Struct, gc=False, omit_defaults=True):
    """A labelled range of code points, end excluded. Gold entities have no score, listed or ids."""

    start: int
    end: int
    text: str
    label: str
    score: float | None = None
    """The probability that this is an entity of this label."""
    listed: bool | None = None
    """Whether one of the user's lists has the name, or a variant of it, under this label."""
    ids: list[str] | None = None
    """The IDs that it is linked to, best first. Empty when no entry is likely enough."""
    why: dict[str, Any] | None = None
    """With `explain`: the list entries behind the entity, its score without them, and its link."""
    page: int | None = None
    """In a record with pages, such as a PDF: the page on which the entity begins, from 1."""
    link_score: float | None = None
    """The probability that the first of `ids` is right."""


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

    def number_pages(self) -> None:
        """Give each entity its page, if the record has pages."""
        offsets = self.fields.get(PAGE_OFFSETS)
        if isinstance(offsets, list) and offsets and all(isinstance(offset, int) for offset in offsets):
            for entity in self.entities:
                entity.page = bisect_right(offsets, entity.start)
