"""What the CRF knows of a word beyond its spelling: its part in listed names, and its clusters."""

from collections.abc import Iterable

import numpy as np

from namelore.core.kernels import Floats, Ints, key_table
from namelore.features.vectors import WordVectors
from namelore.features.words import Lexicon, build_lexicon
from namelore.training.dataset import Dataset

SIZES = (64, 256, 1024)
"""The words are clustered once for each of these counts."""
_WORDS_PER_CLUSTER = 10
_ROUNDS = 6
_AT_ONCE = 4096


def lexicon_of(dataset: Dataset, seed: int) -> Lexicon:
    return _joined([build_lexicon(dataset.lists), clusters(dataset.vectors, seed)])


def clusters(vectors: WordVectors, seed: int) -> Lexicon:
    """Each word's clusters, as negative roles so that they differ from those that lists give."""
    random = np.random.default_rng(seed)
    return _joined(
        Lexicon(vectors.keys, vectors.buckets, -size - _k_means(vectors.values, size, random))
        for size in SIZES
        if size * _WORDS_PER_CLUSTER <= len(vectors.keys)
    )


def _joined(parts: Iterable[Lexicon]) -> Lexicon:
    keys, _, roles = map(np.concatenate, zip(build_lexicon([]), *parts, strict=True))
    order = np.lexsort((roles, keys))
    return Lexicon(*key_table(keys[order]), roles[order].astype(np.int32))


def _k_means(points: Floats, size: int, random: np.random.Generator) -> Ints:
    """Each point's cluster, by cosine. SciPy's `kmeans2` holds all distances at once, and is slower."""
    centres = points[random.choice(len(points), size, replace=False)]
    for _ in range(_ROUNDS):
        centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
        nearest: Ints = np.concatenate(
            [(points[at : at + _AT_ONCE] @ centres.T).argmax(1) for at in range(0, len(points), _AT_ONCE)]
        )
        np.add.at(centres, nearest, points)
    return nearest
