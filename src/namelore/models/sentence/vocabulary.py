"""Words as rows of embedding tables and as runs of characters (Lample et al. 2016)."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Ints
from namelore.features.subwords import SubwordTable, subword_vectors
from namelore.models.sentence.padding import PaddedBatch

MOST_LETTERS = 20
"""Of a longer word, the character encoder reads the first and last ten."""


def rows_of(known: Array, wanted: Array) -> Ints:
    """One more than each value's place in a sorted array, or 0 where it is missing."""
    places = known.searchsorted(wanted)
    rows: Ints = (places + 1) * (known.searchsorted(wanted, "right") > places)
    return rows


def distinct_words(padded: PaddedBatch) -> tuple[Ints, Ints]:
    """A token for each distinct word as written, the shortest first, and each cell's word."""
    tokens, places = padded.tokens, padded.places.ravel()
    _, first_uses, words = np.unique(tokens.forms[places], return_index=True, return_inverse=True)
    used = places[first_uses]
    order = np.argsort(tokens.ends[used] - tokens.starts[used], kind="stable")
    return used[order], np.argsort(order)[words].reshape(padded.places.shape)


class Vocabulary(NamedTuple):
    """Row 0 of every table is for what is unknown."""

    keys: Ints
    """Sorted: the words of the training text."""
    vector_keys: Ints
    """Sorted: the words that have a pretrained vector."""
    alphabet: Array
    """Sorted code points."""
    letter_rows: Ints
    """The row of an unknown character, then of each in `alphabet`."""
    subwords: SubwordTable | None = None
    """The table that gives every word a pretrained vector, if the network uses one."""

    def feed(self, padded: PaddedBatch) -> dict[str, Array]:
        """Each distinct word once, with `words` giving each cell its word.

        Short words are encoded apart from long ones, which saves padding. One word is in both groups, so that
        neither is ever empty.
        """
        tokens, (used, words) = padded.tokens, distinct_words(padded)
        feed: dict[str, Array] = {
            "words": words,
            "lengths": padded.lengths,
            "rows": rows_of(self.keys, tokens.keys[used]),
            "vector_rows": rows_of(self.vector_keys, tokens.keys[used]),
        }
        if self.subwords:
            feed["subwords"] = subword_vectors(tokens.spell(used, used + 1), self.subwords)
        shared = 2 * len(used) // 3
        for group, members in (("short", used[: shared + 1]), ("long", used[shared:])):
            starts, ends = tokens.starts[members, None], tokens.ends[members, None]
            sizes = np.minimum(ends - starts, MOST_LETTERS)
            columns = np.arange(sizes.max())
            at = np.minimum(np.where(columns < MOST_LETTERS // 2, starts, ends - sizes) + columns, ends - 1)
            feed[group] = self.letter_rows[rows_of(self.alphabet, tokens.codes[at])]
            feed[f"{group}_sizes"] = sizes[:, 0]
        return feed
