"""Reading and writing documents in any format."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, suffix
from namelore.formats.brat import partner
from namelore.formats.catalogue import FILE_FORMATS, RECORD_FORMATS, TARGETS, FileFormat
from namelore.formats.labels import watch_labels
from namelore.formats.notes import Notes
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.formats.source import Source, open_source

__all__ = ["DEFAULTS", "read_documents", "read_texts", "write_documents"]

Item = TypeVar("Item")

_BY_SUFFIX = {ending: name for name, format in FILE_FORMATS.items() for ending in format.suffixes}
_NOT_TEXT = {".pdf", ".doc", ".docx", ".pptx", ".odt", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst"}


def read_documents(path: FilePath, options: ReadOptions = DEFAULTS) -> Iterator[Document]:
    """Stream the documents of a file, a folder or `-`, with their entities checked against their text.

    Whatever is skipped or changed is counted, and logged when the input ends.
    """
    return _read(path, options, wants_entities=True)


def read_texts(path: FilePath, options: ReadOptions = DEFAULTS) -> Iterator[Document]:
    """Stream text to be tagged: as `read_documents`, but entities are ignored and every record is kept."""
    return _read(path, options, wants_entities=False)


def write_documents(documents: Iterable[Document], path: FilePath, format: str | None = None) -> None:
    """Stream documents to a file or `-`: in `format`, or the one that the suffix names, or JSON Lines.

    Whatever the format cannot hold is counted and logged. A failure leaves an earlier file whole.
    """
    name = target_of(path, format)
    with Notes("<stdout>" if os.fspath(path) == "-" else path) as notes:
        TARGETS[name].write(documents, path, notes)


def target_of(path: FilePath, format: str | None = None) -> str:
    """The name of the format in which a file would be written."""
    ending = suffix(path)
    name = "jsonl" if format == "native" else format
    name = name or next((name for name, target in TARGETS.items() if ending in target.suffixes), None)
    if name is None and (ending in _NOT_TEXT or _BY_SUFFIX.get(ending, "text") != "text"):
        raise NameloreError(f"{path}: {ending} files cannot be written. Choose one of: {', '.join(TARGETS)}.")
    if name is not None and name not in TARGETS:
        raise NameloreError(f'"{name}" cannot be written. Choose one of: {", ".join(TARGETS)}.')
    return name or "jsonl"


def _read(path: FilePath, options: ReadOptions, wants_entities: bool) -> Iterator[Document]:
    def read(source: Source) -> Iterator[Document]:
        source.wants_entities = wants_entities
        return recognise(source).read(source)

    with Notes("<stdin>" if os.fspath(path) == "-" else path) as notes:
        documents = read_files(path, options, notes, read)
        yield from watch_labels(documents, notes) if wants_entities else documents


def read_files(
    path: FilePath, options: ReadOptions, notes: Notes, read: Callable[[Source], Iterator[Item]]
) -> Iterator[Item]:
    """What `read` makes of a file, of `-`, or of each file of a folder."""
    if options.format and options.format not in FILE_FORMATS | RECORD_FORMATS:
        known = ", ".join([*RECORD_FORMATS, *FILE_FORMATS])
        raise NameloreError(f'"{options.format}" is no format that can be read. Choose one of: {known}.')
    for file in files_of(path, options, notes):
        with open_source(file, options, notes) as source:
            source.name_in_folder = None if file is path else Path(file).relative_to(path).as_posix()
            yield from read(source)


def files_of(path: FilePath, options: ReadOptions, notes: Notes) -> Sequence[FilePath]:
    is_folder = os.fspath(path) != "-" and Path(path).is_dir()
    return _files(Path(path), options, notes) if is_folder else [path]


def _files(folder: Path, options: ReadOptions, notes: Notes) -> list[Path]:
    """The files of a folder and its subfolders, in order, less hidden ones and those of no known format."""
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    annotated = {partner(path, ".txt") for path in found if suffix(path) == ".ann"}
    files = []
    for path in found:
        ending = suffix(path)
        if path in annotated and options.format != "text":
            continue
        if annotated:
            is_wanted = ending == ".txt" or (ending == ".ann" and options.format != "text")
        else:
            is_wanted = bool(options.format) or ending in _BY_SUFFIX
        if is_wanted:
            files.append(path)
        else:
            notes.add("files of other kinds skipped", str(path))
    if not files:
        raise NameloreError(
            f"{folder}: the folder holds no file of a known kind. Name the format with --from."
        )
    return files


def recognise(source: Source) -> FileFormat:
    if name := source.options.format:
        return FILE_FORMATS["jsonl" if name in RECORD_FORMATS else name]
    if source.suffix in _NOT_TEXT:
        raise source.error(f"{source.suffix} files cannot be read. Unpack it, or save its text as .txt.")
    name = _BY_SUFFIX.get(source.suffix, "text")
    if source.suffix in FILE_FORMATS[name].settled or (name == "text" and source.options.lines):
        return FILE_FORMATS[name]
    found = next((found for found, format in FILE_FORMATS.items() if format.recognises(source)), name)
    if name == "text" and found not in ("text", "jsonl") and not source.wants_entities:
        source.notes.add(f"files read as {found} (--from text reads them as plain text)")
    return FILE_FORMATS[found]
