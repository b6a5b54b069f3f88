"""The examples as rows of the CRF's table, computed once."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Floats, Ints, Key, KeyTable, kernel, key_table, mix
from namelore.crf.features import (
    FeatureSet,
    edge_features,
    mark_rows,
    pair_features,
    token_features,
    windows,
    word_features,
)
from namelore.learning.examples import BLOCK_TOKENS, Examples
from namelore.runtime.bags import Bags
from namelore.runtime.words import Lexicon, known_features

_DRAWS = 1 << 24


class Corpus(NamedTuple):
    bags: Bags
    """One for each word and tap, then one for each token's pairs and marks. Word 0 is a sentence's edge."""
    spread: Floats
    """For each of the bags' rows, about how many blocks of the training text have it."""
    sources: Ints
    """(token, tap + 1): the bags that describe each token."""


def build_corpus(examples: Examples, features: FeatureSet, lexicon: Lexicon) -> tuple[Corpus, KeyTable]:
    """Also return the vocabulary: every hashed feature of the training text."""
    tokens, opens, evidence = examples.tokens, examples.opens_sentence, examples.evidence
    _, first_uses, word = np.unique(tokens.forms, return_index=True, return_inverse=True)
    word += 1
    hashes = _joined(edge_features(features), word_features(tokens, first_uses, lexicon, features))
    word_spread = np.zeros(len(first_uses) + 1)
    seen, counts = _spread(word[: examples.train_end, None])
    word_spread[0], word_spread[seen] = examples.train_end, counts
    pairs = pair_features(tokens.keys, opens, features)
    pair_keys, pair_spread = _spread(pairs[: examples.train_end])
    pair_spread[pair_spread < features.least_pair_spread] = 0

    keys, feature = np.unique(np.r_[hashes.rows, pair_keys], return_inverse=True)
    sizes = np.diff(hashes.offsets[:: features.taps])
    spread = np.bincount(feature, np.r_[np.repeat(word_spread, sizes), pair_spread])
    vocabulary, first_row = key_table(keys[spread > 0]), mark_rows(len(examples.channels))
    rows, offsets, weights = known_features(hashes, vocabulary)
    if not features.rich:
        evidence = evidence.take(evidence.channels < examples.channels.first_of_memory)
    words = Bags(rows + first_row, offsets, weights)
    bags = _joined(words, token_features(pairs, opens, evidence, vocabulary, first_row, features.rich))
    sources = np.c_[
        windows(word, opens, features.reach) * features.taps + np.arange(features.taps),
        len(words.offsets) - 1 + np.arange(len(opens)),
    ]
    spread = np.r_[np.full(first_row, np.inf), spread[spread > 0]].astype(np.float32)
    return Corpus(bags, spread[bags.rows], sources), vocabulary


def _joined(one: Bags, other: Bags) -> Bags:
    offsets = np.r_[one.offsets[:-1], other.offsets + len(one.rows)]
    return Bags(np.r_[one.rows, other.rows], offsets, np.r_[one.weights, other.weights])


def _spread(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values of a (token, any) array, and in how many blocks each occurs."""
    blocks = [
        np.unique_counts(values[at : at + BLOCK_TOKENS])[0] for at in range(0, len(values), BLOCK_TOKENS)
    ]
    return np.unique(np.concatenate(blocks), return_counts=True)


@kernel
def gather(
    corpus: Corpus, places: Ints, forget: float, dropout: float, seed: int
) -> tuple[Ints, Ints, Floats]:
    """A bag of every feature of each chosen token, with some hidden.

    A feature of spread n is hidden with chance forget / (forget + n), a word's rare features all at once,
    so that training meets unknown words as often as tagging does. Any is hidden with chance `dropout`.
    """
    (all_rows, bounds, all_weights), spread, sources = corpus
    size = 0
    for token in places:
        for source in range(sources.shape[1]):
            size += bounds[sources[token, source] + 1] - bounds[sources[token, source]]
    rows, weights = np.empty(size, np.int64), np.empty(size, np.float32)
    offsets = np.zeros(len(places) + 1, np.int64)
    count, scale, least_draw = 0, np.float32(1 / (1 - dropout)), int(dropout * _DRAWS)
    for number, token in enumerate(places):
        for source in range(sources.shape[1]):
            # Token plus tap is the same wherever one use of a word is seen from, and so is its luck.
            state = mix(np.int64(seed), token + source)
            least_spread = forget * (_DRAWS / (_draw(state) + 1) - 1)
            state = mix(state, source)
            for at in range(bounds[sources[token, source]], bounds[sources[token, source] + 1]):
                rows[count], weights[count] = all_rows[at], all_weights[at] * scale
                count += (spread[at] >= least_spread) & (_draw(mix(state, at)) >= least_draw)
        offsets[number + 1] = count
    return rows[:count], offsets, weights[:count]


@kernel
def _draw(key: Key) -> Key:
    return (key >> 40) & (_DRAWS - 1)
