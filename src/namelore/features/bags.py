"""Embedding bags: for each item, some rows of a table, which are summed to give the item's vector."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Floats, Ints, kernel, prefetch

_AHEAD, _CACHE_LINE = 16, 16
"""Tables outgrow the processor's cache, so rows are prefetched this far ahead, this many values at a time."""


class Bags(NamedTuple):
    rows: Ints
    offsets: Ints
    """Where each bag begins in `rows`, and at last their number."""
    weights: Floats
    """One for each of `rows`."""


@kernel
def sum_bags(table: Floats, rows: Ints, offsets: Ints, weights: Floats) -> Floats:
    width = table.shape[1]
    sums = np.empty((len(offsets) - 1, width), np.float32)
    for bag in range(len(sums)):
        for column in range(width):
            sums[bag, column] = 0
        for place in range(offsets[bag], offsets[bag + 1]):
            row, weight, soon = rows[place], weights[place], rows[min(place + _AHEAD, len(rows) - 1)]
            for column in range(0, width, _CACHE_LINE):
                prefetch(table, soon * width + column)
            for column in range(width):
                sums[bag, column] += weight * table[row, column]
    return sums


@kernel
def _take(bags: Bags, which: Ints) -> tuple[Ints, Ints, Floats]:
    offsets = np.zeros(len(which) + 1, np.int64)
    for number, bag in enumerate(which):
        offsets[number + 1] = offsets[number] + bags.offsets[bag + 1] - bags.offsets[bag]
    rows, weights = np.empty(offsets[-1], np.int64), np.empty(offsets[-1], np.float32)
    for number, bag in enumerate(which):
        shift = bags.offsets[bag] - offsets[number]
        for place in range(offsets[number], offsets[number + 1]):
            rows[place], weights[place] = bags.rows[place + shift], bags.weights[place + shift]
    return rows, offsets, weights


def take_bags(bags: Bags, which: Ints) -> Bags:
    return Bags(*_take(bags, which))


def quantise(name: str, table: Floats) -> dict[str, Array]:
    """A large table for saving: a byte for each value, and a scale for each row."""
    scales = np.abs(table).max(1, keepdims=True, initial=1e-9) / 127
    return {name: np.rint(table / scales).astype(np.int8), f"{name}.scales": scales}


def dequantise(name: str, arrays: Mapping[str, Array]) -> Floats:
    table: Floats = arrays[name] * arrays[f"{name}.scales"]
    return table
