"""A file of named arrays, which are read in place, without being parsed.

The layout is MAGIC, the CRC-32 of all that follows it, the header's length (four bytes each, little
endian), a JSON header, and the arrays, each starting at a multiple of 64 bytes. Appendices in the same
layout may follow, with checksums of their own, so that large ones need not be read until they are used.
"""

import json
import mmap
import os
import struct
import sys
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, open_output

MAGIC = b"\x89namelore\r\n\x1a"
_NUMBER = struct.Struct("<I")
_MALFORMED = (ValueError, TypeError, OverflowError, RecursionError, msgspec.ValidationError)
_BODY = len(MAGIC) + _NUMBER.size

LARGEST_COPY = 256 << 20
"""A file of up to so many bytes is read into memory, where nothing done to the file can harm it. A larger
one is mapped, so that processes share it, except on Windows, where a mapped file cannot be replaced."""

_PACKAGE = Path(__file__).parents[1]
"""The package's own files are mapped whatever their size, since an installer replaces them whole."""

_LARGEST_AT_ONCE = 16 << 20
"""The appendices of a larger file are read at their first use, except on Windows."""

_opened: ContextVar[Mapping[Path, IO[bytes]]] = ContextVar("opened")


class _Header(msgspec.Struct, rename={"metadata": "facts"}):
    metadata: dict[str, Any]
    arrays: dict[str, tuple[Annotated[str, msgspec.Meta(pattern=r"^[<>|][biuf][1248]$")], list[int]]]
    appendices: dict[str, tuple[int, int]] = {}
    """The size and checksum of each, in order."""


class Arrays(dict[str, NDArray[Any]]):
    """A file's arrays, and for each appendix a call that returns those of that."""

    appendices: dict[str, Callable[[], dict[str, NDArray[Any]]]]


def _padding(length: int) -> int:
    return -length % 64


def is_array_file(path: FilePath) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def _encode(
    header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> tuple[int, list[bytes | memoryview]]:
    """The checksum, and the parts of the file."""
    shapes = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    text = json.dumps(header | {"arrays": shapes}).encode()
    text += b" " * _padding(_BODY + _NUMBER.size + len(text))
    parts: list[bytes | memoryview] = [_NUMBER.pack(len(text)), text]
    for array in arrays.values():
        parts += [array.ravel().view(np.uint8).data, bytes(_padding(array.nbytes))]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return checksum, [MAGIC, _NUMBER.pack(checksum), *parts]


def write_arrays(
    path: FilePath,
    metadata: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    appendices: Mapping[str, Mapping[str, NDArray[Any]]] | None = None,
) -> None:
    """Write `arrays`, and `metadata` as JSON. The file is replaced whole or not at all."""
    encoded = {name: _encode({"facts": {}}, own) for name, own in (appendices or {}).items()}
    sizes = {name: (sum(map(len, parts)), checksum) for name, (checksum, parts) in encoded.items()}
    header = {"appendices": sizes, "facts": metadata} if sizes else {"facts": metadata}
    with open_output(path) as stream:
        for _, parts in (_encode(header, arrays), *encoded.values()):
            stream.writelines(parts)


@contextmanager
def reading_from(files: Mapping[Path, IO[bytes]]) -> Iterator[None]:
    """Within the block, `read_arrays` takes these paths from files that are open already."""
    token = _opened.set(files)
    try:
        yield
    finally:
        _opened.reset(token)


class _Source:
    """An open file, which stays the same file if another is saved over it."""

    def __init__(self, stream: IO[bytes], is_bundled: bool) -> None:
        self._stream, self._lock = os.fdopen(os.dup(stream.fileno()), "rb", 0), threading.Lock()
        self.size = os.fstat(stream.fileno()).st_size
        self._is_mapped = (is_bundled or self.size > LARGEST_COPY) and sys.platform != "win32"
        self.close = weakref.finalize(self, self._stream.close)

    def read(self, start: int, size: int) -> memoryview:
        if self._is_mapped:
            return memoryview(mmap.mmap(self._stream.fileno(), 0, access=mmap.ACCESS_COPY))[
                start : start + size
            ]
        room = np.empty(size + 64, np.uint8)
        aligned = room[_padding(room.ctypes.data) :][:size].data
        with self._lock:
            self._stream.seek(start)
            return aligned[: self._stream.readinto(aligned)]


def _header(data: memoryview) -> tuple[_Header, int]:
    """The header, and where it ends."""
    end = _BODY + _NUMBER.size + _NUMBER.unpack_from(data, _BODY)[0]
    return msgspec.convert(json.loads(bytes(data[_BODY + _NUMBER.size : end])), _Header), end


def _decode(
    data: memoryview, path: FilePath, remedy: str, checksum: int | None = None
) -> tuple[_Header, Arrays]:
    if data[: len(MAGIC)] != MAGIC or len(data) < _BODY + _NUMBER.size:
        raise NameloreError(f"{path}: missing or damaged. {remedy}")
    own = _NUMBER.unpack_from(data, len(MAGIC))[0]
    if own != zlib.crc32(data[_BODY:]) or checksum not in (None, own):
        raise NameloreError(f"{path}: damaged (its checksum is wrong). {remedy}")
    arrays = Arrays()
    try:
        header, at = _header(data)
        for name, (dtype, shape) in header.arrays.items():
            arrays[name] = np.ndarray(shape, dtype, data, at)
            at += arrays[name].nbytes + _padding(arrays[name].nbytes)
    except _MALFORMED as error:
        raise NameloreError(f"{path}: damaged ({error}). {remedy}") from error
    return header, arrays


def read_arrays(path: FilePath, remedy: str) -> tuple[dict[str, Any], Arrays]:
    """Open a file as (metadata, arrays). Writing to an array never reaches the file."""
    opened = _opened.get({}).get(Path(path))
    if opened is None and not Path(path).is_file():
        raise NameloreError(f"{path}: missing or damaged. {remedy}")
    with nullcontext(opened) if opened else Path(path).open("rb") as stream:
        source = _Source(stream, Path(path).is_relative_to(_PACKAGE))
    at = source.size
    with suppress(*_MALFORMED, struct.error):  # The checksum below tells what is wrong.
        length = _NUMBER.unpack_from(source.read(_BODY, _NUMBER.size))[0]
        at -= sum(
            size
            for size, _ in _header(source.read(0, min(_BODY + _NUMBER.size + length, at)))[
                0
            ].appendices.values()
        )
    header, arrays = _decode(source.read(0, min(max(at, 0), source.size)), path, remedy)

    def appendix(start: int, size: int, checksum: int) -> dict[str, NDArray[Any]]:
        return _decode(source.read(start, size), path, remedy, checksum)[1]

    arrays.appendices, waits = {}, source.size > _LARGEST_AT_ONCE and sys.platform != "win32"
    for name, (size, checksum) in header.appendices.items():
        arrays.appendices[name] = (
            partial(appendix, at, size, checksum) if waits else appendix(at, size, checksum).copy
        )
        at += size
    if not (waits and header.appendices):
        source.close()
    return header.metadata, arrays
