"""Mining a list of names from raw text with any model (Zafarian and Asghari 2019, sections 3.3 and 3.4).

`count` tallies one batch and `Tally.absorb` joins tallies, so batches may be spread over processes.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.core.kernels import Array, Floats, Ints, kernel
from namelore.decode.spans import Spans
from namelore.formats.name_lists.names import LONGEST_NAME, Names
from namelore.gazetteer.index import ANY_LABEL, Index
from namelore.pipeline.prediction import Prediction
from namelore.pipeline.tagger import Tagger
from namelore.text.tokens import name_keys, run_keys

log = logging.getLogger(__name__)

FULL_SENTENCE = 10
"""The paper's equation gives a shorter sentence less confidence."""
CONTEXT = 100
"""The most characters that an example shows on each side of its name."""
_UNITS = 10_000
"""Scores are summed as whole numbers, so that the sum does not depend on how the text was batched."""


@dataclass(frozen=True)
class Mining:
    """Which mentions count. Lengths are in tokens."""

    shortest: int = 5
    """Sentences of fewer tokens are left out."""
    longest: int = 150
    """Sentences of more tokens are left out."""
    word_confidence: float = 0.8
    """The least confidence of a mention's words, which is its score."""
    sentence_confidence: float = 0.8
    """The least sum of its sentence's word confidences, over its length or 10 if that is more."""
    min_count: int = 1
    """The fewest mentions of a name."""

    def __post_init__(self) -> None:
        for name, value in (("word", self.word_confidence), ("sentence", self.sentence_confidence)):
            if not 0 <= value <= 1:
                raise NameloreError(f"The {name} confidence is {value}. Choose a probability from 0 to 1.")
        if self.shortest > self.longest:
            raise NameloreError(
                f"No sentence has from {self.shortest} to {self.longest} tokens. "
                "Lower --shortest or raise --longest."
            )


DEFAULT_MINING = Mining()


class Row(NamedTuple):
    name: str
    label: str
    count: int  # type: ignore[assignment]
    confidence: float
    """The mean score of the mentions that counted."""
    example: str
    """The sentence of the highest-scoring mention, whose spelling `name` has too."""
    listed: bool


class _Mentions(msgspec.Struct, gc=False):
    count: int
    total: int
    best: int
    name: str
    example: str
    listed: bool


@dataclass
class Tally:
    """The mentions that counted in some text, by the name's key and label."""

    mentions: dict[tuple[int, str], _Mentions] = field(default_factory=dict)
    sentences: int = 0
    kept_sentences: int = 0

    def absorb(self, later: "Tally") -> None:
        """Add the tally of later text, which must not be used again."""
        self.sentences += later.sentences
        self.kept_sentences += later.kept_sentences
        for key, new in later.mentions.items():
            old = self.mentions.setdefault(key, new)
            if old is not new:
                old.count += new.count
                old.total += new.total
                old.listed |= new.listed
                if new.best > old.best:
                    old.best, old.name, old.example = new.best, new.name, new.example

    def rows(self, min_count: int = 1, rejected: Iterable[Index] = ()) -> list[Row]:
        """Ranked by count, then confidence. `rejected` are lists of names to leave out."""
        barred = _keys_of(rejected)
        rows = [
            Row(
                " ".join(each.name.split()),
                label,
                each.count,
                round(each.total / each.count / _UNITS, 4),
                " ".join(each.example.split()),
                each.listed,
            )
            for (key, label), each in self.mentions.items()
            if each.count >= min_count and barred.isdisjoint([(key, ANY_LABEL), (key, label.casefold())])
        ]
        return sorted(rows, key=lambda row: (-row.count, -row.confidence, row.name, row.label))


def for_mining(tagger: Tagger, settings: Mining) -> Tagger:
    """A copy whose threshold is low enough for the wanted confidence to have its effect."""
    return tagger.with_options(threshold=min(tagger.threshold, settings.word_confidence))


def reported(tally: Tally, settings: Mining, rejected: Iterable[Index]) -> list[Row]:
    """A finished tally's rows, with a note of how many they are."""
    rows = tally.rows(settings.min_count, rejected)
    figures = len(rows), sum(not row.listed for row in rows), tally.kept_sentences, tally.sentences
    log.info("{:,} names, {:,} of them in no list, from {:,} of {:,} sentences".format(*figures))
    return rows


def mine(tagger: Tagger, texts: Iterable[str | Document], settings: Mining = DEFAULT_MINING) -> Tally:
    """Tally a stream of any length, on the tagger's workers. Memory grows only with the distinct names."""
    whole = Tally()
    for part in tagger.map_batches(partial(count, for_mining(tagger, settings), settings), texts):
        whole.absorb(part)
    return whole


def as_names(rows: Sequence[Row]) -> Names:
    """The rows as a list, weighted by their counts."""
    names, labels = [row.name for row in rows], [row.label for row in rows]
    return Names(names, labels, None, [float(row.count) for row in rows])


def count(tagger: Tagger, settings: Mining, batch: Sequence[str | Document]) -> Tally:
    """Tally one batch, on the calling thread."""
    prediction = tagger.predict([item if isinstance(item, str) else item.text for item in batch])
    return tally_of(prediction, prediction.spans, settings)


def tally_of(prediction: Prediction, spans: Spans, settings: Mining) -> Tally:
    """Tally the mentions among some of a prediction's spans."""
    tokens = prediction.tokens
    bounds = np.r_[np.flatnonzero(prediction.opens_sentence), len(tokens.keys)]
    lengths = np.diff(bounds)
    confidence = sentence_confidences(bounds, spans, *prediction.candidates)
    is_kept = (settings.shortest <= lengths) & (lengths <= settings.longest)
    is_kept &= confidence >= settings.sentence_confidence
    sentence = bounds.searchsorted(spans.starts, "right") - 1
    passes = is_kept[sentence] & (spans.scores >= settings.word_confidence)
    passes &= tokens.ends[spans.ends - 1] - tokens.starts[spans.starts] <= LONGEST_NAME
    sentence = sentence[passes]
    mentions = _group(prediction, spans.take(passes), bounds[sentence], bounds[sentence + 1])
    return Tally(mentions, len(lengths), int(is_kept.sum()))


@kernel
def sentence_confidences(bounds: Ints, chosen: Spans, candidates: Ints, probabilities: Floats) -> Array:
    """The sum of each sentence's word confidences, over max(10, its length).

    A word in a name has that name's score. Any other has the probability that no candidate span covers it.
    """
    words = np.ones(bounds[-1])
    for candidate in range(len(candidates)):
        probability = probabilities[candidate].sum()
        for token in range(candidates[candidate, 0], candidates[candidate, 1]):
            words[token] = max(words[token] - probability, 0.0)
    for span in range(len(chosen.starts)):
        words[chosen.starts[span] : chosen.ends[span]] = chosen.scores[span]
    result = np.empty(len(bounds) - 1)
    for sentence in range(len(result)):
        own = words[bounds[sentence] : bounds[sentence + 1]]
        result[sentence] = own.sum() / max(FULL_SENTENCE, len(own))
    return result


def _group(
    prediction: Prediction, spans: Spans, firsts: Ints, beyonds: Ints
) -> dict[tuple[int, str], _Mentions]:
    """Join the mentions of each name. `firsts` and `beyonds` bound each mention's sentence."""
    tokens, whole = prediction.tokens, "".join(prediction.texts)
    keys = run_keys(tokens.keys, spans.starts, spans.ends)
    scores = np.rint(spans.scores * _UNITS).astype(np.int64)
    order = np.lexsort((-scores, spans.labels, keys))
    is_new = np.ones(len(order), np.bool_)
    is_new[1:] = (np.diff(keys[order]) != 0) | (np.diff(spans.labels[order]) != 0)
    groups = np.flatnonzero(is_new)
    best = order[groups]

    def strings(starts: Ints, ends: Ints) -> Iterable[str]:
        return map(whole.__getitem__, map(slice, starts.tolist(), ends.tolist()))

    starts, ends = tokens.starts[spans.starts[best]], tokens.ends[spans.ends[best] - 1]
    left, right = tokens.starts[firsts[best]], tokens.ends[beyonds[best] - 1]
    mentions = map(
        _Mentions,
        np.diff(groups, append=len(order)).tolist(),
        np.add.reduceat(scores[order], groups).tolist(),
        scores[best].tolist(),
        strings(starts, ends),
        strings(np.maximum(left, starts - CONTEXT), np.clip(right, ends, ends + CONTEXT)),
        np.logical_or.reduceat(prediction.listed.first_listing(spans)[order] >= 0, groups).tolist(),
    )
    labels = map(prediction.listed.policies.labels.__getitem__, spans.labels[best].tolist())
    return dict(zip(zip(keys[best].tolist(), labels, strict=True), mentions, strict=True))


def _keys_of(indexes: Iterable[Index]) -> set[tuple[int, str]]:
    keys: set[tuple[int, str]] = set()
    for index in indexes:
        labels = [index.sources[source].label.casefold() for source in index.row_sources().tolist()]
        keys.update(zip(name_keys(index.names(np.arange(len(index)))).tolist(), labels, strict=True))
    return keys
