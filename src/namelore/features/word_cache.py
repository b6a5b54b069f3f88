"""A cache of what a model computes for each distinct word. Text repeats its words, so few are encoded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from namelore.core.kernels import Floats, Ints, kernel, prefetch
from namelore.text.tokens import Tokens

CAPACITY = 64_000
_AHEAD = 16
"""In tokens: how early a slot is prefetched."""


@kernel
def _enter(forms: Ints, slots: Ints, free: Ints, uses: Ints) -> tuple[Ints, Ints]:
    """Number each form, new ones from `free`. Return the numbers, and each new form's first token."""
    words, new = np.empty(len(forms), np.int64), np.empty(len(forms), np.int64)
    fresh = 0
    for token, form in enumerate(forms):
        prefetch(slots, 2 * (forms[min(token + _AHEAD, len(forms) - 1)] & (len(slots) - 1)))
        slot = form & (len(slots) - 1)
        while slots[slot, 1] and slots[slot, 0] != form:
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot, 1]:
            slots[slot, 0], slots[slot, 1], new[fresh] = form, free[fresh], token
            fresh += 1
        words[token] = slots[slot, 1]
        uses[words[token]] += 1
    return words, new[:fresh]


class WordCache:
    """One thread may use it at a time.

    Its `table` has the `fixed` rows, then for each word number one row for each position that a word can
    have in the window around a token. Word 0 is `edge`, which stands beyond a paragraph or sentence.
    `encode` gives the rows of some tokens' words. `first_column` is a compact copy of the table's, which
    stays in the processor's cache.
    """

    def __init__(self, fixed: Floats, edge: Floats, encode: Callable[[Tokens, Ints], Floats]) -> None:
        window = edge.size // fixed.shape[1]
        self.table = np.empty((len(fixed) + CAPACITY * window, fixed.shape[1]), np.float32)
        self.table[: len(fixed)] = fixed
        self._vectors = self.table[len(fixed) :].reshape(CAPACITY, -1)
        self.first_column = np.empty((len(self.table), 1), np.float32)
        self.first_column[: len(fixed)] = fixed[:, :1]
        self._firsts = self.first_column[len(fixed) :].reshape(CAPACITY, -1)
        self._store(np.zeros(1, np.int64), edge.reshape(1, -1))
        self._slots = np.zeros((2 << CAPACITY.bit_length(), 2), np.int64)
        self._free, self._uses, self._encode = np.arange(1, CAPACITY), np.zeros(CAPACITY, np.int64), encode

    def look_up(self, tokens: Tokens, first: int, beyond: int) -> Ints:
        """The word number of each token in a range. The numbers hold until the next call."""
        if beyond - first > len(self._free):
            self._keep_most_used(min(CAPACITY // 2, CAPACITY - 1 - (beyond - first)))
        words, new = _enter(tokens.forms[first:beyond], self._slots, self._free, self._uses)
        if len(new):
            self._store(self._free[: len(new)], self._encode(tokens, new + first))
            self._free = self._free[len(new) :]
        return words

    def _store(self, words: Ints, vectors: Floats) -> None:
        self._vectors[words], self._firsts[words] = vectors, vectors[:, :: self.table.shape[1]]

    def _keep_most_used(self, count: int) -> None:
        held = self._slots[self._slots[:, 1] > 0]
        forms, words = held[np.argsort(-self._uses[held[:, 1]])].T.copy()
        self._slots[:] = self._uses[:] = 0
        _enter(forms[:count], self._slots, words, self._uses)
        self._free = np.concatenate([np.sort(words[count:]), self._free])


class WordCachePool:
    """Lends each thread a cache, making a new one when all are in use."""

    def __init__(self, make: Callable[[], WordCache]) -> None:
        self._make, self._idle = make, list[WordCache]()

    @contextmanager
    def borrow(self) -> Iterator[WordCache]:
        """A cache whose use ends in an error is dropped, since it may be half filled."""
        try:
            cache = self._idle.pop()
        except IndexError:
            cache = self._make()
        yield cache
        self._idle.append(cache)
