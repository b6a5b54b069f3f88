"""Tables with a header: finding it, reading texts from under it, and writing tables safely."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, open_output, suffix
from namelore.formats.annotations.spans import make_document
from namelore.formats.inputs.rows import HEADER_WITHIN, WORKBOOKS, Row, read_rows
from namelore.formats.inputs.source import Input, quote

TEXT_COLUMNS = ("text", "sentence", "content", "body")
LONGEST_TITLE = 5  # In rows.
_NEEDS_GUARD = re.compile(r"'*(?:\s*[=+\-@]|[\t\r]|# )")


@dataclass(frozen=True)
class Table:
    header: list[str] | None
    sample: list[list[str]]
    """The first rows that hold anything, below the header."""
    rows: Iterator[Row]


def column_key(name: str) -> str:
    """A column's name without its letter case and spacing."""
    return re.sub(r"[\s_-]+", " ", name).strip().lower()


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def read_table(source: Input, is_header: Callable[[list[str]], bool], comments: bool = False) -> Table:
    """Find the header. It may lie under a title: narrower rows, or some that an empty row sets apart."""
    rows = read_rows(source, is_header, comments)
    head = list(islice(rows, 200))
    header = None
    for at, (line, cells) in enumerate(head[:HEADER_WITHIN]):
        if is_header(cells):
            above = [row for row in head[:at] if filled(row[1])]
            is_set_apart = bool(above) and line > above[-1][0] + 1 and len(above) <= LONGEST_TITLE
            widest = filled(cells) - 1 if len(above) <= LONGEST_TITLE else min(2, filled(cells) - 1)
            if is_set_apart or all(filled(row) <= widest for _, row in above):
                source.notes.add("rows above the header skipped", count=len(above))
                header, head = [cell.strip() for cell in cells], head[at + 1 :]
                break
    return Table(header, [cells for _, cells in head if filled(cells)], chain(head, rows))


def find_column(header: Sequence[str], wanted: str | None, usual: Sequence[str]) -> int | None:
    """The column that the user chose, by name or number, or else the first of the usual names."""
    keys = list(map(column_key, header))
    for name in [column_key(wanted)] if wanted else usual:
        if name in keys:
            return keys.index(name)
    if wanted and wanted.isdecimal() and 1 <= int(wanted) <= len(keys):
        return int(wanted) - 1
    return None


def no_column(source: Input, name: str, found: Iterable[str], option: str) -> NameloreError:
    shown = quote(", ".join(filter(None, found)), 200)[1:-1]
    return NameloreError(
        f'{source.path}: no column is named "{name}" (found: {shown}). Choose one with {option}.'
    )


def too_wide(cells: list[str], width: int) -> str:
    return f"this row has {len(cells)} cells, not {width}: a cell that holds the separator needs quotes"


def read_text_table(source: Input) -> Iterator[Document]:
    """A document from each row's text column, with the other columns as its fields."""
    wanted = source.options.text_column
    names = {*TEXT_COLUMNS} if not wanted or wanted.isdecimal() else {column_key(wanted)}
    table = read_table(source, lambda cells: not names.isdisjoint(map(column_key, cells)))
    if not table.header and not table.sample:
        return
    header = table.header or [""] * max(map(len, table.sample))
    column = find_column(header, wanted, TEXT_COLUMNS)
    if column is None:
        raise no_column(source, wanted or "text", table.header or table.sample[0], "--text-column")
    keys: list[str] = []
    for number, name in enumerate(header, 1):
        keys.append(name if name and name not in keys else f"{name or 'column'}_{number}")
    for source.line, cells in table.rows:
        if not filled(cells):
            source.note("empty rows skipped")
        elif filled(cells[len(keys) :]):
            source.reject(too_wide(cells, len(keys)))
        else:
            cells += [""] * (len(keys) - len(cells))
            fields = {
                key: cells[at] for at, key in enumerate(keys) if at != column and (header[at] or cells[at])
            }
            yield make_document(source, cells[column], None, fields)


def _guard(cell: object) -> object:
    """Put an apostrophe before what a spreadsheet would run, or a reader would take for a comment."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_GUARD.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _NEEDS_GUARD.match(cell) else cell


class _EndWithLf:
    """The csv module quotes both CR and LF only when it ends rows with both."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def write(self, row: str) -> None:
        self._stream.write(row[:-2].encode() + b"\n")


def write_rows(stream: IO[bytes], rows: Iterable[Sequence[object]], delimiter: str) -> None:
    writer = csv.writer(_EndWithLf(stream), delimiter=delimiter)
    writer.writerows(list(map(_guard, row)) for row in rows)


def write_table(path: FilePath, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV for a `.csv` path and TSV for any other. No text cell can act as a spreadsheet formula."""
    if suffix(path) in (*WORKBOOKS, ".parquet", ".json", ".jsonl"):
        raise NameloreError(f"{path}: tables are written as TSV or CSV. End the name in .tsv or .csv.")
    with open_output(path) as stream:
        write_rows(stream, chain([header], rows), "," if suffix(path) == ".csv" else "\t")
