"""GATE gazetteers: an index, usually lists.def, and the .lst files that it names."""

import re
from collections.abc import Iterator
from pathlib import Path

from namelore.formats.inputs.source import Input, quote
from namelore.formats.name_lists.list_cells import WeightColumn
from namelore.formats.name_lists.list_columns import USUAL, header_words
from namelore.formats.name_lists.name_lines import first_lines, line_chunks
from namelore.formats.name_lists.names import NameRow, Names, chunk_entries, make_names, needs_label

_INDEX_LINE = re.compile(r"[^:\t]+\.lst:", re.IGNORECASE)
_FEATURE = re.compile(r"([:;&|@\t$%#~^§]) ?([^\W\d][\w.-]*)=")
"""GATE is told the separator of features in its settings, so here it is taken from each line."""
_USUAL = {"id": (*USUAL["id"], "inst"), "weight": USUAL["weight"], "label": ()}


def recognises(source: Input) -> bool:
    lines = first_lines(source)
    featured = sum(1 for line in lines if _FEATURE.search(line))
    is_list = source.suffix == ".lst" and (featured > 0 or not any("\t" in line for line in lines))
    return _is_index(source) or is_list or (2 * featured > len(lines) and source.suffix in ("", ".txt"))


def _is_index(source: Input) -> bool:
    return source.suffix == ".def" or any(map(_INDEX_LINE.match, first_lines(source)[:1]))


def read(source: Input, label: str | None) -> Iterator[Names]:
    """The lists of an index, or one list. The label is the major type, unless --label-column says minor."""
    index = Path(source.path).with_name("lists.def")
    if _is_index(source):
        for path, own_label in _members(source, label):
            if not path.is_file():
                raise source.error(f"the list {path} is missing. Put it there, or remove this line.")
            with source.open_companion(path) as member:
                yield from _read_list(member, own_label)
        return
    labels = [label]
    if not label and index.is_file():
        with source.open_companion(index) as beside:
            labels = [own for path, own in _members(beside, None) if path == Path(source.path)] or labels
    yield from _read_list(source, labels[0])


def _members(index: Input, label: str | None) -> Iterator[tuple[Path, str]]:
    """Each line is file:major type, and then perhaps :minor type:language:annotation type."""
    is_minor = header_words(index.options.label_column or "") in ("minor", "minor type")
    if not label:
        index.notes.took("label", f"the {'minor' if is_minor else 'major'} type in {Path(index.path).name}")
    index.notes.took("left", *(() if is_minor else ["minor types"]))
    for line in index.tracked_lines():
        if line.strip() and line[0] != "#":
            file, major, minor, *_ = map(str.strip, f"{line}::".split(":"))
            if major:
                yield Path(index.path).parent / file, label or (minor if is_minor and minor else major)
            else:
                index.reject("a line of a GATE index is a list's file, a colon and its major type")


def _read_list(source: Input, label: str | None) -> Iterator[Names]:
    source.notes.took("name", "each line of a GATE list")
    weights = WeightColumn(source, "")
    if not source.options.label_column:
        needs_label(source, label)
    for numbers, lines in line_chunks(source):
        if label and "=" not in "".join(lines):
            yield make_names(source, numbers, lines, label)
        else:
            roles: dict[tuple[str, ...], dict[str, str]] = {}
            numbered = zip(numbers, lines, strict=True)
            yield from chunk_entries(
                source, (_entry(source, *row, roles, weights) for row in numbered), label
            )
    weights.finish()


def _entry(
    source: Input,
    number: int,
    line: str,
    known: dict[tuple[str, ...], dict[str, str]],
    weights: WeightColumn,
) -> NameRow:
    """A name with features such as :id=Q1:gender=female. `known` remembers the roles of sets of features."""
    if not (first := _FEATURE.search(line)):
        return NameRow(number, line)
    name, *parts = re.split(re.escape(first[1]) + r" ?([^\W\d][\w.-]*)=", line)
    features = dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
    if (keys := tuple(features)) not in known:
        known[keys] = _roles(source, keys)
    values = {role: features[key] for role, key in known[keys].items()}
    weight = weights.read_cell(number, values["weight"]) if "weight" in values else None
    return NameRow(number, name, values.get("label", ""), values.get("id", ""), weight)


def _roles(source: Input, features: tuple[str, ...]) -> dict[str, str]:
    """The feature that has each role: the one that the column option names, or one with a usual name."""
    keys, roles = {header_words(feature): feature for feature in features}, {}
    for role, usual in _USUAL.items():
        wanted = getattr(source.options, f"{role}_column")
        if key := next((key for key in ([header_words(wanted)] if wanted else usual) if key in keys), None):
            roles[role] = keys.pop(key)
            source.notes.took("ID" if role == "id" else role, quote(roles[role]))
    source.notes.took("left", *map(quote, keys.values()))
    return roles
