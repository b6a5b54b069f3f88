"""Cutting text to be tagged into blocks of records, which any process can read.

Where a file has one record a line, a block holds the lines unparsed, so that parsing is spread too.
The cuts depend only on the content, so the same input gives the same blocks on every run.
"""

import os
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple, TypeAlias

from namelore.bulk.lines import KEEPS_BAD_BYTES, Lines, cut_lines
from namelore.core.document import Document
from namelore.core.files import FilePath
from namelore.formats.catalogue import FILE_FORMATS
from namelore.formats.documents import read_files, recognise
from namelore.formats.inputs.notes import HeldNotes, Note
from namelore.formats.inputs.records import is_one_a_line
from namelore.formats.inputs.source import Input
from namelore.formats.options import ReadOptions

BLOCK_SIZE = 250_000
"""In bytes of lines, or characters of parsed records. A block ends with the record that fills it."""

Part: TypeAlias = Lines | Document


class Block(NamedTuple):
    input: str
    parts: list[Part]
    notes: list[Note]
    """What was noted while the parts were cut."""
    digest: bytes
    """A hash of the parts and the notes."""
    bytes_read: int
    """The bytes read from disk since the previous block."""

    def left_in_files(self) -> "Block":
        """The block without the lines that its reader can take from their files."""
        return self._replace(parts=[p.left_in_file() if isinstance(p, Lines) else p for p in self.parts])

    def read(self, options: ReadOptions) -> tuple[list[Document], list[Note]]:
        documents: list[Document] = []
        notes = HeldNotes()
        for part in self.parts:
            documents.extend(part.read(options, notes) if isinstance(part, Lines) else [part])
        return documents, self.notes + notes.take()


def split_texts(path: FilePath, options: ReadOptions) -> Iterator[Block]:
    """The records of `read_texts`, in one block or more. Small files of a folder share a block."""
    name = "<stdin>" if os.fspath(path) == "-" else os.fspath(path)
    notes, bytes_read = HeldNotes(), 0

    def read(source: Input) -> Iterator[Part]:
        nonlocal bytes_read
        position, handle = 0, _handle(source)
        for part in _parts(source):
            if handle is not None:
                before, position = position, os.lseek(handle, 0, os.SEEK_CUR)
                bytes_read += position - before
            yield part

    for parts, digest in _grouped(read_files(path, options, notes, read)):
        noted = notes.take()
        yield Block(name, parts, noted, sha256(digest + ascii(noted).encode()).digest(), bytes_read)
        bytes_read = 0


def split_strings(texts: Iterable[str]) -> Iterator[Block]:
    return (Block("", parts, [], digest, 0) for parts, digest in _grouped(map(Document, texts)))


def _grouped(parts: Iterable[Part]) -> Iterator[tuple[list[Part], bytes]]:
    """Runs of parts that fill a block, then the rest, each with a digest."""
    run: list[Part] = []
    size, digest = 0, sha256()
    for part in parts:
        content = repr(part._replace(extent=None, data=None) if isinstance(part, Lines) else part)
        digest.update(content.encode(errors="surrogatepass"))
        run.append(part)
        size += part.size if isinstance(part, Lines) else len(content)
        if size >= BLOCK_SIZE:
            yield run, digest.digest()
            run, size, digest = [], 0, sha256()
    yield run, digest.digest()


def _handle(source: Input) -> int | None:
    """The descriptor of a file on disk, whose position tells how far even a gzipped one has been read."""
    return source.stream.fileno() if os.path.isfile(source.path) else None  # noqa: PTH113


def _parts(source: Input) -> Iterator[Part]:
    options = source.options
    source.wants_entities = False
    is_text = options.lines and options.format in (None, "text") and source.suffix in ("", ".txt")
    is_json = options.format in (None, "jsonl") and source.suffix in (".jsonl", ".ndjson")
    if options.skip_malformed and (is_text or is_json):
        source.on_bad_bytes = KEEPS_BAD_BYTES  # They then spoil only their own line.
    format = recognise(source)
    if format is FILE_FORMATS["jsonl"] and is_one_a_line(source):
        return cut_lines(source, "jsonl", BLOCK_SIZE)
    if format is FILE_FORMATS["text"] and options.lines:
        return cut_lines(source, "text", BLOCK_SIZE)
    return format.read(source)
