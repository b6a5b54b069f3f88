"""Compiled array code: the decorator, the hash function and a table of hashed keys."""

import os
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Flags: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]
Key: TypeAlias = np.int64

_Function = TypeVar("_Function", bound=Callable[..., Any])

SEED = np.int64(0x2545F4914F6CDD1D)
_SPREAD = np.uint64(0x5851F42D4C957F2D)
_KEYS_AT_ONCE = 256

widen = cast(Callable[[Any], int], np.int64)
"""For a small integer read in a kernel, which would otherwise overflow when run as plain Python."""


def prefetch(array: Array, place: int | Key) -> None:
    """In a kernel, start bringing `array.flat[place]` into the processor's cache. Any place is safe."""


_IS_PLAIN = os.environ.get("NUMBA_DISABLE_JIT") == "1"
if _IS_PLAIN:
    warnings.filterwarnings("ignore", "overflow", RuntimeWarning, "namelore")  # Hashes overflow on purpose.
else:
    from namelore.core.compiling import compiled, prefetch  # type: ignore[assignment]


def kernel(function: _Function) -> _Function:
    """Compile a function on first use, keep the result on disk, and run it outside the GIL.

    Numba's own switch NUMBA_DISABLE_JIT=1 leaves it plain Python, and then Numba is not even imported.
    A kernel must give the same result either way, so its integers are int64 throughout.
    """
    return function if _IS_PLAIN else cast(_Function, compiled(function, makes_arrays=True))


def inner_kernel(function: _Function) -> _Function:
    """A kernel that works in the arrays that it is given. Neither it nor those that it calls make any.

    Numba then counts no references to arrays, which can cost more than the work of a short function.
    """
    return function if _IS_PLAIN else cast(_Function, compiled(function, makes_arrays=False))


@kernel
def mix(key: Key, value: Key | int) -> Key:
    """Extend a 64-bit hash by one value. Saved models and indexes depend on the exact result."""
    # The compiler may take a signed product never to overflow, and then miscompile one of two constants.
    key = np.int64(np.uint64(np.int64(key ^ value)) * _SPREAD)
    return key ^ ((key >> 29) & 0x7FFFFFFFF)


class KeyTable(NamedTuple):
    """Sorted hashes, with the place where each range of their top bits begins."""

    keys: Ints
    buckets: NDArray[np.uint32]


def key_table(sorted_keys: Ints) -> KeyTable:
    size = 1 << max(len(sorted_keys).bit_length() - 1, 0)
    counts = np.bincount((((sorted_keys >> 33) + (1 << 30)) * size) >> 31, minlength=size)
    return KeyTable(sorted_keys, offsets_of(counts).astype(np.uint32))


@kernel
def _bucket(key: Key, buckets: int) -> Key:
    return (((key >> 33) + (1 << 30)) * buckets) >> 31


@inner_kernel
def find(keys: Ints, buckets: NDArray[np.uint32], key: Key) -> int:
    """The first place of `key` in the arrays of a KeyTable, or -1."""
    place, last = widen(buckets[_bucket(key, len(buckets) - 1)]), len(keys) - 1
    if place + 3 <= last:  # Few buckets hold more keys, and these steps have no branch to mispredict.
        place += widen(keys[place] < key) + widen(keys[place + 1] < key) + widen(keys[place + 2] < key)
    while place < last and keys[place] < key:
        place += 1
    return place if place <= last and keys[place] == key else -1


@inner_kernel
def find_each(keys: Ints, buckets: NDArray[np.uint32], wanted: Ints, count: int) -> None:
    """Replace each of the first `count` keys in `wanted` with what `find` returns for it.

    A large table is seldom in the processor's cache, so the memory for many keys is fetched at once.
    """
    for first in range(0, count, _KEYS_AT_ONCE):
        beyond = min(first + _KEYS_AT_ONCE, count)
        for at in range(first, beyond):
            prefetch(buckets, _bucket(wanted[at], len(buckets) - 1))
        for at in range(first, beyond):
            place = widen(buckets[_bucket(wanted[at], len(buckets) - 1)])
            prefetch(keys, place)
            prefetch(keys, place + 2)
        for at in range(first, beyond):
            wanted[at] = find(keys, buckets, wanted[at])


@kernel
def grown(rows: Ints) -> Ints:
    """A copy of a two-dimensional buffer with twice the rows."""
    larger = np.empty((2 * len(rows), rows.shape[1]), np.int64)
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            larger[row, column] = rows[row, column]
    return larger


def offsets_of(lengths: Array | list[int]) -> Ints:
    """Where each of a run of pieces begins, and at last where the run ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def ranges(starts: Ints, ends: Ints) -> Ints:
    """The ranges from each start to its end, one after another."""
    offsets = offsets_of(ends - starts)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], ends - starts)
