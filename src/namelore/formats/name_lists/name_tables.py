"""Name lists as tables and records."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, product, repeat, takewhile
from math import isclose

from namelore.formats.inputs.records import read_records
from namelore.formats.inputs.rows import TABLES, Row, cell_text
from namelore.formats.inputs.source import Input, quote
from namelore.formats.name_lists.list_cells import AliasColumn, WeightColumn, split_ids
from namelore.formats.name_lists.list_columns import (
    Columns,
    count_header_words,
    header_words,
    is_header,
    named_columns,
    unnamed_columns,
)
from namelore.formats.name_lists.names import CHUNK, NameRow, Names, chunk_entries, make_names
from namelore.formats.texts.tables import (
    LONGEST_TITLE,
    Table,
    filled,
    no_column,
    read_table,
    too_wide,
    unguard,
)

log = logging.getLogger(__name__)

_TOTAL = re.compile(r"(?i)(?:grand )?totals?:?|sum")
"""A last row like this is no name if its weight is the sum of the others."""
_MAY_BE_SEVERAL = re.compile(r"[|;,\[]")


def recognises(source: Input) -> bool:
    """A table may be saved as .txt, or come through a pipe: then its tabs or its header give it away."""
    if source.suffix in TABLES:
        return True
    lines = [line.strip() for line in source.sample() if line[:2] != "# "]
    has_header = any(count_header_words(line.split(mark)) > 1 for line in lines[:1] for mark in ",;|")
    return has_header or any("\t" in line for line in lines)


class _RowReader:
    """Makes an entry of each name or alias of a row, under each of the row's labels and IDs."""

    def __init__(self, source: Input, columns: Columns, sample: list[list[str]]) -> None:
        columns.report(source)
        self.source, self.columns, header = source, columns, columns.header
        self.has_id_lists = columns.id is not None and header_words(header[columns.id]).endswith("s")
        self.context = columns.context
        self.weights = WeightColumn(source, "" if columns.weight is None else header[columns.weight])
        self.aliases = {
            at: AliasColumn(source, header[at], [row[at] for row in sample if at < len(row)])
            for at in columns.aliases
        }

    def entries(self, line: int, cells: Sequence[object], weight: float | None) -> Iterator[NameRow]:
        """A cell is text or, in a record, any value, such as a list."""
        columns = self.columns
        names = self._members(cells, columns.name)
        for at, aliases in self.aliases.items():
            cell = cells[at]
            names += aliases.split(line, cell) if isinstance(cell, str) else self._members(cells, at)
        cell = None if columns.id is None else cells[columns.id]
        is_packed = isinstance(cell, str) and _MAY_BE_SEVERAL.search(cell)
        ids = split_ids(str(cell), self.has_id_lists) if is_packed else self._members(cells, columns.id)
        context = [cell_text(cells[at]) for at in self.context]
        for name, label, id_ in product(*map(_distinct, (names, self._members(cells, columns.label), ids))):
            yield NameRow(line, name, label, id_, weight, context)

    def _members(self, cells: Sequence[object], at: int | None) -> list[str]:
        if at is None:
            return [""]
        cell = cells[at]
        if isinstance(cell, str):
            return [cell]
        members = cell if isinstance(cell, list) else [cell]
        if any(isinstance(member, dict | list) for member in members):
            raise self.source.error(
                f"{quote(cell)}, under {self.columns.title(at)}, is not a string or a list of strings. "
                "Choose other keys with --name-column, --label-column, --id-column or --alias-column."
            )
        return list(map(cell_text, members))


def _distinct(values: list[str]) -> list[str]:
    """The values that are not blank, each once, or else one blank."""
    if len(values) == 1:
        return [values[0].strip()]
    return list(dict.fromkeys(filter(None, map(str.strip, values)))) or [""]


def _below_title(source: Input, table: Table) -> Table:
    """With no header, lone cells above wider rows are a title, if an empty row sets them apart."""
    lone = len(list(takewhile(lambda cells: filled(cells) == 1, table.sample)))
    body = table.sample[lone:]
    if not 0 < lone <= LONGEST_TITLE or len(body) < max(3, lone) or min(map(filled, body)) == 1:
        return table
    *_, (source.line, title), first = islice((row for row in table.rows if filled(row[1])), lone + 1)
    if first[0] == source.line + 1:
        raise source.error(
            f"{quote(''.join(title))} stands alone above wider rows, so it may be a title or a name. "
            "Leave an empty row under a title, or add a header such as name,id."
        )
    source.note("title rows skipped", lone)
    return Table(None, body, chain([first], table.rows))


def _find_table(source: Input, label: str | None) -> Table:
    table = read_table(source, partial(is_header, source, label=label), comments=True)
    if table.header:
        return table
    table = _below_title(source, table)
    if table.sample and source.options.list_header == "yes":
        header = next(cells for _, cells in table.rows if filled(cells))
        return Table([cell.strip() for cell in header], table.sample[1:], table.rows)
    if table.sample and not source.options.list_header and count_header_words(table.sample[0][:1]):
        log.warning(
            "%s: %s is read as a name. If it is a header, give --list-header yes.",
            source.path,
            quote(table.sample[0][0]),
        )
    return table


def read_name_table(source: Input, label: str | None) -> Iterator[Names]:
    table = _find_table(source, label)
    if table.header:
        columns, width = named_columns(source, table.header, table.sample, label), len(table.header)
    elif table.sample:
        columns = unnamed_columns(source, table.sample, label)
        if len(columns.header) == 1 and source.suffix != ".csv":  # IDs may begin below the sample.
            columns = replace(columns, id=1, header=["", ""])
        columns = replace(columns, header=[""] * (width := len(columns.header)))
    else:
        return
    if columns.label is None and not label:
        remedy = f"--label-column, or pass the list as LABEL={source.path}"
        raise no_column(source, "label", table.header or table.sample[0], remedy)
    is_bare = not table.header and max(map(len, table.sample)) == 1
    reader = _RowReader(source, Columns([""], 0) if is_bare else columns, table.sample)
    total = 0.0
    while rows := list(islice(table.rows, CHUNK)):
        for source.line, cells in rows:
            if len(cells) > width and filled(cells[width:]):
                raise source.error(f"{too_wide(cells, width)}. Mend it.")
        lines = [line for line, _ in rows]
        weights = None
        if (at := columns.weight) is not None:
            weights = reader.weights.read(lines, [cells[at] if at < len(cells) else "" for _, cells in rows])
            total += sum(weights)
            if _TOTAL.fullmatch(_column(rows[-1:], columns.name)[0]) and isclose(total, 2 * weights[-1]):
                source.note("rows of totals skipped")
                del rows[-1], lines[-1], weights[-1]
        ids = None if columns.id is None else _column(rows, columns.id)
        if is_bare and ids and any(ids):
            reader, is_bare = _RowReader(source, columns, []), False
        if columns.aliases or _MAY_BE_SEVERAL.search("".join(ids or ())):
            padded = zip(*(_column(rows, at) for at in range(width)), strict=True)
            entries = map(reader.entries, lines, padded, weights or repeat(None))
            yield from chunk_entries(source, chain.from_iterable(entries), label)
        else:
            labels = label or _column(rows, columns.label or 0)
            context = [_column(rows, at) for at in reader.context]
            yield make_names(source, lines, _column(rows, columns.name), labels, ids, weights, context)
    reader.weights.finish()


def _column(rows: list[Row], at: int) -> list[str]:
    cells = [cells[at].strip() if at < len(cells) else "" for _, cells in rows]
    return [unguard(cell) if cell[:1] == "'" else cell for cell in cells]


def read_name_records(source: Input, label: str | None) -> Iterator[Names]:
    """JSON Lines, JSON or Parquet, whose keys are named as a table's columns are."""
    return chunk_entries(source, _record_entries(source, label), label)


def _record_entries(source: Input, label: str | None) -> Iterator[NameRow]:
    readers: dict[tuple[str, ...], _RowReader] = {}
    for record in read_records(source):
        keys, values = tuple(record), list(record.values())
        if not (reader := readers.get(keys)):
            sample = [list(map(cell_text, values))]
            reader = readers[keys] = _RowReader(source, named_columns(source, keys, sample, label), [])
        at = reader.columns.weight
        weight = None if at is None else reader.weights.read_cell(source.line, cell_text(values[at]))
        yield from reader.entries(source.line, values, weight)
    for reader in readers.values():
        reader.weights.finish()
