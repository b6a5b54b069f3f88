"""A classifier over every span up to a limit (Lin et al. 2019, section 2).

Spans lie in a grid of (cell, width - 1), where a cell is the place of the span's first token in the batch.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from namelore.core.settings import Share, Size
from namelore.models.sentence.training.inputs import MatchEmbeddings, Tensors, TokenInputs
from namelore.models.sentence.training.recurrent import BiLSTM, arange, pick, running_mean, span_ends
from namelore.training.neural.dropout import Dropout


@dataclass(frozen=True)
class RegionShape:
    hidden: Size = 128
    """The width of each direction of the BiLSTM."""
    region: Size = 96
    """The width of a span's vector, s in the paper."""
    classifier: Size = 64
    """The width of the classifier's hidden layer."""
    attention: bool = True
    """Whether a span attends to its context (equations 2 and 3)."""
    dropout: Share = 0.25
    """Dropout on the BiLSTM's states and on a span's vector."""


class RegionEncoder(nn.Module):
    """Equation 1: s = MLP([first; mean; last]), the MLP being one layer. The caller applies its ReLU.

    A linear layer commutes with the mean, so its three blocks are applied to tokens and not to spans.
    """

    def __init__(self, width: int, region: int) -> None:
        super().__init__()
        self.first = nn.Linear(width, region)
        self.mean, self.last = nn.Linear(width, region, bias=False), nn.Linear(width, region, bias=False)

    def forward(self, cells: Tensor, longest: int) -> Tensor:
        ends = span_ends(cells, longest)
        means: Tensor = running_mean(pick(self.mean(cells), ends))
        return means + pick(self.last(cells), ends) + self.first(cells).unsqueeze(1)  # type: ignore[no-any-return]


class ContextAttention(nn.Module):
    """Equations 2 and 3: c sums the states outside the span, weighted by softmax(tanh(sΛh + Wh + b)).

    It gives c as the classifier's first layer reads it. That layer commutes with the sum, so it is applied to
    tokens and not to spans. A span that fills its sentence has no context and gets zeros.
    """

    def __init__(self, width: int, region: int, classifier: int) -> None:
        super().__init__()
        self.read = nn.Linear(width, classifier, bias=False)
        self.bilinear, self.linear = nn.Linear(width, region, bias=False), nn.Linear(width, 1)
        nn.init.zeros_(self.bilinear.weight)  # so that tanh does not start saturated

    def forward(self, regions: Tensor, states: Tensor, lengths: Tensor) -> Tensor:
        """regions is (cell, width - 1, region) and states (row, token, width)."""
        rows, tokens, longest = states.shape[0], states.shape[1], regions.shape[1]
        queries, keys = regions.reshape(rows, -1, regions.shape[2]), self.bilinear(states).transpose(1, 2)
        scores = (queries @ keys + self.linear(states).transpose(1, 2)).tanh()
        column = arange(tokens, states)
        start = column[:, None, None]
        outside = ((column < start) | (column > start + arange(longest, states)[:, None])).flatten(0, 1)
        # Scores lie between -1 and 1, so their exponentials need no shift.
        weights = scores.exp() * (outside & (column < lengths[:, None, None]))
        weights = weights / weights.sum(2, keepdim=True).clamp(min=0.1)
        contexts: Tensor = weights @ self.read(states)
        return contexts.view(rows * tokens, longest, -1)


class RegionNetwork(nn.Module):
    """`utterance` is the width of the gazetteer network's vectors, or 0."""

    def __init__(
        self, inputs: TokenInputs, shape: RegionShape, labels: int, longest: int, utterance: int
    ) -> None:
        super().__init__()
        width, region = 2 * shape.hidden, shape.region + utterance
        self.inputs, self.longest, self.has_gazetteer = inputs, longest, utterance > 0
        self.context, self.dropout = BiLSTM(inputs.width, shape.hidden), Dropout(shape.dropout)
        self.region = RegionEncoder(width, shape.region)
        self.match_embeddings = MatchEmbeddings(inputs.channels, shape.region) if inputs.channels else None
        self.attention = ContextAttention(width, region, shape.classifier) if shape.attention else None
        self.hidden = nn.Linear(region, shape.classifier)
        self.output = nn.Linear(shape.classifier, labels + 1)
        nn.init.constant_(self.output.bias[:-1], -4.0)

    def forward(self, feed: Tensors) -> dict[str, Tensor]:
        """`logs` is (cell, width - 1, label): log-probabilities, with NIL last."""
        return {"logs": self.logits(self.inputs(feed), feed).log_softmax(2)}

    def logits(self, inputs: Tensor, feed: Tensors) -> Tensor:
        """`inputs` is (row, token, width)."""
        states = self.dropout(self.context(inputs, feed["lengths"]))
        regions = self.region(states.flatten(0, 1), self.longest)
        if self.match_embeddings is not None:
            regions = self.match_embeddings(regions, feed["span_marks"])
        regions = regions.relu()
        if self.has_gazetteer:
            regions = torch.cat([regions, feed["utterances"]], 2)
        regions = self.dropout(regions)
        hidden = self.hidden(regions)
        if self.attention is not None:
            hidden = hidden + self.attention(regions, states, feed["lengths"])
        logits: Tensor = self.output(hidden.relu())
        return logits
