"""The table whose rows are summed into each token's input, as tagging keeps it.

It is far larger than the processor's cache, and reading it is slower than adding. So it holds 16-bit
integers, with a scale for each word.
"""

import numpy as np

from namelore.core.kernels import Array, Floats, Ints, kernel, prefetch
from namelore.features.bags import Bags
from namelore.features.word_cache import CAPACITY

_LARGEST = 32_000
_FIRST, _SCALE = range(2)
_CACHE_LINE = 32
"""In values."""
_AHEAD = 4
"""In bags: how early their rows are prefetched."""


class InputTable:
    """The table that `token_bags` indexes: the `fixed` rows, and then `window` rows for each word number."""

    def __init__(self, fixed: Floats, window: int) -> None:
        width, rows = fixed.shape[1], len(fixed) + CAPACITY * window
        room = np.empty(rows * width + _CACHE_LINE, np.int16)  # To begin at the start of a cache line.
        self._values = room[-room.ctypes.data // 2 % _CACHE_LINE :][: rows * width].reshape(rows, width)
        self.heads = np.empty((rows, 2), np.float32)
        """Each row's exact first value, which is all that the gate reads, and its scale."""
        _store(self._values[:, None], self.heads[:, None], np.arange(len(fixed)), fixed)
        self._word_values = self._values[len(fixed) :].reshape(CAPACITY, window, width)
        self._word_heads = self.heads[len(fixed) :].reshape(CAPACITY, window, 2)

    def __setitem__(self, words: Ints, vectors: Floats) -> None:
        _store(self._word_values, self._word_heads, words, vectors)

    def sums(self, bags: Bags, which: Ints) -> Floats:
        """The sum of the rows in each of some bags, whose weights are all 1."""
        return _sums(self._values, self.heads, bags.rows, bags.offsets, which)


def _store(values: Array, heads: Floats, places: Ints, vectors: Floats) -> None:
    """Put each vector at its place in `values`, which is (place, row, column). Its rows share a scale."""
    scales = np.abs(vectors).max(1, keepdims=True, initial=1e-9) / _LARGEST
    integers = np.multiply(vectors, 1 / scales, np.empty(vectors.shape, np.int16), casting="unsafe")
    values[places] = integers.reshape(len(places), *values.shape[1:])
    heads[places, :, _FIRST], heads[places, :, _SCALE] = vectors[:, :: values.shape[2]], scales


@kernel
def _sums(values: Array, heads: Floats, rows: Ints, offsets: Ints, which: Ints) -> Floats:
    width = values.shape[1]
    sums = np.zeros((len(which), width), np.float32)
    for number, bag in enumerate(which):
        soon = which[min(number + _AHEAD, len(which) - 1)]
        for place in range(offsets[soon], offsets[soon + 1]):
            for column in range(0, width, _CACHE_LINE):
                prefetch(values, rows[place] * width + column)
        for place in range(offsets[bag], offsets[bag + 1]):
            row, scale = rows[place], heads[rows[place], _SCALE]
            for column in range(width):
                sums[number, column] += scale * values[row, column]
    return sums
