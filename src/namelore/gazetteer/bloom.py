"""A Bloom filter, small enough to stay mostly in the processor's cache, of names and of their prefixes."""

import numpy as np

from namelore.core.kernels import Array, Ints, Key, inner_kernel, kernel, prefetch

PREFIX_BITS, NAME_BITS = 0, 4
"""Each byte of the Bloom filter has four bits for prefixes of names, then four for whole names."""
AHEAD = 24
"""A matcher prefetches what it will read so many tokens, or hits, later."""


@kernel
def bloom_position(size: int, key: Key) -> tuple[Key, Key]:
    """A key's byte in a Bloom filter, and its bit there, which PREFIX_BITS or NAME_BITS shifts."""
    return (key >> 2) & (size - 1), 1 << (key & 3)


@inner_kernel
def prefetch_bloom(bloom: Array, key: Key) -> None:
    prefetch(bloom, bloom_position(len(bloom), key)[0])


@kernel
def _fill(bloom: Array, keys: Ints, shift: int) -> None:
    for key in keys:
        byte, bit = bloom_position(len(bloom), key)
        bloom[byte] |= np.uint8(bit << shift)


def bloom_filter(names: list[Ints], prefixes: list[Ints]) -> Array:
    """The filter of some parts of both kinds of keys."""
    least = 17 if sum(map(len, names)) > 1000 else 12
    bloom = np.zeros(1 << max(least, sum(map(len, names + prefixes)).bit_length()), np.uint8)
    for shift, parts in ((PREFIX_BITS, prefixes), (NAME_BITS, names)):
        for part in parts:
            _fill(bloom, part, shift)
    return bloom
