"""A file of named arrays, which are read in place, without being parsed.

The layout is MAGIC, the CRC-32 of all that follows it, the header's length (four bytes each, little
endian), a JSON header, and the arrays, each starting at a multiple of 64 bytes.
"""

import io
import json
import mmap
import os
import struct
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Annotated, Any, cast

import msgspec
import numpy as np

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, open_output
from namelore.core.kernels import Array

MAGIC = b"\x89namelore\r\n\x1a"
_NUMBER = struct.Struct("<I")
_BODY = len(MAGIC) + _NUMBER.size

LARGEST_COPY = 256 << 20
"""A file of up to so many bytes is read into memory, where nothing done to the file can harm it. A larger
one is mapped, so that processes share it, except on Windows, where a mapped file cannot be replaced."""

_opened: ContextVar[Mapping[Path, IO[bytes]]] = ContextVar("opened")


class _Header(msgspec.Struct, rename={"metadata": "facts"}):
    metadata: dict[str, Any]
    arrays: dict[str, tuple[Annotated[str, msgspec.Meta(pattern=r"^[<>|][biuf][1248]$")], list[int]]]


def _padding(length: int) -> int:
    return -length % 64


def is_array_file(path: FilePath) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def write_arrays(path: FilePath, metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Write `arrays`, and `metadata` as JSON. The file is replaced whole or not at all."""
    shapes = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    header = json.dumps({"facts": metadata, "arrays": shapes}).encode()
    header += b" " * _padding(_BODY + _NUMBER.size + len(header))
    parts: list[bytes | memoryview] = [_NUMBER.pack(len(header)), header]
    for array in arrays.values():
        parts += [array.ravel().view(np.uint8).data, bytes(_padding(array.nbytes))]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    with open_output(path) as stream:
        stream.writelines([MAGIC, _NUMBER.pack(checksum), *parts])


@contextmanager
def reading_from(files: Mapping[Path, IO[bytes]]) -> Iterator[None]:
    """Within the block, `read_arrays` takes these paths from files that are open already."""
    token = _opened.set(files)
    try:
        yield
    finally:
        _opened.reset(token)


def _content(path: Path) -> memoryview:
    """A file's bytes, or none if it is missing."""
    opened = _opened.get({}).get(path)
    if opened is None and not path.is_file():
        return memoryview(b"")
    with nullcontext(opened) if opened else path.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        if size > LARGEST_COPY and sys.platform != "win32":
            return memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY))
        room = np.empty(size + 64, np.uint8)
        aligned = room[_padding(room.ctypes.data) :][:size].data
        stream.seek(0)
        return aligned[: cast(io.BufferedReader, stream).readinto(aligned)]


def read_arrays(path: FilePath, remedy: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """Open a file as (metadata, arrays). Writing to an array never reaches the file."""
    data = _content(Path(path))
    if data[: len(MAGIC)] != MAGIC or len(data) < _BODY + _NUMBER.size:
        raise NameloreError(f"{path}: missing or damaged. {remedy}")
    if _NUMBER.unpack_from(data, len(MAGIC))[0] != zlib.crc32(data[_BODY:]):
        raise NameloreError(f"{path}: damaged (its checksum is wrong). {remedy}")
    at = _BODY + _NUMBER.size + _NUMBER.unpack_from(data, _BODY)[0]
    arrays: dict[str, Array] = {}
    try:
        header = msgspec.convert(json.loads(bytes(data[_BODY + _NUMBER.size : at])), _Header)
        for name, (dtype, shape) in header.arrays.items():
            arrays[name] = np.ndarray(shape, dtype, data, at)
            at += arrays[name].nbytes + _padding(arrays[name].nbytes)
    except (ValueError, TypeError, OverflowError, RecursionError, msgspec.ValidationError) as error:
        raise NameloreError(f"{path}: damaged ({error}). {remedy}") from error
    return header.metadata, arrays
