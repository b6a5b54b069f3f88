"""Tagging with `fast`: its exported word encoder, token encoder and span classifier, run by ONNX Runtime."""

from collections.abc import Iterator

import msgspec
import numpy as np

from namelore.core.kernels import Array, Flags, Floats, Ints, KeyTable
from namelore.decode.candidates import Candidates, join_candidates
from namelore.features.added_names import boost
from namelore.features.bags import dequantise, sum_bags
from namelore.features.layout import describe_layout
from namelore.features.matches import SIZE, MatchFeatures
from namelore.features.subwords import SubwordTable, piece_filter, subword_vectors
from namelore.features.vectors import WordVectors, vectors_of
from namelore.features.windows import bounds_of, each_window, windows
from namelore.features.word_cache import WordCache, WordCachePool
from namelore.features.words import Lexicon, describe_words, known_features
from namelore.models.base import Model, ModelData
from namelore.models.fast.indexing import (
    discount_unproposed,
    gate,
    neighbours,
    propose,
    span_bags,
    spread_edges,
    token_bags,
)
from namelore.models.fast.input_table import InputTable
from namelore.models.fast.settings import FastConfig
from namelore.models.onnx_graphs import Graph
from namelore.text.tokens import PARAGRAPH, Tokens

WINDOW = 4096
"""Tokens that go through the network at once. Fewer cost more calls, and more outgrow the cache."""
WORDS_AHEAD = 30_000
"""Tokens whose new words are encoded at once, so that the word encoder seldom displaces the token encoder."""
PROPOSAL_FLOOR = 0.02
GATE_FLOOR = -2.5
"""In log-odds."""
_ADDED_LOG_ODDS = np.array([3.0, 4.0, 4.0, 4.0, 5.5, 6.0])
"""Format 1 has no rescorer. It boosts an added name by its size class, half as much in another case."""


class FastModel(Model):
    def __init__(self, data: ModelData) -> None:
        super().__init__(data)
        self.config, arrays = msgspec.convert(data.config, FastConfig), data.arrays
        self._words, self._tokens, self._spans = (
            Graph(arrays[f"{part}.onnx"]) for part in ("words", "tokens", "spans")
        )
        self.vocabulary = KeyTable(*(arrays[f"vocabulary.{name}"] for name in KeyTable._fields))
        self._lexicon = Lexicon(*(arrays[f"lexicon.{name}"] for name in Lexicon._fields))
        self._embeddings, self._scales = arrays["embeddings"], arrays["embeddings.scales"].ravel()
        self.vectors = WordVectors(
            arrays["vectors.keys"], arrays["vectors.buckets"], dequantise("vectors.values", arrays)
        )
        self.subwords = (
            SubwordTable(*(arrays[f"subwords.{name}"] for name in SubwordTable._fields))
            if "subwords.keys" in arrays
            else None
        )
        self._piece_filter = piece_filter(self.subwords) if self.subwords else np.empty(0, np.uint8)
        self._gate_floor = GATE_FLOOR if self.config.network.gated else -np.inf
        self._distances = np.array(self.config.network.distances, np.int64)
        self._caches = WordCachePool(self._new_cache)

    def score(self, tokens: Tokens, opens_sentence: Flags, matches: MatchFeatures, asked: Ints) -> Candidates:
        layout = describe_layout(tokens.layout, tokens.ends - tokens.starts, tokens.cases)
        with self._caches.borrow() as cache:
            if len(layout) <= WINDOW:
                words = cache.look_up(tokens, 0, len(layout))
                found = self._score_window(cache, words, layout, matches, asked, 0, len(layout))
            else:
                found = join_candidates(self._score_windows(cache, tokens, layout, matches, asked))
        if len(asked) and not self.rescorer:
            self._boost_added_names(found, tokens, matches)
        return found

    def _score_windows(
        self, cache: WordCache[InputTable], tokens: Tokens, layout: Array, matches: MatchFeatures, asked: Ints
    ) -> Iterator[Candidates]:
        widest = max(self.config.longest, int((asked[:, 1] - asked[:, 0]).max(initial=0)))
        margin = widest + sum(self.config.network.distances) + self.config.network.taps // 2 + 3
        every = windows(bounds_of(tokens.gaps == PARAGRAPH), max(WINDOW, 4 * margin), margin, pack=True)
        known, known_from = np.empty(0, np.int64), 0
        for (low, first, beyond, high), near, forced in each_window(every, matches, asked):
            if high > known_from + len(known):
                ahead = max(high, min(low + WORDS_AHEAD, len(layout)))
                known, known_from = cache.look_up(tokens, low, ahead), low
            words = known[low - known_from : high - known_from]
            found = self._score_window(
                cache, words, layout[low:high], near, forced, first - low, beyond - low
            )
            yield found._replace(spans=found.spans + low)

    def _score_window(
        self,
        cache: WordCache[InputTable],
        words: Ints,
        layout: Array,
        matches: MatchFeatures,
        forced: Ints,
        first: int,
        beyond: int,
    ) -> Candidates:
        channels, opens = len(self.metadata.channels), layout[:, 0] == PARAGRAPH
        bags = token_bags(words, layout, matches, channels, self.config.network.taps)
        is_active = gate(cache.table.heads, bags, opens, forced, self._gate_floor)
        order, rows, thirds = neighbours(opens, is_active, self._distances)
        inputs, active = cache.table.sums(bags, order), thirds.shape[1] // 3
        passive = [inputs[active:]] if "passive" in self._tokens.inputs else []
        states, edges = self._tokens(inputs[:active], *passive, *thirds)
        edges = spread_edges(edges, order, len(opens))
        spans = propose(edges, opens, forced, first, beyond, PROPOSAL_FLOOR, self.config.longest)
        if not len(spans):
            return Candidates(spans, np.empty((0, len(self.labels)), np.float32))
        covered, exact = span_bags(spans, rows, layout, matches, channels)
        regions = sum_bags(states, *covered).reshape(len(spans), -1)
        [probabilities] = self._spans(regions, sum_bags(self.data.arrays["weights.span_rows"], *exact))
        probabilities = np.ascontiguousarray(probabilities[:, :-1])
        if len(forced) and self.rescorer:
            discount_unproposed(probabilities, spans, edges, PROPOSAL_FLOOR)
        return Candidates(spans, probabilities)

    def _new_cache(self) -> WordCache[InputTable]:
        table = InputTable(self.data.arrays["weights.token_rows"], self.config.network.taps)
        return WordCache(table, self.data.arrays["edge"], self._encode_words)

    def _encode_words(self, tokens: Tokens, which: Ints) -> Floats:
        features = known_features(describe_words(tokens, which, self._lexicon), self.vocabulary)
        vectors = []
        if self.subwords:
            vectors += [subword_vectors(tokens.spell(which, which + 1), self.subwords, self._piece_filter)]
        vectors += [vectors_of(tokens.keys[which], self.vectors)] if self.vectors.values.size else []
        # The table stays in bytes, as it was saved.
        embeddings = sum_bags(
            self._embeddings, features.rows, features.offsets, features.weights * self._scales[features.rows]
        )
        rows: Floats = self._words(embeddings, *vectors)[0]
        return rows

    def _boost_added_names(self, found: Candidates, tokens: Tokens, matches: MatchFeatures) -> None:
        """Words that were common in training get no boost."""
        added = matches.take(matches.channels < len(self.labels))
        is_common = np.isin(tokens.forms[added.starts], self.data.arrays["common"])
        added = added.take(~is_common | (added.ends - added.starts > 1))
        factors = np.exp(_ADDED_LOG_ODDS[added.grades // SIZE] * (1 + added.same_case) / 2)
        boost(*found, added, factors, np.zeros(len(factors)))
