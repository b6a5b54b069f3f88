"""The rows of CSV, TSV and workbooks, as people's tools save them."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeAlias

from namelore.formats.inputs.source import Input

Row: TypeAlias = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (".csv", ".tsv", ".tab", *WORKBOOKS)
HEADER_WITHIN = 30
"""The rows in which a header is looked for."""

_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_TAB_CELL = re.compile(rf"(?:({_QUOTED})|([^\t]*))(?:\t|\Z)")
# Atomic groups, since Python 3.11.2 gets a possessive repeat of a group wrong.
_LEFT_OPEN = re.compile(rf'(?>(?:(?:{_QUOTED}|(?!")[^\t]*)\t)*)"(?>[^"]*(?:""[^"]*)*)')
_HINT = re.compile(r'"?sep=([,;|])"?\s*')  # Excel's way to name the delimiter.
_LONGEST_CELL = 100_000  # In lines.


def read_rows(source: Input, is_header: Callable[[list[str]], bool], comments: bool = False) -> Iterator[Row]:
    """Every row. `comments` is for lists of names, in which lines that start with "# " are left out."""
    if source.suffix in WORKBOOKS:
        return _workbook_rows(source)
    lines = chain.from_iterable(io.StringIO(block, newline="") for block in source.blocks())
    delimiter = _find_delimiter(source, is_header)
    if delimiter == "\t":
        return _tab_rows(lines, comments)
    return _csv_rows(source, lines, delimiter, comments)


def _find_delimiter(source: Input, is_header: Callable[[list[str]], bool]) -> str:
    """The delimiter that reveals a header, or else that most rows hold. One column is read as TSV."""
    lines = [line for line in source.sample(200) if line.strip() and not line.startswith("# ")]
    csv.field_size_limit(2**31 - 1)
    if lines and (hint := _HINT.fullmatch(lines[0])):
        return hint[1]
    lines = [line.replace("\r", " ") for line in lines]
    for line in lines[:HEADER_WITHIN]:
        splits = {mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for mark in "\t,;|"}
        headers = [mark for mark, cells in splits.items() if is_header(cells)]
        if headers and (source.suffix == ".csv" or not any("\t" in other for other in lines)):
            best = max(headers, key=lambda mark: len(splits[mark]))
            if source.suffix == ".csv" or line == lines[0]:
                return best
    if source.suffix != ".csv":
        return "\t"
    for mark in "\t;,":
        widths = Counter(map(len, csv.reader(lines, delimiter=mark)))
        if 2 * widths[1] < widths.total():
            return mark
    return ","


def _csv_rows(source: Input, lines: Iterable[str], delimiter: str, comments: bool) -> Iterator[Row]:
    between_rows = True

    def uncommented() -> Iterator[str]:
        nonlocal between_rows
        for number, line in enumerate(lines):
            is_comment = (comments and between_rows and line[:2] == "# ") or (
                not number and _HINT.fullmatch(line)
            )
            between_rows = False
            yield "" if is_comment else line

    reader = csv.reader(uncommented(), delimiter=delimiter, strict=True)
    start = 1
    try:
        for cells in reader:
            if cells:
                yield start, cells
            start, between_rows = reader.line_num + 1, True
    except csv.Error as error:
        source.line = start
        raise source.error(
            f"a quoted cell is not closed properly ({error}). Close it, and double any quote mark inside it."
        ) from None


def _tab_rows(lines: Iterable[str], comments: bool) -> Iterator[Row]:
    """Some TSV is quoted like CSV and some never is, so only a well-formed quoted cell counts as one."""
    numbered = enumerate(lines, 1)
    ahead: deque[tuple[int, str]] = deque()
    cells: list[str] = []
    while entry := ahead.popleft() if ahead else next(numbered, None):
        number, line = entry
        if comments and line.startswith("# "):
            continue
        if '"' not in line:
            cells = line.rstrip("\r\n").split("\t")
        else:
            if _LEFT_OPEN.fullmatch(line):
                width = len(cells) if len(cells) > 1 else line.count("\t") + 1
                # In one column, width tells nothing. Texts do run over lines, and names do not.
                line = _continued(line, width if comments or width > 1 else 0, ahead, numbered)
            found = _TAB_CELL.findall(line.rstrip("\r\n") + "\t")[:-1]
            cells = [quoted[1:-1].replace('""', '"') if quoted else bare for quoted, bare in found]
        yield number, cells


def _continued(
    line: str, width: int, ahead: deque[tuple[int, str]], unread: Iterator[tuple[int, str]]
) -> str:
    """The row with the lines that its open quote runs over, unless those are full rows themselves."""
    taken: list[tuple[int, str]] = []
    quotes = 1
    while (
        quotes % 2
        and len(taken) < _LONGEST_CELL
        and (entry := ahead.popleft() if ahead else next(unread, None))
    ):
        taken.append(entry)
        quotes += entry[1].count('"')
    pieces = [line, *(text for _, text in taken)]
    cells = _TAB_CELL.findall("".join(pieces).rstrip("\r\n"))
    is_closed = not any("\n" in bare or "\r" in bare for _, bare in cells)
    if is_closed and any(piece.count("\t") + 1 != width for piece in (pieces[0], pieces[-1])):
        return "".join(pieces)
    ahead.extendleft(reversed(taken))
    return line


def _workbook_rows(source: Input) -> Iterator[Row]:
    from zipfile import BadZipFile

    from python_calamine import CalamineError, CalamineWorkbook

    from namelore.formats.inputs.number_formats import shown_codes

    wanted, content = source.options.sheet, source.stream.read()
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [name for name in workbook.sheet_names if wanted is None or name.lower() == wanted.lower()]
        sheets = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
        sheets = [sheet for sheet in sheets if sheet.start is not None]
        shown = shown_codes(content, sheets[0].name) if len(sheets) == 1 else {}
    except (CalamineError, BadZipFile, SyntaxError, LookupError, ValueError) as error:
        raise source.error(f"cannot be read as a workbook ({error}). Save it again, or as CSV.") from None
    if len(sheets) > 1 or not names:
        cause = "several sheets hold data" if names else f'no sheet is named "{wanted}"'
        raise source.error(
            f"{cause} (found: {', '.join(workbook.sheet_names)}). Choose one with --sheet {source.path}=NAME."
        )
    if shown is None:
        raise source.error(
            "numbers shown with leading zeros cannot be read from XLS. Save it as XLSX or CSV."
        )
    for sheet in sheets:
        source.notes.took("sheet", repr(sheet.name))
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        for (row, column), text in shown.items():
            rows[row][column] = text
        for number, cells in enumerate(rows, 1):
            yield number, list(map(cell_text, cells))


class Number(str):
    """The text of a cell that was stored as a number, so that its point is surely a decimal point."""


def cell_text(value: Any) -> str:
    """A typed cell as it was typed in: workbooks store the ID 2244 as 2244.0."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else Number(value)
    return "" if value is None else str(value)
