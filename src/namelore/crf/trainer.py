"""Fitting the CRF: a few passes of Adagrad over small batches, with features hidden at random."""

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
from namelore.crf.corpus import build_corpus, gather
from namelore.crf.features import AFTER, BEGIN, END, FEATURE_SETS, INSIDE, MARKS, SINGLE, mark_rows
from namelore.crf.lexicon import lexicon_of
from namelore.crf.model import CrfModel, Decoding, Design, chain_bounds, decode
from namelore.decode import chain as chains
from namelore.decode.spans import NO_SPANS, select
from namelore.learning.course import course
from namelore.learning.examples import Examples
from namelore.learning.job import Job
from namelore.learning.tuning import Tuning, tune
from namelore.runtime.bags import sum_bags
from namelore.runtime.model import Candidates
from namelore.runtime.words import build_lexicon

log = logging.getLogger(__name__)

MOST_LABELS = {1: 200, 2: 30}
"""By order. The time for a token grows with the square of the labels, or with their cube."""
_ANY_PATH = 1e-3
"""A threshold that keeps the whole of the best path."""
_SETTLED = 3e-3
"""A token whose gradient is smaller changes no weight. Most tokens soon are settled."""
_DAMPING = 0.03
"""Added to Adagrad's sum of squares, so that a tiny first gradient is no full step."""


@dataclass(frozen=True)
class Settings:
    features: Literal["default", "paper"] = "default"
    order: Literal[1, 2] = 1
    decoding: Decoding = "marginal"
    epochs: Epochs | None = None
    """By default, fewer for a larger corpus."""
    batch: Annotated[int, Meta(gt=0)] = 400
    """Tokens in a step."""
    rate: Rate = 0.06
    forget: Annotated[float, Meta(ge=0, le=1000)] = 1.0
    dropout: Share = 0.4
    prune: Amount = 0.03
    """A feature whose weights are all smaller is left out of the model."""
    trust: Annotated[float, Meta(ge=0, le=50)] = 4.0
    """What a name added after training adds to the log-odds of each of its tokens."""
    spelling: bool = False
    """Add character n-grams and shapes to the paper's features. The default ones have them."""


PAPER = Settings("paper", order=2, decoding="viterbi", rate=0.4, forget=0.0, dropout=0.0)
"""With four features for a token, none can be spared."""


def settings_of(job: Job) -> Settings:
    return configure(PAPER if job.config.get("features") == "paper" else Settings(), job.config)


def fit(job: Job, settings: Settings) -> CrfModel:
    if len(job.channels.labels) > MOST_LABELS[settings.order]:
        raise NameloreError(
            f"The data has {len(job.channels.labels)} labels, and a CRF of order {settings.order} takes at "
            f"most {MOST_LABELS[settings.order]}. Use --arch fast."
        )
    learner, random = Learner(job, settings), np.random.default_rng(job.seed)
    examples = learner.examples
    epochs = settings.epochs or min(max(6 * (examples.train_end / 1e6) ** -0.35, 4), 60)
    steps = math.ceil(epochs * math.ceil(examples.train_end / settings.batch))

    def epoch(sentences: Ints) -> Iterator[tuple[Ints, Ints]]:
        """The tokens of some sentences, and the bounds of each among those."""
        order = random.permutation(sentences)
        starts, ends = examples.sentences[order], examples.sentences[order + 1]
        places, bounds = ranges(starts, ends), offsets_of(ends - starts)
        cuts = np.flatnonzero(np.diff(bounds[1:] // settings.batch)) + 1
        for low, high in pairwise([0, *cuts.tolist(), len(order)]):
            yield places[bounds[low] : bounds[high]], bounds[low : high + 1] - bounds[low]

    for done, batch, tunes in course(examples, steps, epoch):
        learner.step(*batch, settings.rate * (1 - (done - 1) / steps), int(random.integers(1 << 62)))
        if tunes:
            tuning = learner.tune(job.precision)
    facts = job.facts(examples, tuning, steps=steps, settings=asdict(settings))
    return CrfModel(replace(facts, overlap="flat"), examples.memory, learner.design, learner.arrays())


class Learner:
    """Holds the weights. At second order a transition has one for its tags and one for the last two."""

    def __init__(self, job: Job, settings: Settings) -> None:
        self.settings = settings
        self.examples = examples = job.examples()
        features = replace(FEATURE_SETS[settings.features], spelling=settings.spelling)
        self.design = design = Design(features, settings.order, settings.decoding)
        self.lexicon = lexicon_of(job) if design.features.rich else build_lexicon([])
        self.corpus, self.vocabulary = build_corpus(examples, design.features, self.lexicon)
        self.gold = _outermost_tags(examples)
        tags = 2 * len(examples.channels.labels) + 1
        self.chain = chains.bio_chain(tags // 2, design.order)
        self.table = np.zeros(
            (mark_rows(len(examples.channels)) + len(self.vocabulary.keys), tags), np.float32
        )
        self.squares = np.full_like(self.table, _DAMPING)
        grams = self.chain.grams
        self.parts = np.stack([grams[:, -2] * tags + grams[:, -1], tags**2 + np.arange(len(grams))])
        self.parts = self.parts[: design.order]
        self.links = np.zeros(self.parts.max() + 1)
        self.link_squares = np.full_like(self.links, _DAMPING)

    def transitions(self) -> Array:
        weights: Array = self.links[self.parts].sum(0)
        return weights

    def step(self, places: Ints, bounds: Ints, rate: float, seed: int) -> None:
        bags = gather(self.corpus, places, self.settings.forget, self.settings.dropout, seed)
        _, by_score, by_transition = chains.loss(
            self.chain, sum_bags(self.table, *bags), self.transitions(), bounds, self.gold[places]
        )
        _descend(self.table, self.squares, *bags, by_score, rate)
        _descend_links(self.links, self.link_squares, self.parts, by_transition, rate)

    def predict(self, first: int, beyond: int) -> Candidates:
        scores = sum_bags(self.table, *gather(self.corpus, np.arange(first, beyond), 0.0, 0.0, 0))
        bounds = chain_bounds(
            self.examples.tokens.gaps[first:beyond], self.examples.opens_sentence[first:beyond]
        )
        return decode(self.chain, scores, self.transitions(), bounds, NO_SPANS, self.design.decoding)

    def tune(self, precision: float | None) -> Tuning:
        if self.design.decoding == "viterbi" and precision is None:
            tuning = tune(self.examples, self.predict, _ANY_PATH)._replace(threshold=_ANY_PATH)
        else:
            tuning = tune(self.examples, self.predict, precision)
        if tuning.f1 is not None:
            text = "held-out" if self.examples.holds_out else "dev"
            log.info("F1 %.1f on %s text", 100 * tuning.f1, text, extra={"f1": tuning.f1})
        return tuning

    def arrays(self) -> dict[str, Array]:
        """What a CrfModel holds: the weights that matter, and those for names added later."""
        first_row = len(self.table) - len(self.vocabulary.keys)
        kept = np.abs(self.table).max(1) > self.settings.prune
        kept[:first_row] = True
        table, vocabulary = self.table[kept], key_table(self.vocabulary.keys[kept[first_row:]])
        _trust_added_names(table[:first_row].reshape(-1, *MARKS, table.shape[1]), self.settings.trust)
        return {
            "table": table,
            "transitions": self.transitions(),
            **{f"vocabulary.{name}": array for name, array in vocabulary._asdict().items()},
            **{f"lexicon.{name}": array for name, array in self.lexicon._asdict().items()},
        }


def _outermost_tags(examples: Examples) -> Ints:
    spans = examples.gold.spans
    is_outer = select(spans, np.arange(len(spans.starts)), "flat")
    if inner := int((~is_outer & (spans.starts < examples.train_end)).sum()):
        log.warning("A CRF is flat: %s gold entities that lie inside another are not learnt", f"{inner:,}")
    return chains.tags_of(spans.take(is_outer), len(examples.gold.unknown), examples.gold.unknown)


def _trust_added_names(marks: Floats, trust: float) -> None:
    """Fill in the channels for names added later. `marks` is (channel, grade, place, tag).

    Training never sees them. In a log-linear model, evidence that is independent of the text adds its
    log-likelihood ratio to the scores, so these weights need no learning.
    """
    for label in range(marks.shape[-1] // 2):
        begin, inside = 2 * label + 1, 2 * label + 2
        marks[label, 0, [SINGLE, BEGIN], begin] = marks[label, 0, [INSIDE, END], inside] = trust
        marks[label, 0, AFTER, inside] = -trust / 2


@kernel
def _descend_links(links: Array, squares: Array, parts: Ints, by_transition: Array, rate: float) -> None:
    gradient = np.zeros(len(links))
    for part in parts:
        for transition, link in enumerate(part):
            gradient[link] += by_transition[transition]
    for link in range(len(links)):
        squares[link] += gradient[link] ** 2
        links[link] -= rate * gradient[link] / np.sqrt(squares[link])


@kernel
def _descend(
    table: Floats, squares: Floats, rows: Ints, offsets: Ints, weights: Floats, gradients: Floats, rate: float
) -> None:
    for token, gradient in enumerate(gradients):
        if gradient.max() > _SETTLED:
            for at in range(offsets[token], offsets[token + 1]):
                row, square, weight = table[rows[at]], squares[rows[at]], weights[at]
                for tag in range(len(row)):
                    square[tag] += gradient[tag] * gradient[tag]
                    row[tag] -= np.float32(rate) * weight * gradient[tag] / np.sqrt(square[tag])
