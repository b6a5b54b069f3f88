"""Sentences as the rows of a padded grid. A cell is a place in that grid, counted row by row."""

from collections.abc import Iterator

import numpy as np

from namelore.core.kernels import Flags, Ints, offsets_of, ranges
from namelore.text.tokens import Tokens


def length_buckets(lengths: Ints, size: int) -> Iterator[Ints]:
    """Group sequences of similar length: about `size` tokens each, and at most twice that once padded."""
    order = np.argsort(lengths, kind="stable")
    reached = offsets_of(lengths[order])
    number = reached[:-1] * -(-reached[-1] // size) // reached[-1]
    for group in np.split(order, np.flatnonzero(np.diff(number)) + 1):
        while len(group):
            rows = max(int((lengths[group] * np.arange(1, len(group) + 1) <= 2 * size).sum()), 1)
            yield group[:rows]
            group = group[rows:]


class PaddedBatch:
    """Slices of a token sequence, from `lows` to `highs`, one in each row.

    `sequence` holds indexes into `tokens`, since training shuffles sentences and swaps mentions.
    """

    def __init__(self, tokens: Tokens, sequence: Ints, lows: Ints, highs: Ints) -> None:
        self.tokens, self.lows, self.highs, self.lengths = tokens, lows, highs, highs - lows
        self.width = int(self.lengths.max())
        self.positions = np.minimum(lows[:, None] + np.arange(self.width), highs[:, None] - 1)
        """(row, column): each cell's position in the sequence. Padding repeats the row's last token."""
        self.places = sequence[self.positions]

    def locate(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """Given spans of the sequence sorted by start, return which lie within a row, and their cells."""
        firsts, beyonds = starts.searchsorted(self.lows), starts.searchsorted(self.highs)
        which, row = ranges(firsts, beyonds), np.repeat(np.arange(len(firsts)), beyonds - firsts)
        whole = ends[which] <= self.highs[row]
        which, row = which[whole], row[whole]
        return which, np.c_[starts[which], ends[which]] + (row * self.width - self.lows[row])[:, None]

    def fits(self, longest: int) -> Flags:
        """(cell, width - 1): whether a span of that width, starting at the cell, lies within its row."""
        room = self.lengths[:, None] - np.arange(self.width)
        return room.reshape(-1, 1) > np.arange(longest)

    def cells(self) -> Ints:
        """The cells that are not padding."""
        return np.flatnonzero(self.fits(1))
