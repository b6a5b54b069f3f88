"""A span's probability as a product of decisions about its tokens, which a span classifier then corrects.

A classifier over whole spans needs many examples, since each teaches it about one width and one label. The
decisions about tokens are linear in the encoder's states and shared by all widths, and those about boundaries
by all labels, so a hundred sentences are enough for them.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from namelore.models.papers.geann.training.network import RegionNetwork
from namelore.models.sentence.training.inputs import Tensors
from namelore.models.sentence.training.recurrent import pick, running_mean, span_ends

_LEAST_DOUBT = 1e-4
"""Keeps the logarithm of NIL's probability finite."""


class TokenScorer(nn.Module):
    """P(span, label) = P(starts at first) P(goes on after each token but last) P(ends at last) P(label).

    P(label) is a softmax of the mean of the tokens' scores.
    """

    def __init__(self, width: int, labels: int) -> None:
        super().__init__()
        self.boundaries, self.labels = nn.Linear(width, 3), nn.Linear(width, labels)

    def forward(self, cells: Tensor, longest: int) -> Tensor:
        """From (cell, width) to log-probabilities of (cell, width - 1, label), with NIL last."""
        ends = span_ends(cells, longest)
        starts, goes_on, stops = pick(-functional.softplus(-self.boundaries(cells)), ends).chunk(3, 2)
        is_name = starts[:, :1] + goes_on.cumsum(1) - goes_on + stops - _LEAST_DOUBT
        labels = running_mean(pick(self.labels(cells), ends)).log_softmax(2)
        return torch.cat([is_name + labels, (1 - is_name.exp()).log()], 2)


class FewLabelNetwork(nn.Module):
    """The span classifier adds what single tokens cannot tell, such as which start goes with which end."""

    def __init__(self, regions: RegionNetwork, labels: int) -> None:
        super().__init__()
        self.regions, self.tokens = regions, TokenScorer(regions.inputs.width, labels)
        for weights in (*self.tokens.parameters(), *regions.output.parameters()):
            nn.init.zeros_(weights)

    def forward(self, feed: Tensors) -> dict[str, Tensor]:
        """As `RegionNetwork`."""
        inputs = self.regions.inputs(feed)
        logits = self.tokens(inputs.flatten(0, 1), self.regions.longest) + self.regions.logits(inputs, feed)
        return {"logs": logits.log_softmax(2)}
