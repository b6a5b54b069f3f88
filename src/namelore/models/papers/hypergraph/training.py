"""`hypergraph` (Wang and Lu 2018): a segmental hypergraph, scored by BiLSTMs over words and over spans."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from namelore.core.settings import Amount, Size
from namelore.models.papers.hypergraph.inference import Edges, edges_of, inside
from namelore.models.papers.hypergraph.model import HypergraphModel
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
from namelore.models.sentence.training.recurrent import BiLSTM, by_start
from namelore.training.dataset import Dataset
from namelore.training.inputs import TrainOptions
from namelore.training.neural.dropout import Dropout


@dataclass(frozen=True)
class HypergraphSettings(SentenceSettings):
    hidden: Size = 128
    """The width of each direction of the word BiLSTM."""
    span_hidden: Size = 48
    """The width of each direction of the span BiLSTM."""
    false_alarm: Amount = 1.0
    """The softmax margin for opening a mention where the gold has none."""
    miss: Amount = 1.5
    """The margin for opening none where the gold has one."""


def settings_of(options: TrainOptions) -> HypergraphSettings:
    return configure_sentence_model(options, HypergraphSettings())


def fit(dataset: Dataset, options: TrainOptions, settings: HypergraphSettings) -> SentenceModel:
    return fit_sentence_model(dataset, options, settings, HypergraphLearner)


class HypergraphNetwork(nn.Module):
    """Scores the edges: opening by the first word, closing by the span, onward by it and the next wider."""

    def __init__(self, inputs: TokenInputs, settings: HypergraphSettings, labels: int, longest: int) -> None:
        super().__init__()
        width, span = 2 * settings.hidden, settings.span_hidden
        self.inputs, self.longest, self.dropout = inputs, longest, Dropout(settings.dropout / 2)
        self.context = BiLSTM(inputs.width, settings.hidden)
        self.narrow, self.spans = nn.Linear(width, span), BiLSTM(span, span)
        self.open, self.score = nn.Linear(width, labels), nn.Linear(2 * span, 3 * labels)
        nn.init.constant_(self.open.bias, -3.0)

    def forward(self, feed: Tensors) -> dict[str, Tensor]:
        states = self.dropout(self.context(self.inputs(feed), feed["lengths"])).flatten(0, 1)
        rightward, leftward = self.spans.span_passes(self.narrow(states), self.longest)
        closing, leaving, entering = self.score(torch.cat([rightward, by_start(leftward)], 2)).chunk(3, 2)
        onward = leaving + torch.cat([entering[:, 1:], entering[:, :1]], 1)  # the widest never goes on
        return Edges(self.open(states).unsqueeze(1), onward, closing)._asdict()


class HypergraphLearner(SentenceLearner):
    model = HypergraphModel

    def __init__(self, options: TrainOptions, dataset: Dataset, settings: HypergraphSettings) -> None:
        super().__init__(options, dataset, settings)
        self.settings = settings
        self.graphs["network"] = HypergraphNetwork(
            self.inputs, settings, self.labels, self.featuriser.longest
        )

    def batch_loss(self, feed: Feed, target: GoldBatch) -> Tensor:
        """The softmax-margin loss, over the starts whose mentions are known."""
        longest, (padded, gold, unknown), output = self.featuriser.longest, target, self.run("network", feed)
        gold = gold.take(gold.ends - gold.starts <= longest)
        mentions = np.zeros((len(unknown), longest, self.labels), np.bool_)
        mentions[gold.starts, gold.ends - gold.starts - 1, gold.labels] = True
        taken, scores = edges_of(mentions), Edges(**as_arrays(output))
        margins = np.where(taken.opening, -self.settings.miss, self.settings.false_alarm).astype(np.float32)
        scores = scores._replace(opening=scores.opening + margins)
        logs, probabilities = inside(scores, padded.fits(longest) & ~unknown[:, None])
        value = logs.sum() - sum(score[path].sum() for score, path in zip(scores, taken, strict=True))
        return self.with_gradients(
            float(value), list(output.values()), list(map(np.subtract, probabilities, taken))
        )
