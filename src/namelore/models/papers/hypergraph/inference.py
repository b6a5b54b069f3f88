"""Exact inference in the segmental hypergraph (Wang and Lu 2018).

For each start and label there is a node T, and a node I for each width. T leads to the leaf X or to the first
I. An I leads to X (a mention ends here), to the next I (a longer one goes on), or to both. A hyperpath is
therefore one set of widths for each start and label, and any set of mentions is exactly one hyperpath.
The inside recursion along the I nodes is unrolled here into cumulative sums.
"""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Flags


class Edges(NamedTuple):
    """A number for each hyperedge. The edge from an I to both X and the next I scores onward + closing."""

    opening: Array
    """(start, 1, label): from T to the first I, relative to the edge from T to X."""
    onward: Array
    """(start, width, label): from an I to the next."""
    closing: Array
    """(start, width, label): from an I to X."""


def edges_of(mentions: Flags) -> Edges:
    """The hyperpath of a set of mentions, given as (start, width, label): 1 for each edge that it takes."""
    reached = _from_here(mentions) > 0
    return Edges(reached[:, :1], _from_here(mentions) > mentions, mentions)


def inside(scores: Edges, fits: Flags) -> tuple[Array, Edges]:
    """The log-partition of each start and label, and each edge's marginal probability.

    A mention's is that of its closing edge. `fits` is (start, width), and says which spans lie within
    their sentence.
    """
    either = np.logaddexp(0, scores.closing)
    longest = _by_longest(scores, either, fits)
    logs = np.logaddexp.reduce(longest, 1, keepdims=True, initial=0)
    is_longest = np.exp(longest - logs)
    reached = _from_here(is_longest)
    onward = reached - is_longest
    return logs, Edges(reached[:, :1], onward, is_longest + onward * np.exp(scores.closing - either))


def best(scores: Edges, fits: Flags) -> Flags:
    """The mentions of the best hyperpath, as (start, width, label)."""
    longest = _by_longest(scores, np.maximum(0, scores.closing), fits)
    last, widths = longest.argmax(1, keepdims=True), np.arange(fits.shape[1])[:, None]
    taken = (widths == last) | ((widths < last) & (scores.closing > 0))
    mentions: Flags = taken & (longest.max(1, keepdims=True) > 0)
    return mentions


def _by_longest(scores: Edges, either: Array, fits: Flags) -> Array:
    """The score of the paths whose longest mention has each width. `either` is closing there or not."""
    passing = scores.onward + either
    total = scores.opening + passing.cumsum(1) - passing + scores.closing
    return np.where(fits[:, :, None], total, -np.inf)


def _from_here(values: Array) -> Array:
    """The sum over each width and all greater ones."""
    return values[:, ::-1].cumsum(1)[:, ::-1]
