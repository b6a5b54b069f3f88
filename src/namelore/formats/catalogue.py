"""Every document format. To add one, add its row here."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, TypeAlias

import msgspec

from namelore.core.document import Document
from namelore.core.files import FilePath, open_output
from namelore.formats.inputs import records, rows
from namelore.formats.inputs.notes import Notes
from namelore.formats.inputs.records import Record
from namelore.formats.inputs.source import Input, Malformed
from namelore.formats.texts import entity_table, mail, markup, native, parquet, pdf, plain, tables, word
from namelore.formats.tokens import (
    conll,
    conll_layout,
    conll_writer,
    conllu,
    docbin,
    sentence_lines,
    tokenised,
)
from namelore.formats.tools import bioc, brat, doccano, label_studio, prodigy, pubtator, webanno
from namelore.formats.tools.annotators import Authorship, merge_annotators
from namelore.formats.tools.corrections import correcting_tool

Write: TypeAlias = Callable[[Iterable[Document], FilePath, Notes], None]


@dataclass(frozen=True)
class RecordFormat:
    """A shape of JSON or Parquet record. Each record is recognised by itself."""

    recognises: Callable[[Record], bool]
    read: Callable[[Record, Input], Document | None]
    authorship: Callable[[Record], Authorship | None] = lambda record: None


@dataclass(frozen=True)
class FileFormat:
    read: Callable[[Input], Iterator[Document]]
    suffixes: tuple[str, ...] = ()
    """The endings of files that are read this way, unless their content shows another format."""
    recognises: Callable[[Input], bool] = lambda source: False
    settled: tuple[str, ...] = ()
    """Those of its endings that leave no doubt, so that the content is not looked at."""


@dataclass(frozen=True)
class Target:
    write: Write
    suffixes: tuple[str, ...] = ()


def _has_list(key: str) -> Callable[[Record], bool]:
    return lambda record: isinstance(record.get(key), list) and "text" not in record


RECORD_FORMATS = {
    "native": RecordFormat(native.recognises, native.read),
    "label-studio": RecordFormat(label_studio.recognises, label_studio.read, label_studio.authorship),
    "prodigy": RecordFormat(prodigy.recognises, prodigy.read, prodigy.authorship),
    "gliner": RecordFormat(lambda record: "tokenized_text" in record, tokenised.read_gliner),
    "oneie": RecordFormat(lambda record: "entity_mentions" in record, tokenised.read_oneie),
    "doccano": RecordFormat(doccano.recognises, doccano.read),
    "spert": RecordFormat(tokenised.is_spert, tokenised.read_spert),
    "huggingface": RecordFormat(tokenised.is_hugging_face, tokenised.read_hugging_face),
    "w2ner": RecordFormat(_has_list("sentence"), tokenised.read_w2ner),
    "dygie": RecordFormat(_has_list("sentences"), tokenised.read_dygie),
    "spacy-json": RecordFormat(_has_list("paragraphs"), tokenised.read_spacy_json),
}
"""In the order in which they are tried."""


def read_any_records(source: Input, prefers_entities: bool = False) -> Iterator[Document]:
    """What a person marked in a tool replaces a record's `entities`, unless those are preferred."""
    if not source.wants_entities:
        return _text_records(source)
    authored = _authored_records(source, prefers_entities)
    return merge_annotators(authored, source.options.annotator, source.notes)


def _format_of(record: Record, source: Input, prefers_entities: bool) -> RecordFormat:
    if source.options.format in RECORD_FORMATS:
        return RECORD_FORMATS[source.options.format]
    name = next((name for name, shape in RECORD_FORMATS.items() if shape.recognises(record)), "native")
    has_entities = name == "native" and isinstance(record.get("entities"), list)
    if has_entities and not prefers_entities and (tool := correcting_tool(record)):
        what = f'records read by their {tool} spans, not their "entities" (--from native reads those)'
        source.note(what)
        name = tool
    return RECORD_FORMATS[name]


def _authored_records(source: Input, prefers_entities: bool) -> Iterator[tuple[Document, Authorship | None]]:
    for record in records.read_records(source):
        shape = _format_of(record, source, prefers_entities)
        author = shape.authorship(record)
        if (document := _read_record(shape, record, source)) is not None:
            yield document, author


def _text_records(source: Input) -> Iterator[Document]:
    """Records to be tagged. Most are only a text and other fields, and those take a shorter way."""
    key, path = source.options.text_column or "text", source.path
    for record in records.read_records(source):
        text = record.get(key)
        if type(text) is str:
            del record[key]
            if not record or native.SPECIAL_KEYS.isdisjoint(record):
                yield Document(text, [], False, False, record, None, f"{path}:{source.line}")
                continue
            record[key] = text
        shape = RECORD_FORMATS["native"] if key in record else _format_of(record, source, False)
        if (document := _read_record(shape, record, source)) is not None:
            yield document


def _read_record(shape: RecordFormat, record: Record, source: Input) -> Document | None:
    try:
        return shape.read(record, source)
    except Malformed as cause:
        source.reject(cause)
    except msgspec.ValidationError as cause:
        source.reject(f"the record has the wrong shape ({cause})")
    return None


def _by_suffix(read: Callable[[Input], Iterator[Document]], *suffixes: str) -> FileFormat:
    return FileFormat(read, suffixes, settled=suffixes)


_RECORDS = (*records.JSON_SUFFIXES, ".parquet")
FILE_FORMATS = {
    "brat": FileFormat(brat.read, (".ann",), brat.recognises, settled=(".ann",)),
    "docbin": FileFormat(docbin.read, (".spacy",), settled=(".spacy",)),
    "jsonl": FileFormat(read_any_records, _RECORDS, records.is_json, settled=_RECORDS),
    "bioc": FileFormat(bioc.read, (".bioc",), bioc.recognises),
    "webanno": FileFormat(webanno.read, (), webanno.recognises),
    "pubtator": FileFormat(pubtator.read, (".pubtator",), pubtator.recognises),
    "conllu": FileFormat(conllu.read, (".conllu", ".conllup"), conllu.recognises),
    "word-tags": FileFormat(sentence_lines.read_word_tags, (), sentence_lines.is_word_tags),
    "span-lines": FileFormat(sentence_lines.read_span_lines, (), sentence_lines.is_span_lines),
    "span-lines-inclusive": FileFormat(partial(sentence_lines.read_span_lines, includes_end=True)),
    "conll": FileFormat(conll.read, conll.SUFFIXES, conll_layout.recognises),
    "table": FileFormat(tables.read_text_table, rows.TABLES, settled=(".csv", *rows.WORKBOOKS)),
    "html": _by_suffix(markup.read_html, ".html", ".htm", ".xhtml"),
    "pdf": _by_suffix(pdf.read, ".pdf"),
    "docx": _by_suffix(word.read, ".docx"),
    "eml": _by_suffix(mail.read_message, ".eml"),
    "mbox": _by_suffix(mail.read_mailbox, ".mbox"),
    "text": FileFormat(plain.read, (".txt", ".text", ".md", "")),
}
"""In the order in which they are tried."""


def _to_file(write: Callable[[Iterable[Document], IO[bytes], Notes], None]) -> Write:
    def write_file(documents: Iterable[Document], path: FilePath, notes: Notes) -> None:
        with open_output(path) as stream:
            write(documents, stream, notes)

    return write_file


def _write_page(documents: Iterable[Document], stream: IO[bytes], notes: Notes) -> None:
    from namelore.core.drawing.html import write_page

    write_page(documents, stream)


TARGETS = {
    "jsonl": Target(_to_file(native.write), (".jsonl", ".ndjson")),
    "json": Target(_to_file(native.write_array), (".json",)),
    "parquet": Target(_to_file(parquet.write), (".parquet",)),
    "conll": Target(_to_file(conll_writer.write), (".conll", ".bio", ".iob", ".iob2")),
    "conll-nested": Target(_to_file(partial(conll_writer.write, nested=True))),
    "brat": Target(brat.write, (".ann",)),
    "docbin": Target(_to_file(docbin.write), (".spacy",)),
    "label-studio": Target(_to_file(label_studio.write)),
    "csv": Target(_to_file(partial(entity_table.write, delimiter=",")), (".csv",)),
    "tsv": Target(_to_file(partial(entity_table.write, delimiter="\t")), (".tsv",)),
    "html": Target(_to_file(_write_page), (".html", ".htm")),
}
