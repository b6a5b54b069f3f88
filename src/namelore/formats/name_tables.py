"""Name lists as plain lines, tables and records."""

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from namelore.formats.names import CHUNK, Entry, Names, chunk_entries, make_names, needs_label
from namelore.formats.records import Record, read_records
from namelore.formats.rows import Row, cell_text
from namelore.formats.source import Source, quote, split_lines
from namelore.formats.tables import (
    LONGEST_TITLE,
    Table,
    column_key,
    filled,
    find_column,
    no_column,
    read_table,
    too_wide,
    unguard,
)

log = logging.getLogger(__name__)

USUAL = {
    "name": ("name", "names", "term", "alias", "synonym", "surface form", "phrase", "entity", "text"),
    "label": ("label", "type", "entity type", "tag", "class", "category"),
    "id": ("id", "ids", "identifier", "entity id", "concept id", "kb id", "qid", "cui", "code", "uri"),
    "weight": ("weight", "count", "frequency", "freq", "population"),
}
_HEADER_WORDS = {"title", "description", "notes", *(name for names in USUAL.values() for name in names)}
_MOST_LINES = 200_000
_DIGIT = re.compile(r"\d")
_CODE = re.compile(r"[A-Za-z:_]*\d+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[.,\s]\d{3})+")


@dataclass(frozen=True)
class Columns:
    name: int
    label: int | None
    id: int | None
    weight: int | None
    is_count: bool = False


def read_lines(source: Source, label: str | None) -> Iterator[Names]:
    """One name a line. Quotes, commas and semicolons are part of names."""
    label = needs_label(source, label)
    _warn_of_title(source, source.sample())
    first = 1
    for block in source.blocks():
        lines = split_lines(block)
        for at in range(0, len(lines), _MOST_LINES):
            names = lines[at : at + _MOST_LINES]
            numbers: range | list[int] = range(first, first + len(names))
            first += len(names)
            if block.startswith("# ") or "\n# " in block or "\r# " in block:
                numbers = [number for number, name in zip(numbers, names, strict=True) if name[:2] != "# "]
                names = [name for name in names if name[:2] != "# "]
            yield make_names(source, numbers, names, label)


def _warn_of_title(source: Source, lines: list[str]) -> None:
    """In one column a title looks like a name above a stray empty row, and losing a name is worse."""
    top = list(takewhile(str.strip, lines))
    rest = "\n".join(map(str.strip, lines[len(top) :])).strip()
    titles = [line for line in top if line[:2] != "# "]
    if 0 < len(titles) <= 2 and rest.count("\n") > 1 and "\n\n" not in rest:
        log.warning(
            '%s: %s is read as a name. If it is a title, put "# " before it.', source.path, quote(titles[0])
        )


def _chosen(source: Source) -> dict[str, str | None]:
    return {role: getattr(source.options, f"{role}_column") for role in USUAL}


def _is_header(source: Source, cells: list[str]) -> bool:
    """One usual word beside an ID is a row of data: "Title" and "Code" are names too."""
    keys = [column_key(cell) for cell in cells if cell.strip()]
    if any(column_key(name) in keys for name in _chosen(source).values() if name and not name.isdecimal()):
        return True
    if len(keys) == 1:
        return keys[0] in USUAL["name"] or keys[0].endswith(" name")
    known = sum(key in _HEADER_WORDS or key.endswith((" name", " id")) for key in keys)
    return known > 1 or (known == 1 and not any(map(_DIGIT.search, keys[:2])))


def _named_columns(source: Source, header: list[str], label: str | None) -> Columns:
    found: dict[str, int | None] = {}
    for role, wanted in _chosen(source).items():
        found[role] = find_column(header, wanted, USUAL[role])
        if found[role] is None and not wanted and role in ("name", "id"):
            alike = [at for at, name in enumerate(header) if column_key(name).endswith(f" {role}")]
            found[role] = alike[0] if len(alike) == 1 else None
        if found[role] is None and wanted:
            raise no_column(source, wanted, header, f"--{role}-column")
    if found["name"] is None:
        raise no_column(source, "name", header, "--name-column")
    if found["label"] is None and not label:
        raise no_column(source, "label", header, f"--label-column, or pass the list as LABEL={source.path}")
    is_count = found["weight"] is not None and column_key(header[found["weight"]]) in ("count", "population")
    return Columns(found["name"], found["label"], found["id"], found["weight"], is_count)


def _refuse_doubt(source: Source, rows: list[list[str]], seconds: list[str]) -> None:
    """Stop where rows with no known header do not look like names followed by IDs or labels."""
    firsts = [row[0].strip() for row in rows]
    coded = [bool(_DIGIT.search(cell)) for cell in seconds]
    has_unknown_header = len(seconds) > 3 and not coded[0] and all(coded[1:])
    are_names = len(set(seconds)) == len(seconds) > 2 and 2 * sum(coded) < len(coded)
    starts_with_ids = all(map(str.isdecimal, firsts[1:] or firsts)) or (
        are_names and all(map(_CODE.fullmatch, firsts))
    )
    if has_unknown_header or (seconds and starts_with_ids):
        raise no_column(source, "name", rows[0], "--name-column")
    if source.suffix == ".csv":
        is_ragged = bool(seconds) and min(map(len, rows)) == 1
        is_unclear = is_ragged or any(cell.startswith(" ") and not _DIGIT.search(cell) for cell in seconds)
    else:
        is_unclear = not seconds and all(re.search(rf"[,;]{_CODE.pattern}$", cell) for cell in firsts)
    if is_unclear:
        raise source.error(
            "with no header, it is unclear whether commas or semicolons part columns or belong to names. "
            "Add a header such as name,id or, for one name a line, give --list-format lines."
        )


def _unnamed_columns(source: Source, rows: list[list[str]], label: str | None) -> Columns:
    """Name then ID or, where the second column holds a few words without digits, name, label and ID."""
    width = max(map(len, rows))
    if source.options.name_column:
        is_number = source.options.name_column.isdecimal()
        return _named_columns(source, [""] * width if is_number else rows[0], label)
    seconds = [row[1] for row in rows if len(row) > 1 and row[1].strip()]
    _refuse_doubt(source, rows, seconds)
    chosen = {role: find_column([""] * width, wanted, ()) for role, wanted in _chosen(source).items()}
    if any(at is not None for at in chosen.values()):
        if chosen["label"] is None:
            needs_label(source, label)
        return Columns(0, chosen["label"], chosen["id"], chosen["weight"])
    is_labelled = (
        len(seconds) == len(rows) and not any(map(_DIGIT.search, seconds)) and len(set(seconds)) <= 30
    )
    if is_labelled and (not label or {cell.strip().lower() for cell in seconds} == {label.lower()}):
        log.info("%s: no header, so the columns are read as name, label and ID.", source.path)
        columns = Columns(0, 1, 2, None)
    else:
        needs_label(source, label)
        columns = Columns(0, None, 1, None)
    unused = max(map(filled, rows)) - (columns.id or 0) - 1
    source.notes.add("columns left out for want of a header", count=max(unused, 0))
    return columns


def _below_title(source: Source, table: Table) -> Table:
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


def read_name_table(source: Source, label: str | None) -> Iterator[Names]:
    table = read_table(source, lambda cells: _is_header(source, cells), comments=True)
    table = table if table.header else _below_title(source, table)
    if table.header:
        columns, width = _named_columns(source, table.header, label), len(table.header)
    elif table.sample:
        columns, width = _unnamed_columns(source, table.sample, label), max(map(len, table.sample))
        width = width if source.suffix == ".csv" else max(width, 2)
    else:
        return
    while rows := list(islice(table.rows, CHUNK)):
        for source.line, cells in rows:
            if len(cells) > width and filled(cells[width:]):
                raise source.error(f"{too_wide(cells, width)}. Mend it.")
        lines = [line for line, _ in rows]
        weights = None
        if columns.weight is not None:
            numbered = zip(lines, _column(rows, columns.weight), strict=True)
            weights = [_weight(source, line, cell, columns.is_count) for line, cell in numbered]
        ids = None if columns.id is None else _column(rows, columns.id)
        labels = label or _column(rows, columns.label or 0)
        yield make_names(source, lines, _column(rows, columns.name), labels, ids, weights)


def _column(rows: list[Row], at: int) -> list[str]:
    cells = [cells[at].strip() if at < len(cells) else "" for _, cells in rows]
    return [unguard(cell) if cell[:1] == "'" else cell for cell in cells]


def _weight(source: Source, line: int, cell: str, is_count: bool = False) -> float:
    """In a count, 1,500 and 1.500 are thousands. Elsewhere 0,5 is a half, and 1,500 is unclear."""
    if is_count and _THOUSANDS.fullmatch(cell):
        return float(re.sub(r"\D", "", cell))
    try:
        weight = float(
            cell.replace(",", ".") if re.fullmatch(r"0,\d+|\d+,(?!\d{3}$)\d+", cell) else cell or 0
        )
    except ValueError:
        weight = math.nan
    if not math.isfinite(weight):
        source.line = line
        raise source.error(
            f"the weight {quote(cell)} is not a plain number. Write it like 1234.5, "
            "or choose another column with --weight-column."
        )
    return weight


def read_name_records(source: Source, label: str | None) -> Iterator[Names]:
    """JSON Lines, JSON or Parquet, whose keys are named as a table's columns are."""
    return chunk_entries(source, _record_entries(source, label), label)


def _record_entries(source: Source, label: str | None) -> Iterator[Entry]:
    keys: list[str] | None = None
    for record in read_records(source):
        if list(record) != keys:
            keys = list(record)
            columns = _named_columns(source, keys, label or "given by each record")
        values = list(record.values())
        cells = ["" if at is None else values[at] for at in (columns.label, columns.id, columns.weight)]
        own_label, id_, weight = (cell_text(cell).strip() for cell in cells)
        number = None if columns.weight is None else _weight(source, source.line, weight)
        for name in _names(record, values[columns.name]):
            if isinstance(name, dict | list):
                raise source.error(f"the name {quote(name)} is not a string. Choose another --name-column.")
            yield Entry(source.line, cell_text(name), own_label, id_, number)


def _names(record: Record, value: object) -> list[object]:
    """The name or names of a record, and its list of aliases if it has one."""
    names = list(value) if isinstance(value, list) else [value]
    for key in ("aliases", "synonyms"):
        if isinstance(record.get(key), list) and record[key] is not value:
            names += record[key]
    return names
