"""Training `fast`: its settings, its loss and its export."""

from dataclasses import asdict, dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from namelore.core.errors import NameloreError
from namelore.core.kernels import Array, Floats, Ints, offsets_of, ranges
from namelore.core.settings import Count, Rate, configure
from namelore.decode.spans import NO_SPANS, Spans
from namelore.features.bags import quantise
from namelore.features.vectors import vectors_of
from namelore.models.base import Candidates
from namelore.models.fast.indexing import neighbours, propose, span_bags, token_bags
from namelore.models.fast.model import PROPOSAL_FLOOR, FastModel
from namelore.models.fast.settings import FastConfig, FastShape
from namelore.models.fast.training.embedding import SparseTable, sum_rows
from namelore.models.fast.training.features import MOST_FEATURES, WordFeatures, build_features
from namelore.models.fast.training.network import FastNetwork
from namelore.models.fast.training.warm_start import inherit
from namelore.training.augmentation import Augmentation, Batch, Batcher
from namelore.training.dataset import Dataset
from namelore.training.fit import model_data
from namelore.training.gold import label_of
from namelore.training.inputs import TrainOptions
from namelore.training.neural.export import export
from namelore.training.neural.loop import Learner, repeatable, train
from namelore.training.schedule import Schedule

_IGNORED = -100


@dataclass(frozen=True)
class FastSettings:
    network: FastShape = FastShape()
    noise: Augmentation = Augmentation()
    schedule: Schedule = Schedule()
    features: Count = MOST_FEATURES
    """The most word features that get an embedding. The most widespread are kept."""
    table_rate: Rate = 0.04
    """The learning rate of the word features' embeddings."""


def settings_of(options: TrainOptions) -> FastSettings:
    if options.start is None:
        return configure(FastSettings(), options.config)
    if not isinstance(options.start, FastModel):
        raise NameloreError(
            f"Training can go on only from a fast model, not a {options.start.metadata.arch}. "
            "Give it as --teacher."
        )
    shape = options.start.config.network
    settings = configure(FastSettings(shape, schedule=Schedule(rate=1.5e-3)), options.config)
    if settings.network != shape:
        raise NameloreError("The configuration's [network] cannot change when training goes on from a model.")
    return settings


def fit(dataset: Dataset, options: TrainOptions, settings: FastSettings) -> FastModel:
    start = cast(FastModel | None, options.start)
    features = build_features(dataset, settings.features, start)
    batcher = Batcher(dataset, settings.noise, options.seed)
    with repeatable(options.seed, settings.schedule.threads):
        learner = FastLearner(dataset, features, settings, batcher.random)
        if start is not None:
            learner.inherit(start)
        tuned, record = train(learner, batcher, settings.schedule, options.precision)
        record["settings"] = asdict(settings)
        config = asdict(FastConfig(settings.network, learner.longest))
        return FastModel(model_data(dataset, options, tuned, record, config, learner.export()))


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
        gold = dataset.gold.spans
        self.longest = int((gold.ends - gold.starts)[gold.ends <= dataset.train_end].max())

    def inherit(self, start: FastModel) -> None:
        inherit(self.network, self.dataset.channels, start.data.arrays, start.metadata.channels)
        rows = self.features.vocabulary.keys.searchsorted(start.vocabulary.keys)
        self.embeddings.inherit(rows, start.embeddings)
        self.longest = max(self.longest, start.config.longest)

    def forward(self, batch: Batch, forced: Ints, floor: float) -> tuple[Tensor, Tensor, Ints, Tensor]:
        """Return the tokens' states and edge logits, and the proposed and forced spans with their logits."""
        network, shape = self.network, self.settings.network
        distinct, places = np.unique(np.r_[0, self.dataset.words[batch.tokens]], return_inverse=True)
        bags, keys = self.features.of(distinct), np.zeros(len(distinct), np.int64)
        keys[places[1:]] = self.dataset.tokens.keys[batch.tokens]
        if self.training:
            bags = self.features.hide(bags, self.settings.noise, self.random)
            keys[torch.rand(len(keys)).numpy() < self.settings.noise.forget_any] = 0
        vectors = self.tensor(vectors_of(keys, self.features.vectors))
        words = network.words(self.embeddings(bags, self.device), vectors)
        table = torch.cat([network.token_matches, words.view(len(words) * shape.taps, -1)])
        inputs = sum_rows(
            table, token_bags(places[1:], batch.opens, batch.matches, self.channels, shape.taps)
        )
        states, edges = network.tokens(
            inputs, *self.tensor(neighbours(batch.opens, np.array(shape.distances)))
        )
        probabilities = edges.detach().sigmoid().cpu().numpy()
        spans = propose(probabilities, batch.opens, forced, 0, len(batch.opens), floor, self.longest)
        covered, exact = span_bags(spans, batch.matches, self.channels)
        regions = sum_rows(states, covered).view(len(spans), 3 * states.shape[1])
        logits = network.spans(regions, sum_rows(network.span_matches, exact))
        return states[:-1], edges[:-1], spans, logits

    def loss(self, batch: Batch) -> Tensor:
        """Cross-entropy over spans, and over each token's starting, ending and continuing a name."""
        gold, added = batch.gold, batch.matches.take(batch.matches.channels < self.labels)
        forced = np.c_[np.r_[gold.starts, added.starts], np.r_[gold.ends, added.ends]]
        states, edges, spans, logits = self(
            batch, forced[forced[:, 0].argsort(kind="stable")], PROPOSAL_FLOOR / 2
        )
        labels = label_of(gold, spans[:, 0], spans[:, 1], self.labels)
        unknown = offsets_of(batch.unknown)
        labels[(unknown[spans[:, 1]] > unknown[spans[:, 0]]) & (labels == self.labels)] = _IGNORED
        loss = functional.cross_entropy(logits, self.tensor(labels), ignore_index=_IGNORED, reduction="sum")

        targets = self.tensor(_edge_targets(gold, len(states), self.labels))
        known = self.tensor(~batch.unknown[:, None]).float()
        binary = functional.binary_cross_entropy_with_logits
        loss += 0.5 * binary(edges, targets.amax(2), known, reduction="sum")
        return loss + 0.5 * binary(
            self.network.labelled_edges(states), targets.flatten(1), known, reduction="sum"
        )

    def hidden_matrices(self) -> list[Tensor]:
        return self.network.hidden_matrices()

    def step(self, rate_factor: float) -> None:
        self.embeddings.step(rate_factor)

    def candidates(self, batch: Batch) -> Candidates:
        _, _, spans, logits = self(batch, NO_SPANS, PROPOSAL_FLOOR)
        return Candidates(spans, logits.softmax(1)[:, :-1].cpu().numpy())

    @torch.no_grad()
    def export(self) -> dict[str, Array]:
        network, shape, dataset, features = self.network, self.settings.network, self.dataset, self.features
        thirds = {f"neighbours{n}": (torch.arange(12), [0]) for n in range(len(shape.distances))}
        word_inputs = {"embeddings": (torch.zeros(2, shape.embedding), [0])}
        if features.vectors.values.size:
            word_inputs["vectors"] = (torch.zeros(2, features.vectors.values.shape[1]), [0])
        token_inputs = {"inputs": (torch.zeros(4, shape.width), [0]), **thirds}
        span_inputs = {
            "regions": (torch.zeros(2, 3 * shape.width), [0]),
            "matches": (torch.zeros(2, shape.span_hidden), [0]),
        }
        return {
            "words.onnx": export(network.words, word_inputs, ["shares"]),
            "tokens.onnx": export(WithProbabilities(network.tokens), token_inputs, ["states", "edges"]),
            "spans.onnx": export(WithProbabilities(network.spans), span_inputs, ["chances"]),
            **quantise("embeddings", self.embeddings.values),
            "common": np.unique(dataset.tokens.forms[dataset.is_common[dataset.words]]),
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
