"""`transition` (Wang et al. 2018): shift-reduce, with LSTMs over the buffer, the stack and the actions.

Tagging takes one step at a time. Training knows every action beforehand, so it composes all trees of one
height at once, and then runs the stack LSTM once for each depth: a tree's state follows from the one beneath.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from namelore.core.kernels import Ints, offsets_of
from namelore.core.settings import Size
from namelore.models.papers.transition.model import TransitionModel
from namelore.models.papers.transition.system import ParserState, action_count, oracle, pad_actions
from namelore.models.sentence.featuriser import Feed
from namelore.models.sentence.model import SentenceModel
from namelore.models.sentence.training.fit import (
    GoldBatch,
    SentenceLearner,
    SentenceSettings,
    configure_sentence_model,
    fit_sentence_model,
)
from namelore.models.sentence.training.inputs import Tensors, TokenInputs
from namelore.models.sentence.training.recurrent import LSTM, arange, pick, reverse_rows
from namelore.training.dataset import Dataset
from namelore.training.inputs import TrainOptions
from namelore.training.neural.dropout import Dropout


@dataclass(frozen=True)
class TransitionSettings(SentenceSettings):
    tree: Size = 96
    """The width of a tree's vector."""
    hidden: Size = 128
    """The width of the stack and buffer LSTMs."""
    history: Size = 24
    """The width of the LSTM over past actions."""


def settings_of(options: TrainOptions) -> TransitionSettings:
    return configure_sentence_model(options, TransitionSettings())


def fit(dataset: Dataset, options: TrainOptions, settings: TransitionSettings) -> SentenceModel:
    return fit_sentence_model(dataset, options, settings, TransitionLearner)


class BufferEncoder(nn.Module):
    """Encodes the tokens and the buffer, which do not depend on the actions."""

    def __init__(self, inputs: TokenInputs, settings: TransitionSettings, actions: nn.Embedding) -> None:
        super().__init__()
        self.inputs, self.actions = inputs, actions
        self.leaf = nn.Linear(inputs.width, settings.tree)
        self.buffer = LSTM(inputs.width, settings.hidden, batch_first=True)

    def forward(self, feed: Tensors) -> dict[str, Tensor]:
        """`leaves` has each token as a tree. `buffers` has the state after each number of shifts."""
        inputs, lengths = self.inputs(feed), feed["lengths"]
        buffers = reverse_rows(self.buffer(reverse_rows(inputs, lengths))[0], lengths)
        buffers = buffers * (arange(inputs.shape[1], inputs) < lengths[:, None]).unsqueeze(2)
        return {
            "leaves": self.leaf(inputs).tanh(),
            "buffers": torch.cat([buffers, torch.zeros_like(buffers[:, :1])], 1),
            "actions": self.actions.weight.clone(),
        }


class ParserStep(nn.Module):
    def __init__(self, settings: TransitionSettings, labels: int) -> None:
        super().__init__()
        count, tree, hidden = action_count(labels), settings.tree, settings.hidden
        self.actions = nn.Embedding(count, settings.history)
        self.composers = nn.Linear(2 * tree, (count - 1) * tree)
        self.stack, self.history = nn.LSTMCell(tree, hidden), LSTM(settings.history, settings.history)
        self.output = nn.Sequential(
            Dropout(settings.dropout / 2),
            nn.Linear(2 * hidden + settings.history, hidden),
            nn.ReLU(),
            nn.Linear(hidden, count),
        )

    def compose(self, actions: Tensor, left: Tensor, right: Tensor) -> Tensor:
        """Each action but SHIFT has its own layer. Under UNARY the left child is zeros."""
        options = self.composers(torch.cat([left, right], 1)).view(right.shape[0], -1, right.shape[1])
        chosen = arange(right.shape[0], right) * options.shape[1] + (actions - 1).clamp(min=0)
        return pick(options, chosen).tanh()

    def forward(self, feed: Tensors) -> dict[str, Tensor]:
        """Take an action, and score the next. An LSTM's state is (sentence, 2, width): output and cell."""
        action, below, past = feed["action"], feed["below"], feed["past"].transpose(0, 1).contiguous()
        tree = torch.where(
            action[:, None] == 0, feed["leaf"], self.compose(action, feed["left"], feed["right"])
        )
        stack = self.stack(tree, (below[:, 0], below[:, 1]))
        recent, history = self.history(self.actions(action)[None], (past[:1], past[1:]))
        return {
            "tree": tree,
            "stack": torch.stack(stack, 1),
            "history": torch.cat(history).transpose(0, 1),
            "logits": self.output(torch.cat([feed["buffer"], stack[0], recent[0]], 1)),
        }


def _by_level(levels: Ints) -> tuple[list[Ints], Ints]:
    """The items of each level, and each item's place when the levels are laid end to end."""
    order = np.argsort(levels, kind="stable")
    return np.split(order, offsets_of(np.bincount(levels))[1:-1]), np.argsort(order)


class TransitionLearner(SentenceLearner):
    model, is_limited = TransitionModel, False

    def __init__(self, options: TrainOptions, dataset: Dataset, settings: TransitionSettings) -> None:
        super().__init__(options, dataset, settings)
        self.graphs["step"] = self.parser_step = ParserStep(settings, self.labels)
        self.graphs["network"] = BufferEncoder(self.inputs, settings, self.parser_step.actions)

    def batch_loss(self, feed: Feed, target: GoldBatch) -> Tensor:
        """Cross-entropy of the oracle's next action among the legal ones, except after an unknown token."""
        padded, gold, unknown = target
        count = len(padded.lengths)
        mentions = np.c_[gold.starts % padded.width, (gold.ends - 1) % padded.width + 1, gold.labels]
        rows = np.split(mentions, gold.starts.searchsorted(np.arange(1, count) * padded.width))
        pairs = zip(padded.lengths.tolist(), rows, strict=True)
        actions = pad_actions([oracle(length, row.tolist(), self.labels) for length, row in pairs])

        parser, legal, depths = ParserState(padded.lengths, self.labels), [], []
        heights = np.zeros_like(parser.actions)
        for step, taken in enumerate(actions[:-1], 1):
            parser.apply(taken)
            children = np.maximum(heights[step - 1], heights[parser.left[step], np.arange(count)])
            heights[step] = (children + 1) * (taken > 0)
            legal.append(parser.legal())
            depths.append(parser.depths)
        # A tree is pushed at each step, until its sentence ends. Tree 0 is the empty stack.
        steps, row = np.nonzero(parser.ends[1 : len(actions)] <= padded.lengths)
        numbers = np.zeros_like(heights)
        numbers[steps + 1, row] = np.arange(len(row)) + 1
        made, shifted = actions[steps, row], parser.ends[steps + 1, row]
        cells = row * padded.width + shifted - 1

        encoded = self.run("network", feed)
        left, below = (numbers[links[steps + 1, row], row] for links in (parser.left, parser.below))
        trees = self._trees(
            encoded["leaves"], cells, made, left, numbers[steps, row], heights[steps + 1, row]
        )
        states = [
            pick(encoded["buffers"], self.tensor(cells + row + 1)),
            self._stacks(trees, below, np.array(depths)[steps, row]),
            pick(
                self.parser_step.history(self.parser_step.actions(self.tensor(actions)))[0],
                self.tensor(steps * count + row),
            ),
        ]
        logits = self.parser_step.output(torch.cat(states, 1))
        logits = logits.masked_fill(self.tensor(~np.array(legal)[steps, row]), -torch.inf)
        following = np.where(unknown[cells], -1, actions[steps + 1, row])
        return functional.cross_entropy(logits, self.tensor(following), ignore_index=-1, reduction="sum")

    def _trees(
        self, leaves: Tensor, cells: Ints, made: Ints, left: Ints, right: Ints, heights: Ints
    ) -> Tensor:
        """The vector of each tree. `left` and `right` count trees from 1."""
        (tokens, *levels), places = _by_level(heights)
        places = np.r_[0, places + 1]
        table = functional.pad(pick(leaves, self.tensor(cells[tokens])), (0, 0, 1, 0))
        for level in levels:
            children = pick(table, self.tensor(places[np.stack([left[level], right[level]])]))
            table = torch.cat([table, self.parser_step.compose(self.tensor(made[level]), *children)])
        return pick(table, self.tensor(places[1:]))

    def _stacks(self, trees: Tensor, below: Ints, depths: Ints) -> Tensor:
        """The stack LSTM's output with each tree on top. `below` counts trees from 1."""
        levels, places = _by_level(depths - 1)
        inputs = pick(trees, self.tensor(np.concatenate(levels))).split(list(map(len, levels)))  # type: ignore[no-untyped-call]
        outputs, state, first = [], None, 0
        for level, pushed in zip(levels, inputs, strict=True):
            if state is not None:
                beneath = self.tensor(places[below[level] - 1] - first)
                first += len(state[0])
                state = tuple(part.index_select(0, beneath) for part in state)
            state = cast(tuple[Tensor, ...], self.parser_step.stack(pushed, state))
            outputs.append(state[0])
        return pick(torch.cat(outputs), self.tensor(places))
