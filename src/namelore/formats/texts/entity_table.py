"""Entities as the rows of a spreadsheet."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import attrgetter
from typing import IO

import msgspec

from namelore.core.document import PAGE_OFFSETS, Document
from namelore.formats.annotations.losses import note_losses
from namelore.formats.inputs.notes import Notes
from namelore.formats.texts.tables import write_rows

COLUMNS = ("start", "end", "entity", "label", "score", "listed", "ids", "context", "link_score")
_PLAIN_CELLS = attrgetter("start", "end", "text", "label", "score", "listed")
_CONTEXT = 200
"""Characters on each side of an entity. Whole texts would make the file grow with their length squared."""
_LOOK_AHEAD = 1000
_OFFSETS = ("token_offsets", PAGE_OFFSETS)


def write(documents: Iterable[Document], stream: IO[bytes], notes: Notes, delimiter: str) -> None:
    """A row for each entity, or one for a record with none, after the record's number and other fields."""
    write_rows(stream, _rows(iter(documents), notes), delimiter)


def _cell(value: object) -> object:
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list) else value


def _rows(documents: Iterator[Document], notes: Notes) -> Iterator[list[object]]:
    head = list(islice(documents, _LOOK_AHEAD))
    keys = dict.fromkeys(key for document in head for key in document.fields if key not in _OFFSETS)
    has_pages = any(PAGE_OFFSETS in document.fields for document in head)
    columns = (*COLUMNS, "page") if has_pages else COLUMNS
    yield ["record", *(f"record_{key}" if key in ("record", *columns) else key for key in keys), *columns]
    for number, document in enumerate(chain(head, documents), 1):
        has_columns = all(key in keys or key in _OFFSETS for key in document.fields)
        note_losses(document, notes, holds={"scores", "ids", "unlabelled", "fields" if has_columns else ""})
        text = document.text
        lead = [number, *(_cell(document.fields.get(key)) for key in keys)]
        contexts = [
            text[max(entity.start - _CONTEXT, 0) : entity.end + _CONTEXT] for entity in document.entities
        ]
        for entity, context in zip(document.entities, contexts, strict=True):
            yield [
                *lead,
                *_PLAIN_CELLS(entity),
                "|".join(entity.ids or ()),
                context,
                entity.link_score,
                *[entity.page][:has_pages],
            ]
        if not contexts:
            contexts.append(text[: 2 * _CONTEXT])
            yield [*lead, *[None] * (len(COLUMNS) - 2), contexts[0], None, *[None][:has_pages]]
        notes.add("records whose text it holds only in excerpts", document.place, text not in contexts)
