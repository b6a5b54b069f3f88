"""Reading name lists. To add a format, add its row to LIST_FORMATS."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, is_stream, suffix
from namelore.formats.inputs import records
from namelore.formats.inputs.notes import HeldNotes, Notes
from namelore.formats.inputs.rows import WORKBOOKS
from namelore.formats.inputs.source import Input, open_source
from namelore.formats.name_lists import gate, geonames, name_lines, name_tables, obo, patterns, umls
from namelore.formats.name_lists.names import NameRow, Names, chunk_entries, needs_label
from namelore.formats.name_lists.unread_lists import refuse_unread
from namelore.formats.options import DEFAULTS, LISTS, ReadOptions

__all__ = ["LIST_FORMATS", "Names", "list_format", "list_scopes", "read_names", "read_regexes"]

log = logging.getLogger(__name__)

Read: TypeAlias = Callable[[Input, str | None], Iterator[Names]]


@dataclass(frozen=True)
class ListFormat:
    recognises: Callable[[Input], bool]
    read: Read


def _is_records(source: Input) -> bool:
    return source.suffix in records.JSON_SUFFIXES or records.is_json(source)


def _by_entry(entries: Callable[[Input], Iterator[NameRow]], own_label: str | None = None) -> Read:
    """`own_label` says where the format keeps its labels, if it has any."""

    def read(source: Input, label: str | None) -> Iterator[Names]:
        if own_label and not label:
            source.notes.took("label", own_label)
            return chunk_entries(source, entries(source), None)
        return chunk_entries(source, entries(source), needs_label(source, label))

    return read


LIST_FORMATS = {
    "workbook": ListFormat(lambda source: source.suffix in WORKBOOKS, name_tables.read_name_table),
    "parquet": ListFormat(lambda source: source.suffix == ".parquet", name_tables.read_name_records),
    "obo": ListFormat(obo.recognises, _by_entry(obo.entries)),
    "geonames": ListFormat(geonames.recognises, _by_entry(geonames.entries)),
    "patterns": ListFormat(patterns.recognises, _by_entry(patterns.entries, "'label'")),
    "jsonl": ListFormat(_is_records, name_tables.read_name_records),
    "rrf": ListFormat(
        umls.recognises, lambda source, label: chunk_entries(source, umls.entries(source, label), label)
    ),
    "gate": ListFormat(gate.recognises, gate.read),
    "gazette": ListFormat(name_lines.is_gazette, _by_entry(name_lines.gazette_entries, "that word")),
    "table": ListFormat(name_tables.recognises, name_tables.read_name_table),
    "lines": ListFormat(lambda source: True, name_lines.read_lines),
}
"""In the order in which they are tried."""


def list_scopes(label: str | None) -> tuple[str, ...]:
    """The keys of `ReadOptions.per_file` that cover a list, besides those that name its file."""
    return (LISTS, label) if label else (LISTS,)


def list_format(source: Input) -> str:
    """The name of the format that the options give, or else that the file is recognised as."""
    name = source.options.list_format
    if name and name not in LIST_FORMATS:
        raise NameloreError(f'"{name}" is no list format. Choose one of: {", ".join(LIST_FORMATS)}.')
    if source.options.list_header not in (None, "yes", "no"):
        raise NameloreError(f'--list-header is yes or no, not "{source.options.list_header}".')
    if not name and source.suffix not in (*WORKBOOKS, ".parquet"):
        refuse_unread(source)
    return name or next(name for name, format in LIST_FORMATS.items() if format.recognises(source))


def read_names(path: FilePath, label: str | None = None, options: ReadOptions = DEFAULTS) -> Iterator[Names]:
    """Stream a list in chunks of at most 200,000 rows. `label`, when given, overrides the file's own.

    An alias, a second ID or a second label is one more row. What was taken as what is logged at the end.
    """
    with Notes(path) as notes, open_source(path, options, notes, list_scopes(label)) as source:
        name = list_format(source)
        notes.took("label", *([f"{label}, as given"] if label else []))
        is_empty = True
        for chunk in LIST_FORMATS[name].read(source, label):
            if chunk.names:
                is_empty = False
                yield chunk
    if is_empty and not (name == "patterns" and read_regexes(path, label, options)):
        log.warning("%s: the list holds no names.", path)


def read_regexes(path: FilePath, label: str | None, options: ReadOptions) -> list[tuple[str, str]]:
    """The labelled regular expressions of a file of spaCy's patterns. Other lists have none."""
    if is_stream(path) or suffix(path) not in records.JSON_SUFFIXES:
        return []
    with open_source(path, options, HeldNotes(), list_scopes(label)) as source:
        if list_format(source) != "patterns":
            return []
        return [(label or own, expression) for own, expression in patterns.regexes(source) if label or own]
