"""Tagging with a network that reads padded sentences. Each architecture adds its way to decode a batch."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from namelore.core.kernels import Flags, Floats, Ints, offsets_of
from namelore.decode.candidates import Candidates, join_candidates
from namelore.decode.spans import span_codes
from namelore.features.added_names import boost
from namelore.features.matches import MatchFeatures
from namelore.features.windows import bounds_of, windows
from namelore.models.base import Model, ModelData
from namelore.models.onnx_graphs import Graphs
from namelore.models.sentence.featuriser import Featuriser, Feed, Run
from namelore.models.sentence.guesser import Guesser
from namelore.models.sentence.padding import PaddedBatch, length_buckets
from namelore.models.sentence.vocabulary import rows_of
from namelore.text.tokens import Tokens

Decoder: TypeAlias = Callable[[Run, Feed, PaddedBatch, Ints], Candidates]

WINDOW, MARGIN = 200, 32
"""A longer sentence is read in windows, which overlap by at least the margin on each side."""
BATCH_TOKENS = 1024
ADDED_ODDS = 100.0
"""For a network that sees no matches: the factor by which adding a name raises the odds of its label."""
FALLBACK_PROBABILITY = 0.04
"""Given to a span that the network cannot score, and the floor for an added name with an unseen word.

Such a span is tagged only after ADDED_ODDS has raised it.
"""


@dataclass(frozen=True)
class SentenceScorer:
    """Scores running text, whether `run` is PyTorch's or ONNX Runtime's."""

    featuriser: Featuriser
    decode: Decoder
    run: Run

    def __call__(
        self, tokens: Tokens, places: Ints, opens: Flags, matches: MatchFeatures, asked: Ints
    ) -> Candidates:
        """Score the tokens at `places`, by which spans are counted. `opens` flags sentence starts."""
        margin = max(MARGIN, self.featuriser.longest)
        every = windows(bounds_of(opens), max(WINDOW, 4 * margin), margin)
        starts, ends = asked[asked[:, 1] - asked[:, 0] <= self.featuriser.longest].T.copy()
        parts = []
        for group in length_buckets(every.highs - every.lows, BATCH_TOKENS):
            lows, firsts, beyonds, highs = every.take(group)
            padded = PaddedBatch(tokens, places, lows, highs)
            feed = self.featuriser.feed(self.run, padded, matches)
            cells, probabilities = self.decode(self.run, feed, padded, padded.locate(starts, ends)[1])
            row = cells[:, 0] // padded.width
            spans = cells + (lows[row] - row * padded.width)[:, None]
            own = (firsts[row] <= spans[:, 0]) & (spans[:, 0] < beyonds[row])
            parts.append(Candidates(spans[own], probabilities[own]))
        return _in_order(join_candidates(parts))


class SentenceModel(Model):
    def __init__(self, data: ModelData) -> None:
        super().__init__(data)
        featuriser, graphs = Featuriser.from_saved(data.config, data.arrays), Graphs(data.arrays)
        self._score = SentenceScorer(featuriser, self.decode, graphs)
        self.uses_label_prior, self.longest_asked = featuriser.reads_matches, featuriser.longest
        names = featuriser.gazetteer
        self.guesser = Guesser(tuple(data.config["listed"]), names, graphs) if names else None

    @staticmethod
    @abstractmethod
    def decode(run: Run, feed: Feed, padded: PaddedBatch, asked: Ints) -> Candidates:
        """Run the network on a batch, and return spans of cells with the probability of each label.

        They include the `asked` spans, which are sorted by start and fit a row and the span limit.
        """

    def score(self, tokens: Tokens, opens_sentence: Flags, matches: MatchFeatures, asked: Ints) -> Candidates:
        scored = self._score(tokens, np.arange(len(opens_sentence)), opens_sentence, matches, asked)
        # An asked span may be over the limit, or run across the end of a sentence.
        unscored = Candidates(
            asked, np.full((len(asked), len(self.labels)), FALLBACK_PROBABILITY, np.float32)
        )
        found = _in_order(join_candidates([scored, unscored]))
        added = matches.take(matches.channels < len(self.labels))
        if self._score.featuriser.reads_matches:  # Then it has weighed the names that it scored.
            codes = span_codes(added.starts, added.ends)
            added = added.take(np.isin(codes, span_codes(*scored.spans.T), invert=True))
        if len(added.starts):
            new_words = offsets_of(rows_of(self._score.featuriser.words.keys, tokens.keys) == 0)
            floors = FALLBACK_PROBABILITY * (new_words[added.ends] > new_words[added.starts])
            boost(*found, added, np.full(len(floors), ADDED_ODDS), floors)
        return found


def from_grid(probabilities: Floats, chosen: Flags, asked: Ints) -> Candidates:
    """The chosen and the asked spans of a grid of (cell, width - 1, label). Labels not chosen get 0."""
    chosen[asked[:, 0], asked[:, 1] - asked[:, 0] - 1] = True
    starts, widths = np.nonzero(chosen.any(2))
    kept = np.minimum(probabilities[starts, widths], chosen[starts, widths])
    return Candidates(np.c_[starts, starts + widths + 1], kept)


def _in_order(candidates: Candidates) -> Candidates:
    """Sorted, keeping the first of each span."""
    firsts = np.unique(span_codes(*candidates.spans.T), return_index=True)[1]
    return Candidates(candidates.spans[firsts], candidates.probabilities[firsts])
