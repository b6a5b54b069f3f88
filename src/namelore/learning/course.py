"""The course of training, which the networks and the CRF share."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice
from typing import TypeVar

from namelore.core.kernels import Ints
from namelore.core.progress import progress
from namelore.learning.examples import Examples

Batch = TypeVar("Batch")

TUNED_AT = 0.75
"""The share of training after which held-out text is tuned on and then joins the rest."""


def course(
    examples: Examples, steps: int, epoch: Callable[[Ints], Iterable[Batch]]
) -> Iterator[tuple[int, Batch, bool]]:
    """Each step's number from 1, its batch, and whether to tune after it. `epoch` batches some sentences."""

    def batches(with_held_out: bool) -> Iterator[Batch]:
        sentences = examples.training_sentences(with_held_out)
        return chain.from_iterable(epoch(sentences) for _ in count())

    tuned_at = math.ceil(steps * TUNED_AT) if examples.holds_out else steps
    with progress("Training", steps) as advance:
        for done, batch in enumerate(
            islice(chain(islice(batches(False), tuned_at), batches(True)), steps), 1
        ):
            yield done, batch, done == tuned_at
            advance(1)
