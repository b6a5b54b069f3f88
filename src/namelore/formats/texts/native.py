"""namelore's own records, for gold data, input and output alike."""

from collections.abc import Iterable
from typing import IO

import msgspec

from namelore.core.document import Document
from namelore.formats.annotations.spans import RESERVED, Span, check_spans, spare_key
from namelore.formats.inputs.notes import Notes
from namelore.formats.inputs.records import Record
from namelore.formats.inputs.source import Input, Malformed, quote

_encoder = msgspec.json.Encoder()
SPECIAL_KEYS = frozenset([*RESERVED, "token_offsets"])
"""The keys that `read` does more with than keep as fields."""
_BARE = {"id", "text"}
_Spans = list[Span]
_Tokens = list[tuple[int, int]]


def recognises(record: Record) -> bool:
    """Whether a record is bare text or has native entities. Unrecognised records are read as native too."""
    if record.keys() <= _BARE:
        return True
    entities = record.get("entities")
    if "text" not in record or not isinstance(entities, list):
        return False
    return not entities or (isinstance(entities[0], dict) and "start_offset" not in entities[0])


def read(record: Record, source: Input) -> Document:
    """Turn a record into a document, whose fields are what remains of the record."""
    key = source.options.text_column or "text"
    if key not in record:
        key = _find_text(record, key)
    text = record.pop(key)
    if text is None and source.suffix == ".parquet":
        text = ""
    if not isinstance(text, str):
        raise Malformed(f'"{key}" is {quote(msgspec.json.encode(text).decode())}, not a string')
    spans = record.pop("entities", None) if source.wants_entities else None
    partial = None if spans is None else record.pop("partial", None)
    for reserved in RESERVED:
        if reserved in record:
            record[spare_key(record, reserved)] = record.pop(reserved)
    document = Document(text, [], False, False, record, None, source.place)
    if record.get("token_offsets") is not None:
        document.tokens = msgspec.convert(record["token_offsets"], _Tokens)
        if not all(0 <= start <= end <= len(text) for start, end in document.tokens):
            raise Malformed(f'"token_offsets" reach outside the text of {len(text):,} characters')
    if spans is not None:
        document.entities = check_spans(source, text, msgspec.convert(spans, _Spans))
        document.labelled = True
        document.partial = partial is not None and msgspec.convert(partial, bool)
        document.number_pages()
    return document


def _find_text(record: Record, wanted: str) -> str:
    for key in record:
        if key.strip().lower() == wanted.lower():
            return key
    found = quote(", ".join(record), 200)
    raise Malformed(f'the record has no "{wanted}" (found: {found}; --text-column chooses one)')


def as_record(document: Document) -> Record:
    record = {**document.fields, "text": document.text}
    if document.labelled or document.entities:
        record["entities"] = document.entities
    if document.partial:
        record["partial"] = True
    if document.tokens is not None:
        record["token_offsets"] = document.tokens
    return record


def as_lines(documents: Iterable[Document]) -> bytes:
    return _encoder.encode_lines(map(as_record, documents))


def write(documents: Iterable[Document], stream: IO[bytes], notes: Notes) -> None:
    for document in documents:
        stream.write(as_lines([document]))


def write_array(documents: Iterable[Document], stream: IO[bytes], notes: Notes) -> None:
    write_json_array(map(as_record, documents), stream)


def write_json_array(records: Iterable[Record], stream: IO[bytes]) -> None:
    """One JSON array, with a record on each line."""
    stream.write(b"[")
    for number, record in enumerate(records):
        stream.write((b",\n" if number else b"\n") + _encoder.encode(record))
    stream.write(b"\n]\n")
