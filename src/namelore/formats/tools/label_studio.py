"""Label Studio: its JSON and JSON-MIN exports in, and tasks with predictions to correct out."""

import re
from collections.abc import Iterable
from typing import IO, Any

import msgspec

from namelore.core.document import Document, Entity
from namelore.formats.annotations.losses import note_losses
from namelore.formats.annotations.offsets import in_code_points
from namelore.formats.annotations.spans import Span, make_document, others
from namelore.formats.inputs.notes import Notes
from namelore.formats.inputs.records import Record
from namelore.formats.inputs.source import Input, Malformed
from namelore.formats.texts.native import write_json_array
from namelore.formats.tools.annotators import Authorship, choose_annotator

_UNITS = ("code-points", "utf-16")
_ADDRESS = re.compile(r"(?:(?:https?|s3|gs|azure-blob)://|/data/)\S+")
_BOOKKEEPING = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")


class _Region(msgspec.Struct):
    start: int
    end: int
    labels: list[str] = []
    taxonomy: list[list[str]] = []
    """Paths from the root, such as Person, Singer."""
    text: str | None = None


class _Result(msgspec.Struct):
    type: str = "labels"
    value: Record = {}


class _Annotation(msgspec.Struct):
    result: list[_Result] = []
    completed_by: Any = None
    was_cancelled: bool = False
    ground_truth: bool = False


class _LabelStudioTask(msgspec.Struct):
    data: Record
    annotations: list[_Annotation] = []
    completions: list[_Annotation] = []
    predictions: list[Any] = []


def _is_region(value: object) -> bool:
    return isinstance(value, dict) and "start" in value and ("labels" in value or "taxonomy" in value)


def holds_regions(value: object) -> bool:
    if not (isinstance(value, list) and value and isinstance(value[0], dict)):
        return False
    return "label" not in value[0] and any(map(_is_region, value))


def authorship(record: Record) -> Authorship | None:
    """JSON-MIN has a record for each annotation of a task."""
    annotator = record.get("annotator", record.get("annotation_id"))
    if _is_full(record) or annotator is None:
        return None
    name = annotator.get("id") if isinstance(annotator, dict) else annotator
    return Authorship(str(record.get("id")), str(name), replaces_earlier="id" in record)


def _is_full(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and "text" not in record


def recognises(record: Record) -> bool:
    return _is_full(record) or "annotation_id" in record or any(map(holds_regions, record.values()))


def read(record: Record, source: Input) -> Document:
    if _is_full(record):
        task = msgspec.convert(record, _LabelStudioTask)
        data = {"id": record["id"], **task.data} if "id" in record else task.data
        spans = _gold(source, task) if source.wants_entities else None
    else:
        keys = [key for key, value in record.items() if holds_regions(value)]
        data = others(record, *keys)
        is_annotated = bool(keys or record.get("annotation_id")) and not record.get("was_cancelled")
        spans = _spans(source, [region for key in keys for region in record[key]]) if is_annotated else None
    key = _text_key(source, data)
    text = msgspec.convert(data[key], str)
    if _ADDRESS.fullmatch(text) and any(span.text != text[span.start : span.end] for span in spans or ()):
        raise source.error("the task holds the address of its text, not the text. Put the text in its place.")
    for span in spans or ():
        if span.text and "\\n" in span.text and "\\n" not in text:
            span.text = span.text.replace("\\n", "\n")  # As the editor quotes a line break.
    return make_document(
        source, text, spans and in_code_points(source, text, spans, _UNITS), others(data, key)
    )


def _text_key(source: Input, data: Record) -> str:
    wanted = source.options.text_column
    if (wanted or "text") in data:
        return wanted or "text"
    keys = [key for key, value in data.items() if isinstance(value, str) and key not in _BOOKKEEPING]
    if wanted or len(keys) != 1:
        raise Malformed(
            f"it is unclear which key holds the text (found: {', '.join(keys)}; see --text-column)"
        )
    return keys[0]


def _spans(source: Input, regions: list[Record]) -> list[Span]:
    """A taxonomy gives the label, as "Person/Singer", of a region that has no other."""
    checked = msgspec.convert(regions, list[_Region])
    labelled = {(region.start, region.end) for region in checked if region.labels}
    spans = []
    for region in checked:
        paths = [] if (region.start, region.end) in labelled else region.taxonomy
        labels = region.labels or ["/".join(path) for path in paths]
        source.note("regions without a label, or that only describe another, left out", not labels)
        spans += [Span(region.start, region.end, label, region.text) for label in labels]
    return spans


def _gold(source: Input, task: _LabelStudioTask) -> list[Span] | None:
    annotations = task.annotations or task.completions
    done = [annotation for annotation in annotations if not annotation.was_cancelled]
    source.note("cancelled annotations skipped", len(annotations) - len(done))
    if not done:
        source.note("tasks left unlabelled because predictions are not gold", bool(task.predictions))
        return None
    if not source.options.annotator:
        settled = [annotation for annotation in done if annotation.ground_truth] or done
        source.note("annotations passed over for the one marked as ground truth", len(done) - len(settled))
        done = settled
    by_annotator = {}
    for number, annotation in enumerate(done, 1):
        who = annotation.completed_by
        name = str((who.get("id") if isinstance(who, dict) else who) or number)
        regions = [r.value for r in annotation.result if r.type.endswith("labels") or _is_region(r.value)]
        source.note("relations, choices and other results left out", len(annotation.result) - len(regions))
        source.note("annotations passed over for a later one by the same person", name in by_annotator)
        by_annotator[name] = _spans(source, regions)
    chosen = choose_annotator(by_annotator, source.options.annotator, source.place, source.notes)
    return None if chosen is None else by_annotator[chosen]


def _result(number: int, entity: Entity) -> Record:
    value = {"start": entity.start, "end": entity.end, "text": entity.text, "labels": [entity.label]}
    result = {"id": f"e{number}", "from_name": "label", "to_name": "text", "type": "labels", "value": value}
    return result if entity.score is None else {**result, "score": entity.score}


def _task(document: Document, notes: Notes) -> Record:
    note_losses(document, notes, holds={"fields", "scores", "unlabelled"})
    task: Record = {"data": {**document.fields, "text": document.text}}
    if document.labelled or document.entities:
        result = [_result(number, entity) for number, entity in enumerate(document.entities, 1)]
        task["predictions"] = [{"model_version": "namelore", "result": result}]
    return task


def write(documents: Iterable[Document], stream: IO[bytes], notes: Notes) -> None:
    """Tasks for the stock named-entity template, whose controls are named `label` and `text`."""
    write_json_array((_task(document, notes) for document in documents), stream)
