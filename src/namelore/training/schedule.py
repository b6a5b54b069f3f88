"""How long training runs, and in what order it sees the text. The networks and the CRF share it."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, count, islice
from typing import Annotated, TypeVar

import numpy as np
from msgspec import Meta

from namelore.core.kernels import Ints
from namelore.core.progress import progress
from namelore.core.settings import Chance, Count, Epochs, Rate
from namelore.training.dataset import Dataset

AnyBatch = TypeVar("AnyBatch")

TUNED_AT = 0.75
"""The share of training after which held-out text is tuned on and then joins the rest."""
FEWEST_STEPS = 300


@dataclass(frozen=True)
class Schedule:
    """The section `[schedule]` of a network's configuration."""

    epochs: Epochs | None = None
    """Passes over the labelled text. By default they follow from `passes`."""
    passes: Annotated[float, Meta(gt=0, le=100)] = 12.0
    """Without `epochs`: the passes over half a million labelled tokens. A smaller corpus gets more."""
    batch: Count | None = None
    """Tokens in a step. By default, more for a larger corpus."""
    rate: Rate = 4e-3
    """AdamW's learning rate. Muon's is twice that."""
    decay: Chance = 0.05
    """The weight decay."""
    clip: Annotated[float, Meta(gt=0)] | None = None
    """The largest norm of the gradient."""
    checks: tuple[Chance, ...] = (0.125, 0.25, 0.5)
    """The shares of training after which dev text is scored, for the log."""
    threads: Count = 1
    """Threads on a CPU. Small networks gain nothing from more, and a fixed count makes a seed repeat. With an
    encoder the default is all cores.
    """

    def plan(self, dataset: Dataset) -> tuple[int, int]:
        """(steps, batch). Silver text is plentiful and says less, so unless trusted it gets few passes."""
        tokens = int(np.diff(dataset.sentences)[dataset.training_sentences(True)].sum())
        silver = 0 if dataset.trusts_silver else dataset.silver_end
        gold = max(dataset.train_end - silver, 1)
        batch = self.batch or int(min(max(3 * math.sqrt(tokens), 256), 2048))
        for_gold = min(max(self.passes * (gold / 500_000) ** -0.3, 3), 100) * gold
        for_silver = min(4 * (silver / 100_000) ** -0.25, 20) * silver if silver else 0
        epochs = self.epochs or (for_gold + for_silver) / tokens
        return max(round(epochs * tokens / batch), 1 if self.epochs else FEWEST_STEPS), batch


def training_steps(
    dataset: Dataset, steps: int, epoch: Callable[[Ints], Iterable[AnyBatch]]
) -> Iterator[tuple[int, AnyBatch, bool]]:
    """Each step's number from 1, its batch, and whether to tune after it. `epoch` batches some sentences."""

    def batches(with_held_out: bool) -> Iterator[AnyBatch]:
        sentences = dataset.training_sentences(with_held_out)
        return chain.from_iterable(epoch(sentences) for _ in count())

    tuned_at = math.ceil(steps * TUNED_AT) if dataset.holds_out else steps
    every = islice(chain(islice(batches(False), tuned_at), batches(True)), steps)
    with progress("Training", steps) as advance:
        for done, batch in enumerate(every, 1):
            yield done, batch, done == tuned_at
            advance(1)
