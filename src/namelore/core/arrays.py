"""A file of named arrays that opens by memory mapping, so that processes share it.

The layout is MAGIC, the CRC-32 of all that follows it, the header's length (four bytes each, little
endian), a JSON header, and the arrays, each starting at a multiple of 64 bytes.
"""

import json
import mmap
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, open_output
from namelore.core.kernels import Array

MAGIC = b"\x89namelore\r\n\x1a"
_NUMBER = struct.Struct("<I")
_BODY = len(MAGIC) + _NUMBER.size


class _Header(msgspec.Struct):
    facts: dict[str, Any]
    arrays: dict[str, tuple[Annotated[str, msgspec.Meta(pattern=r"^[<>|][biuf][1248]$")], list[int]]]


def _padding(length: int) -> int:
    return -length % 64


def is_array_file(path: FilePath) -> bool:
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def write_arrays(path: FilePath, facts: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    """Write `arrays`, and `facts` as JSON. The file is replaced whole or not at all."""
    shapes = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    header = json.dumps({"facts": facts, "arrays": shapes}).encode()
    header += b" " * _padding(_BODY + _NUMBER.size + len(header))
    parts: list[bytes | memoryview] = [_NUMBER.pack(len(header)), header]
    for array in arrays.values():
        parts += [array.ravel().view(np.uint8).data, bytes(_padding(array.nbytes))]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    with open_output(path) as stream:
        stream.writelines([MAGIC, _NUMBER.pack(checksum), *parts])


def read_arrays(path: FilePath, remedy: str) -> tuple[dict[str, Any], dict[str, Array]]:
    """Open a file as (facts, arrays). Writing to an array never reaches the file."""
    if not is_array_file(path) or Path(path).stat().st_size < _BODY + _NUMBER.size:
        raise NameloreError(f"{path}: missing or damaged. {remedy}")
    with Path(path).open("rb") as stream:
        data = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY))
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
    return header.facts, arrays
