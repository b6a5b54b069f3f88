"""Name lists with one name a line: plain ones, and Stanford NER gazettes."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from namelore.formats.inputs.source import Input, quote, split_lines
from namelore.formats.name_lists.list_columns import USUAL, header_words, refuse_unclear_separators
from namelore.formats.name_lists.names import COMMON_LABELS, NameRow, Names, make_names, needs_label

log = logging.getLogger(__name__)

_MOST_LINES = 200_000
_GAZETTE_LINE = re.compile(r"([A-Z][A-Z_]{2,})[ \xa0]+(\S[^\t]*)")


def line_chunks(source: Input) -> Iterator[tuple[Sequence[int], list[str]]]:
    """The lines that are no comments, with their numbers."""
    first = 1
    for block in source.blocks():
        lines = split_lines(block)
        for at in range(0, len(lines), _MOST_LINES):
            names = lines[at : at + _MOST_LINES]
            numbers: Sequence[int] = range(first, first + len(names))
            first += len(names)
            if block.startswith("# ") or "\n# " in block or "\r# " in block:
                numbers = [number for number, name in zip(numbers, names, strict=True) if name[:2] != "# "]
                names = [name for name in names if name[:2] != "# "]
            yield numbers, names


def first_lines(source: Input) -> list[str]:
    """The opening lines, less comments and blank ones."""
    return [line.strip() for line in source.sample() if line.strip() and line[:2] != "# "]


def read_lines(source: Input, label: str | None) -> Iterator[Names]:
    """One name a line. Quotes, commas and semicolons are part of names."""
    if not source.options.list_format:
        _refuse_doubt(source, first_lines(source))
    label = needs_label(source, label)
    has_header = source.options.list_header == "yes"
    if not source.options.list_header:
        _warn_of_title(source, source.sample())
    source.notes.took("name", "each line")
    for numbers, names in line_chunks(source):
        yield make_names(source, numbers[has_header:], names[has_header:], label)
        has_header = False


def _refuse_doubt(source: Input, lines: list[str]) -> None:
    refuse_unclear_separators(source, [[line] for line in lines])
    labels = _gazette_labels(lines)
    if labels and len(set(labels)) < len(labels) and not all(map(str.isupper, lines)):
        raise source.error(
            f"every line starts with a word like {labels[0]}, as in a Stanford gazette. Give --list-format "
            "gazette if that word is a label, or --list-format lines if it is part of the name."
        )


def _warn_of_title(source: Input, lines: list[str]) -> None:
    """Warn that the first line may be a title. It is kept, as it may be a name above a stray empty row."""
    top = list(takewhile(str.strip, lines))
    rest = "\n".join(map(str.strip, lines[len(top) :])).strip()
    titles = [line for line in top if line[:2] != "# "]
    is_set_apart = len(titles) <= 2 and rest.count("\n") > 1 and "\n\n" not in rest
    if titles and (is_set_apart or header_words(titles[0]) in USUAL["name"]):
        log.warning(
            '%s: %s is read as a name. If it is a title, put "# " before it.', source.path, quote(titles[0])
        )


def _gazette_labels(lines: list[str]) -> list[str]:
    """The first word of each line, if nearly all are in capitals."""
    found = [match[1] for line in lines if (match := _GAZETTE_LINE.fullmatch(line))]
    return found if len(found) >= 0.9 * len(lines) else []


def is_gazette(source: Input) -> bool:
    labels = _gazette_labels(first_lines(source))
    return 2 * sum(label in COMMON_LABELS for label in labels) > len(labels)


def gazette_entries(source: Input) -> Iterator[NameRow]:
    """Lines of a label, white space and a name."""
    source.notes.took("name", "each line of a Stanford gazette, less its first word")
    for line in source.tracked_lines():
        if line.strip() and line[:2] != "# ":
            label, *name = line.split(maxsplit=1)
            if name:
                yield NameRow(source.line, name[0], label)
            else:
                source.reject("a line of a gazette is a label, a space and a name")
