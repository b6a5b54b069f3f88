"""Reading and writing documents in any format."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from namelore.core.document import Document, check_collection
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, suffix
from namelore.formats.annotations.labels import watch_labels
from namelore.formats.catalogue import FILE_FORMATS, RECORD_FORMATS, TARGETS, FileFormat, read_any_records
from namelore.formats.inputs.folders import is_redirected_to, list_files
from namelore.formats.inputs.notes import HeldNotes, Notes
from namelore.formats.inputs.records import JSON_SUFFIXES
from namelore.formats.inputs.source import Input, open_source
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.formats.tools.brat import partner
from namelore.formats.tools.doccano_members import member_files, merge_members

__all__ = ["DEFAULTS", "read_documents", "read_predictions", "read_texts", "read_together", "write_documents"]

Item = TypeVar("Item")

_BY_SUFFIX = {ending: name for name, format in FILE_FORMATS.items() for ending in format.suffixes}
_NOT_TEXT = {".doc", ".msg", ".pptx", ".odt", ".zip", ".tar", ".tgz", ".bz2", ".xz", ".zst"}
_XML = re.compile(r"\s*<\?xml\s")


def read_documents(path: FilePath, options: ReadOptions = DEFAULTS) -> Iterator[Document]:
    """Stream the documents of a file, a folder or `-`, with their entities checked against their text.

    Whatever is skipped or changed is counted, and logged when the input ends.
    """
    return _read(path, options, wants_entities=True)


def read_texts(path: FilePath, options: ReadOptions = DEFAULTS) -> Iterator[Document]:
    """Stream text to be tagged: as `read_documents`, but entities are ignored and every record is kept."""
    return _read(path, options, wants_entities=False)


def read_predictions(path: FilePath, options: ReadOptions = DEFAULTS) -> Iterator[Document]:
    """As `read_documents`, but a record's `entities` count even where it also holds a person's spans."""
    return _read(path, options, wants_entities=True, prefers_entities=True)


def read_together(paths: Sequence[FilePath], options: ReadOptions = DEFAULTS) -> Iterator[Document]:
    """As `read_documents` for each path, but the files of a doccano project's members are read as one."""
    members = member_files(paths, options)
    for path in paths:
        if path not in members:
            yield from read_documents(path, options)
        elif path == members[0]:
            with Notes(Path(path).parent) as notes:
                yield from watch_labels(_read_members(members, options, notes), notes)


def write_documents(documents: Iterable[Document], path: FilePath, format: str | None = None) -> None:
    """Stream documents to a file or `-`: in `format`, or the one that the suffix names, or JSON Lines.

    Whatever the format cannot hold is counted and logged. A failure leaves an earlier file whole.
    """
    wanted = "Documents, as in [Document(text) for text in texts]"
    check_collection(documents, "write_documents", wanted)
    name = target_of(path, format)
    with Notes("<stdout>" if os.fspath(path) == "-" else path) as notes:
        TARGETS[name].write(map(_checked, documents), path, notes)


def _checked(document: object) -> Document:
    if not isinstance(document, Document):
        raise NameloreError(
            f"Only a Document can be written, not {document!r:.60}. Make one: Document(text)."
        )
    return document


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


def _read(
    path: FilePath, options: ReadOptions, wants_entities: bool, prefers_entities: bool = False
) -> Iterator[Document]:
    members: list[FilePath] = []

    def read(source: Input) -> Iterator[Document]:
        source.wants_entities = wants_entities
        if source.path in members:
            return _read_members(members, options, notes) if source.path == members[0] else iter(())
        format = recognise(source)
        if prefers_entities and format is FILE_FORMATS["jsonl"]:
            return read_any_records(source, prefers_entities)
        return format.read(source)

    with Notes("<stdin>" if os.fspath(path) == "-" else path) as notes:
        if wants_entities:
            members.extend(map(str, member_files(files_of(path, options, HeldNotes()), options)))
        documents = read_files(path, options, notes, read)
        yield from watch_labels(documents, notes) if wants_entities else documents


def _read_members(files: Sequence[FilePath], options: ReadOptions, notes: Notes) -> Iterator[Document]:
    def read(file: FilePath, notes: Notes) -> Iterator[Document]:
        return read_files(file, replace(options, format="doccano"), notes, read_any_records)

    return merge_members(files, read, options.annotator, notes)


def read_files(
    path: FilePath, options: ReadOptions, notes: Notes, read: Callable[[Input], Iterator[Item]]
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
    """The files that reading a path opens."""
    if os.fspath(path) == "-" or not Path(path).exists():
        return [path]
    if Path(path).is_dir():
        return _files(Path(path), options, notes)
    if is_redirected_to(Path(path).stat(), 1):
        raise NameloreError(f"{path}: this input is also where the output goes. Write to another file.")
    return [path]


def _files(folder: Path, options: ReadOptions, notes: Notes) -> list[Path]:
    """The files of a folder that are of a known format."""
    found = list_files(folder, notes)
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
    # An empty JSON file holds no records, unless it is about to receive our output, as with `| tee`.
    return [file for file in files if suffix(file) not in JSON_SUFFIXES or file.stat().st_size]


def recognise(source: Input) -> FileFormat:
    if name := source.options.format:
        return FILE_FORMATS["jsonl" if name in RECORD_FORMATS else name]
    if source.suffix in _NOT_TEXT:
        raise source.error(f"{source.suffix} files cannot be read. Unpack it, or save its text as .txt.")
    name = _BY_SUFFIX.get(source.suffix, "text")
    if source.suffix in FILE_FORMATS[name].settled or (name == "text" and source.options.lines):
        return FILE_FORMATS[name]
    found = next((found for found, format in FILE_FORMATS.items() if format.recognises(source)), name)
    if found == "text" and (source.suffix in (".xml", ".xmi") or _XML.match(source.head(1))):
        raise source.error(
            "this is XML, of which only BioC is read. Export it as CoNLL, WebAnno TSV or JSON, "
            "or read its markup as text with --from text."
        )
    if name == "text" and found not in ("text", "jsonl") and not source.wants_entities:
        source.notes.add(f"files read as {found} (--from text reads them as plain text)")
    return FILE_FORMATS[found]
