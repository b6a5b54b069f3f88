"""Runs of unparsed lines, cut from a file that has one record a line."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from namelore.core.document import Document
from namelore.formats.catalogue import FILE_FORMATS
from namelore.formats.inputs.notes import HeldNotes
from namelore.formats.inputs.source import BLOCK, Input, with_lf
from namelore.formats.options import ReadOptions

_LINE_SIZE = 50
"""What a line counts for besides its bytes, which bounds the records in a run."""
KEEPS_BAD_BYTES = "surrogateescape"
_BAD_BYTE = re.compile("[\udc80-\udcff]")


class OutOfReach(Exception):
    """This machine lacks the file in which some lines were left, or has another under its name."""


class ByteRange(NamedTuple):
    """A range of bytes in a file."""

    file: str
    start: int
    length: int


class Lines(NamedTuple):
    path: str
    name_in_folder: str | None
    format: str
    first: int
    """The number of the first line."""
    size: int
    digest: bytes
    extent: ByteRange | None
    """Where the data stands on disk, if it does so as it is."""
    data: bytes | None
    """In UTF-8. None if it was left in its file."""

    def left_in_file(self) -> "Lines":
        return self._replace(data=None) if self.extent else self

    def read(self, options: ReadOptions, notes: HeldNotes) -> Iterator[Document]:
        return FILE_FORMATS[self.format].read(_Excerpt(self, self.data or self._fetch(), options, notes))

    def _fetch(self) -> bytes:
        assert self.extent
        try:
            with open(self.extent.file, "rb") as stream:  # noqa: PTH123
                stream.seek(self.extent.start)
                data = stream.read(self.extent.length)
        except OSError:
            raise OutOfReach(self.path) from None
        if sha256(data).digest() != self.digest:
            raise OutOfReach(self.path)
        return data


class _Excerpt(Input):
    """Some lines from the middle of a file, for the reader of that file's format."""

    def __init__(self, lines: Lines, data: bytes, options: ReadOptions, notes: HeldNotes) -> None:
        stream = io.BytesIO(codecs.BOM_UTF8 + data)  # A source drops one mark, and any in the data is text.
        super().__init__(lines.path, stream, replace(options, encoding="utf-8"), notes)
        self.name_in_folder, self.wants_entities = lines.name_in_folder, False
        self.on_bad_bytes = KEEPS_BAD_BYTES
        self._first, self._lines = lines.first, list(self.lines())
        self._held, self._encoding = notes, options.encoding
        self._is_clean = _is_utf8(data)

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self._lines, self._first) if self._is_clean else self._decodable_lines()

    def _decodable_lines(self) -> Iterator[tuple[int, str]]:
        for number, line in enumerate(self._lines, self._first):
            self.line = number
            if line.isascii() or not _BAD_BYTE.search(line):
                yield number, line
            else:
                self.reject(f"these bytes are not {self._encoding.upper()} (--encoding names another)")

    def reject(self, cause: object) -> None:
        super().reject(cause)
        line = self._lines[self.line - self._first]
        self._held.quote(_BAD_BYTE.sub(lambda bad: f"\\x{ord(bad[0]) & 0xFF:x}", line))


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def cut_lines(source: Input, format: str, size: int) -> Iterator[Lines]:
    """Runs of about `size`. A plain UTF-8 file is only scanned for line ends, and its runs have extents."""
    stream, file, start = source.stream, None, 0
    if "\n" in source.head(1) and _is_plain_utf8(source):
        file, start = os.path.realpath(source.path), stream.seek(len(codecs.BOM_UTF8) * source.has_bom)
        chunks = iter(lambda: stream.read(BLOCK), b"")
    else:
        texts = (text if "\n" in text else with_lf(text) for text in source.blocks())
        chunks = (text.encode(errors=KEEPS_BAD_BYTES) for text in texts)
    first = 1
    for data in _cut(chunks, size):
        count = data.count(b"\n")
        extent = ByteRange(file, start, len(data)) if file else None
        weight, digest = len(data) + _LINE_SIZE * count, sha256(data).digest()
        yield Lines(source.path, source.name_in_folder, format, first, weight, digest, extent, data)
        first, start = first + count, start + len(data)


def _is_plain_utf8(source: Input) -> bool:
    return (
        codecs.lookup(source.options.encoding).name == "utf-8"
        and isinstance(source.stream, io.BufferedReader)
        and os.path.isfile(source.path)  # noqa: PTH113
    )


def _cut(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Runs of whole lines that reach `size`, then the rest. Where the chunks end has no effect."""
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while b"\n" in chunk and (end := _end_of_run(held, size)):
            yield bytes(held[:end])
            del held[:end]
    if held:
        yield bytes(held)


def _end_of_run(held: bytearray, size: int) -> int:
    """The end of the line at which a run reaches `size`, or 0. It advances in steps that cannot pass it."""
    end = weight = 0
    while weight < size:
        start, end = end, held.find(b"\n", end + (size - weight) // (1 + _LINE_SIZE)) + 1
        if not end:
            break
        weight += end - start + _LINE_SIZE * held.count(b"\n", start, end)
    return end
