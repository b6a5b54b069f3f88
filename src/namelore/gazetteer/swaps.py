"""Words that a list swaps for each other, or leaves out, among one ID's names: "tumor" and "neoplasm"."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Ints, kernel, key_table, mix, widen
from namelore.text.loose import joined
from namelore.text.words import HASH, MOST_WORDS, SIZE, START, is_digit, parse

MOST_SWAPS = 5
"""For one word."""
_FEWEST_CONCEPTS = 2
_MOST_ALIKE = 6


class SwapTable(NamedTuple):
    """Sorted by word, and then the strongest first."""

    keys: Ints
    buckets: Array
    others: Ints
    """The word that may stand in its place, or 0 for none."""
    strengths: Array
    """From 0 to 255."""


@kernel
def _gaps(records: Array, offsets: Array, concepts: Ints) -> Ints:
    """Rows of (hash of a concept and a name less one word, that word, concept). A word of 0 is none."""
    words, gaps, total = (
        np.empty((MOST_WORDS, 5), np.int64),
        np.empty((len(records) // 3 + len(concepts), 3), np.int64),
        0,
    )
    one = np.int64(1)
    for row in range(len(concepts)):
        count = parse(records, widen(offsets[row]), widen(offsets[row + 1]), words) if concepts[row] else 0
        if not 0 < count <= 6:
            continue
        every = np.int64(0)
        for word in range(count):
            every = joined(every, words[word, HASH] * (words[word, SIZE] != 2), one)
        for word in range(-1, count if count > 1 else 0):
            if word < 0 or (words[word, SIZE] > 2 and not is_digit(records[words[word, START]])):
                hashed = words[word, HASH] if word >= 0 else np.int64(0)
                gaps[total, 0] = mix(joined(every, -hashed, one), concepts[row])
                gaps[total, 1], gaps[total, 2] = hashed, concepts[row]
                total += 1
    return gaps[:total]


def find_swaps(records: Array, offsets: Array, concepts: Ints, word_keys: Ints, counts: Ints) -> SwapTable:
    """`concepts` has each row's, or 0 to leave it out. `counts` has how often each word occurs."""
    gaps = _gaps(records, offsets, concepts)
    gaps = gaps[gaps[:, 0].argsort()]
    parts = []
    for step in range(1, _MOST_ALIKE):
        first = np.flatnonzero((gaps[step:, 0] == gaps[:-step, 0]) & (gaps[step:, 1] != gaps[:-step, 1]))
        one, other = gaps[first, 1], gaps[first + step, 1]
        parts += [np.stack([one, other, gaps[first, 2]]), np.stack([other, one, gaps[first, 2]])]
    word, other, concept = np.concatenate(parts, axis=1)
    pair = word * 3 + other
    distinct = np.unique(pair * 7 + concept, return_index=True)[1]
    _, first, support = np.unique(pair[distinct], return_index=True, return_counts=True)
    kept = (support >= _FEWEST_CONCEPTS) & (word[distinct[first]] != 0)
    word, other, support = word[distinct[first[kept]]], other[distinct[first[kept]]], support[kept]
    # Strong is what many concepts do, for how common the word is.
    strengths = np.log(support) / np.log(counts[word_keys.searchsorted(word)] + 8)
    order = np.lexsort((-strengths, word))
    order = order[np.arange(len(order)) - word[order].searchsorted(word[order]) < MOST_SWAPS]
    return SwapTable(
        *key_table(word[order]), other[order], np.clip(255 * strengths[order], 0, 255).astype(np.uint8)
    )
