"""A cache of what a model computes for each distinct word. Text repeats its words, so few are encoded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar

import numpy as np

from namelore.core.kernels import Floats, Ints, kernel, prefetch
from namelore.text.tokens import Tokens

CAPACITY = 64_000
_AHEAD = 16
"""In tokens: how early a slot is prefetched."""
_ONE_USE = 1 << 20
"""A slot has a form, and then its word's number plus this for each use."""


class VectorTable(Protocol):
    """Room for the vectors of CAPACITY words, by their numbers. An array will do."""

    def __setitem__(self, words: Ints, vectors: Floats, /) -> None: ...


Table = TypeVar("Table", bound=VectorTable)


@kernel
def _enter(forms: Ints, slots: Ints, free: Ints) -> tuple[Ints, Ints]:
    """Number the forms, new ones from `free` while it lasts. Also return each new form's first token."""
    words, new = np.empty(len(forms), np.int64), np.empty(len(forms), np.int64)
    fresh = 0
    for token, form in enumerate(forms):
        prefetch(slots, 2 * (forms[min(token + _AHEAD, len(forms) - 1)] & (len(slots) - 1)))
        slot = form & (len(slots) - 1)
        while slots[slot, 1] and slots[slot, 0] != form:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot, 1]:
            if fresh == len(free):
                return words[:token], new[:fresh]
            slots[slot, 0], slots[slot, 1], new[fresh] = form, free[fresh], token
            fresh += 1
        slots[slot, 1] += _ONE_USE
        words[token] = slots[slot, 1] & (_ONE_USE - 1)
    return words, new[:fresh]


class WordCache(Generic[Table]):
    """Numbers recent words, and keeps their vectors in `table`. One thread may use it at a time.

    `encode` gives the vectors of some tokens' words. Word 0 is `edge`, which stands beyond a paragraph or
    sentence.
    """

    def __init__(self, table: Table, edge: Floats, encode: Callable[[Tokens, Ints], Floats]) -> None:
        self.table, self._encode = table, encode
        table[np.zeros(1, np.int64)] = edge.reshape(1, -1)
        self._slots = np.zeros((2 << CAPACITY.bit_length(), 2), np.int64)
        self._free = np.arange(1, CAPACITY)

    def look_up(self, tokens: Tokens, first: int, beyond: int) -> Ints:
        """The word number of each token in a range. The numbers hold until the next call."""
        words = self._fill(tokens, first, beyond)
        if len(words) < beyond - first:
            self._keep_most_used(min(CAPACITY // 2, CAPACITY - 1 - (beyond - first)))
            words = self._fill(tokens, first, beyond)
        return words

    def _fill(self, tokens: Tokens, first: int, beyond: int) -> Ints:
        words, new = _enter(tokens.forms[first:beyond], self._slots, self._free)
        if len(new):
            self.table[self._free[: len(new)]] = self._encode(tokens, new + first)
            self._free = self._free[len(new) :]
        return words

    def _keep_most_used(self, count: int) -> None:
        held = self._slots[self._slots[:, 1] > 0]
        forms, words = held[np.argsort(-held[:, 1])].T.copy()
        words %= _ONE_USE
        self._slots[:] = 0
        _enter(forms[:count], self._slots, words)
        self._free = np.sort(words[count:])


class WordCachePool(Generic[Table]):
    """Lends each thread a cache, making a new one when all are in use."""

    def __init__(self, make: Callable[[], WordCache[Table]]) -> None:
        self._make, self._idle = make, list[WordCache[Table]]()

    @contextmanager
    def borrow(self) -> Iterator[WordCache[Table]]:
        """A cache whose use ends in an error is dropped, since it may be half filled."""
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = self._make()
        yield cache
        self._idle.append(cache)
