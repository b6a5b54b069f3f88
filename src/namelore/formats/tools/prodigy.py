"""Prodigy's JSON Lines."""

import msgspec

from namelore.core.document import Document
from namelore.formats.annotations.spans import Span, make_document, others
from namelore.formats.inputs.records import Record
from namelore.formats.inputs.source import Input
from namelore.formats.tools.annotators import Authorship

_ANSWERS = ("accept", "reject", "ignore")


class _ProdigySpan(msgspec.Struct):
    """Character offsets are used, because files disagree on whether `token_end` is included."""

    start: int
    end: int
    label: str
    text: str | None = None
    answer: str = "accept"


class _ProdigyTask(msgspec.Struct, rename={"view": "_view_id", "is_binary": "_is_binary"}):
    text: str
    spans: list[_ProdigySpan] | None = None
    answer: str | None = None
    view: str | None = None
    is_binary: bool = False


def recognises(record: Record) -> bool:
    return "text" in record and (isinstance(record.get("spans"), list) or record.get("answer") in _ANSWERS)


def is_answered(record: Record) -> bool:
    """Whether a record holds Prodigy's answer or spans, as opposed to other data under the same keys."""
    spans = record.get("spans")
    first = spans[0] if isinstance(spans, list) and spans else None
    return record.get("answer") in _ANSWERS or (
        isinstance(first, dict) and {"start", "label"} <= first.keys()
    )


def authorship(record: Record) -> Authorship | None:
    """The record's task and annotator. None for binary tasks, which each ask about a different span."""
    annotator = record.get("_annotator_id") or record.get("_session_id")
    if not annotator or record.get("_is_binary") or record.get("_view_id") == "ner":
        return None
    return Authorship(str(record.get("_input_hash")), str(annotator), replaces_earlier=False)


def read(record: Record, source: Input) -> Document | None:
    task = msgspec.convert(record, _ProdigyTask)
    if task.answer in ("reject", "ignore"):
        source.note(f'records skipped because their answer is "{task.answer}"')
        return None
    fields = others(record, "text", "spans", "tokens", "answer")
    if task.view in ("choice", "classification"):
        source.note(
            "spans left out because the task asked another question about them", len(task.spans or ())
        )
        return make_document(source, task.text, None, fields)
    spans = [Span(s.start, s.end, s.label, s.text) for s in task.spans or () if s.answer == "accept"]
    source.note("spans skipped because they were not accepted", len(task.spans or ()) - len(spans))
    document = make_document(source, task.text, spans, fields)
    document.partial = task.is_binary or task.view == "ner"  # A yes to one span says nothing of the rest.
    return document
