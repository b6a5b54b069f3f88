"""The lists that a call names, as `LABEL=FILE`, `FILE` or `INDEX`, and which reading options reach each."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from namelore.core.arrays import is_array_file
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, is_stream, suffix
from namelore.formats.inputs.notes import HeldNotes
from namelore.formats.inputs.rows import WORKBOOKS
from namelore.formats.inputs.source import open_source
from namelore.formats.lists import list_format, list_scopes
from namelore.formats.options import DEFAULTS, TABLE_OPTIONS, TEXTS, ReadOptions, closeness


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
