"""Word vectors from raw text: a truncated SVD of the words' PPMI with their neighbours."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np
from scipy import sparse

from namelore.core.kernels import Array, key_table
from namelore.features.vectors import NO_VECTORS, WordVectors
from namelore.pipeline.tagger import batched
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import LOWER, PARAGRAPH, TITLE, tokenise

DIMENSIONS = 60
MOST_WORDS = 150_000
CONTEXT_WORDS = 10_000
POSITIONAL = (-2, -1, 1, 2)
"""Offsets of the neighbours that are counted by position. They capture syntax."""
TOPICAL = (3, 4, 5)
"""Distances at which neighbours count alike, on either side. They capture topic."""


def learn_vectors(texts: Sequence[str], seed: int) -> WordVectors:
    """A vector for each word that occurs twice or more. Its last values tell its frequency and its casing."""
    columns = []
    for batch in batched(texts):
        tokens = tokenise(batch)
        cases = np.where(sentence_starts(tokens), 0, tokens.cases)  # A sentence's first capital says nothing.
        columns.append((tokens.keys.copy(), tokens.gaps == PARAGRAPH, cases))
    keys, opens, cases = map(np.concatenate, zip(*columns, strict=True))
    distinct, words, counts = np.unique(keys, return_inverse=True, return_counts=True)
    by_count = np.argsort(-counts, kind="stable")
    size = min(int((counts > 1).sum()), MOST_WORDS)
    if size < 4 * DIMENSIONS:
        return NO_VECTORS
    ranks = np.argsort(by_count).astype(np.int32)[words]
    factors = _factorise(_ppmi(ranks, np.cumsum(opens, dtype=np.int32), size), np.random.default_rng(seed))

    lower, title, cased = (
        np.bincount(ranks[which], minlength=size)[:size]
        for which in (cases == LOWER, cases == TITLE, cases > 0)
    )
    frequency = np.log(counts[by_count[:size]] / len(keys)) / 4 + 3
    statistics = np.stack(
        [np.ones(size), frequency, (2 * lower - cased) / (cased + 1), title / (cased + 1)], 1
    )
    order = np.argsort(distinct[by_count[:size]])
    values = np.c_[factors, 2 * statistics][order].astype(np.float32)
    return WordVectors(*key_table(distinct[by_count[:size]][order]), values)


def _ppmi(ranks: Array, paragraphs: Array, size: int) -> sparse.csr_array:
    """Positive pointwise mutual information of words with (place, neighbour), smoothed for rare ones."""
    contexts = min(size, CONTEXT_WORDS)

    def count(distance: int) -> sparse.csr_array:
        own, other = (
            (slice(None, -distance), slice(distance, None))
            if distance > 0
            else (slice(-distance, None), slice(None, distance))
        )
        kept = (paragraphs[own] == paragraphs[other]) & (ranks[own] < size) & (ranks[other] < contexts)
        pairs = ranks[own][kept], ranks[other][kept]
        return sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), (size, contexts))

    topic = reduce(add, (count(side * distance) for distance in TOPICAL for side in (-1, 1)))
    blocks = []
    for block, weight in (*((count(place), 1 / abs(place) ** 0.5) for place in POSITIONAL), (topic, 0.4)):
        pairs, smoothed = block.tocoo(), block.sum(0) ** 0.75
        expected = block.sum(1)[pairs.row] * smoothed[pairs.col] / smoothed.sum()
        pairs.data = (weight * np.maximum(np.log(pairs.data / expected), 0)).astype(np.float32)
        pairs.eliminate_zeros()
        blocks.append(pairs.tocsr())
    return sparse.hstack(blocks, "csr")


def _factorise(matrix: sparse.csr_array, random: np.random.Generator) -> Array:
    """Rows of the same length from a randomised singular value decomposition (Halko et al. 2011).

    SciPy's `svds` is slower, and on text of low rank it fails or does not repeat with a seed.
    """
    matrix = sparse.diags_array((matrix.power(2).sum(1) + 1e-6) ** -0.25).astype(np.float32) @ matrix
    rows = random.standard_normal((matrix.shape[0], DIMENSIONS + 20), np.float32)
    for _ in range(3):
        rows = matrix @ (matrix.T @ rows)
        eigenvalues, eigenvectors = np.linalg.eigh(rows.T.astype(np.float64) @ rows)
        rows = rows @ (eigenvectors / np.sqrt(np.maximum(eigenvalues, 1e-12))).astype(np.float32)
    vectors = rows[:, -DIMENSIONS:] - rows[:, -DIMENSIONS:].mean(0)
    result: Array = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9) * DIMENSIONS**0.5
    return result
