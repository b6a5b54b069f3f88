"""Training `fast`: its settings, its loss and its export."""

import logging
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from namelore.core.errors import NameloreError
from namelore.core.kernels import Array, Floats, Ints, offsets_of, ranges
from namelore.core.settings import Count, Rate, configure
from namelore.decode.candidates import Candidates
from namelore.decode.spans import NO_SPANS, Spans
from namelore.features.bags import dequantise, quantise, take_bags
from namelore.features.layout import describe_layout
from namelore.features.subwords import VECTOR_WIDTH
from namelore.features.vectors import vectors_of
from namelore.features.word_frequencies import count_frequencies, highest
from namelore.models.bundled import bundled_model
from namelore.models.fast.indexing import (
    GATE_BIAS,
    discount_unproposed,
    gate,
    neighbours,
    propose,
    span_bags,
    spread_edges,
    token_bags,
)
from namelore.models.fast.model import GATE_FLOOR, PROPOSAL_FLOOR, FastModel
from namelore.models.fast.settings import FastConfig, FastShape
from namelore.models.fast.training.embedding import SparseTable, sum_rows
from namelore.models.fast.training.features import MOST_FEATURES, WordFeatures, build_features
from namelore.models.fast.training.layout import RECASINGS, LayoutAugmentation, LayoutBatcher
from namelore.models.fast.training.network import FastNetwork
from namelore.models.fast.training.second_pass import SecondPass
from namelore.models.fast.training.warm_start import inherit
from namelore.rescoring.rescorer import Rescorer, general_rescorer
from namelore.training.augmentation import Augmentation, Batch
from namelore.training.dataset import Dataset
from namelore.training.fit import model_data
from namelore.training.gold import label_of
from namelore.training.inputs import TrainOptions
from namelore.training.neural.export import export
from namelore.training.neural.loop import Learner, repeatable, train
from namelore.training.neural.quantising import observed, quantised
from namelore.training.schedule import Schedule

log = logging.getLogger(__name__)

CALIBRATION_TOKENS = 30_000
"""The text that sets the scales of int8 arithmetic. A model of less text stays in float32."""
_IGNORED = -100
_HEAD_RATE_FACTOR = 10
"""In fine-tuning, the rows of labels and lists learn so many times as fast as the inherited layers."""
_GATE_RECALL = 4.0
"""How much more it counts to pass over a name than to work on another token."""
_RANDOM_SPANS = 0.01
"""For each token."""


@dataclass(frozen=True)
class FastSettings:
    network: FastShape = FastShape()
    noise: Augmentation = Augmentation(edit=0)
    layout: LayoutAugmentation = LayoutAugmentation()
    schedule: Schedule = Schedule()
    features: Count = MOST_FEATURES
    """The most word features that get an embedding, beside those that training begins with."""
    table_rate: Rate = 0.04
    """The learning rate of the word features' embeddings."""


_FINE_TUNING = FastSettings(
    noise=Augmentation(forget=8, forget_any=0.15, edit=0), schedule=Schedule(rate=1.2e-3)
)
"""The defaults when training starts from a model, which would otherwise soon memorise the few new words."""
_REHEARSING = Schedule(rate=2e-4)


class ForwardPass(NamedTuple):
    gates: Tensor
    """For each token, the log-odds that it is in a name, by its window alone."""
    active: Ints
    """The tokens that the layers worked on."""
    states: Tensor
    edges: Tensor
    """For each active token, the logits of starting, ending and continuing a name."""
    edge_probabilities: Floats
    """The same for every token, as `propose` takes them."""
    spans: Ints
    logits: Tensor


def settings_of(options: TrainOptions) -> FastSettings:
    if options.start is None:
        settings = configure(FastSettings(), options.config)
        is_fine_tuned = options.pretrained and _with_default_dropout(settings.network) == FastShape()
        return configure(_FINE_TUNING, options.config) if is_fine_tuned else settings
    if not isinstance(options.start, FastModel):
        raise NameloreError(
            f"Training can go on only from a fast model, not a {options.start.metadata.arch}. "
            "Give it as --teacher."
        )
    shape = _with_default_dropout(options.start.config.network)
    schedule = _REHEARSING if options.rehearses else _FINE_TUNING.schedule
    settings = configure(replace(_FINE_TUNING, network=shape, schedule=schedule), options.config)
    if _with_default_dropout(settings.network) != shape:
        raise NameloreError("The configuration's [network] cannot change when training goes on from a model.")
    return settings


def fit(dataset: Dataset, options: TrainOptions, settings: FastSettings) -> FastModel:
    start = cast(FastModel | None, options.start) or _pretrained(options, settings.network)
    features = build_features(dataset, settings.features, start)
    batcher = LayoutBatcher(dataset, settings.noise, settings.layout, options.seed)
    second_pass = SecondPass(dataset, _first_rescorer(dataset, start), options.seed)
    with repeatable(options.seed, settings.schedule.threads):
        learner = FastLearner(dataset, features, settings, batcher.random)
        if start is not None:
            learner.inherit(start)

        def predict(first: int, beyond: int, asked: Ints) -> Candidates:
            return learner.candidates(batcher.plain(first, beyond), asked)

        tuned, record = train(
            learner, batcher, settings.schedule, options.precision, partial(second_pass, predict)
        )
        record["settings"] = asdict(settings)
        config = asdict(FastConfig(settings.network, learner.longest))
        arrays = learner.export() | second_pass.rescorer.to_arrays()
        if dataset.train_end >= CALIBRATION_TOKENS:
            sample = next(batcher.epoch(dataset.training_sentences(True), CALIBRATION_TOKENS))
            arrays |= _integer_encoders(learner, sample, arrays)
        return FastModel(model_data(dataset, options, tuned, record, config, arrays))


@torch.no_grad()
def _integer_encoders(learner: "FastLearner", sample: Batch, arrays: dict[str, Array]) -> dict[str, Array]:
    """The graphs of words and tokens in int8, scaled to the values that arise in a sample of text."""
    network = learner.network
    with observed(network.words) as words, observed(WithProbabilities(network.tokens)) as tokens:
        learner.candidates(sample)
    return {
        name: quantised(arrays[name], ranges)
        for name, ranges in (("words.onnx", words), ("tokens.onnx", tokens))
    }


def _with_default_dropout(shape: FastShape) -> FastShape:
    return replace(shape, dropout=FastShape.dropout, inner_dropout=FastShape.inner_dropout)


def _pretrained(options: TrainOptions, shape: FastShape) -> FastModel | None:
    """The bundled model, unless it is not wanted or the configuration asks for a network of other sizes."""
    model = cast(FastModel, bundled_model()) if options.pretrained else None
    if model and _with_default_dropout(model.config.network) != _with_default_dropout(shape):
        log.warning("The configuration changes the sizes of [network], so training begins from nothing")
        return None
    return model


def _first_rescorer(dataset: Dataset, start: FastModel | None) -> Rescorer:
    """The rescorer before it is fitted: that of `start`, or else the general one."""
    old = (start and start.rescorer) or general_rescorer()
    own = count_frequencies(dataset.tokens, dataset.opens_sentence, dataset.train_end)
    return old._replace(frequencies=highest([old.frequencies, own]), capital_shares=dataset.capital_shares())


class FastLearner(Learner):
    def __init__(
        self, dataset: Dataset, features: WordFeatures, settings: FastSettings, random: np.random.Generator
    ) -> None:
        super().__init__()
        shape = settings.network
        self.dataset, self.features, self.settings, self.random = dataset, features, settings, random
        self.labels, self.channels = len(dataset.channels.labels), len(dataset.channels)
        self.network = FastNetwork(shape, self.labels, self.channels, features.vectors.values.shape[1])
        self.embeddings = SparseTable(len(features.frequency), shape.embedding, settings.table_rate)
        self._is_fine_tuned, gold = False, dataset.gold.spans
        self.longest = int((gold.ends - gold.starts)[gold.ends <= dataset.train_end].max())

    def inherit(self, start: FastModel) -> None:
        inherit(self.network, self.dataset.channels, start.data.arrays, start.metadata.channels)
        rows = self.features.vocabulary.keys.searchsorted(start.vocabulary.keys)
        self.embeddings.inherit(rows, dequantise("embeddings", start.data.arrays))
        self.longest, self._is_fine_tuned = max(self.longest, start.config.longest), True

    def _word_table(self, batch: Batch) -> tuple[Tensor, Ints]:
        """The table that `token_bags` indexes, for the batch's distinct words, and each token's word."""
        features, noise = self.features, self.settings.noise
        cased = self.dataset.words[batch.tokens] * len(RECASINGS) + batch.recasing
        distinct, places = np.unique(np.r_[0, cased], return_inverse=True)
        words, keys = distinct // len(RECASINGS), np.zeros(len(distinct), np.int64)
        keys[places[1:]] = self.dataset.tokens.keys[batch.tokens]
        bags = [take_bags(features.bags, words), take_bags(features.case_bags, distinct)]
        subwords = self.tensor(features.subword_vectors[words]).float()
        if self.training:
            bags = [features.hide(each, noise, self.random) for each in bags]
            keys[self.random.random(len(keys)) < noise.forget_any] = 0
            subwords[self.tensor(self.random.random(len(keys)) < noise.forget_any)] = 0
        embeddings = self.embeddings(bags[0], self.device) + self.embeddings(bags[1], self.device)
        shares = self.network.words(embeddings, subwords, self.tensor(vectors_of(keys, features.vectors)))
        return torch.cat([self.network.token_rows, shares.view(-1, self.settings.network.width)]), places[1:]

    def forward(self, batch: Batch, forced: Ints) -> ForwardPass:
        """Score the proposed and the `forced` spans. Training lets more through than tagging does."""
        network, shape, tokens, opens = self.network, self.settings.network, self.dataset.tokens, batch.opens
        table, words = self._word_table(batch)
        layout = describe_layout(
            batch.layout, tokens.ends[batch.tokens] - tokens.starts[batch.tokens], batch.cases
        )
        bags = token_bags(words, layout, batch.matches, self.channels, shape.taps)
        floor = GATE_FLOOR - 1.0 * self.training if shape.gated else -np.inf
        is_active = gate(table[:, :1].detach().cpu().contiguous().numpy(), bags, opens, forced, floor)
        order, rows, thirds = neighbours(opens, is_active, np.array(shape.distances))
        every, active = sum_rows(table, bags), thirds.shape[1] // 3
        inputs = every.index_select(0, self.tensor(order))
        states, edges = network.tokens(inputs[:active], inputs[active:], *self.tensor(thirds))
        probabilities = spread_edges(edges.detach().sigmoid().cpu().numpy(), order, len(opens))
        spans = propose(
            probabilities, opens, forced, 0, len(opens), PROPOSAL_FLOOR / (1 + self.training), self.longest
        )
        covered, exact = span_bags(spans, rows, layout, batch.matches, self.channels)
        regions = sum_rows(states, covered).view(len(spans), 3 * states.shape[1])
        logits = network.spans(regions, sum_rows(network.span_rows, exact))
        return ForwardPass(
            every[:-1, 0] + GATE_BIAS,
            order[: active - 1],
            states[:-1],
            edges[:-1],
            probabilities,
            spans,
            logits,
        )

    def loss(self, batch: Batch) -> Tensor:
        """Cross-entropy over spans, and over a token's being in, starting, ending and continuing a name."""
        output, binary = self(batch, self._forced(batch)), functional.binary_cross_entropy_with_logits
        gold, known = batch.gold, self.tensor(~batch.unknown).float()
        edges = self.tensor(_edge_targets(gold._replace(labels=0 * gold.labels), len(known), 1)[:, :, 0])
        loss = self.span_loss(batch, output) + 0.5 * self.token_loss(batch, output)
        loss += 0.5 * binary(output.edges, edges[output.active], known[output.active, None], reduction="sum")
        if self.settings.network.gated:
            in_name = edges.amax(1)
            loss += 0.2 * binary(output.gates, in_name, known * (1 + _GATE_RECALL * in_name), reduction="sum")
        return loss

    def span_loss(self, batch: Batch, output: ForwardPass) -> Tensor:
        starts, ends = output.spans.T
        labels, unknown = label_of(batch.gold, starts, ends, self.labels), offsets_of(batch.unknown)
        labels[(unknown[ends] > unknown[starts]) & (labels == self.labels)] = _IGNORED
        return functional.cross_entropy(
            output.logits, self.tensor(labels), ignore_index=_IGNORED, reduction="sum"
        )

    def token_loss(self, batch: Batch, output: ForwardPass) -> Tensor:
        """So that every token of a name teaches its label."""
        targets = self.tensor(
            _edge_targets(batch.gold, len(batch.opens), self.labels)[output.active]
        ).flatten(1)
        logits, known = (
            self.network.labelled_edges(output.states),
            self.tensor(~batch.unknown[output.active, None]),
        )
        return functional.binary_cross_entropy_with_logits(logits, targets, known.float(), reduction="sum")

    def _forced(self, batch: Batch) -> Ints:
        """The gold spans, and some at random: the match of an added name may ask about any span."""
        count = round(_RANDOM_SPANS * len(batch.opens))
        starts = self.random.integers(len(batch.opens), size=count)
        ends = np.minimum(starts + self.random.geometric(0.6, count), len(batch.opens))
        forced = np.c_[np.r_[batch.gold.starts, starts], np.r_[batch.gold.ends, ends]]
        return np.asarray(forced[forced[:, 0].argsort(kind="stable")])

    def hidden_matrices(self) -> list[Tensor]:
        return self.network.hidden_matrices()

    def own_rates(self) -> dict[Tensor, float]:
        network = self.network
        head = [*network.spans.output.parameters(), *network.labelled_edges.parameters()]
        rate = _HEAD_RATE_FACTOR * self.settings.schedule.rate
        return dict.fromkeys([*head, network.token_rows, network.span_rows] * self._is_fine_tuned, rate)

    def step(self, rate_factor: float) -> None:
        self.embeddings.step(rate_factor)

    def candidates(self, batch: Batch, asked: Ints = NO_SPANS) -> Candidates:
        output = self(batch, asked)
        probabilities = output.logits.softmax(1)[:, :-1].contiguous().cpu().numpy()
        discount_unproposed(probabilities, output.spans, output.edge_probabilities, PROPOSAL_FLOOR)
        return Candidates(output.spans, probabilities)

    @torch.no_grad()
    def export(self) -> dict[str, Array]:
        network, shape, features = self.network, self.settings.network, self.features
        thirds = {f"neighbours{n}": (torch.arange(12), [0]) for n in range(len(shape.distances))}
        word_inputs = {
            "embeddings": (torch.zeros(2, shape.embedding), [0]),
            "subwords": (torch.zeros(2, VECTOR_WIDTH), [0]),
        }
        if features.vectors.values.size:
            word_inputs["vectors"] = (torch.zeros(2, features.vectors.values.shape[1]), [0])
        token_inputs = {
            "active": (torch.zeros(4, shape.width), [0]),
            "passive": (torch.zeros(3, shape.width), [0]),
            **thirds,
        }
        span_inputs = {
            "regions": (torch.zeros(2, 3 * shape.width), [0]),
            "matches": (torch.zeros(2, shape.span_hidden), [0]),
        }
        return {
            "words.onnx": export(network.words, word_inputs, ["shares"]),
            "tokens.onnx": export(WithProbabilities(network.tokens), token_inputs, ["states", "edges"]),
            "spans.onnx": export(WithProbabilities(network.spans), span_inputs, ["chances"]),
            **quantise("embeddings", self.embeddings.values),
            **{f"subwords.{name}": array for name, array in features.subwords._asdict().items()},
            "edge": network.words(*(example for example, _ in word_inputs.values()))[0].numpy(),
            **{f"weights.{name}": weights.detach().numpy() for name, weights in network.named_parameters()},
            **{f"vocabulary.{name}": array for name, array in features.vocabulary._asdict().items()},
            **{f"lexicon.{name}": array for name, array in features.lexicon._asdict().items()},
            **{f"vectors.{name}": array for name, array in features.vectors._asdict().items()},
            **quantise("vectors.values", features.vectors.values),
        }


class WithProbabilities(torch.nn.Module):
    """A part that gives probabilities in place of its logits."""

    def __init__(self, part: torch.nn.Module) -> None:
        super().__init__()
        self.part = part

    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        result = self.part(*inputs)
        return (result[0], result[1].sigmoid()) if isinstance(result, tuple) else result.softmax(1)


def _edge_targets(gold: Spans, length: int, labels: int) -> Floats:
    """(token, 3, label): whether a name starts at the token, ends at it, and goes on past it."""
    targets = np.zeros((length, 3, labels), np.float32)
    targets[gold.starts, 0, gold.labels] = targets[gold.ends - 1, 1, gold.labels] = 1
    targets[ranges(gold.starts, gold.ends - 1), 2, np.repeat(gold.labels, gold.ends - gold.starts - 1)] = 1
    return targets
