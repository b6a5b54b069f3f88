"""Working out which columns of a CoNLL file hold the tokens and the tags."""

import logging
from collections import Counter
from dataclasses import dataclass

from namelore.formats.inputs.source import Input
from namelore.formats.tokens.tags import OUTSIDE, is_marked

log = logging.getLogger(__name__)

DOCSTART = "-DOCSTART-"
_TOKEN_HEADERS = ("token", "tokens", "word", "words", "form")
_CHUNKS = {"NP", "VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "INTJ", "CONJP", "LST", "UCP", "NC", "VC", "PC"}


@dataclass(frozen=True)
class Layout:
    """Columns count from 0."""

    separator: str
    width: int
    token: int
    tags: tuple[int, ...]
    header: list[str] | None
    has_roles: bool


def split_fields(line: str, separator: str) -> list[str]:
    """A line's fields, forgiving of padding."""
    if separator == "\t" and "\t" in line.rstrip():
        return [field.strip(" ") or field for field in line.rstrip().split("\t")]
    return [field for field in line.replace("\t", " ").split(" ") if field]


def _sample(source: Input, count: int) -> tuple[str, list[list[str]], float]:
    """The separator, the opening rows that have the usual width, and their share of all rows."""
    lines = [line for line in source.sample(count) if line.strip() and not line.startswith(DOCSTART)]
    lines = [line for line in lines if line[0] != "#"] or lines
    separator = "\t" if 2 * sum("\t" in line.rstrip() for line in lines) >= len(lines) else " "
    rows = [split_fields(line, separator) for line in lines]
    tagged = [row for row in rows if len(row) > 1 and (row[-1] == "O" or is_marked(row[-1]))]
    widths = Counter(map(len, tagged if 2 * len(tagged) >= len(rows) else rows))
    width = max(widths, key=lambda width: (widths[width], -width), default=1)
    return separator, [row for row in rows if len(row) == width], widths[width] / max(len(rows), 1)


def _tag_columns(rows: list[list[str]]) -> list[int]:
    """The columns that are mostly tags, or else a last column of O and bare labels."""
    columns = [Counter(column) for column in zip(*rows, strict=True)]
    found = [
        at
        for at, counts in enumerate(columns)
        if at and 2 * sum(n for tag, n in counts.items() if tag in ("O", "o") or is_marked(tag)) >= len(rows)
    ]
    if not found and len(columns) > 1 and 4 * columns[-1]["O"] >= len(rows):
        return [len(columns) - 1]
    return found


def recognises(source: Input) -> bool:
    """Whether a file is tagged columns. The bar is high, because prose can end in "O" or "B-52"."""
    if source.head().lstrip().startswith(DOCSTART):
        return True
    separator, rows, share = _sample(source, 150)
    tags = [row[at] for at in _tag_columns(rows) for row in rows]
    if share <= 0.5 or not tags or 2 * sum(" " in row[0] for row in rows) > len(rows):
        return False
    typed = sum(tag[:2] in ("B-", "I-", "S-", "U-", "B_", "I_") for tag in tags)
    outside = sum(tag in ("O", "o") for tag in tags)
    if separator == "\t":
        return bool(typed or outside)
    return bool(typed and outside) or outside >= 4 or typed == len(tags) > 1


def find_layout(source: Input) -> Layout:
    separator, rows, _ = _sample(source, 1000)
    width = len(rows[0]) if rows else 2
    header = None
    if width > 1 and rows:
        first = [name.lower() for name in rows[0]]
        is_token = any(tag in OUTSIDE or is_marked(tag) for tag in rows[0][1:])
        if set(first) & set(_TOKEN_HEADERS) and not is_token:
            header = rows.pop(0)
    names = [name.lower() for name in header or ()]
    tags = [_column(source, wanted, names, width) for wanted in source.options.tag_columns]
    if not tags and width > 1:
        tags = _choose(source, rows, names) if rows else [width - 1]
    if source.options.text_column:
        token = _column(source, source.options.text_column, names, width)
    elif header:
        token = next(at for at, name in enumerate(names) if name in _TOKEN_HEADERS)
    else:
        token = int(width > 2 and 1 not in tags and all(row[0].isdigit() for row in rows))
    cells = [row[at] for at in tags for row in rows if row[at] not in OUTSIDE]
    has_roles = bool(cells) and 2 * sum(map(is_marked, cells)) >= len(cells)
    return Layout(separator, width, token, tuple(tags), header, has_roles)


def _column(source: Input, wanted: str, names: list[str], width: int) -> int:
    if wanted.lower() in names:
        return names.index(wanted.lower())
    if wanted.isdecimal() and 1 <= int(wanted) <= width:
        return int(wanted) - 1
    raise source.error(
        f'there is no column "{wanted}". Give a number from 1 to {width}, or a header\'s name.'
    )


def _choose(source: Input, rows: list[list[str]], names: list[str]) -> list[int]:
    """Several tag columns are nested layers, but for syntactic chunks and a header's other readings."""
    found = _tag_columns(rows)
    if not found and all(row[-1].isdecimal() for row in rows):
        found = [len(rows[0]) - 1]
    if not source.wants_entities:
        return found
    if not found:
        raise source.error(
            "no column holds tags like O, B-PER or I-PER. "
            "Choose one with --tag-column, or name another format with --from."
        )
    labels = {at: {row[at][2:] for row in rows if row[at] not in OUTSIDE} for at in found}
    found = [at for at in found if not (labels[at] and labels[at] <= _CHUNKS)] or found
    chosen = [
        at for at in found if not names or at == found[0] or "nest" in names[at] or "inner" in names[at]
    ]
    if len(chosen) > 1:
        pairs = [(row[chosen[-2]], row[chosen[-1]]) for row in rows if row[chosen[-1]] not in OUTSIDE]
        repeats = sum(left == right for left, right in pairs)
        if 2 * repeats > len(pairs) and 2 * repeats > sum(row[chosen[-2]] not in OUTSIDE for row in rows):
            raise source.error(
                f"columns {chosen[-2] + 1} and {chosen[-1] + 1} mostly agree, like gold and predicted tags, "
                "so they may not be nested layers. Choose one or both with --tag-column."
            )
    if chosen != found:
        log.warning(
            "%s: tag columns left out: %s. Choose others with --tag-column.",
            source.path,
            ", ".join(names[at].upper() for at in found if at not in chosen),
        )
    return chosen
