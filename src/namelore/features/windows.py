"""Cutting a long run of tokens into windows that a model scores one at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Flags, Ints, kernel
from namelore.features.matches import MatchFeatures


class Windows(NamedTuple):
    """Each window reads the tokens from low to high, and scores the spans that start from first to beyond."""

    lows: Ints
    firsts: Ints
    beyonds: Ints
    highs: Ints

    def take(self, which: Ints) -> "Windows":
        return Windows(*(column[which] for column in self))


def bounds_of(opens: Flags) -> Ints:
    """Where each flagged run begins, and at last where the runs end. The first token always begins one."""
    return np.concatenate([[0], np.flatnonzero(opens[1:]) + 1, [len(opens)]])


@kernel
def _windows(bounds: Ints, size: int, margin: int, pack: bool) -> Ints:
    stride = size - 2 * margin
    found = np.empty((4, len(bounds) + (bounds[-1] - bounds[0]) // stride), np.int64)
    count, may_extend = 0, False
    for run in range(len(bounds) - 1):
        start, end = bounds[run], bounds[run + 1]
        if may_extend and end - found[0, count - 1] <= size:
            found[2, count - 1] = found[3, count - 1] = end
            continue
        step = stride if end - start > size else size
        for first in range(start, end, step):
            beyond = min(first + step, end)
            found[0, count], found[1, count] = max(first - margin, start), first
            found[2, count], found[3, count] = beyond, min(beyond + margin, end)
            count += 1
        may_extend = pack and count > 0
    return found[:, :count]


def windows(bounds: Ints, size: int, margin: int, *, pack: bool = False) -> Windows:
    """Windows of at most `size` tokens over the runs between `bounds`, such as sentences or paragraphs.

    A longer run gets several windows, each with `margin` tokens of context on both sides. With `pack`, a
    window takes in as many of the following runs as fit whole.
    """
    return Windows(*_windows(bounds, size, margin, pack))


def each_window(
    every: Windows, matches: MatchFeatures, asked: Ints
) -> Iterator[tuple[tuple[int, int, int, int], MatchFeatures, Ints]]:
    """Yield each window's (low, first, beyond, high), the matches that touch it, and its own asked spans.

    The matches and spans count tokens from the window's low. `asked` has rows of (start, end) in order.
    """
    furthest, asked_starts = np.maximum.accumulate(matches.ends), asked[:, 0].copy()
    for low, first, beyond, high in zip(*(column.tolist() for column in every), strict=True):
        near = matches.take(slice(furthest.searchsorted(low, "right"), matches.starts.searchsorted(high)))
        own = asked[asked_starts.searchsorted(first) : asked_starts.searchsorted(beyond)] - low
        yield (low, first, beyond, high), near._replace(starts=near.starts - low, ends=near.ends - low), own
