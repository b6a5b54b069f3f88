"""A trained CRF: from tokens to scores, and from scores to the probabilities of spans and tags."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import msgspec
import numpy as np

from namelore.core.errors import NameloreError
from namelore.core.kernels import Array, Flags, Floats, Ints, KeyTable, kernel
from namelore.crf.features import (
    FeatureSet,
    around,
    edge_features,
    pair_features,
    token_features,
    word_features,
)
from namelore.decode import chain as chains
from namelore.decode.candidates import Candidates, join_candidates
from namelore.decode.spans import NO_SPANS
from namelore.features.bags import Bags, sum_bags
from namelore.features.matches import MatchFeatures
from namelore.features.windows import each_window, windows
from namelore.features.word_cache import CAPACITY, WordCache, WordCachePool
from namelore.features.words import Lexicon, known_features
from namelore.models.base import Model, ModelData
from namelore.pipeline.score import match_features
from namelore.pipeline.tagger import Tagger
from namelore.text.tokens import PARAGRAPH, Tokens

Decoding: TypeAlias = Literal["marginal", "viterbi"]

FLOOR = 0.02
"""A span with a lower probability is no candidate."""
WINDOW = 16_384
"""About how many tokens are scored at once."""
LONG_CHAIN, LONGEST_CHAIN = 500, 5000
"""A chain is a paragraph, cut at the next sentence after LONG_CHAIN tokens or at LONGEST_CHAIN."""


@dataclass(frozen=True)
class CrfConfig:
    features: FeatureSet
    order: int
    decoding: Decoding


class CrfModel(Model):
    def __init__(self, data: ModelData) -> None:
        super().__init__(data)
        self._config, arrays = msgspec.convert(data.config, CrfConfig), data.arrays
        self.uses_label_prior = self._config.features.rich
        self._chain = chains.bio_chain(len(self.labels), self._config.order)
        self._table, self._transitions = arrays["table"], arrays["transitions"]
        self._vocabulary = KeyTable(*(arrays[f"vocabulary.{name}"] for name in KeyTable._fields))
        self._lexicon = Lexicon(*(arrays[f"lexicon.{name}"] for name in Lexicon._fields))
        self._first_row = len(self._table) - len(self._vocabulary.keys)
        self._caches = WordCachePool(self._new_cache)

    def score(self, tokens: Tokens, opens_sentence: Flags, matches: MatchFeatures, asked: Ints) -> Candidates:
        parts = []
        for first, scores, bounds, own in self._emissions(tokens, opens_sentence, matches, asked):
            found = decode(self._chain, scores, self._transitions, bounds, own, self._config.decoding)
            parts.append(found._replace(spans=found.spans + first))
        return join_candidates(parts)

    def tag_marginals(
        self, tokens: Tokens, opens_sentence: Flags, matches: MatchFeatures
    ) -> Iterator[Floats]:
        """For each token, the probability of each tag."""
        for _, scores, bounds, _ in self._emissions(tokens, opens_sentence, matches, NO_SPANS):
            yield from chains.marginals(self._chain, scores, self._transitions, bounds).tags

    def _emissions(
        self, tokens: Tokens, opens_sentence: Flags, matches: MatchFeatures, asked: Ints
    ) -> Iterator[tuple[int, Floats, Ints, Ints]]:
        """Yield some whole chains at a time: their first token, scores, bounds and asked spans."""
        features, bounds = self._config.features, chain_bounds(tokens.gaps, opens_sentence)
        every = windows(bounds, max(WINDOW, LONGEST_CHAIN), 0, pack=True)
        with self._caches.borrow() as cache:
            for (first, _, beyond, _), near, own in each_window(every, matches, asked):
                own_bounds = bounds[bounds.searchsorted(first) : bounds.searchsorted(beyond, "right")] - first
                opens = opens_sentence[first:beyond].copy()
                opens[own_bounds[:-1]] = True
                pairs = pair_features(tokens.keys[first:beyond], opens, features)
                bags = token_features(pairs, opens, near, self._vocabulary, self._first_row, features.rich)
                scores, words = sum_bags(self._table, *bags), cache.look_up(tokens, first, beyond)
                rows = cache.table.reshape(-1, scores.shape[1])
                _add_words(scores, rows, around(words, opens, features.reach))
                yield first, scores, own_bounds, own

    def _new_cache(self) -> WordCache[Floats]:
        """It holds the summed weights of recent words, so that a word's spelling is looked up once."""
        features = self._config.features

        def summed(hashes: Bags) -> Floats:
            sums = sum_bags(self._table[self._first_row :], *known_features(hashes, self._vocabulary))
            return sums.reshape(len(sums) // features.window, -1)

        edge = summed(edge_features(features))
        return WordCache(
            np.empty((CAPACITY, edge.size), np.float32),
            edge,
            lambda tokens, which: summed(word_features(tokens, which, self._lexicon, features)),
        )


def decode(
    chain: chains.Chain, scores: Floats, transitions: Array, bounds: Ints, asked: Ints, decoding: Decoding
) -> Candidates:
    """Spans with their marginals. Under Viterbi decoding, any that is not on the best path gets 0."""
    if decoding == "marginal":
        return Candidates(*chains.span_marginals(chain, scores, transitions, bounds, FLOOR, asked))
    spans, probabilities, is_best = chains.path_marginals(chain, scores, transitions, bounds, asked)
    return Candidates(spans, probabilities * is_best)


@kernel
def chain_bounds(gaps: Array, opens_sentence: Flags) -> Ints:
    """Where chains begin, and at last the number of tokens. A name may run over a doubtful full stop."""
    bounds = np.zeros(len(gaps) + 1, np.int64)
    count = 1
    for token in range(1, len(gaps)):
        limit = LONG_CHAIN if opens_sentence[token] else LONGEST_CHAIN
        if gaps[token] == PARAGRAPH or token - bounds[count - 1] >= limit:
            bounds[count] = token
            count += 1
    bounds[count] = len(gaps)
    return bounds[: count + (len(gaps) > 0)]


@kernel
def _add_words(scores: Floats, table: Floats, words: Ints) -> None:
    window = words.shape[1]
    for token in range(len(scores)):
        total = scores[token]
        for place in range(window):
            row = table[words[token, place] * window + place]
            for tag in range(len(total)):
                total[tag] += row[tag]


class TokenMarginals(NamedTuple):
    start: int
    end: int
    text: str
    chances: dict[str, float]
    """By tag, such as O and B-PER."""


def token_marginals(tagger: Tagger, text: str) -> list[TokenMarginals]:
    """The probability of each tag at each token of a text, under a CRF and its lists as they now stand."""
    if not isinstance(tagger.model, CrfModel):
        raise NameloreError("Only a CRF has token marginals. Train one with --arch crf.")
    prediction = tagger.predict([text])
    tokens, opens_sentence = prediction.tokens, prediction.opens_sentence
    tags = ["O", *(f"{place}-{label}" for label in tagger.channels.labels for place in "BI")]
    matches = match_features(tagger.model, tokens, opens_sentence, prediction.listed)
    rows = tagger.model.tag_marginals(tokens, opens_sentence, matches)
    return [
        TokenMarginals(start, end, text[start:end], dict(zip(tags, row.tolist(), strict=True)))
        for start, end, row in zip(tokens.starts.tolist(), tokens.ends.tolist(), rows, strict=True)
    ]
