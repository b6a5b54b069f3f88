"""The features of a corpus's words, computed once for each."""

from dataclasses import dataclass

import numpy as np

from namelore.core.kernels import Floats, Ints, KeyTable, key_table, offsets_of, ranges
from namelore.learning.job import Job
from namelore.neural.batches import Noise
from namelore.neural.corpus import Corpus
from namelore.runtime.bags import Bags
from namelore.runtime.fast.model import SpanModel
from namelore.runtime.words import Lexicon, WordVectors, build_lexicon, describe_words, known_features

INHERITED_SPREAD = 5
MOST_FEATURES = 300_000


@dataclass(frozen=True)
class Features:
    bags: Bags
    """Each word's rows of the embedding table. The edge of a paragraph has none."""
    spread: Floats
    """For each row of that table, the summed spread of the words that have it."""
    vocabulary: KeyTable
    lexicon: Lexicon
    vectors: WordVectors

    def of(self, words: Ints) -> Bags:
        rows, firsts, weights = self.bags
        places = ranges(firsts[words], firsts[words + 1])
        return Bags(rows[places], offsets_of(firsts[words + 1] - firsts[words]), weights[places])

    def hide(self, bags: Bags, noise: Noise, random: np.random.Generator) -> Bags:
        """Leave features out at random. A word's rare ones go together, as they do in an unseen word."""
        rows, bounds, weights = bags
        luck = np.repeat(random.random(len(bounds) - 1, np.float32), np.diff(bounds))
        shown = luck >= noise.forget / (noise.forget + self.spread[rows] + 1e-6)
        shown &= random.random(len(rows), np.float32) >= noise.forget_any
        return Bags(rows[shown], offsets_of(shown)[bounds], weights[shown] / np.float32(1 - noise.forget_any))


def build_features(job: Job, corpus: Corpus, most: int, start: SpanModel | None) -> Features:
    """Keep the `most` widespread features, and all those of the model that training starts from."""
    lexicon = build_lexicon((index for index, _ in job.lists.segments), len(job.channels.labels))
    described = describe_words(corpus.examples.tokens, np.unique(corpus.words, return_index=True)[1], lexicon)
    is_stand_in = np.bincount(corpus.words[corpus.examples.dev_end :], minlength=len(corpus.spread)) > 0
    keys, feature = np.unique(described.rows, return_inverse=True)
    sizes = np.diff(described.offsets)
    spread = np.bincount(feature, np.repeat(corpus.spread[1:], sizes))
    kept = (spread > 0) | (np.bincount(feature, np.repeat(is_stand_in[1:], sizes)) > 2)

    kept[np.argsort(np.where(kept, -spread, 1), kind="stable")[most:]] = False
    keys, spread = keys[kept], spread[kept]
    if start is not None:
        inherited = start.arrays["vocabulary.keys"]
        keys, places = np.unique(np.r_[keys, inherited], return_inverse=True)
        spread = np.bincount(places, np.r_[spread, np.full(len(inherited), INHERITED_SPREAD)])

    vocabulary = key_table(keys)
    rows, offsets, weights = known_features(described, vocabulary)
    bags = Bags(rows, np.r_[0, offsets], weights)
    return Features(
        bags, spread.astype(np.float32), vocabulary, lexicon, start.vectors if start else job.vectors
    )
