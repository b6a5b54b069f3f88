"""The features of a dataset's words, computed once for each."""

from dataclasses import dataclass

import numpy as np

from namelore.core.kernels import Floats, Ints, KeyTable, key_table, offsets_of, ranges
from namelore.features.bags import Bags
from namelore.features.vectors import WordVectors
from namelore.features.words import Lexicon, build_lexicon, describe_words, known_features
from namelore.models.fast.model import FastModel
from namelore.training.augmentation import Augmentation
from namelore.training.dataset import Dataset

INHERITED_FREQUENCY = 5
MOST_FEATURES = 300_000


@dataclass(frozen=True)
class WordFeatures:
    bags: Bags
    """Each word's rows of the embedding table. The edge of a paragraph has none."""
    frequency: Floats
    """For each row of that table, the summed document frequency of the words that have it."""
    vocabulary: KeyTable
    lexicon: Lexicon
    vectors: WordVectors

    def of(self, words: Ints) -> Bags:
        rows, firsts, weights = self.bags
        places = ranges(firsts[words], firsts[words + 1])
        return Bags(rows[places], offsets_of(firsts[words + 1] - firsts[words]), weights[places])

    def hide(self, bags: Bags, noise: Augmentation, random: np.random.Generator) -> Bags:
        """Leave features out at random. A word's rare ones go together, as they do in an unseen word."""
        rows, bounds, weights = bags
        draws = np.repeat(random.random(len(bounds) - 1, np.float32), np.diff(bounds))
        shown = draws >= noise.forget / (noise.forget + self.frequency[rows] + 1e-6)
        shown &= random.random(len(rows), np.float32) >= noise.forget_any
        return Bags(rows[shown], offsets_of(shown)[bounds], weights[shown] / np.float32(1 - noise.forget_any))


def build_features(dataset: Dataset, most: int, start: FastModel | None) -> WordFeatures:
    """Keep the `most` widespread features, and all those of the model that training starts from."""
    lexicon = build_lexicon(dataset.lists, len(dataset.channels.labels))
    described = describe_words(dataset.tokens, np.unique(dataset.words, return_index=True)[1], lexicon)
    is_substitute = (
        np.bincount(dataset.words[dataset.dev_end :], minlength=len(dataset.document_frequency)) > 0
    )
    keys, feature = np.unique(described.rows, return_inverse=True)
    sizes = np.diff(described.offsets)
    frequency = np.bincount(feature, np.repeat(dataset.document_frequency[1:], sizes))
    kept = (frequency > 0) | (np.bincount(feature, np.repeat(is_substitute[1:], sizes)) > 2)

    kept[np.argsort(np.where(kept, -frequency, 1), kind="stable")[most:]] = False
    keys, frequency = keys[kept], frequency[kept]
    if start is not None:
        inherited = start.vocabulary.keys
        keys, places = np.unique(np.r_[keys, inherited], return_inverse=True)
        frequency = np.bincount(places, np.r_[frequency, np.full(len(inherited), INHERITED_FREQUENCY)])

    vocabulary = key_table(keys)
    rows, offsets, weights = known_features(described, vocabulary)
    bags = Bags(rows, np.r_[0, offsets], weights)
    return WordFeatures(
        bags, frequency.astype(np.float32), vocabulary, lexicon, start.vectors if start else dataset.vectors
    )
