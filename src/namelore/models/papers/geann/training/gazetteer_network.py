"""The gazetteer network (Lin et al. 2019, section 3), which classifies a string without its context."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import torch
from torch import Tensor, nn

from namelore.core.settings import Amount, Share, Size
from namelore.models.sentence.training.inputs import Tensors, WordCharEncoder, Words
from namelore.models.sentence.training.recurrent import BiLSTM, by_start, last_of, running_mean
from namelore.training.neural.dropout import Dropout
from namelore.training.schedule import Schedule


@dataclass(frozen=True)
class GazetteerSettings:
    words: Words = Words(embedding=32, letter_hidden=48, forget=0.5)
    hidden: Size = 48
    """The width of each direction of its BiLSTM."""
    utterance: Size = 48
    """The width of a name's vector, u in the paper."""
    dropout: Share = 0.1
    """Dropout on each token's input."""
    most_names: Annotated[int, msgspec.Meta(ge=1)] = 100_000
    """Longer lists are sampled: each label gets an equal share, and a name of n tokens has weight 1/n³."""
    negatives: Amount = 0.3
    """Strings in no list, for each name. 0 is equation 5 as printed."""
    frozen: bool = True
    """Whether its weights are frozen while the span network is trained."""
    schedule: Schedule = Schedule(rate=8e-3, clip=5.0)


def _pooled(states: Tensor) -> Tensor:
    """[first; mean; last] of one direction's states, for the prefix that ends at each token."""
    return torch.cat([states[:, :1].expand_as(states), running_mean(states), states], 2)


class GazetteerNetwork(nn.Module):
    """A BiLSTM over the string alone, then equation 1 for its vector u, and equation 4."""

    def __init__(self, words: WordCharEncoder, settings: GazetteerSettings, labels: int) -> None:
        super().__init__()
        self.words, self.dropout = words, Dropout(settings.dropout)
        self.reader = BiLSTM(words.width, settings.hidden)
        self.rightward = nn.Linear(3 * settings.hidden, settings.utterance)
        self.leftward = nn.Linear(3 * settings.hidden, settings.utterance, bias=False)
        self.output = nn.Linear(settings.utterance, labels)

    def forward(self, feed: Tensors) -> dict[str, Tensor]:
        """Classify each row of a padded batch as one string."""
        lengths = feed["lengths"]
        passes = self.reader.passes(self.dropout(self.words(feed)), lengths)
        rightward, leftward = (last_of(_pooled(states), lengths) for states in passes)
        logits = self.output((self.rightward(rightward) + self.leftward(leftward)).relu())
        return {"logits": logits, "chances": logits.sigmoid()}

    def of_every_span(self, feed: Tensors, longest: int) -> Tensor:
        """u for each span of a padded batch, as (cell, width - 1, utterance)."""
        rightward, leftward = self.reader.span_passes(self.dropout(self.words(feed)).flatten(0, 1), longest)
        total: Tensor = self.rightward(_pooled(rightward)) + by_start(self.leftward(_pooled(leftward)))
        return total.relu()


class Utterances(nn.Module):
    """The graph that hands each span's u to the span network, with what equation 4 makes of it."""

    def __init__(self, network: GazetteerNetwork, longest: int, frozen: bool) -> None:
        super().__init__()
        self.network, self.longest, self.frozen = network.requires_grad_(not frozen), longest, frozen
        self.width = network.output.in_features + 2 * network.output.out_features

    def train(self, mode: bool = True) -> "Utterances":
        return super().train(mode and not self.frozen)

    def forward(self, feed: Tensors) -> dict[str, Tensor]:
        vectors = self.network.of_every_span(feed, self.longest)
        logits = self.network.output(vectors)
        # Scaled to about the size of the region encoder's output at the start of training.
        return {"utterances": torch.cat([vectors / 3, logits / 3, 4 * logits.sigmoid()], 2)}
