"""The table whose rows are summed into each token's input, as tagging keeps it.

It is far larger than the processor's cache, and reading it is slower than adding. So it holds 16-bit
integers, with a scale for each row.
"""

import numpy as np

from namelore.core.kernels import Array, Floats, Ints, kernel, prefetch
from namelore.features.bags import Bags
from namelore.features.word_cache import CAPACITY

_LARGEST = np.float32(32767)
_FIRST, _SCALE = range(2)
_CACHE_LINE = 32
"""In values."""
_AHEAD = 4
"""In bags: how early their rows are prefetched."""


class InputTable:
    """The table that `token_bags` indexes: the `fixed` rows, and then `window` rows for each word number."""

    def __init__(self, fixed: Floats, window: int) -> None:
        (self._fixed, width), self._window = fixed.shape, window
        rows = self._fixed + CAPACITY * window
        room = np.empty(rows * width + _CACHE_LINE, np.int16)
        self._values = room[-room.ctypes.data // 2 % _CACHE_LINE :][: rows * width].reshape(rows, width)
        self.heads = np.empty((rows, 2), np.float32)
        """Each row's exact first value, which is all that the gate reads, and its scale."""
        _store(self._values, self.heads, np.arange(self._fixed), fixed)

    def __setitem__(self, words: Ints, vectors: Floats) -> None:
        rows = (self._fixed + words[:, None] * self._window + np.arange(self._window)).ravel()
        _store(self._values, self.heads, rows, vectors.reshape(len(rows), -1))

    def sums(self, bags: Bags, which: Ints) -> Floats:
        """The sum of the rows in each of some bags, whose weights are all 1."""
        return _sums(self._values, self.heads, bags.rows, bags.offsets, which)


@kernel
def _store(values: Array, heads: Floats, rows: Ints, vectors: Floats) -> None:
    bits = vectors.view(np.int32)  # Without their signs they sort as the floats do, and far faster.
    peaks = np.empty(len(rows), np.int32)
    for at in range(len(rows)):
        peak = np.int32(0)
        for column in range(bits.shape[1]):
            peak = max(peak, np.int32(bits[at, column] & 0x7FFFFFFF))
        peaks[at] = peak
    for at, peak in enumerate(peaks.view(np.float32)):
        row, scale = rows[at], max(peak, np.float32(1e-9)) / _LARGEST
        heads[row, _FIRST], heads[row, _SCALE], inverse = vectors[at, 0], scale, np.float32(1) / scale
        for column in range(vectors.shape[1]):
            values[row, column] = np.int32(np.rint(vectors[at, column] * inverse))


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
                sums[number, column] += scale * np.float32(values[row, column])
    return sums
