"""From the lists that users name, `LABEL=FILE`, `FILE` or `INDEX`, to indexes."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from namelore.core.arrays import is_array_file
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, is_stream, suffix
from namelore.core.progress import progress
from namelore.formats.inputs.notes import HeldNotes
from namelore.formats.inputs.rows import WORKBOOKS
from namelore.formats.inputs.source import open_source
from namelore.formats.lists import Names, list_format, list_scopes, read_names
from namelore.formats.options import DEFAULTS, TABLE_OPTIONS, TEXTS, ReadOptions, closeness
from namelore.gazetteer.index import ANY_LABEL, Index, Policy, build_index, chunks_of, open_index


class ListFile(NamedTuple):
    label: str | None
    path: str


Lists: TypeAlias = FilePath | Iterable[FilePath | ListFile]


def parse_lists(lists: Lists) -> list[ListFile]:
    parsed = []
    for item in [lists] if isinstance(lists, str | os.PathLike) else lists:
        if isinstance(item, ListFile):
            parsed.append(item)
            continue
        given = os.fspath(item)
        label, is_labelled, path = given.partition("=")
        if not is_labelled or Path(given).exists():
            parsed.append(ListFile(None, given))
        elif not label.strip() or not path:
            raise NameloreError(f'"{given}" is no list. Write LABEL=FILE, or a FILE that carries its labels.')
        else:
            parsed.append(ListFile(label.strip(), os.path.expanduser(path)))  # noqa: PTH111
    return parsed


def refuse_shared_options(options: ReadOptions, texts: Iterable[FilePath], lists: Iterable[ListFile]) -> None:
    """Refuse an encoding, sheet or list option that could be meant for any of several files."""
    files = [(os.fspath(path), (TEXTS,)) for path in texts]
    inputs = dict.fromkeys([*files, *((path, list_scopes(label)) for label, path in lists)])
    _refuse_shared_sheet(options, list(inputs))
    for name in ("encoding", "sheet", "list_format", *TABLE_OPTIONS):
        if (value := getattr(options, name)) == getattr(DEFAULTS, name) or len(inputs) < 2:
            continue
        unset = replace(options, **{name: None})  # type: ignore[arg-type]
        reached = [
            path
            for path, scopes in inputs
            if getattr(unset.for_file(path, scopes), name) is None and _bears_on(name, path, scopes, options)
        ]
        if len(set(reached) if name == "encoding" else reached) > 1:
            flag, shown = "--" + name.replace("_", "-"), ", ".join(reached[:3])
            raise NameloreError(
                f"{flag} {value} could be meant for any of {len(reached)} files ({shown}). Say which, as in "
                f"{flag} FILE={value}. In place of a file, write a list's label, "
                "texts, lists, or '*' for all."
            )


def _refuse_shared_sheet(options: ReadOptions, inputs: list[tuple[str, tuple[str, ...]]]) -> None:
    """A workbook that is given twice, say for texts and for names, needs a sheet for each use."""
    keys = [key for key, settings in options.per_file.items() if "sheet" in settings]
    chosen = Counter(
        (key, path)
        for path, scopes in inputs
        if keys and closeness(key := max(keys, key=lambda key: closeness(key, path, scopes)), path, scopes)
    )
    for (key, path), uses in chosen.items():
        if uses > 1 and key in (path, Path(path).name):
            raise NameloreError(
                f"{path} is given {uses} times, and --sheet {key}=... does not say for which use. "
                "Write --sheet texts=NAME for the texts, and --sheet LABEL=NAME or lists=NAME for the lists."
            )


def _bears_on(option: str, path: str, scopes: tuple[str, ...], options: ReadOptions) -> bool:
    if option == "sheet":
        return suffix(path) in WORKBOOKS
    if is_array_file(path):
        return False
    if option == "encoding":
        return suffix(path) not in (*WORKBOOKS, ".parquet", ".spacy")
    if scopes == (TEXTS,):
        return False
    if option in ("list_format", "list_header") or is_stream(path):
        return True
    with open_source(path, options, HeldNotes(), scopes) as source:
        return list_format(source) not in ("lines", "gazette", "obo", "geonames", "patterns")


def _carries_labels(path: str, options: ReadOptions) -> bool:
    try:
        return not is_stream(path) and next(read_names(path, None, options), None) is not None
    except NameloreError:  # Any other fault in the file is met again when it is read.
        return False


def read_lists(
    files: list[ListFile], options: ReadOptions, policy: Policy = "evidence"
) -> Iterator[tuple[str, Names]]:
    """Chunks of entries, each with its file's name."""
    refuse_shared_options(options, (), files)
    with progress("Reading names") as advance:
        for label, path in files:
            if is_array_file(path):
                entries = open_index(path).entries()
                yield from chunks_of(entry._replace(label=label or entry.label) for entry in entries)
                continue
            if policy == "never" and label is None and not _carries_labels(path, options):
                label = ANY_LABEL
            for chunk in read_names(path, label, options):
                yield Path(path).name.removesuffix(".gz"), chunk
                advance(len(chunk.names))


def open_lists(lists: Lists, options: ReadOptions, policy: Policy = "evidence") -> list[Index]:
    """One index of all the files among `lists`, then each that is an index already."""
    files, indexes = [], []
    for label, path in parse_lists(lists):
        if is_array_file(path) or path.endswith(".lore"):
            index = open_index(path)
            indexes.append(index.with_sources(replace(s, label=label or s.label) for s in index.sources))
        else:
            files.append(ListFile(label, path))
    if files:
        indexes.insert(0, build_index(read_lists(files, options, policy)))
    return [i.with_sources(replace(s, policy=policy, channel=None) for s in i.sources) for i in indexes]
