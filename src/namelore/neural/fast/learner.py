"""The `fast` model: the span network with cached words, a narrow encoder and proposed spans."""

from dataclasses import asdict, dataclass, replace
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from namelore.core.errors import NameloreError
from namelore.core.kernels import Floats, Ints, offsets_of, ranges
from namelore.core.settings import Count, Rate, configure
from namelore.decode.spans import NO_SPANS, Spans
from namelore.learning.gold import label_of
from namelore.learning.job import Job
from namelore.neural.batches import Batch, Batcher, Noise
from namelore.neural.corpus import Corpus, build_corpus
from namelore.neural.export import export
from namelore.neural.fast.embedding import SparseTable, sum_rows
from namelore.neural.fast.features import MOST_FEATURES, Features, build_features
from namelore.neural.fast.network import Shape, SpanNetwork
from namelore.neural.fast.warm_start import inherit
from namelore.neural.trainer import Learner, Schedule, repeatable, train
from namelore.runtime.bags import pack
from namelore.runtime.fast.layout import neighbours, propose, span_bags, token_bags
from namelore.runtime.fast.model import PROMISE_FLOOR, Geometry, SpanModel
from namelore.runtime.model import Candidates, Facts
from namelore.runtime.words import vectors_of

_IGNORED = -100


@dataclass(frozen=True)
class Settings:
    network: Shape = Shape()
    noise: Noise = Noise()
    schedule: Schedule = Schedule()
    features: Count = MOST_FEATURES
    """The most word features that get an embedding. The most widespread are kept."""
    table_rate: Rate = 0.04
    """The learning rate of the word features' embeddings."""


def settings_of(job: Job) -> Settings:
    if job.start is None:
        return configure(Settings(), job.config)
    if not isinstance(job.start, SpanModel):
        raise NameloreError(
            f"Training can go on only from a fast model, not a {job.start.facts.arch}. Give it as --teacher."
        )
    shape = configure(Shape(), job.start.facts.training["settings"]["network"])
    settings = configure(Settings(shape, schedule=Schedule(rate=1.5e-3)), job.config)
    if settings.network != shape:
        raise NameloreError("The configuration's [network] cannot change when training goes on from a model.")
    return settings


def fit(job: Job, settings: Settings) -> SpanModel:
    start, corpus = cast(SpanModel | None, job.start), build_corpus(job)
    features = build_features(job, corpus, settings.features, start)
    batcher = Batcher(corpus, settings.noise, job.seed)
    with repeatable(job.seed, settings.schedule.threads):
        learner = SpanLearner(corpus, features, settings, batcher.random)
        if start is not None:
            learner.inherit(start)
        tuning, record = train(learner, batcher, settings.schedule, job.precision)
        return learner.export(job.facts(corpus.examples, tuning, **record, settings=asdict(settings)))


class SpanLearner(Learner):
    def __init__(
        self, corpus: Corpus, features: Features, settings: Settings, random: np.random.Generator
    ) -> None:
        super().__init__()
        examples, shape = corpus.examples, settings.network
        self.corpus, self.features, self.settings, self.random = corpus, features, settings, random
        self.labels, self.channels = len(examples.channels.labels), len(examples.channels)
        self.network = SpanNetwork(shape, self.labels, self.channels, features.vectors.values.shape[1])
        self.embeddings = SparseTable(len(features.spread), shape.embedding, settings.table_rate)
        gold = examples.gold.spans
        longest = int((gold.ends - gold.starts)[gold.ends <= examples.train_end].max())
        self.geometry = Geometry(longest, shape.taps, shape.distances)

    def inherit(self, start: SpanModel) -> None:
        inherit(self.network, self.corpus.examples.channels, start.arrays, start.facts.channels)
        rows = self.features.vocabulary.keys.searchsorted(start.arrays["vocabulary.keys"])
        self.embeddings.inherit(rows, start.embeddings)
        self.geometry = replace(self.geometry, longest=max(self.geometry.longest, start.geometry.longest))

    def forward(self, batch: Batch, forced: Ints, floor: float) -> tuple[Tensor, Tensor, Ints, Tensor]:
        """Return the tokens' states and edge logits, and the proposed and forced spans with their logits."""
        network, geometry = self.network, self.geometry
        distinct, places = np.unique(np.r_[0, self.corpus.words[batch.tokens]], return_inverse=True)
        bags, keys = self.features.of(distinct), np.zeros(len(distinct), np.int64)
        keys[places[1:]] = self.corpus.examples.tokens.keys[batch.tokens]
        if self.training:
            bags = self.features.hide(bags, self.settings.noise, self.random)
            keys[torch.rand(len(keys)).numpy() < self.settings.noise.forget_any] = 0
        vectors = self.tensor(vectors_of(keys, self.features.vectors))
        words = network.words(self.embeddings(bags, self.device), vectors)
        table = torch.cat([network.token_marks, words.view(len(words) * geometry.taps, -1)])
        inputs = sum_rows(
            table, token_bags(places[1:], batch.opens, batch.evidence, self.channels, geometry.taps)
        )
        states, edges = network.tokens(
            inputs, *self.tensor(neighbours(batch.opens, np.array(geometry.distances)))
        )
        chances = edges.detach().sigmoid().cpu().numpy()
        spans = propose(chances, batch.opens, forced, 0, len(batch.opens), floor, geometry.longest)
        covers, marks = span_bags(spans, batch.evidence, self.channels)
        regions = sum_rows(states, covers).view(len(spans), 3 * states.shape[1])
        logits = network.spans(regions, sum_rows(network.span_marks, marks))
        return states[:-1], edges[:-1], spans, logits

    def loss(self, batch: Batch) -> Tensor:
        """Cross-entropy over spans, and over each token's starting, ending and continuing a name."""
        gold, added = batch.gold, batch.evidence.take(batch.evidence.channels < self.labels)
        forced = np.c_[np.r_[gold.starts, added.starts], np.r_[gold.ends, added.ends]]
        states, edges, spans, logits = self(
            batch, forced[forced[:, 0].argsort(kind="stable")], PROMISE_FLOOR / 2
        )
        labels = label_of(gold, spans[:, 0], spans[:, 1], self.labels)
        unknown = offsets_of(batch.unknown)
        labels[(unknown[spans[:, 1]] > unknown[spans[:, 0]]) & (labels == self.labels)] = _IGNORED
        loss = functional.cross_entropy(logits, self.tensor(labels), ignore_index=_IGNORED, reduction="sum")

        marks = self.tensor(_edge_marks(gold, len(states), self.labels))
        known = self.tensor(~batch.unknown[:, None]).float()
        binary = functional.binary_cross_entropy_with_logits
        loss += 0.5 * binary(edges, marks.amax(2), known, reduction="sum")
        return loss + 0.5 * binary(
            self.network.labelled_edges(states), marks.flatten(1), known, reduction="sum"
        )

    def hidden_matrices(self) -> list[Tensor]:
        return self.network.hidden_matrices()

    def step(self, pace: float) -> None:
        self.embeddings.step(pace)

    def candidates(self, batch: Batch) -> Candidates:
        _, _, spans, logits = self(batch, NO_SPANS, PROMISE_FLOOR)
        return Candidates(spans, logits.softmax(1)[:, :-1].cpu().numpy())

    @torch.no_grad()
    def export(self, facts: Facts) -> SpanModel:
        network, shape, corpus, features = self.network, self.settings.network, self.corpus, self.features
        thirds = {f"neighbours{n}": (torch.arange(12), [0]) for n in range(len(shape.distances))}
        word_inputs = {"embeddings": (torch.zeros(2, shape.embedding), [0])}
        if features.vectors.values.size:
            word_inputs["vectors"] = (torch.zeros(2, features.vectors.values.shape[1]), [0])
        token_inputs = {"inputs": (torch.zeros(4, shape.width), [0]), **thirds}
        span_inputs = {
            "regions": (torch.zeros(2, 3 * shape.width), [0]),
            "marks": (torch.zeros(2, shape.span_hidden), [0]),
        }
        arrays = {
            "words.onnx": export(network.words, word_inputs, ["told"]),
            "tokens.onnx": export(Chances(network.tokens), token_inputs, ["states", "edges"]),
            "spans.onnx": export(Chances(network.spans), span_inputs, ["chances"]),
            **pack("embeddings", self.embeddings.values),
            "common": np.unique(corpus.examples.tokens.forms[corpus.is_common[corpus.words]]),
            "edge": network.words(*(example for example, _ in word_inputs.values()))[0].numpy(),
            **{f"weights.{name}": weights.detach().numpy() for name, weights in network.named_parameters()},
            **{f"vocabulary.{name}": array for name, array in features.vocabulary._asdict().items()},
            **{f"lexicon.{name}": array for name, array in features.lexicon._asdict().items()},
            **{f"vectors.{name}": array for name, array in features.vectors._asdict().items()},
            **pack("vectors.values", features.vectors.values),
        }
        return SpanModel(facts, corpus.examples.memory, self.geometry, arrays)


class Chances(torch.nn.Module):
    """A stage that gives chances in place of its logits."""

    def __init__(self, stage: torch.nn.Module) -> None:
        super().__init__()
        self.stage = stage

    def forward(self, *inputs: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        result = self.stage(*inputs)
        return (result[0], result[1].sigmoid()) if isinstance(result, tuple) else result.softmax(1)


def _edge_marks(gold: Spans, length: int, labels: int) -> Floats:
    """(token, 3, label): whether a name starts at the token, ends at it, and goes on past it."""
    marks = np.zeros((length, 3, labels), np.float32)
    marks[gold.starts, 0, gold.labels] = marks[gold.ends - 1, 1, gold.labels] = 1
    marks[ranges(gold.starts, gold.ends - 1), 2, np.repeat(gold.labels, gold.ends - gold.starts - 1)] = 1
    return marks
