"""What a cell of a list means: its weight, or its several aliases or IDs."""

import ast
import math
import re
from collections.abc import Sequence

from namelore.formats.inputs.rows import Number, cell_text
from namelore.formats.inputs.source import Input, quote
from namelore.formats.name_lists.list_columns import header_words

_GROUPED = re.compile(r"([1-9]\d{0,2}([.,\s'])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
_LITERAL = re.compile(r"""\[\s*(?>(?:(?:"[^"]*"|'[^']*'|\d+)\s*,?\s*)*)\]""")
_SEVERAL_CODES = re.compile(r"[A-Za-z_:-]*\d+(?:\s*[|;]\s*[A-Za-z_:-]*\d+)+")
_SEPARATORS = {"|": r"\|", ";": r";(?![^()]*\))"}  # The semicolon in t(9;22) parts nothing.


class WeightColumn:
    """Reads weights. 1.500 is one and a half only if other cells of the column have a decimal point."""

    def __init__(self, source: Input, header: str) -> None:
        self._source = source
        self._is_count = header_words(header) in ("count", "population")
        self._has_decimal_point = False
        self._doubtful: tuple[int, str] | None = None

    def read(self, lines: Sequence[int], cells: list[str]) -> list[float]:
        if all(map(str.isdecimal, cells)) and max(map(len, cells)) < 30:
            return list(map(float, cells))
        return list(map(self.read_cell, lines, cells))

    def read_cell(self, line: int, cell: str) -> float:
        text = cell.strip() or "0"
        grouped = None if isinstance(cell, Number) else _GROUPED.fullmatch(text)
        if not grouped:
            self._has_decimal_point |= "." in text
            text = text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text
        else:
            is_clear = bool(grouped[3]) or grouped[2] not in ".," or text.count(grouped[2]) > 1
            if not is_clear and grouped[2] == ".":
                self._doubtful = self._doubtful or (line, text)
            if is_clear or self._is_count:
                text = f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"
        try:
            weight = float(text)
        except ValueError:
            weight = math.nan
        if not math.isfinite(weight):
            self._refuse(line, cell, "is not a plain number")
        return weight

    def finish(self) -> None:
        """Refuse a cell like 1.500 unless the whole column has borne out the way it was read."""
        if self._doubtful and self._has_decimal_point == self._is_count:
            self._refuse(*self._doubtful, "may have a decimal point or a thousands separator")

    def _refuse(self, line: int, cell: str, cause: str) -> None:
        self._source.line = line
        raise self._source.error(
            f"the weight {quote(cell)} {cause}. Write it like 1500 or 1.5, "
            "or give --weight-column another column, or none."
        )


def _literal_list(cell: str) -> list[str] | None:
    """The members of a list that pandas or JSON wrote into one cell."""
    try:
        return list(map(cell_text, ast.literal_eval(cell))) if _LITERAL.fullmatch(cell) else None
    except (SyntaxError, ValueError):
        return None


def split_ids(cell: str, is_plural: bool) -> list[str]:
    """The IDs in a cell. Under a header such as "id", one like c|SUB|G|860|C stays whole."""
    if (members := _literal_list(cell)) is not None:
        return members
    is_several = is_plural or _SEVERAL_CODES.fullmatch(cell)
    return list(map(str.strip, re.split(r"[|;,]", cell))) if is_several else [cell]


class AliasColumn:
    """Splits the cells of a column at bars or, if the column has shown none, at semicolons."""

    def __init__(self, source: Input, header: str, sample: Sequence[str]) -> None:
        self._source, self._header = source, header
        self._is_plural = not re.search(r"(alias|[^s])$", header_words(header))
        given = source.options.alias_separator
        self._separator = given and ("\n" if given == "none" else re.escape(given))
        self._settle("\n".join(sample))

    def _settle(self, text: str) -> None:
        found = (mark for mark in _SEPARATORS.values() if re.search(mark, text))
        self._separator = self._separator or next(found, None)

    def split(self, line: int, cell: str) -> list[str]:
        if (members := _literal_list(cell)) is not None:
            return members
        self._settle(cell)
        if not self._separator and self._is_plural and re.search(r"\D,|,\D", cell):
            self._source.line = line
            raise self._source.error(
                f"under {quote(self._header)}, {quote(cell)} may be one alias or several. "
                "Give --alias-separator , if commas part them, or --alias-separator none."
            )
        return re.split(self._separator + "|\n", cell) if self._separator else cell.split("\n")
