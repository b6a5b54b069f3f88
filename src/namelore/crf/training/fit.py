"""Fitting the CRF: a few passes of Adagrad over small batches, with feature dropout."""

import logging
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from namelore.core.errors import NameloreError
from namelore.core.kernels import Array, Floats, Ints, kernel, key_table, offsets_of, ranges
from namelore.core.settings import Amount, Epochs, Rate, Share, configure
from namelore.crf.features import FEATURE_SETS, MATCH_ROWS, match_rows
from namelore.crf.model import CrfConfig, CrfModel, Decoding, chain_bounds, decode
from namelore.crf.training.clusters import lexicon_of
from namelore.crf.training.feature_cache import cache_features, gather
from namelore.decode import chain as chains
from namelore.decode.candidates import Candidates
from namelore.decode.spans import NO_SPANS, select
from namelore.features.bags import sum_bags
from namelore.features.matches import AFTER, BEGIN, END, INSIDE, SINGLE
from namelore.features.words import build_lexicon
from namelore.training.calibration import Tuned, tune
from namelore.training.dataset import Dataset
from namelore.training.fit import model_data
from namelore.training.inputs import TrainOptions
from namelore.training.schedule import training_steps

log = logging.getLogger(__name__)

MOST_LABELS = {1: 200, 2: 30}
"""By order. The time for a token grows with the square of the labels, or with their cube."""
_VITERBI_THRESHOLD = 1e-3
"""A threshold that keeps the whole of the best path."""
_LEAST_GRADIENT = 3e-3
"""A token whose gradient is smaller is skipped, as most tokens soon are."""
_INITIAL_ACCUMULATOR = 0.03
"""Added to Adagrad's sum of squares, so that a tiny first gradient is no full step."""


@dataclass(frozen=True)
class CrfSettings:
    features: Literal["default", "paper"] = "default"
    """The feature set: "default", or "paper" for that of Zafarian and Asghari (2019)."""
    order: Literal[1, 2] = 1
    """How many earlier tags a tag depends on: 1 or 2."""
    decoding: Decoding = "marginal"
    """"marginal" keeps the spans that reach the tuned threshold, and "viterbi" the best path."""
    epochs: Epochs | None = None
    """Passes over the text. By default 6 for a million tokens, and more for fewer."""
    batch: Annotated[int, Meta(gt=0)] = 400
    """Tokens in a step."""
    rate: Rate = 0.06
    """Adagrad's first learning rate, which falls to 0."""
    forget: Annotated[float, Meta(ge=0, le=1000)] = 1.0
    """A feature met in n blocks of 1,000 tokens is hidden with probability forget / (forget + n)."""
    dropout: Share = 0.4
    """The probability that any feature is hidden in a step."""
    prune: Amount = 0.03
    """A feature whose weights are all smaller is left out of the model."""
    trust: Annotated[float, Meta(ge=0, le=50)] = 4.0
    """What a name added after training adds to the log-odds of each of its tokens."""
    spelling: bool = False
    """Add character n-grams, shape, length and last letter to the paper's features, which then want a `rate`
    of 0.15. The default features have them.
    """


PAPER = CrfSettings("paper", order=2, decoding="viterbi", rate=0.4, forget=0.0, dropout=0.0)
"""A token has only four features here, so there is no feature dropout."""


def settings_of(options: TrainOptions) -> CrfSettings:
    return configure(PAPER if options.config.get("features") == "paper" else CrfSettings(), options.config)


def fit(dataset: Dataset, options: TrainOptions, settings: CrfSettings) -> CrfModel:
    if len(dataset.channels.labels) > MOST_LABELS[settings.order]:
        raise NameloreError(
            f"The data has {len(dataset.channels.labels)} labels, and a CRF of order {settings.order} takes "
            f"at most {MOST_LABELS[settings.order]}. Use --arch fast."
        )
    learner, random = CrfLearner(dataset, settings, options.seed), np.random.default_rng(options.seed)
    epochs = settings.epochs or min(max(6 * (dataset.train_end / 1e6) ** -0.35, 4), 60)
    steps = math.ceil(epochs * math.ceil(dataset.train_end / settings.batch))

    def epoch(sentences: Ints) -> Iterator[tuple[Ints, Ints]]:
        """The tokens of some sentences, and the bounds of each among those."""
        order = random.permutation(sentences)
        starts, ends = dataset.sentences[order], dataset.sentences[order + 1]
        places, bounds = ranges(starts, ends), offsets_of(ends - starts)
        cuts = np.flatnonzero(np.diff(bounds[1:] // settings.batch)) + 1
        for low, high in pairwise([0, *cuts.tolist(), len(order)]):
            yield places[bounds[low] : bounds[high]], bounds[low : high + 1] - bounds[low]

    for done, batch, tunes in training_steps(dataset, steps, epoch):
        learner.step(*batch, settings.rate * (1 - (done - 1) / steps), int(random.integers(1 << 62)))
        if tunes:
            tuned = learner.tune(options.precision)
    record = {"steps": steps, "settings": asdict(settings)}
    data = model_data(dataset, options, tuned, record, asdict(learner.config), learner.arrays())
    return CrfModel(replace(data, metadata=replace(data.metadata, overlap="flat")))


class CrfLearner:
    """Holds the weights. A second-order transition sums two: for its three tags, and for the last two."""

    def __init__(self, dataset: Dataset, settings: CrfSettings, seed: int) -> None:
        self.dataset, self.settings = dataset, settings
        features = replace(FEATURE_SETS[settings.features], spelling=settings.spelling)
        self.config = config = CrfConfig(features, settings.order, settings.decoding)
        self.lexicon = lexicon_of(dataset, seed) if config.features.rich else build_lexicon([])
        self.cache, self.vocabulary = cache_features(dataset, config.features, self.lexicon)
        self.gold = _outermost_tags(dataset)
        tags = 2 * len(dataset.channels.labels) + 1
        self.chain = chains.bio_chain(tags // 2, config.order)
        self.table = np.zeros(
            (match_rows(len(dataset.channels)) + len(self.vocabulary.keys), tags), np.float32
        )
        self.squares = np.full_like(self.table, _INITIAL_ACCUMULATOR)
        grams = self.chain.grams
        self.parts = np.stack([grams[:, -2] * tags + grams[:, -1], tags**2 + np.arange(len(grams))])
        self.parts = self.parts[: config.order]
        self.transition_weights = np.zeros(self.parts.max() + 1)
        self.transition_squares = np.full_like(self.transition_weights, _INITIAL_ACCUMULATOR)

    def transitions(self) -> Array:
        weights: Array = self.transition_weights[self.parts].sum(0)
        return weights

    def step(self, places: Ints, bounds: Ints, rate: float, seed: int) -> None:
        bags = gather(self.cache, places, self.settings.forget, self.settings.dropout, seed)
        _, by_score, by_transition = chains.loss(
            self.chain, sum_bags(self.table, *bags), self.transitions(), bounds, self.gold[places]
        )
        _adagrad(self.table, self.squares, *bags, by_score, rate)
        _adagrad_transitions(
            self.transition_weights, self.transition_squares, self.parts, by_transition, rate
        )

    def predict(self, first: int, beyond: int) -> Candidates:
        scores = sum_bags(self.table, *gather(self.cache, np.arange(first, beyond), 0.0, 0.0, 0))
        bounds = chain_bounds(
            self.dataset.tokens.gaps[first:beyond], self.dataset.opens_sentence[first:beyond]
        )
        return decode(self.chain, scores, self.transitions(), bounds, NO_SPANS, self.config.decoding)

    def tune(self, precision: float | None) -> Tuned:
        threshold = _VITERBI_THRESHOLD if self.config.decoding == "viterbi" else None
        return tune(self.dataset, self.predict, precision, threshold=threshold)

    def arrays(self) -> dict[str, Array]:
        """The arrays of a CrfModel: the pruned weights, with those for names added later filled in."""
        first_row = len(self.table) - len(self.vocabulary.keys)
        kept = np.abs(self.table).max(1) > self.settings.prune
        kept[:first_row] = True
        table, vocabulary = self.table[kept], key_table(self.vocabulary.keys[kept[first_row:]])
        _weigh_added_names(table[:first_row].reshape(-1, *MATCH_ROWS, table.shape[1]), self.settings.trust)
        return {
            "table": table,
            "transitions": self.transitions(),
            **{f"vocabulary.{name}": array for name, array in vocabulary._asdict().items()},
            **{f"lexicon.{name}": array for name, array in self.lexicon._asdict().items()},
        }


def _outermost_tags(dataset: Dataset) -> Ints:
    spans = dataset.gold.spans
    is_outer = select(spans, np.arange(len(spans.starts)), "flat")
    if inner := int((~is_outer & (spans.starts < dataset.train_end)).sum()):
        log.warning("A CRF is flat: %s gold entities that lie inside another are not learnt", f"{inner:,}")
    return chains.tags_of(spans.take(is_outer), len(dataset.gold.unknown), dataset.gold.unknown)


def _weigh_added_names(rows: Floats, trust: float) -> None:
    """Fill in the channels for names added later. `rows` is (channel, grade, position, tag).

    Training never sees them. In a log-linear model, evidence that is independent of the text adds its
    log-likelihood ratio to the scores, so these weights need no learning.
    """
    for label in range(rows.shape[-1] // 2):
        begin, inside = 2 * label + 1, 2 * label + 2
        rows[label, 0, [SINGLE, BEGIN], begin] = rows[label, 0, [INSIDE, END], inside] = trust
        rows[label, 0, AFTER, inside] = -trust / 2


@kernel
def _adagrad_transitions(
    transition_weights: Array, squares: Array, parts: Ints, by_transition: Array, rate: float
) -> None:
    gradient = np.zeros(len(transition_weights))
    for part in parts:
        for transition, weight in enumerate(part):
            gradient[weight] += by_transition[transition]
    for weight in range(len(transition_weights)):
        squares[weight] += gradient[weight] ** 2
        transition_weights[weight] -= rate * gradient[weight] / np.sqrt(squares[weight])


@kernel
def _adagrad(
    table: Floats, squares: Floats, rows: Ints, offsets: Ints, weights: Floats, gradients: Floats, rate: float
) -> None:
    for token, gradient in enumerate(gradients):
        if gradient.max() > _LEAST_GRADIENT:
            for at in range(offsets[token], offsets[token + 1]):
                row, square, weight = table[rows[at]], squares[rows[at]], weights[at]
                for tag in range(len(row)):
                    square[tag] += gradient[tag] * gradient[tag]
                    row[tag] -= np.float32(rate) * weight * gradient[tag] / np.sqrt(square[tag])
