"""Whole numbers that a workbook shows as codes, such as 7 shown as 007 or as C-007.

The library that reads the cells gives their values and not their number formats, so those are looked up here.
"""

import io
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

Shown = dict[tuple[int, int], str]
"""The text of cells, by row and column from 0."""

_PART = re.compile(r'"[^"]*"|\\.|[0#() /-]')
_ODS_PADDING = re.compile(rb'min-integer-digits="(?:[2-9]|\d\d)')
_XLS_PADDING = re.compile(rb"\x1e\x04.{5}\x00(?:\x0000|\x010\x000)", re.DOTALL)  # A FORMAT record.


def shown_codes(workbook: bytes, sheet: str) -> Shown | None:
    """The cells of a sheet that are padded with zeros. None for an XLS file that may have some."""
    if not workbook.startswith(b"PK"):
        return None if _XLS_PADDING.search(workbook) else {}
    with ZipFile(io.BytesIO(workbook)) as archive:
        if "content.xml" in archive.namelist():
            return dict(_in_ods(archive, sheet))
        return dict(_in_xlsx(archive, sheet)) if "xl/styles.xml" in archive.namelist() else {}


def _attribute(element: Element, name: str, default: str = "") -> str:
    """An attribute, in whatever namespace."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), default)


def _template(format_code: str) -> list[str]:
    """The digits and literal text of a format that makes codes. Empty for any other, such as 0.00."""
    positive = re.sub(r"^\[\$-\w+\]", "", format_code).partition(";")[0]
    parts = _PART.findall(positive)
    is_code = parts.count("0") > 1 or ("0" in parts and re.match(r'["\\][A-Za-z]', positive))
    return parts if is_code and "".join(parts) == positive else []


def _fill(template: list[str], number: int) -> str:
    digits, shown = list(str(number)), []
    first = next(at for at, part in enumerate(template) if part in ("0", "#"))
    for at, part in reversed(list(enumerate(template))):
        if part in ("0", "#"):
            shown.append(digits.pop() if digits else part.strip("#"))
            shown.extend(reversed(digits) if at == first else ())
        else:
            shown.append(part.removeprefix("\\").strip('"'))
    return "".join(reversed(shown))


def _in_xlsx(archive: ZipFile, sheet: str) -> Iterator[tuple[tuple[int, int], str]]:
    def find(member: str, path: str) -> list[Element]:
        return fromstring(archive.read(f"xl/{member}")).findall(path)

    formats = {
        found.get("numFmtId"): _template(found.get("formatCode", ""))
        for found in find("styles.xml", "{*}numFmts/{*}numFmt")
    }
    styles = [formats.get(style.get("numFmtId")) for style in find("styles.xml", "{*}cellXfs/{*}xf")]
    if not any(styles):
        return
    links = {_attribute(s, "name"): _attribute(s, "id") for s in find("workbook.xml", ".//{*}sheet")}
    targets = {link.get("Id"): link.get("Target", "") for link in find("_rels/workbook.xml.rels", "*")}
    number = 0
    with archive.open("xl/" + targets[links[sheet]].lstrip("/").removeprefix("xl/")) as stream:
        for row in (element for _, element in iterparse(stream) if element.tag.endswith("}row")):
            number, column = int(row.get("r", number + 1)), 0
            for cell in row:
                column = _column_number(cell.get("r", "")) or column + 1
                template, value = styles[int(cell.get("s", 0))], cell.findtext("{*}v", "").removesuffix(".0")
                if template and cell.get("t", "n") == "n" and value.isdecimal():
                    yield (number - 1, column - 1), _fill(template, int(value))
            row.clear()


def _column_number(reference: str) -> int:
    """1 for A7, 27 for AA7."""
    letters = reference.rstrip("0123456789")
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _in_ods(archive: ZipFile, sheet: str) -> Iterator[tuple[tuple[int, int], str]]:
    """ODS stores each cell's text as it is shown."""
    members = [name for name in archive.namelist() if name in ("content.xml", "styles.xml")]
    if not any(_ODS_PADDING.search(archive.read(name)) for name in members):
        return
    tables = fromstring(archive.read("content.xml")).iterfind(".//{*}table")
    rows = range(0)
    for row in next(t for t in tables if _attribute(t, "name") == sheet).iterfind(".//{*}table-row"):
        rows = range(rows.stop, rows.stop + int(_attribute(row, "number-rows-repeated", "1")))
        columns = range(0)
        for cell in row:
            repeats = int(_attribute(cell, "number-columns-repeated", "1"))
            columns = range(columns.stop, columns.stop + repeats)
            text = "".join(cell.itertext()).strip()
            if _attribute(cell, "value-type") == "float" and re.fullmatch(r"0\d[\d -]*|[A-Z]\D*\d+", text):
                yield from (((at, column), text) for at in rows for column in columns)
