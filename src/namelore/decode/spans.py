"""Choosing among scored spans that overlap."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from namelore.core.kernels import Flags, Floats, Ints, kernel

Overlap: TypeAlias = Literal["flat", "nested", "all"]
NO_SPANS: Ints = np.empty((0, 2), np.int64)
"""Rows of (start, end)."""


class Spans(NamedTuple):
    """Labelled ranges of tokens, ends excluded."""

    starts: Ints
    ends: Ints
    labels: Ints
    scores: Floats

    def take(self, which: Ints | Flags | slice) -> "Spans":
        return Spans(self.starts[which], self.ends[which], self.labels[which], self.scores[which])

    def likeliest_first(self) -> "Spans":
        return self.take(np.argsort(-self.scores, kind="stable"))


def span_codes(starts: Ints, ends: Ints) -> Ints:
    """One number for each span, rising with start and then with end. No span has a million tokens."""
    return starts << 20 | ends - starts


def join_spans(parts: list[Spans]) -> Spans:
    if len(parts) == 1:
        return parts[0]
    nothing = Spans(
        np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32)
    )
    return Spans(*map(np.concatenate, zip(nothing, *parts, strict=True)))


@kernel
def _greedy(starts: Ints, ends: Ints, order: Ints, nested: bool) -> Flags:
    length = 0
    for end in ends:
        length = max(length, end)
    kept = np.zeros(len(starts), np.bool_)
    covered = np.zeros(length + 1, np.bool_)
    # The widest kept span that starts at each boundary, and the widest that ends there.
    rightward, leftward = np.zeros(length + 1, np.int64), np.zeros(length + 1, np.int64)
    for span in order:
        start, end = starts[span], ends[span]
        fits = nested or not covered[start]
        for inner in range(start + 1, end):
            crosses = inner + rightward[inner] > end or inner - leftward[inner] < start
            if crosses or (covered[inner] and not nested):
                fits = False
                break
        if fits:
            kept[span] = True
            rightward[start] = max(rightward[start], end - start)
            leftward[end] = max(leftward[end], end - start)
            for token in range(start, end):
                covered[token] = True
    return kept


def select(spans: Spans, best_first: Ints, overlap: Overlap) -> Flags:
    """Take spans in the given order, passing over any that clashes with one already taken.

    Under `flat` two spans clash if they share a token, under `nested` if they cross, under `all` never.
    """
    if overlap == "all" or len(best_first) < 2:
        return np.ones(len(best_first), np.bool_)
    return _greedy(spans.starts, spans.ends, best_first, overlap == "nested")
