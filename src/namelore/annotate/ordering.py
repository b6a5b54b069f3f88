"""Which passage comes next: the one most worth labelling, or now and then a random one to score on."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from namelore.annotate.store import key_of
from namelore.core.document import Document
from namelore.core.kernels import Ints
from namelore.training.passages import Passages
from namelore.training.suggesting import Selector

HELD_OUT_EVERY = 5
MOST_HELD_OUT = 300


def set_aside(passages: Passages) -> Ints:
    """The passages to score on. Keys are hashes of text, so this random choice is the same in every run."""
    return np.argsort(passages.keys)[: min(len(passages.keys) // HELD_OUT_EVERY, MOST_HELD_OUT)]


class PassageQueue:
    """Hands out each passage once, so that two tabs do not label the same one."""

    def __init__(self, passages: Passages, selector: Selector, known: Sequence[str]) -> None:
        """`known` are the texts that are labelled or skipped already."""
        self._keys = list(map(key_of, passages.keys.tolist()))
        self.numbers = {key: number for number, key in enumerate(self._keys)}
        self._taken = passages.found_in(known)
        chosen = set_aside(passages)
        self.reserved = {self._keys[number]: number for number in chosen.tolist()}
        """The passages that are set aside for scoring, in the order in which they are shown."""
        self._untouched = [key for key, number in self.reserved.items() if not self._taken[number]][::-1]
        self._taken[chosen] = True
        self._shown: list[str] = []
        self._selector = selector

    def use(self, selector: Selector, records: Mapping[str, Document]) -> None:
        """Choose by a new selector, which has yet to hear of the labelled passages."""
        selector.cover([record.text for key, record in records.items() if key not in self.reserved])
        self._selector = selector

    def hand_out(self, key: str) -> None:
        """Note that a tab is showing a passage."""
        if key in self.numbers and key not in self._shown:
            self._shown.append(key)
            self._taken[self.numbers[key]] = True
            if key in self._untouched:
                self._untouched.remove(key)

    def next(self, done: Collection[str]) -> str | None:
        """When none is left, those come again that were shown and not decided."""
        self._shown = [key for key in self._shown if key not in done]
        is_due = (len(done) + len(self._shown)) % HELD_OUT_EVERY == HELD_OUT_EVERY // 2
        picked = [] if is_due and self._untouched else self._selector.pick(self._taken)
        keys = [self._keys[picked[0]]] if picked else self._untouched[-1:] or self._shown
        return keys[0] if keys else None
