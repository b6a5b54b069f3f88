"""The features of a dataset's words, computed once for each."""

from dataclasses import dataclass

import numpy as np

from namelore.core.kernels import Array, Floats, Ints, KeyTable, key_table, offsets_of
from namelore.features.bags import Bags
from namelore.features.subwords import SubwordTable, pretrained_table, subword_vectors
from namelore.features.vectors import WordVectors
from namelore.features.words import CASE_FEATURES, Lexicon, build_lexicon, describe_words, known_features
from namelore.models.fast.model import FastModel
from namelore.models.fast.training.layout import RECASINGS
from namelore.text.tokens import tokenise
from namelore.training.augmentation import Augmentation
from namelore.training.dataset import Dataset

INHERITED_FREQUENCY = 5
MOST_FEATURES = 300_000


@dataclass(frozen=True)
class WordFeatures:
    bags: Bags
    """Each word's rows of the embedding table. The edge of a paragraph has none."""
    case_bags: Bags
    """The same for the features that tell a word's case, with a bag for each word and each of RECASINGS."""
    subword_vectors: Array
    frequency: Floats
    """For each row of that table, the summed document frequency of the words that have it."""
    vocabulary: KeyTable
    lexicon: Lexicon
    vectors: WordVectors
    subwords: SubwordTable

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
    firsts = np.unique(dataset.words, return_index=True)[1]
    described, spelt = (
        describe_words(dataset.tokens, firsts, lexicon),
        dataset.tokens.spell(firsts, firsts + 1),
    )
    case_keys = np.stack([_case_features(list(map(recase, spelt))) for recase in RECASINGS], 1)
    is_substitute = (
        np.bincount(dataset.words[dataset.made_up_end :], minlength=len(dataset.document_frequency)) > 0
    )
    keys, feature = np.unique(described.rows, return_inverse=True)
    sizes = np.diff(described.offsets)
    frequency = np.bincount(feature, np.repeat(dataset.document_frequency[1:], sizes))
    kept = (frequency > 0) | (np.bincount(feature, np.repeat(is_substitute[1:], sizes)) > 2)

    kept[np.argsort(np.where(kept, -frequency, 1), kind="stable")[most:]] = False
    keys, frequency = keys[kept], frequency[kept]
    shapes, counts = np.unique(case_keys, return_counts=True)
    shapes = np.setdiff1d(shapes[counts > 4], keys)
    keys, frequency = np.r_[keys, shapes], np.r_[frequency, np.full(len(shapes), INHERITED_FREQUENCY)]
    inherited = start.vocabulary.keys if start else keys[:0]
    keys, places = np.unique(np.r_[keys, inherited], return_inverse=True)
    frequency = np.bincount(places, np.r_[frequency, np.full(len(inherited), INHERITED_FREQUENCY)])

    vocabulary = key_table(keys)
    described.rows[described.offsets[:-1, None] + CASE_FEATURES] = 0  # No feature has this hash.
    rows, offsets, weights = known_features(described, vocabulary)
    size = len(CASE_FEATURES)
    cased = Bags(
        case_keys.ravel(), np.arange(0, case_keys.size + 1, size), np.ones(case_keys.size, np.float32)
    )
    case_bags = known_features(cased, vocabulary)
    subwords = (start and start.subwords) or pretrained_table()
    parts = [
        subword_vectors(spelt[at : at + 10_000], subwords).astype(np.float16)
        for at in range(0, len(spelt), 10_000)
    ]
    return WordFeatures(
        Bags(rows, np.r_[0, offsets], weights),
        case_bags._replace(offsets=np.r_[np.zeros(len(RECASINGS), np.int64), case_bags.offsets]),
        np.concatenate([0 * parts[0][:1], *parts]),
        frequency.astype(np.float32),
        vocabulary,
        lexicon,
        start.vectors if start and start.vectors.values.size else dataset.vectors,
        subwords,
    )


def _case_features(words: list[str]) -> Ints:
    """(word, feature): the hashes that tell how each word is cased."""
    parts = []
    for at in range(0, len(words), 50_000):
        tokens = tokenise(words[at : at + 50_000])
        rows, offsets, _ = describe_words(tokens, tokens.text_firsts[:-1], build_lexicon([]))
        parts.append(rows[offsets[:-1, None] + CASE_FEATURES])
    return np.concatenate(parts)
