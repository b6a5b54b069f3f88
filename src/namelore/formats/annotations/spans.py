"""Checking the spans that a file gives against its text."""

from collections.abc import Iterable
from typing import Any

import msgspec

from namelore.core.document import Document, Entity
from namelore.formats.inputs.source import Input, Malformed, quote

RESERVED = ("text", "entities", "partial")
DISCONTINUOUS = "discontinuous entities read as one span, gaps included"


class Span(msgspec.Struct, gc=False):
    """An entity as a file gives it: not yet checked, and with its quoted text where there is one."""

    start: int
    end: int
    label: str
    text: str | None = None
    score: float | None = None
    listed: bool | None = None
    ids: list[str] | None = None
    why: dict[str, Any] | None = None
    link_score: float | None = None


def agrees(found: str, quoted: str | None) -> bool:
    """Whether a slice is what the file quotes. Tools rewrite the white space in their quotes."""
    return quoted is None or found == quoted or "".join(found.split()) == "".join(quoted.split())


def check_spans(source: Input, text: str, spans: Iterable[Span]) -> list[Entity]:
    """Turn spans into entities, in the same order, each with its slice of the text."""
    entities = []
    for span in spans:
        start, end = span.start, span.end
        found = text[start:end]
        if not (0 <= start < end <= len(text) and span.label.strip() and agrees(found, span.text)):
            raise Malformed(_fault(text, span))
        bare = found.strip()
        if not bare:
            source.note("entities of nothing but white space skipped")
            continue
        if len(bare) < len(found):
            source.note("entities trimmed of white space at an edge")
            start += found.index(bare)
            end = start + len(bare)
        label = span.label.strip()
        if label != span.label:
            source.note("labels trimmed of white space")
        entities.append(
            Entity(
                start, end, bare, label, span.score, span.listed, span.ids, span.why, None, span.link_score
            )
        )
    if len(entities) > 1:
        distinct = {(entity.start, entity.end, entity.label) for entity in entities}
        source.note("entities that repeat another's span and label", len(entities) - len(distinct))
    return entities


def _fault(text: str, span: Span) -> str:
    subject = f"the span {span.start}-{span.end}"
    if span.start >= span.end:
        return f"{subject} is empty: its end, which is excluded, must lie after its start"
    if span.start < 0 or span.end > len(text):
        return f"{subject} lies outside its text of {len(text):,} characters"
    if not span.label.strip():
        return f"{subject} has an empty label"
    return (
        f"{subject} is quoted as {quote(span.text)}, but the text there is "
        f"{quote(text[span.start : span.end])} (offsets count code points, end excluded)"
    )


def make_document(
    source: Input, text: str, spans: Iterable[Span] | None, fields: dict[str, Any] | None = None
) -> Document:
    """The document at the source's place, with its entities in text order. No spans means unlabelled."""
    given = fields or {}
    fields = {spare_key(given, key) if key in RESERVED else key: value for key, value in given.items()}
    if spans is None or not source.wants_entities:
        return Document(text, labelled=False, fields=fields, place=source.place)
    entities = sorted(check_spans(source, text, spans), key=lambda entity: (entity.start, -entity.end))
    return Document(text, entities, fields=fields, place=source.place)


def spare_key(fields: dict[str, Any], key: str) -> str:
    """The key under which a record's own field is kept when namelore needs its name."""
    key = f"original_{key}"
    return spare_key(fields, key) if key in fields else key


def others(record: dict[str, Any], *used: str) -> dict[str, Any]:
    """The fields of a record that its reader has not used."""
    return {key: value for key, value in record.items() if key not in used}
