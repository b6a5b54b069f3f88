"""How to read a file, where the file itself leaves doubt."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from namelore.core.files import FilePath

TEXTS, LISTS = "texts", "lists"
"""The keys of `per_file` that stand for every file of documents, and for every name list."""
TABLE_OPTIONS = (
    *(f"{role}_column" for role in ("name", "label", "id", "weight", "alias")),
    "alias_separator",
    "list_header",
)


@dataclass(frozen=True)
class ReadOptions:
    """Settings for every reader. A column is given by its name in any letter case, or its number from 1."""

    format: str | None = None
    """The format of documents. By default it is recognised from the file."""
    encoding: str = "utf-8"
    """The encoding of a file that has no byte-order mark."""
    lines: bool = False
    """Read plain text as one document a line."""
    text_column: str | None = None
    """The column, or JSON key, that holds the text."""
    skip_malformed: bool = False
    """Name and skip malformed lines and records, instead of stopping at the first."""
    tag_columns: tuple[str, ...] = ()
    """The CoNLL columns, CoNLL-U MISC keys, JSON keys or DocBin span groups that hold the tags."""
    tag_names: tuple[str, ...] = ()
    """What the integer tags 0, 1, 2... stand for."""
    offset_unit: str | None = None
    """What doccano or Label Studio offsets count: code-points, utf-16 or graphemes."""
    annotator: str | None = None
    """Whose annotations to read, where an export holds several people's."""
    list_format: str | None = None
    """The format of name lists. By default it is recognised from the file."""
    name_column: str | None = None
    """The column of a list that holds the names. By default the columns are recognised."""
    label_column: str | None = None
    """The column of a list that holds the labels."""
    id_column: str | None = None
    """The column of a list that holds the IDs, or "none"."""
    weight_column: str | None = None
    """The column that ranks a name's IDs, or "none"."""
    sheet: str | None = None
    """The sheet of a workbook that has several."""
    alias_column: str | None = None
    """The columns of aliases, with commas between them."""
    alias_separator: str | None = None
    """What parts the aliases in one cell, or "none"."""
    list_header: str | None = None
    """"yes" or "no": whether a list's first row is a header. By default that is recognised."""
    per_file: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, hash=False)
    """Settings for some files only, by path, file name or label: {"old.csv": {"encoding": "cp1252"}}."""

    def for_file(self, path: FilePath, scopes: Sequence[str] = (TEXTS,)) -> "ReadOptions":
        """These options with the settings of `per_file` that cover a file. The closest key wins."""
        options = self
        for rank, key in sorted((closeness(key, path, scopes), key) for key in self.per_file):
            options = replace(options, **self.per_file[key]) if rank else options
        return options

    def for_raw(self) -> "ReadOptions":
        """For raw text that is read beside labelled data, whose format these options describe."""
        return replace(self, format=None)


def closeness(key: str, path: FilePath, scopes: Sequence[str]) -> int:
    """How closely a key names a file, or 0 if it does not. `scopes` are TEXTS, or LISTS and a list's label.

    From the closest: the label, the file's path, its name, a pattern or a folder, TEXTS or LISTS, and "*".
    """
    file, named = (Path(os.path.abspath(os.path.expanduser(given))) for given in (path, key))  # noqa: PTH100, PTH111
    tests = (
        key == "*",
        key == scopes[0],
        key != "*" and (named in file.parents or fnmatch(file.name, key) or fnmatch(str(file), str(named))),
        key == file.name,
        named == file,
        key != "*" and key.lower() in map(str.lower, scopes[1:]),
    )
    return max((rank for rank, holds in enumerate(tests, 1) if holds), default=0)


DEFAULTS = ReadOptions()
