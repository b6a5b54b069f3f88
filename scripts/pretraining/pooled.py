"""One `fast` network for many corpora whose labels disagree.

The network has one set of labels. A gold span may have any of those that its own label can stand for, and an
unmarked span any that its corpus leaves unmarked, so the loss is that of their summed probability. A second
classifier, which is not kept, tells each corpus's own labels apart, so that the states hold finer types too.
"""

from dataclasses import asdict, dataclass, replace

import numpy as np
import torch
from torch.nn import functional

from namelore.core.kernels import offsets_of, ranges
from namelore.decode.candidates import Calibration
from namelore.features.channels import Channels
from namelore.features.label_prior import index_prior
from namelore.gazetteer.live import Gazetteer
from namelore.models.base import ModelData, ModelMetadata
from namelore.models.fast.model import FastModel
from namelore.models.fast.settings import FastConfig
from namelore.models.fast.training.features import build_features
from namelore.models.fast.training.fit import FastLearner
from namelore.models.fast.training.layout import LayoutBatcher
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.tagger import Tagger
from namelore.rescoring.rescorer import general_rescorer
from namelore.training.dataset import Dataset, build_dataset
from namelore.training.gold import label_of
from namelore.training.inputs import TrainingData
from namelore.training.made_up import make_up
from namelore.training.neural.loop import repeatable, train

from .corpora import LABELS, SHOWN, qualified

LONGEST = 30
UNMARKED = {"MISC": 0.25, "DATE": 0.95, "MONEY": 0.95, "PERCENT": 0.95, "NORP": 0.9}
"""How much a label's probability counts on a span that a corpus may have left unmarked. For others, 0.7.

At 1, nothing would keep a model from putting such a label on any stretch of that corpus.
"""


@dataclass(frozen=True)
class PooledDataset(Dataset):
    corpus_of: np.ndarray
    """For each token."""
    repeats: np.ndarray
    """For each corpus."""

    def training_sentences(self, with_held_out):
        count = self.sentences.searchsorted(self.train_end)
        return np.repeat(np.arange(count), self.repeats[self.corpus_of[self.sentences[:count]]])


class PooledLearner(FastLearner):
    def __init__(self, dataset, own_labels, corpora, *others):
        super().__init__(dataset, *others)
        self.longest, numbers = LONGEST, {corpus.name: number for number, corpus in enumerate(corpora)}
        parts = [label.partition(":")[::2] for label in own_labels]
        self.corpus_of_label = np.array([numbers[name] for name, _ in parts])
        marked = [
            [each in corpora[numbers[name]].meaning(label) for each in LABELS] + [False]
            for name, label in parts
        ]
        unmarked = [
            [(each not in corpus.complete.split()) * UNMARKED.get(each, 0.7) for each in LABELS] + [1]
            for corpus in corpora
        ]
        self.allowed = np.array(
            [*marked, *unmarked, [0] * len(LABELS) + [1], [1] * (len(LABELS) + 1)], np.float32
        )
        self.types = torch.nn.Linear(2 * self.settings.network.width, len(own_labels))

    def span_loss(self, batch, output):
        (starts, ends), unknown = output.spans.T, offsets_of(batch.unknown)
        labels = label_of(batch.gold, starts, ends, -1)
        rows = np.where(
            labels < 0, len(self.corpus_of_label) + self.dataset.corpus_of[batch.tokens[starts]], labels
        )
        is_named = np.zeros(len(batch.opens), np.bool_)
        is_named[ranges(batch.gold.starts, batch.gold.ends)] = True
        named = offsets_of(is_named)
        rows[(labels < 0) & (named[ends] > named[starts])] = -2  # It overlaps a name, so it is none.
        rows[(labels < 0) & (unknown[ends] > unknown[starts])] = -1
        return (
            -(output.logits.log_softmax(1) + self.tensor(np.log(self.allowed[rows] + 1e-30)))
            .logsumexp(1)
            .sum()
        )

    def token_loss(self, batch, output):
        gold = batch.gold
        edges = output.active.searchsorted(np.c_[gold.starts, gold.ends - 1].ravel())
        logits = self.types(
            output.states.index_select(0, self.tensor(edges)).view(-1, self.types.in_features)
        )
        is_foreign = self.corpus_of_label != self.corpus_of_label[gold.labels, None]
        logits = logits.masked_fill(self.tensor(is_foreign), -1e4)
        return functional.cross_entropy(logits, self.tensor(gold.labels), reduction="sum")


def fit_pooled(corpora, lists, substitutes, settings, seed=0):
    """A tagger with every label shown. The `substitutes` are names under the labels of the last corpus."""
    own = [[qualified(corpus, document) for document in corpus.documents] for corpus in corpora]
    made_up = [make_up(documents, 1, seed)[0] for documents in own]
    labels = sorted(
        {e.label for documents in own for document in documents for e in document.entities} - {""}
    )
    data = TrainingData(tuple(labels), [each for documents in own for each in documents], lists=lists)
    substitutes = [qualified(corpora[-1], each) for each in substitutes]
    built = build_dataset(
        data, None, substitutes, [[each for part in made_up for each in part]], with_prior=False
    )

    owners = [*range(len(corpora)), *range(len(corpora)), len(corpora) - 1]
    corpus_of = np.repeat(
        np.repeat(owners, list(map(len, [*own, *made_up, substitutes]))), np.diff(built.tokens.text_firsts)
    )
    shift, channels = len(LABELS) - len(labels), Channels(LABELS, built.channels.lists)
    lists = [
        index.with_sources(replace(s, channel=s.channel + shift) for s in index.sources)
        for index in built.lists
    ]
    changes = {
        "tuning": built.tuning[:0],
        "matches": built.matches._replace(channels=built.matches.channels + shift),
        "lists": lists,
        "corpus_of": corpus_of.astype(np.int16),
        "repeats": np.array([corpus.repeats for corpus in corpora]),
    }
    dataset = PooledDataset(**vars(built) | changes)
    batcher = LayoutBatcher(
        dataset, settings.noise, settings.layout, seed
    )  # It swaps names by their own labels.
    dataset = batcher.dataset = replace(dataset, channels=channels)
    features = build_features(dataset, settings.features, None)
    with repeatable(seed, settings.schedule.threads):
        learner = PooledLearner(dataset, labels, corpora, features, settings, batcher.random)
        _, record = train(learner, batcher, settings.schedule, None)
        shares = np.array(
            [
                0.95 if label in (*SHOWN, "EVENT", "MISC", "NORP", "PRODUCT", "WORK") else 0.4
                for label in LABELS
            ],
            np.float32,
        )
        arrays = (
            learner.export()
            | general_rescorer()._replace(calibration=Calibration(), capital_shares=shares).to_arrays()
        )
    record |= {"tokens": dataset.train_end, "settings": asdict(settings)}
    config = asdict(FastConfig(settings.network, LONGEST))
    metadata = ModelMetadata("fast", channels, "flat", variants=True, training=record)
    model = FastModel(ModelData(metadata, index_prior([], np.empty(0, np.int64)), (), config, arrays))
    return Tagger(model, Gazetteer(lists), DecodeOptions("flat", 0.5))
