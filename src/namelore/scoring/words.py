"""Word-level scores: each word counts by its label, wherever its entity begins and ends."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from namelore.core.document import Document
from namelore.scoring.counts import Counts
from namelore.scoring.extents import Extent

_WORD = re.compile(r"\S+")


class _Words:
    """The words of all records in one row: a record's own tokens, or else what white space separates."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._origins = np.cumsum([0, *(len(document.text) for document in documents)])
        sizes = []

        def bounds(document: Document) -> Iterable[int]:
            words = document.tokens or list(map(re.Match.span, _WORD.finditer(document.text)))
            sizes.append(len(words))
            return chain.from_iterable(words)

        pairs = np.fromiter(chain.from_iterable(map(bounds, documents)), np.int64).reshape(-1, 2)
        self._starts, self._ends = pairs.T + np.repeat(self._origins[:-1], sizes)

    def touched(self, extents: Sequence[Extent]) -> NDArray[np.int64]:
        """The distinct numbers of the words that share a character with any of the entities."""
        records, starts, ends = np.array([extent.place() for extent in extents], np.int64).reshape(-1, 3).T
        first = np.searchsorted(self._ends, starts + self._origins[records], side="right")
        widths = np.searchsorted(self._starts, ends + self._origins[records]) - first
        return np.unique(np.repeat(first - (widths.cumsum() - widths), widths) + np.arange(widths.sum()))


def count_words(
    documents: Sequence[Document], labels: Iterable[str], gold: Iterable[Extent], predicted: Iterable[Extent]
) -> dict[str, Counts]:
    """Counts of words for each label. A word in several entities counts once for each of their labels."""
    words = _Words(documents)
    groups: defaultdict[str, tuple[list[Extent], list[Extent]]] = defaultdict(lambda: ([], []))
    for side, extents in enumerate((gold, predicted)):
        for extent in extents:
            groups[extent.label][side].append(extent)
    counts = {}
    for label in labels:
        marked, found = map(words.touched, groups[label])
        both = np.intersect1d(marked, found, assume_unique=True)
        counts[label] = Counts(len(marked), len(found), len(both))
    return counts
