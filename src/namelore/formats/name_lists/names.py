"""The rows of a name list, in columns, and the checks that every list format shares."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice, zip_longest
from typing import NamedTuple

from namelore.formats.inputs.source import Input, quote

LONGEST_NAME = 2000
CHUNK = 1000
"""Rows that are parsed together. With many more, the garbage collector takes half the time."""
COMMON_LABELS = frozenset(
    {"PER", "PERS", "PERSON", "ORG", "ORGANIZATION", "ORGANISATION", "LOC", "LOCATION", "GPE", "MISC"}
    | {"PRODUCT", "EVENT", "DRUG", "CHEMICAL", "DISEASE", "GENE", "PROTEIN"}
)
"""Words by which a column of labels is known, in a list that has no header."""


@dataclass(frozen=True)
class Names:
    """Some rows of a list. Each column has one value a row."""

    names: list[str]
    labels: list[str]
    ids: list[str] | None = None
    """"" where a row has none."""
    weights: list[float] | None = None
    """0 where a row has none."""
    context: list[list[str]] | None = None
    """The list's other columns, if it has IDs."""


class NameRow(NamedTuple):
    line: int
    name: str
    label: str = ""
    id: str = ""
    weight: float | None = None
    context: Sequence[str] = ()


def make_names(
    source: Input,
    lines: Sequence[int],
    names: Iterable[str],
    labels: str | list[str],
    ids: list[str] | None = None,
    weights: list[float] | None = None,
    context: list[list[str]] | None = None,
) -> Names:
    """Check a chunk, and leave out its blank names. `labels` is one for all rows, or one for each."""
    kept = list(map(str.strip, names))
    if max(map(len, kept), default=0) > LONGEST_NAME:
        source.line, name = next(row for row in zip(lines, kept, strict=True) if len(row[1]) > LONGEST_NAME)
        raise source.error(
            f"a name of {len(name):,} characters is over the limit of {LONGEST_NAME:,}. "
            "Remove it, or check that the file has one name a row."
        )
    if not isinstance(labels, str) and not all(compress(labels, kept)):
        at = next(at for at, label in enumerate(labels) if kept[at] and not label)
        source.line = lines[at]
        raise source.error(
            f"{quote(kept[at])} has no label. Add one, or give the list as LABEL={source.path}."
        )
    if blanks := kept.count(""):
        source.line = lines[kept.index("")]
        source.note("blank names skipped", blanks)
        labels = labels if isinstance(labels, str) else list(compress(labels, kept))
        ids = ids and list(compress(ids, kept))
        weights = weights and list(compress(weights, kept))
        context = context and [list(compress(column, kept)) for column in context]
        kept = list(filter(None, kept))
    labels = [labels] * len(kept) if isinstance(labels, str) else labels
    if not ids or not any(ids):
        ids = context = None
    return Names(kept, labels, ids, weights, context or None)


def chunk_entries(source: Input, entries: Iterator[NameRow], label: str | None) -> Iterator[Names]:
    while chunk := list(islice(entries, CHUNK)):
        lines, names, labels, ids, weights, others = zip(*chunk, strict=True)
        context = list(map(list, zip_longest(*others, fillvalue="")))
        has_weights = any(weight is not None for weight in weights)
        numbers = [weight or 0.0 for weight in weights] if has_weights else None
        line = source.line
        yield make_names(source, lines, names, label or list(labels), list(ids), numbers, context)
        source.line = line


def needs_label(source: Input, label: str | None) -> str:
    if not label:
        raise source.error(f"the list does not give its names a label. Pass it as LABEL={source.path}.")
    return label
