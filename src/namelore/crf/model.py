"""A trained CRF: from tokens to scores, and from scores to the chances of spans and tags."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import msgspec
import numpy as np

from namelore.core.arrays import read_arrays, write_arrays
from namelore.core.errors import NameloreError
from namelore.core.folder import REMEDY
from namelore.core.kernels import Array, Flags, Floats, Ints, KeyTable, kernel
from namelore.crf.features import (
    FeatureSet,
    edge_features,
    pair_features,
    token_features,
    windows,
    word_features,
)
from namelore.decode import chain as chains
from namelore.decode.spans import span_codes
from namelore.gazetteer.index import Index
from namelore.runtime.bags import Bags, sum_bags
from namelore.runtime.evidence import Evidence, merge
from namelore.runtime.fast.word_cache import WordCache
from namelore.runtime.memory import Memory
from namelore.runtime.model import Candidates, Facts
from namelore.runtime.tagger import Tagger
from namelore.runtime.words import Lexicon, known_features
from namelore.text.tokens import PARAGRAPH, Tokens

Decoding: TypeAlias = Literal["marginal", "viterbi"]

FLOOR = 0.02
"""A span with a lower chance is no candidate."""
WINDOW = 16_384
"""About how many tokens are scored at once."""
LONG_CHAIN, LONGEST_CHAIN = 500, 5000
"""A chain is a paragraph. Past the first length it ends with its sentence, and at the second anywhere."""


@dataclass(frozen=True)
class Design:
    features: FeatureSet
    order: int
    decoding: Decoding


class CrfModel:
    def __init__(self, facts: Facts, memory: Index, design: Design, arrays: dict[str, Array]) -> None:
        self.facts, self._design, self._arrays = facts, design, arrays
        self.memory = Memory(memory, facts.channels.first_of_memory)
        self._chain = chains.bio_chain(len(facts.channels.labels), design.order)
        self._table, self._transitions = arrays["table"], arrays["transitions"]
        self._vocabulary = KeyTable(*(arrays[f"vocabulary.{name}"] for name in KeyTable._fields))
        self._lexicon = Lexicon(*(arrays[f"lexicon.{name}"] for name in Lexicon._fields))
        self._first_row = len(self._table) - len(self._vocabulary.keys)
        self._idle_caches: list[WordCache] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return CrfModel, (self.facts, self.memory.index, self._design, self._arrays)

    def save(self, folder: Path) -> None:
        write_arrays(folder / "crf.lore", asdict(self._design), self._arrays)

    def candidates(
        self, tokens: Tokens, opens_sentence: Flags, evidence: Evidence, asked: Ints
    ) -> Candidates:
        parts = []
        for first, scores, bounds in self._scores(tokens, opens_sentence, evidence):
            own = asked[slice(*asked[:, 0].searchsorted([first, first + len(scores)]))] - first
            spans, chances = decode(
                self._chain, scores, self._transitions, bounds, own, self._design.decoding
            )
            parts.append((spans + first, chances))
        return Candidates(*map(np.concatenate, zip(*parts, strict=True)))

    def tag_chances(self, tokens: Tokens, opens_sentence: Flags, evidence: Evidence) -> Iterator[Floats]:
        """For each token, the chance of each tag."""
        for _, scores, bounds in self._scores(tokens, opens_sentence, evidence):
            yield from chains.marginals(self._chain, scores, self._transitions, bounds).tags

    def _scores(
        self, tokens: Tokens, opens_sentence: Flags, evidence: Evidence
    ) -> Iterator[tuple[int, Floats, Ints]]:
        """Yield some whole chains at a time: their first token, and their scores and bounds from there."""
        features = self._design.features
        if features.rich:
            evidence = merge(evidence, self.memory.recall(tokens, opens_sentence))
        furthest = np.maximum.accumulate(evidence.ends)
        bounds = chain_bounds(tokens.gaps, opens_sentence)
        cache = self._borrow_cache()
        low = 0
        while low < len(bounds) - 1:
            high = min(int(bounds.searchsorted(bounds[low] + WINDOW)), len(bounds) - 1)
            first, beyond = int(bounds[low]), int(bounds[high])
            own_bounds, opens = bounds[low : high + 1] - first, opens_sentence[first:beyond].copy()
            opens[own_bounds[:-1]] = True
            near = evidence.take(slice(furthest.searchsorted(first), evidence.starts.searchsorted(beyond)))
            near = near._replace(starts=near.starts - first, ends=near.ends - first)
            pairs = pair_features(tokens.keys[first:beyond], opens, features)
            bags = token_features(pairs, opens, near, self._vocabulary, self._first_row, features.rich)
            scores = sum_bags(self._table, *bags)
            _add_words(
                scores, cache.table, windows(cache.look_up(tokens, first, beyond), opens, features.reach)
            )
            yield first, scores, own_bounds
            low = high
        self._idle_caches.append(cache)

    def _borrow_cache(self) -> WordCache:
        """The summed weights of recent words, so that a word's spelling is looked up once."""
        features = self._design.features

        def weigh(hashes: Bags) -> Floats:
            sums = sum_bags(self._table[self._first_row :], *known_features(hashes, self._vocabulary))
            return sums.reshape(len(sums) // features.taps, -1)

        try:
            return self._idle_caches.pop()
        except IndexError:
            return WordCache(
                self._table[:0],
                weigh(edge_features(features)),
                lambda tokens, which: weigh(word_features(tokens, which, self._lexicon, features)),
            )


def open_model(folder: Path, facts: Facts, memory: Index) -> CrfModel:
    design, arrays = read_arrays(folder / "crf.lore", REMEDY)
    return CrfModel(facts, memory, msgspec.convert(design, Design), arrays)


def decode(
    chain: chains.Chain, scores: Floats, transitions: Array, bounds: Ints, asked: Ints, decoding: Decoding
) -> Candidates:
    """Spans with their marginals. Under Viterbi decoding, any that is not on the best path gets 0."""
    if decoding == "marginal":
        return Candidates(*chains.span_marginals(chain, scores, transitions, bounds, FLOOR, asked))
    best = chains.spans_of(chains.viterbi(chain, scores, transitions, bounds))
    asked = np.r_[asked, np.c_[best.starts, best.ends]]
    spans, chances = chains.span_marginals(
        chain, scores, transitions, bounds, np.inf, asked[asked[:, 0].argsort(kind="stable")]
    )
    is_best = np.zeros(chances.shape, np.bool_)
    is_best[span_codes(*spans.T).searchsorted(span_codes(best.starts, best.ends)), best.labels] = True
    return Candidates(spans, chances * is_best)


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
def _add_words(scores: Floats, table: Floats, around: Ints) -> None:
    taps = around.shape[1]
    for token in range(len(scores)):
        total = scores[token]
        for tap in range(taps):
            row = table[around[token, tap] * taps + tap]
            for tag in range(len(total)):
                total[tag] += row[tag]


class TokenChances(NamedTuple):
    start: int
    end: int
    text: str
    chances: dict[str, float]
    """By tag, such as O and B-PER."""


def token_marginals(tagger: Tagger, text: str) -> list[TokenChances]:
    """The chance of each tag at each token of a text, under a CRF and its lists as they now stand."""
    if not isinstance(tagger.model, CrfModel):
        raise NameloreError("Only a CRF has token marginals. Train one with --arch crf.")
    verdict = tagger.judge([text])
    tokens = verdict.tokens
    tags = ["O", *(f"{place}-{label}" for label in tagger.channels.labels for place in "BI")]
    rows = tagger.model.tag_chances(tokens, verdict.opens_sentence, verdict.evidence())
    return [
        TokenChances(start, end, text[start:end], dict(zip(tags, row.tolist(), strict=True)))
        for start, end, row in zip(tokens.starts.tolist(), tokens.ends.tolist(), rows, strict=True)
    ]
