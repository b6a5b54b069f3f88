"""The exported span network, run by ONNX Runtime."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from namelore.core.arrays import read_arrays, write_arrays
from namelore.core.folder import REMEDY
from namelore.core.kernels import Array, Flags, Floats, Ints, KeyTable, kernel, key_table
from namelore.gazetteer.index import Index
from namelore.runtime.bags import sum_bags, unpack
from namelore.runtime.evidence import Evidence, favour_added, merge
from namelore.runtime.fast.layout import neighbours, propose, span_bags, token_bags
from namelore.runtime.fast.word_cache import WordCache
from namelore.runtime.memory import Memory
from namelore.runtime.model import Candidates, Facts
from namelore.runtime.sessions import open_session
from namelore.runtime.words import Lexicon, WordVectors, describe_words, known_features, vectors_of
from namelore.text.tokens import PARAGRAPH, Tokens

STAGES = ("words", "tokens", "spans")
WINDOW = 4096
"""Tokens that go through the network at once. Fewer cost more calls, and more outgrow the cache."""
WORDS_AHEAD = 16384
"""Tokens whose new words are encoded at once, so that the word stage seldom displaces the encoder."""
PROMISE_FLOOR = 0.02


@dataclass(frozen=True)
class Geometry:
    longest: int
    """The most tokens that a name had in training."""
    taps: int
    distances: tuple[int, ...]


class SpanModel:
    def __init__(self, facts: Facts, memory: Index, geometry: Geometry, arrays: dict[str, Array]) -> None:
        self.facts, self.geometry, self.arrays = facts, geometry, arrays
        self.memory = Memory(memory, facts.channels.first_of_memory)
        self._words, self._tokens, self._spans = (open_session(arrays[f"{stage}.onnx"]) for stage in STAGES)
        self._vocabulary = KeyTable(*(arrays[f"vocabulary.{name}"] for name in KeyTable._fields))
        self._lexicon = Lexicon(*(arrays[f"lexicon.{name}"] for name in Lexicon._fields))
        self._common = key_table(arrays["common"])
        self.embeddings = unpack("embeddings", arrays)
        self.vectors = WordVectors(
            arrays["vectors.keys"], arrays["vectors.buckets"], unpack("vectors.values", arrays)
        )
        self._distances = np.array(geometry.distances, np.int64)
        self._token_inputs = [each.name for each in self._tokens.get_inputs()]
        self._reach = sum(geometry.distances) + geometry.taps // 2
        self._idle_caches: list[WordCache] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return SpanModel, (self.facts, self.memory.index, self.geometry, self.arrays)

    def save(self, folder: Path) -> None:
        write_arrays(folder / "network.lore", asdict(self.geometry), self.arrays)

    def candidates(
        self, tokens: Tokens, opens_sentence: Flags, evidence: Evidence, asked: Ints
    ) -> Candidates:
        evidence = merge(evidence, self.memory.recall(tokens, opens_sentence))
        opens = tokens.gaps == PARAGRAPH
        try:
            cache = self._idle_caches.pop()
        except IndexError:
            cache = WordCache(self.arrays["weights.token_marks"], self.arrays["edge"], self._encode_words)
        if len(opens) <= WINDOW:
            found = self._run(
                cache.table, cache.look_up(tokens, 0, len(opens)), opens, evidence, asked, 0, len(opens)
            )
        else:
            parts = self._run_windows(cache, tokens, opens, evidence, asked)
            found = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
        self._idle_caches.append(cache)
        if len(asked):
            favour_added(*found, evidence, tokens.forms, self._common)
        return Candidates(found.spans, found.chances[:, :-1])

    def _run_windows(
        self, cache: WordCache, tokens: Tokens, opens: Flags, evidence: Evidence, asked: Ints
    ) -> Iterator[Candidates]:
        widest = max(self.geometry.longest, int((asked[:, 1] - asked[:, 0]).max(initial=0)))
        furthest, asked_starts = np.maximum.accumulate(evidence.ends), asked[:, 0].copy()
        known, known_from = np.empty(0, np.int64), 0
        for low, first, beyond, high in _windows(opens, self._reach, widest):
            if high > known_from + len(known):
                known, known_from = (
                    cache.look_up(tokens, low, max(high, min(low + WORDS_AHEAD, len(opens)))),
                    low,
                )
            near = evidence.take(
                slice(furthest.searchsorted(low, "right"), evidence.starts.searchsorted(high))
            )
            local = Evidence(near.starts - low, near.ends - low, near.channels, near.grades)
            forced = asked[asked_starts.searchsorted(first) : asked_starts.searchsorted(beyond)] - low
            words = known[low - known_from : high - known_from]
            spans, chances = self._run(
                cache.table, words, opens[low:high], local, forced, first - low, beyond - low
            )
            yield Candidates(spans + low, chances)

    def _run(
        self,
        table: Floats,
        words: Ints,
        opens: Flags,
        evidence: Evidence,
        forced: Ints,
        first: int,
        beyond: int,
    ) -> Candidates:
        """Score one window. The chances have a last column for no name."""
        channels = len(self.facts.channels)
        inputs = sum_bags(table, *token_bags(words, opens, evidence, channels, self.geometry.taps))
        feed = dict(zip(self._token_inputs, (inputs, *neighbours(opens, self._distances)), strict=True))
        states, edges = self._tokens.run(["states", "edges"], feed)
        spans = propose(edges, opens, forced, first, beyond, PROMISE_FLOOR, self.geometry.longest)
        if not len(spans):
            return Candidates(spans, np.empty((0, len(self.facts.channels.labels) + 1), np.float32))
        covers, marks = span_bags(spans, evidence, channels)
        regions = sum_bags(states, *covers).reshape(len(spans), -1)
        feed = {"regions": regions, "marks": sum_bags(self.arrays["weights.span_marks"], *marks)}
        return Candidates(spans, self._spans.run(["chances"], feed)[0])

    def _encode_words(self, tokens: Tokens, which: Ints) -> Floats:
        features = known_features(describe_words(tokens, which, self._lexicon), self._vocabulary)
        feed = {"embeddings": sum_bags(self.embeddings, *features)}
        if self.vectors.values.size:
            feed["vectors"] = vectors_of(tokens.keys[which], self.vectors)
        told: Floats = self._words.run(["told"], feed)[0]
        return told


def open_model(folder: Path, facts: Facts, memory: Index) -> SpanModel:
    geometry, arrays = read_arrays(folder / "network.lore", REMEDY)
    return SpanModel(facts, memory, msgspec.convert(geometry, Geometry), arrays)


@kernel
def _window(opens: Flags, first: int, size: int, reach: int, widest: int) -> tuple[int, int, int]:
    length = len(opens)
    beyond = min(first + size, length)
    for token in range(beyond, first + size // 2, -1):
        if token == length or opens[token]:
            beyond = token
            break
    low, high = first, beyond
    while low > first - reach and not opens[low]:
        low -= 1
    while high < min(beyond + widest + reach, length) and not opens[high]:
        high += 1
    return low, beyond, high


def _windows(opens: Flags, reach: int, widest: int) -> Iterator[tuple[int, int, int, int]]:
    """Yield (low, first, beyond, high): spans that start from first to beyond depend only on low to high."""
    first = 0
    while first < len(opens):
        low, beyond, high = _window(opens, first, WINDOW, reach, widest)
        yield low, first, beyond, high
        first = beyond
