"""`lstm-crf` (Lample et al. 2016): a BiLSTM under a first-order chain. It learns outer names only."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from namelore.core.kernels import offsets_of
from namelore.core.settings import Size
from namelore.decode import chain
from namelore.decode.spans import select
from namelore.models.papers.lstm_crf.model import LstmCrfModel
from namelore.models.sentence.featuriser import Feed
from namelore.models.sentence.model import SentenceModel
from namelore.models.sentence.training.fit import (
    GoldBatch,
    SentenceLearner,
    SentenceSettings,
    configure_sentence_model,
    fit_sentence_model,
)
from namelore.models.sentence.training.graphs import as_arrays
from namelore.models.sentence.training.inputs import Tensors, TokenInputs
from namelore.models.sentence.training.recurrent import BiLSTM
from namelore.training.dataset import Dataset
from namelore.training.inputs import TrainOptions


@dataclass(frozen=True)
class ChainSettings(SentenceSettings):
    hidden: Size = 100
    """The width of each direction of the BiLSTM."""


def settings_of(options: TrainOptions) -> ChainSettings:
    return configure_sentence_model(options, ChainSettings(dropout=0.5))


def fit(dataset: Dataset, options: TrainOptions, settings: ChainSettings) -> SentenceModel:
    return fit_sentence_model(dataset, options, settings, ChainLearner)


class ChainNetwork(nn.Module):
    def __init__(self, inputs: TokenInputs, hidden: int, labels: int) -> None:
        super().__init__()
        self.inputs, self.context = inputs, BiLSTM(inputs.width, hidden)
        self.output = nn.Sequential(
            nn.Linear(2 * hidden, hidden), nn.Tanh(), nn.Linear(hidden, 2 * labels + 1)
        )
        self.weights = nn.Parameter(torch.zeros(len(chain.bio_chain(labels).grams)))

    def forward(self, feed: Tensors) -> dict[str, Tensor]:
        """`emissions` is (cell, tag)."""
        states = self.context(self.inputs(feed), feed["lengths"])
        return {"emissions": self.output(states.flatten(0, 1)), "transitions": self.weights.clone()}


class ChainLearner(SentenceLearner):
    model, is_limited = LstmCrfModel, False

    def __init__(self, options: TrainOptions, dataset: Dataset, settings: ChainSettings) -> None:
        super().__init__(options, dataset, settings)
        self.graphs["network"] = ChainNetwork(self.inputs, settings.hidden, self.labels)

    def batch_loss(self, feed: Feed, target: GoldBatch) -> Tensor:
        (padded, gold, unknown), output = target, self.run("network", feed)
        cells, outer = padded.cells(), gold.take(select(gold, np.arange(len(gold.starts)), "flat"))
        output["emissions"] = output["emissions"][self.tensor(cells)]
        scores, weights = as_arrays(output).values()
        tags = chain.tags_of(outer, len(unknown), unknown)[cells]
        losses, *gradients = chain.loss(
            chain.bio_chain(self.labels), scores, weights, offsets_of(padded.lengths), tags
        )
        return self.with_gradients(float(losses.sum()), list(output.values()), gradients)
