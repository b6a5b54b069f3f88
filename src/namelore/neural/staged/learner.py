"""Training a network of stages through the one trainer, and exporting it."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Annotated, NamedTuple, TypeVar

import msgspec
import numpy as np
import torch
from torch import Tensor, nn

from namelore.core.errors import NameloreError
from namelore.core.kernels import Array, Flags, Ints
from namelore.core.settings import Chance, Share, configure
from namelore.core.workers import usable_cores
from namelore.decode.spans import NO_SPANS, Spans
from namelore.learning.examples import Examples
from namelore.learning.job import Job
from namelore.neural.batches import Batch, Batcher, Noise
from namelore.neural.corpus import build_corpus
from namelore.neural.muon import matrices_of
from namelore.neural.staged.encoder import Encoder, EncoderUse, default_encoder
from namelore.neural.staged.stages import as_arrays, as_tensors, export_stage
from namelore.neural.staged.words import TokenInputs, WordEncoder, Words
from namelore.neural.trainer import Learner, Schedule, repeatable, train
from namelore.runtime.model import Candidates, Facts
from namelore.runtime.staged.graphs import Graphs
from namelore.runtime.staged.model import Scorer, StagedModel
from namelore.runtime.staged.reading import Feed, Reading
from namelore.runtime.staged.sheets import Sheet, alike, bounds_of

log = logging.getLogger(__name__)

WIDEST = 100
AS_IT_IS = Noise(swap_listed=0, swap_seen=0, edit=0, join=0)
"""The papers' models learn from the sentences that they are given."""
_IDLE_NOISE = {"join", "forget", "forget_any"}


@dataclass(frozen=True)
class Settings:
    """What every architecture of stages has. Each adds its `network`."""

    longest: Annotated[int, msgspec.Meta(ge=1, le=WIDEST)] = 6
    """The span limit, in tokens."""
    coverage: Chance = 0.0
    """Raise the limit until it covers this share of the training mentions."""
    matches: bool = False
    """Show the network the list matches, and what it remembers of each string from training."""
    dropout: Share = 0.4
    words: Words = Words()
    encoder: EncoderUse = EncoderUse()
    noise: Noise = AS_IT_IS
    schedule: Schedule = Schedule(passes=8.0, clip=5.0, checks=(0.5,))


Chosen = TypeVar("Chosen", bound=Settings)


class Lesson(NamedTuple):
    """A batch as a sheet."""

    sheet: Sheet
    gold: Spans
    """In cells."""
    unknown: Flags
    """For each cell."""


class Buckets(Batcher):
    """Batches of sentences of about one length, so that little of a sheet is padding."""

    def epoch(self, sentences: Ints, size: int) -> Iterator[Batch]:
        sentences = self.random.permutation(sentences)
        lengths = np.diff(self.examples.sentences)[sentences]
        groups = list(alike(lengths, size))
        for number in self.random.permutation(len(groups)).tolist():
            yield from super().epoch(sentences[groups[number]], int(lengths[groups[number]].sum()))


def sheet_of(batch: Batch, examples: Examples) -> Sheet:
    bounds = bounds_of(batch.opens)
    return Sheet(examples.tokens, batch.tokens, bounds[:-1], bounds[1:])


class StagedLearner(Learner):
    """A subclass adds the stage `network`, names its `head` in `runtime.staged.model`, and gives its loss."""

    head: str
    is_limited = True
    """Whether it finds no span over the limit."""

    def __init__(self, job: Job, examples: Examples, settings: Settings) -> None:
        super().__init__()
        self.examples, self.labels, self.stages = examples, len(job.channels.labels), nn.ModuleDict()
        self.listed: tuple[str, ...] = ()
        """The labels of its gazetteer network, if it has one."""
        seen, encoder = np.arange(examples.train_end), None
        if job.encoder or settings.encoder.always:
            name = job.encoder or default_encoder(job.lang, examples.tokens, seen)
            self.stages["encoder"] = encoder = Encoder(name, settings.encoder)
        self.encoder_name, self.encoder_rate = (
            encoder and encoder.name,
            settings.encoder.rate if encoder else 0,
        )
        if encoder and settings.words.vectors:
            raise NameloreError(
                'An encoder stands in for word vectors. Leave out --encoder or "words.vectors".'
            )
        words = WordEncoder(settings.words, examples.tokens, seen, embeds=encoder is None)
        channels = len(job.channels) * settings.matches
        self.inputs = TokenInputs(words, encoder.width if encoder else 0, channels, settings.dropout)
        longest = self._span_limit(settings)
        self.reading = Reading(
            words.vocabulary, longest, settings.matches, encoder.pieces if encoder else None
        )

    def _span_limit(self, settings: Settings) -> int:
        gold = self.examples.gold.spans
        widths = (gold.ends - gold.starts)[gold.ends <= self.examples.train_end]
        needed = int(np.quantile(widths, settings.coverage, method="inverted_cdf"))
        longest = min(max(settings.longest, needed), WIDEST)
        if self.is_limited and (missed := int((widths > longest).sum())):
            log.warning(
                "%s of the training entities (%.1f%%) are over the limit of %s tokens, and cannot be found. "
                'Raise "longest" or "coverage" in --config.',
                *(f"{missed:,}", 100 * missed / len(widths), longest),
            )
        return longest

    @abstractmethod
    def lesson_loss(self, feed: Feed, lesson: Lesson) -> Tensor: ...

    def run(self, stage: str, feed: Feed) -> Feed:
        output: Feed = self.stages[stage](as_tensors(feed, self.device))
        return output

    def loss(self, batch: Batch) -> Tensor:
        sheet = sheet_of(batch, self.examples)
        which, cells = sheet.carry(batch.gold.starts, batch.gold.ends)
        gold = batch.gold.take(which)._replace(starts=cells[:, 0].copy(), ends=cells[:, 1].copy())
        lesson = Lesson(sheet, gold, batch.unknown[sheet.positions].ravel())
        return self.lesson_loss(self.reading.feed(self.run, sheet, batch.evidence), lesson)

    def candidates(self, batch: Batch) -> Candidates:
        score = Scorer(self.reading, self.head, lambda stage, feed: as_arrays(self.run(stage, feed)))
        opens = self.examples.opens_sentence[batch.tokens]
        return score(self.examples.tokens, batch.tokens, opens, batch.evidence, NO_SPANS)

    def hidden_matrices(self) -> list[Tensor]:
        pretrained = self.own_rates()
        return [each for each in matrices_of(self) if each not in pretrained]

    def own_rates(self) -> dict[Tensor, float]:
        return dict.fromkeys(
            self.stages["encoder"].parameters() if self.encoder_rate else (), self.encoder_rate
        )

    def with_gradients(self, value: float, tensors: list[Tensor], gradients: list[Array]) -> Tensor:
        """A loss whose value and gradients come from a dynamic program outside PyTorch."""
        slopes = [self.tensor(np.ascontiguousarray(each, np.float32)) for each in gradients]
        linear = torch.stack(
            [(each * slope).sum() for each, slope in zip(tensors, slopes, strict=True)]
        ).sum()
        return linear - linear.detach() + value

    @torch.no_grad()
    def export(self, facts: Facts, example: Batch) -> StagedModel:
        """Trace each stage on what it is given for some text."""
        feeds: dict[str, Feed] = {}

        def record(stage: str, feed: Feed) -> Feed:
            feeds[stage] = feed
            return as_arrays(self.run(stage, feed))

        opens = np.arange(len(example.tokens)) % 5 == 0
        Scorer(self.reading, self.head, record)(
            self.examples.tokens, example.tokens, opens, example.evidence, NO_SPANS
        )
        if self.listed:
            feeds["gazetteer"] = feeds["utterances"]
        graphs: dict[str, Array] = {}
        for stage, feed in feeds.items():
            graphs |= export_stage(stage, self.stages[stage], feed)
        return StagedModel(facts, self.examples.memory, self.reading, self.head, Graphs(graphs), self.listed)


def configure_stages(job: Job, defaults: Chosen) -> Chosen:
    if job.encoder or defaults.encoder.always:
        defaults = replace(defaults, schedule=replace(defaults.schedule, threads=usable_cores()))
    if job.config.get("matches") is True and not defaults.noise.edit:
        defaults = replace(defaults, noise=replace(defaults.noise, edit=Noise().edit))
    settings = configure(defaults, job.config)
    has_encoder = job.encoder or settings.encoder.always
    if "encoder" in job.config and not has_encoder:
        raise NameloreError("The configuration has an [encoder] section. Name the encoder with --encoder.")
    if idle := sorted(_IDLE_NOISE & job.config.get("noise", {}).keys()):
        raise NameloreError(f'--arch {job.arch} has no use for "noise.{idle[0]}". Leave it out.')
    # With no sentences joined, a batch's paragraphs are its sentences.
    noise = replace(settings.noise, join=0)
    if has_encoder and not settings.encoder.rate:  # It reads each sentence once, so none may change.
        noise = replace(noise, swap_listed=0, swap_seen=0)
    return replace(settings, noise=noise)


def fit_stages(
    job: Job, settings: Chosen, make: Callable[[Job, Examples, Chosen], StagedLearner]
) -> StagedModel:
    corpus = build_corpus(job)
    examples, schedule = corpus.examples, settings.schedule
    if settings.encoder.rate and not schedule.epochs:
        # A pretrained encoder needs few passes, and each is dear.
        schedule = replace(schedule, epochs=min(max(4 * (examples.train_end / 130_000) ** -0.5, 3), 20))
    with repeatable(job.seed, schedule.threads):
        learner = make(job, examples, settings)
        if job.channels.lists and not (settings.matches or learner.listed):
            log.warning(
                "--arch %s learns nothing from lists, which only give its entities their IDs. "
                'To show it their matches, set "matches = true" in --config.',
                job.arch,
            )
        batcher = Buckets(corpus, settings.noise, job.seed)
        tuning, record = train(learner, batcher, schedule, job.precision)
        record |= {
            "longest": learner.reading.longest,
            "encoder": learner.encoder_name,
            "settings": asdict(settings),
        }
        return learner.export(
            job.facts(examples, tuning, **record), batcher.plain(0, min(examples.train_end, 13))
        )
