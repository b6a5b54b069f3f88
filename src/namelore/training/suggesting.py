"""Choosing the passages most worth labelling next, for `suggest` and `annotate`.

Labelling a passage teaches the model its words. A word is worth more the commoner it is in the raw text and
the more the model doubts it, and less each time that a labelled passage has had it. The next passage is the
one whose words are worth most for its length. So the picks cover the text's variety as well as the doubts.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_array

from namelore.core.kernels import Array, Flags, Ints, offsets_of, ranges
from namelore.core.progress import counted
from namelore.pipeline.prediction import Prediction
from namelore.pipeline.tagger import Tagger, batched
from namelore.text.tokens import GLUED, tokenise

VARIETY = 0.25
"""What a token weighs if the model has no doubt about it. In a span of probability 0.5 it weighs 1 more."""
NAMED = 0.2
"""What a token weighs more in an entity or a list match."""
DECAY = 0.25
"""The share of its worth that a word keeps each time that it is labelled."""
OVERHEAD = 6
"""What turning to a passage costs, in words."""


class Selector:
    """Picks passages one at a time, greedily. Making one tags every passage, and a pick then takes little."""

    def __init__(self, tagger: Tagger, passages: Iterable[str]) -> None:
        parts = [_weigh(tagger.predict(batch)) for batch in batched(counted(passages, "Weighing passages"))]
        keys, weights, sizes, words = map(np.concatenate, zip(_NOTHING, *parts, strict=True))
        self._vocabulary, columns = np.unique(keys, return_inverse=True)
        self._worth = np.bincount(columns, weights)
        table = csr_array((weights, columns, offsets_of(sizes)), (len(sizes), len(self._vocabulary)))
        repeats = csr_array((np.ones_like(weights), columns.copy(), offsets_of(sizes)), table.shape)
        table.sum_duplicates()
        repeats.sum_duplicates()
        table.data /= repeats.data * np.repeat(words + OVERHEAD, np.diff(table.indptr))
        self._table = table
        """(passage, word): the word's mean weight in the passage, over the passage's cost."""

    def cover(self, texts: Sequence[str]) -> None:
        """Lower the worth of the words of texts that are labelled, or about to be."""
        for batch in batched(texts):
            keys, counts = np.unique(tokenise(batch).keys, return_counts=True)
            places = self._vocabulary.searchsorted(keys)
            known = np.flatnonzero(places < len(self._vocabulary))
            known = known[self._vocabulary[places[known]] == keys[known]]
            self._worth[places[known]] *= DECAY ** counts[known]

    def pick(self, taken: Flags, count: int = 1) -> list[int]:
        """The best passages that are not `taken`, best first. They become taken, and their words covered."""
        table, picked = self._table, list[int]()
        gains = np.where(taken, -1, table @ self._worth)
        # A passage's gain only falls, so an old one is an upper bound, and only the best is recomputed.
        while len(picked) < count and len(gains) and gains[best := int(gains.argmax())] >= 0:
            own = slice(*table.indptr[best : best + 2])
            gain = table.data[own] @ self._worth[table.indices[own]]
            if gain < gains[best] * 0.999:
                gains[best] = gain
            else:
                picked.append(best)
                taken[best], gains[best] = True, -1
                self._worth[table.indices[own]] *= DECAY
        return picked


def suggest(tagger: Tagger, passages: Sequence[str], count: int, labelled: Sequence[str] = ()) -> list[str]:
    """The passages most worth labelling, best first, given the texts that are labelled already."""
    selector = Selector(tagger, passages)
    selector.cover(labelled)
    return [passages[number] for number in selector.pick(np.zeros(len(passages), np.bool_), count)]


_NOTHING = (np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64))


def _weigh(prediction: Prediction) -> tuple[Ints, Array, Ints, Ints]:
    """Each token's key and weight, and each passage's number of tokens and of words."""
    tokens, (spans, probabilities) = prediction.tokens, prediction.candidates
    best, doubts = probabilities.max(1), np.zeros(len(tokens.keys))
    np.maximum.at(
        doubts,
        ranges(spans[:, 0].copy(), spans[:, 1].copy()),
        np.repeat(4 * best * (1 - best), np.diff(spans)[:, 0]),
    )
    named = np.zeros(len(tokens.keys))
    for found in (prediction.spans, prediction.listed.matches):
        named[ranges(found.starts, found.ends)] = NAMED
    sizes = np.diff(tokens.text_firsts)
    spaced = np.diff(offsets_of((tokens.gaps != GLUED).astype(np.int64))[tokens.text_firsts])
    # Where a script has no spaces, a word is about two tokens.
    return tokens.keys, VARIETY + doubts + named, sizes, np.maximum(spaced, sizes // 2)
