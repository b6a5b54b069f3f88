"""The dataset as rows of the CRF's table, computed once."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Floats, Ints, Key, KeyTable, kernel, key_table, mix
from namelore.crf.features import (
    FeatureSet,
    around,
    edge_features,
    match_rows,
    pair_features,
    token_features,
    word_features,
)
from namelore.features.bags import Bags
from namelore.features.words import Lexicon, known_features
from namelore.training.dataset import BLOCK_TOKENS, Dataset

_RANDOM_RANGE = 1 << 24


class FeatureCache(NamedTuple):
    bags: Bags
    """One for each word and place, then one for each token's pairs and matches. Word 0 is padding."""
    frequency: Floats
    """For each of the bags' rows, about how many blocks of the training text have it."""
    sources: Ints
    """(token, place + 1): the bags that describe each token."""


def cache_features(dataset: Dataset, features: FeatureSet, lexicon: Lexicon) -> tuple[FeatureCache, KeyTable]:
    """Also return the vocabulary: every hashed feature of the training text."""
    tokens, opens, matches = dataset.tokens, dataset.opens_sentence, dataset.matches
    word, first_uses = dataset.words, np.unique(dataset.words, return_index=True)[1]
    hashes = _joined(edge_features(features), word_features(tokens, first_uses, lexicon, features))
    word_frequency = np.r_[dataset.train_end, dataset.document_frequency[1:]]
    pairs = pair_features(tokens.keys, opens, features)
    pair_keys, pair_frequency = _document_frequencies(pairs[: dataset.train_end])
    pair_frequency[pair_frequency < features.least_pair_frequency] = 0

    keys, feature = np.unique(np.r_[hashes.rows, pair_keys], return_inverse=True)
    sizes = np.diff(hashes.offsets[:: features.window])
    frequency = np.bincount(feature, np.r_[np.repeat(word_frequency, sizes), pair_frequency])
    vocabulary, first_row = key_table(keys[frequency > 0]), match_rows(len(dataset.channels))
    rows, offsets, weights = known_features(hashes, vocabulary)
    if not features.rich:
        matches = matches.take(matches.channels < dataset.channels.first_of_prior)
    words = Bags(rows + first_row, offsets, weights)
    bags = _joined(words, token_features(pairs, opens, matches, vocabulary, first_row, features.rich))
    sources = np.c_[
        around(word, opens, features.reach) * features.window + np.arange(features.window),
        len(words.offsets) - 1 + np.arange(len(opens)),
    ]
    frequency = np.r_[np.full(first_row, np.inf), frequency[frequency > 0]].astype(np.float32)
    return FeatureCache(bags, frequency[bags.rows], sources), vocabulary


def _joined(one: Bags, other: Bags) -> Bags:
    offsets = np.r_[one.offsets[:-1], other.offsets + len(one.rows)]
    return Bags(np.r_[one.rows, other.rows], offsets, np.r_[one.weights, other.weights])


def _document_frequencies(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values of a (token, any) array, and in how many blocks each occurs."""
    blocks = [
        np.unique_counts(values[at : at + BLOCK_TOKENS])[0] for at in range(0, len(values), BLOCK_TOKENS)
    ]
    return np.unique(np.concatenate(blocks), return_counts=True)


@kernel
def gather(
    cache: FeatureCache, places: Ints, forget: float, dropout: float, seed: int
) -> tuple[Ints, Ints, Floats]:
    """A bag of every feature of each chosen token, after feature dropout.

    A feature of document frequency n is dropped with probability forget / (forget + n), a word's rare
    features all at once, so that training meets unknown words as often as tagging does. Any is dropped with
    probability `dropout`.
    """
    (all_rows, bounds, all_weights), frequency, sources = cache
    size = 0
    for token in places:
        for source in range(sources.shape[1]):
            size += bounds[sources[token, source] + 1] - bounds[sources[token, source]]
    rows, weights = np.empty(size, np.int64), np.empty(size, np.float32)
    offsets = np.zeros(len(places) + 1, np.int64)
    count, scale, least_bits = 0, np.float32(1 / (1 - dropout)), int(dropout * _RANDOM_RANGE)
    for number, token in enumerate(places):
        for source in range(sources.shape[1]):
            # token + source identifies one occurrence of a word, so all windows drop it together.
            state = mix(np.int64(seed), token + source)
            least_frequency = forget * (_RANDOM_RANGE / (_random_bits(state) + 1) - 1)
            state = mix(state, source)
            for at in range(bounds[sources[token, source]], bounds[sources[token, source] + 1]):
                rows[count], weights[count] = all_rows[at], all_weights[at] * scale
                count += (frequency[at] >= least_frequency) & (_random_bits(mix(state, at)) >= least_bits)
        offsets[number + 1] = count
    return rows[:count], offsets, weights[:count]


@kernel
def _random_bits(key: Key) -> Key:
    return (key >> 40) & (_RANDOM_RANGE - 1)
