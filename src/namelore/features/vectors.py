"""Word vectors by the words' keys, whether they were learnt from raw text or read from a file."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Floats, Ints, find, kernel, key_table


class WordVectors(NamedTuple):
    keys: Ints
    """Sorted."""
    buckets: Array
    """With `keys`, a KeyTable."""
    values: Floats
    """(word, width). A model without vectors has a width of 0."""


NO_VECTORS = WordVectors(*key_table(np.empty(0, np.int64)), np.empty((0, 0), np.float32))


@kernel
def vectors_of(keys: Ints, vectors: WordVectors) -> Floats:
    """Each key's vector, or zeros."""
    found = np.zeros((len(keys), vectors.values.shape[1]), np.float32)
    for word, key in enumerate(keys):
        row = find(vectors.keys, vectors.buckets, key)
        for column in range(found.shape[1] if row >= 0 else 0):
            found[word, column] = vectors.values[row, column]
    return found
