"""The ways in which a caller may hand over documents."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, TypeAlias, cast

import msgspec

from namelore.core.document import Document, check_collection
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.formats.documents import read_documents, read_together
from namelore.formats.options import DEFAULTS, ReadOptions

if TYPE_CHECKING:
    from namelore.formats.list_files import Lists

Records: TypeAlias = FilePath | Iterable[Document | FilePath]
"""A file, several files, or documents."""
Reader: TypeAlias = Callable[[FilePath, ReadOptions], Iterator[Document]]
_WANTED = 'paths or Documents, such as [Document(text) for text in frame["text"]]'


def as_items(records: Records) -> Iterable[Document | FilePath]:
    if isinstance(records, str | os.PathLike | Document):
        return [records]
    check_collection(records, "This call", _WANTED)
    return records


def _is_path(item: object) -> bool:
    if not isinstance(item, str | os.PathLike | Document):
        raise NameloreError(f"This call takes {_WANTED}. One item is {item!r:.60}.")
    return not isinstance(item, Document)


def paths_among(items: Iterable[Document | FilePath]) -> list[FilePath]:
    return cast(list[FilePath], list(filter(_is_path, items)))


def check_options(options: ReadOptions, texts: Iterable[Records | None], *lists: "Lists") -> None:
    """Refuse a reading option that could be meant for any of several files of one call."""
    if options != DEFAULTS:
        from namelore.formats.list_files import parse_lists, refuse_shared_options

        given = (as_items(each) for each in texts if each is not None)
        paths = [path for items in given if isinstance(items, list | tuple) for path in paths_among(items)]
        refuse_shared_options(options, paths, [each for own in lists for each in parse_lists(own)])


def read_records(records: Records, options: ReadOptions, read: Reader = read_documents) -> Iterator[Document]:
    for are_paths, items in groupby(as_items(records), _is_path):
        if not are_paths:
            yield from map(_with_trimmed_labels, cast(Iterator[Document], items))
        elif read is read_documents:
            yield from read_together(paths_among(items), options)
        else:
            for path in paths_among(items):
                yield from read(path, options)


def _with_trimmed_labels(document: Document) -> Document:
    """As the readers of files trim them."""
    if all(entity.label == entity.label.strip() for entity in document.entities):
        return document
    entities = [msgspec.structs.replace(entity, label=entity.label.strip()) for entity in document.entities]
    return msgspec.structs.replace(document, entities=entities)
