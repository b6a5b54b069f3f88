"""Training a sentence network, and exporting it."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from namelore.core.errors import NameloreError
from namelore.core.kernels import Array, Flags, Ints
from namelore.core.settings import Chance, Share, configure
from namelore.core.workers import usable_cores
from namelore.decode.candidates import Candidates
from namelore.decode.spans import NO_SPANS, Spans
from namelore.features.windows import bounds_of
from namelore.models.sentence.featuriser import Featuriser, Feed
from namelore.models.sentence.model import SentenceModel, SentenceScorer
from namelore.models.sentence.padding import PaddedBatch, length_buckets
from namelore.models.sentence.training.encoder import Encoder, EncoderSettings, default_encoder
from namelore.models.sentence.training.graphs import as_arrays, as_tensors, export_graph
from namelore.models.sentence.training.inputs import TokenInputs, WordCharEncoder, Words
from namelore.text.tokens import tokenise
from namelore.training.augmentation import Augmentation, Batch, Batcher
from namelore.training.dataset import Dataset
from namelore.training.fit import model_data
from namelore.training.inputs import TrainOptions
from namelore.training.neural.loop import Learner, repeatable, train
from namelore.training.neural.muon import matrices_of
from namelore.training.schedule import Schedule

log = logging.getLogger(__name__)

MAX_SPAN_LIMIT = 100
NO_AUGMENTATION = Augmentation(swap_listed=0, swap_seen=0, edit=0, join=0)
"""The papers' models learn from the training sentences unchanged."""
UNUSED_AUGMENTATION = {"join", "forget", "forget_any"}


@dataclass(frozen=True)
class SentenceSettings:
    """What every sentence network has. Each adds its `network`."""

    longest: Annotated[int, msgspec.Meta(ge=1, le=MAX_SPAN_LIMIT)] = 6
    """The span limit, in tokens, up to 100. `lstm-crf` and `transition` find names of any length."""
    coverage: Chance = 0.0
    """Raise the limit until it covers this share of the training mentions."""
    matches: bool = False
    """Show the network the list matches, and how each string was labelled in training."""
    dropout: Share = 0.4
    """Dropout on each token's input."""
    words: Words = Words()
    encoder: EncoderSettings = EncoderSettings()
    noise: Augmentation = NO_AUGMENTATION
    schedule: Schedule = Schedule(passes=8.0, clip=5.0, checks=(0.5,))


Settings = TypeVar("Settings", bound=SentenceSettings)


class GoldBatch(NamedTuple):
    """A padded batch with what the network should find in it."""

    padded: PaddedBatch
    gold: Spans
    """In cells."""
    unknown: Flags
    """For each cell, whether its annotation is unknown."""


class LengthBatcher(Batcher):
    """Batches of sentences of about one length, so that little of a padded batch is padding."""

    def epoch(self, sentences: Ints, size: int) -> Iterator[Batch]:
        sentences = self.random.permutation(sentences)
        lengths = np.diff(self.dataset.sentences)[sentences]
        groups = list(length_buckets(lengths, size))
        for number in self.random.permutation(len(groups)).tolist():
            yield from super().epoch(sentences[groups[number]], int(lengths[groups[number]].sum()))


def padded_of(batch: Batch, dataset: Dataset) -> PaddedBatch:
    bounds = bounds_of(batch.opens)
    return PaddedBatch(dataset.tokens, batch.tokens, bounds[:-1], bounds[1:])


class SentenceLearner(Learner):
    """A subclass adds `graphs["network"]`, names the `model` that tags with it, and gives its loss."""

    model: type[SentenceModel]
    is_limited = True
    """Whether the span limit applies to it."""

    def __init__(self, options: TrainOptions, dataset: Dataset, settings: SentenceSettings) -> None:
        super().__init__()
        self.dataset, self.labels, self.graphs = dataset, len(dataset.channels.labels), nn.ModuleDict()
        self.listed: tuple[str, ...] = ()
        """The labels of its gazetteer network, if it has one."""
        seen, encoder = np.arange(dataset.train_end), None
        if options.encoder or settings.encoder.always:
            name = options.encoder or default_encoder(options.lang, dataset.tokens, seen)
            self.graphs["encoder"] = encoder = Encoder(name, settings.encoder)
        self.encoder_name = encoder.name if encoder else None
        self.encoder_rate = settings.encoder.rate if encoder else 0
        if encoder and settings.words.vectors:
            raise NameloreError(
                'An encoder stands in for word vectors. Leave out --encoder or "words.vectors".'
            )
        words = WordCharEncoder(settings.words, dataset.tokens, seen, embeds=encoder is None)
        channels = len(dataset.channels) * settings.matches
        self.inputs = TokenInputs(words, encoder.width if encoder else 0, channels, settings.dropout)
        longest = self._span_limit(settings)
        self.featuriser = Featuriser(
            words.vocabulary, longest, settings.matches, encoder.pieces if encoder else None
        )

    def _span_limit(self, settings: SentenceSettings) -> int:
        gold = self.dataset.gold.spans
        widths = (gold.ends - gold.starts)[gold.ends <= self.dataset.train_end]
        needed = int(np.quantile(widths, settings.coverage, method="inverted_cdf"))
        longest = min(max(settings.longest, needed), MAX_SPAN_LIMIT)
        if self.is_limited and (missed := int((widths > longest).sum())):
            log.warning(
                "%s of the training entities (%.1f%%) are over the limit of %s tokens, and cannot be found. "
                'Raise "longest" or "coverage" in --config.',
                *(f"{missed:,}", 100 * missed / len(widths), longest),
            )
        return longest

    @abstractmethod
    def batch_loss(self, feed: Feed, target: GoldBatch) -> Tensor: ...

    def run(self, graph: str, feed: Feed) -> Feed:
        output: Feed = self.graphs[graph](as_tensors(feed, self.device))
        return output

    def loss(self, batch: Batch) -> Tensor:
        padded = padded_of(batch, self.dataset)
        which, cells = padded.locate(batch.gold.starts, batch.gold.ends)
        gold = batch.gold.take(which)._replace(starts=cells[:, 0].copy(), ends=cells[:, 1].copy())
        target = GoldBatch(padded, gold, batch.unknown[padded.positions].ravel())
        return self.batch_loss(self.featuriser.feed(self.run, padded, batch.matches), target)

    def candidates(self, batch: Batch) -> Candidates:
        score = SentenceScorer(
            self.featuriser, self.model.decode, lambda graph, feed: as_arrays(self.run(graph, feed))
        )
        opens = self.dataset.opens_sentence[batch.tokens]
        return score(self.dataset.tokens, batch.tokens, opens, batch.matches, NO_SPANS)

    def hidden_matrices(self) -> list[Tensor]:
        pretrained = self.own_rates()
        return [each for each in matrices_of(self) if each not in pretrained]

    def own_rates(self) -> dict[Tensor, float]:
        return dict.fromkeys(
            self.graphs["encoder"].parameters() if self.encoder_rate else (), self.encoder_rate
        )

    def with_gradients(self, value: float, tensors: list[Tensor], gradients: list[Array]) -> Tensor:
        """A loss whose value and gradients come from a dynamic program outside PyTorch."""
        constants = [self.tensor(np.ascontiguousarray(each, np.float32)) for each in gradients]
        linear = torch.stack(
            [(each * constant).sum() for each, constant in zip(tensors, constants, strict=True)]
        ).sum()
        return linear - linear.detach() + value

    @torch.no_grad()
    def export(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The model's config and arrays. Scoring some text gives each graph its example inputs.

        The text is not the user's, since the exporter may take an axis of size 0 or 1 for a constant.
        """
        feeds: dict[str, Feed] = {}

        def record(graph: str, feed: Feed) -> Feed:
            feeds[graph] = feed | {key: np.zeros((3, 2), np.int64) for key in feed if key.endswith("_marks")}
            return as_arrays(self.run(graph, feed))

        tokens = tokenise(["Three rows of some words that differ in length make up this example"])
        places = np.arange(len(tokens.keys))
        score = SentenceScorer(self.featuriser, self.model.decode, record)
        score(tokens, places, places % 5 == 0, self.dataset.matches.take(places[:0]), NO_SPANS)
        if self.listed:
            feeds["gazetteer"] = feeds["utterances"]
        config, arrays = self.featuriser.to_saved()
        for graph, feed in feeds.items():
            arrays |= export_graph(graph, self.graphs[graph], feed)
        return config | {"listed": self.listed}, arrays


def configure_sentence_model(options: TrainOptions, defaults: Settings) -> Settings:
    if options.encoder or defaults.encoder.always:
        defaults = replace(defaults, schedule=replace(defaults.schedule, threads=usable_cores()))
    if options.config.get("matches") is True and not defaults.noise.edit:
        defaults = replace(defaults, noise=replace(defaults.noise, edit=Augmentation().edit))
    settings = configure(defaults, options.config)
    has_encoder = options.encoder or settings.encoder.always
    if "encoder" in options.config and not has_encoder:
        raise NameloreError("The configuration has an [encoder] section. Name the encoder with --encoder.")
    if unused := sorted(UNUSED_AUGMENTATION & options.config.get("noise", {}).keys()):
        raise NameloreError(f'--arch {options.arch} has no use for "noise.{unused[0]}". Leave it out.')
    # With no sentences joined, a batch's paragraphs are its sentences.
    noise = replace(settings.noise, join=0)
    if has_encoder and not settings.encoder.rate:  # It reads each sentence once, so none may change.
        noise = replace(noise, swap_listed=0, swap_seen=0)
    return replace(settings, noise=noise)


def fit_sentence_model(
    dataset: Dataset,
    options: TrainOptions,
    settings: Settings,
    make: Callable[[TrainOptions, Dataset, Settings], SentenceLearner],
) -> SentenceModel:
    schedule = settings.schedule
    if settings.encoder.rate and not schedule.epochs:
        # A pretrained encoder needs few passes, and each is slow.
        schedule = replace(schedule, epochs=min(max(4 * (dataset.train_end / 130_000) ** -0.5, 3), 10))
    with repeatable(options.seed, schedule.threads):
        learner = make(options, dataset, settings)
        if dataset.channels.lists and not (settings.matches or learner.listed):
            log.warning(
                "--arch %s learns nothing from lists, which only give its entities their IDs. "
                'To show it their matches, set "matches = true" in --config.',
                options.arch,
            )
        batcher = LengthBatcher(dataset, settings.noise, options.seed)
        tuned, record = train(learner, batcher, schedule, options.precision)
        record |= {
            "longest": learner.featuriser.longest,
            "encoder": learner.encoder_name,
            "settings": asdict(settings),
        }
        config, arrays = learner.export()
        return learner.model(model_data(dataset, options, tuned, record, config, arrays))
