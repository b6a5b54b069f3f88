"""doccano's JSON Lines, in its present and older shapes."""

import msgspec

from namelore.core.document import Document
from namelore.formats.annotations.offsets import UNITS, in_code_points
from namelore.formats.annotations.spans import Span, make_document, others
from namelore.formats.inputs.records import Record
from namelore.formats.inputs.source import Input
from namelore.formats.tools.annotators import choose_annotator

_SPAN_KEYS = ("entities", "label", "labels", "annotations")
NO_SPANS = (
    "records without spans read as having no names, although doccano exports unopened texts in the same way "
    "(export only the approved ones)"
)


class _DoccanoSpan(msgspec.Struct):
    start_offset: int
    end_offset: int
    label: str | int
    user: str | int | None = None


def _holds_spans(value: object) -> bool:
    if not isinstance(value, list):
        return False
    return (
        not value or isinstance(value[0], list) or (isinstance(value[0], dict) and "start_offset" in value[0])
    )


def recognises(record: Record) -> bool:
    has_text = isinstance(record.get("text", record.get("data")), str)
    return has_text and any(_holds_spans(record.get(key)) for key in _SPAN_KEYS)


def has_spans(record: Record) -> bool:
    """Whether a record holds a span in one of doccano's shapes, as opposed to another kind of list."""
    firsts = [record[key][0] for key in _SPAN_KEYS if _holds_spans(record.get(key)) and record[key]]
    return any(isinstance(first, dict) or list(map(type, first)) == [int, int, str] for first in firsts)


def is_exported(record: Record) -> bool:
    """Whether doccano wrote a record. An empty `entities` alone might be native."""
    is_marked = "relations" in record or any(_holds_spans(record.get(key)) for key in _SPAN_KEYS[1:])
    return "id" in record and recognises(record) and (is_marked or has_spans(record))


def read(record: Record, source: Input) -> Document:
    text_key = "data" if "text" not in record and "data" in record else "text"
    text = msgspec.convert(record.get(text_key), str)
    keys = [key for key in _SPAN_KEYS if _holds_spans(record.get(key))]
    fields = others(record, text_key, *keys)
    if not keys or not source.wants_entities:
        return make_document(source, text, None, fields)
    by_user: dict[str, list[Span]] = {}
    for key in keys:
        for given in msgspec.convert(record[key], list[tuple[int, int, str | int] | _DoccanoSpan]):
            span = _DoccanoSpan(*given) if isinstance(given, tuple) else given
            if isinstance(span.label, int):
                raise source.error(
                    f"the label {span.label} is a number whose name is not in the file. "
                    "Export it from doccano with text labels."
                )
            by_user.setdefault(str(span.user), []).append(
                Span(span.start_offset, span.end_offset, span.label)
            )
    source.note(NO_SPANS, not by_user)
    spans: list[Span] | None = by_user.get("None", [])
    if by_user.keys() - {"None"}:
        chosen = choose_annotator(by_user, source.options.annotator, source.place, source.notes)
        spans = None if chosen is None else by_user[chosen]
    return make_document(source, text, spans and in_code_points(source, text, spans, UNITS), fields)
