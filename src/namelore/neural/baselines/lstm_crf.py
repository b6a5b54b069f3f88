"""`lstm-crf` (Lample et al. 2016): a BiLSTM under a first-order chain. It learns outer names only."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from namelore.core.kernels import offsets_of
from namelore.core.settings import Size
from namelore.decode import chain
from namelore.decode.spans import select
from namelore.learning.examples import Examples
from namelore.learning.job import Job
from namelore.neural.staged.learner import Lesson, Settings, StagedLearner, configure_stages, fit_stages
from namelore.neural.staged.recurrent import BiLSTM
from namelore.neural.staged.stages import as_arrays
from namelore.neural.staged.words import Tensors, TokenInputs
from namelore.runtime.staged.heads import bio_chain
from namelore.runtime.staged.model import StagedModel
from namelore.runtime.staged.reading import Feed


@dataclass(frozen=True)
class ChainSettings(Settings):
    hidden: Size = 100


def settings_of(job: Job) -> ChainSettings:
    return configure_stages(job, ChainSettings(dropout=0.5))


def fit(job: Job, settings: ChainSettings) -> StagedModel:
    return fit_stages(job, settings, ChainLearner)


class ChainNetwork(nn.Module):
    def __init__(self, inputs: TokenInputs, hidden: int, labels: int) -> None:
        super().__init__()
        self.inputs, self.context = inputs, BiLSTM(inputs.width, hidden)
        self.output = nn.Sequential(
            nn.Linear(2 * hidden, hidden), nn.Tanh(), nn.Linear(hidden, 2 * labels + 1)
        )
        self.weights = nn.Parameter(torch.zeros(len(bio_chain(labels).grams)))

    def forward(self, feed: Tensors) -> dict[str, Tensor]:
        """`emissions` is (cell, tag)."""
        states = self.context(self.inputs(feed), feed["lengths"])
        return {"emissions": self.output(states.flatten(0, 1)), "transitions": self.weights.clone()}


class ChainLearner(StagedLearner):
    head, is_limited = "chain", False

    def __init__(self, job: Job, examples: Examples, settings: ChainSettings) -> None:
        super().__init__(job, examples, settings)
        self.stages["network"] = ChainNetwork(self.inputs, settings.hidden, self.labels)

    def lesson_loss(self, feed: Feed, lesson: Lesson) -> Tensor:
        (sheet, gold, unknown), output = lesson, self.run("network", feed)
        cells, outer = sheet.cells(), gold.take(select(gold, np.arange(len(gold.starts)), "flat"))
        output["emissions"] = output["emissions"][self.tensor(cells)]
        scores, weights = as_arrays(output).values()
        tags = chain.tags_of(outer, len(unknown), unknown)[cells]
        losses, *gradients = chain.loss(
            bio_chain(self.labels), scores, weights, offsets_of(sheet.lengths), tags
        )
        return self.with_gradients(float(losses.sum()), list(output.values()), gradients)
