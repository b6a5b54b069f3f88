"""The one training loop, for every network."""

import logging
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import torch
from msgspec import Meta
from torch import Tensor, nn

from namelore.core.errors import NameloreError
from namelore.core.kernels import Array
from namelore.core.settings import Chance, Count, Epochs, Rate
from namelore.learning.course import course
from namelore.learning.examples import Examples
from namelore.learning.tuning import Tuning, tune
from namelore.neural.batches import Batch, Batcher
from namelore.neural.muon import Muon
from namelore.runtime.model import Candidates

log = logging.getLogger(__name__)

_WARN = 1
"""PyTorch's mode in which it repeats exactly where it can, and warns where it cannot."""
FEWEST_STEPS = 300


@dataclass(frozen=True)
class Schedule:
    epochs: Epochs | None = None
    """By default, `passes` for half a million labelled tokens, and more for fewer."""
    passes: Annotated[float, Meta(gt=0, le=100)] = 12.0
    batch: Count | None = None
    """Tokens in a step. By default, more for a larger corpus."""
    rate: Rate = 4e-3
    """AdamW's. Muon's is twice that."""
    decay: Chance = 0.05
    clip: Annotated[float, Meta(gt=0)] | None = None
    checks: tuple[Chance, ...] = (0.125, 0.25, 0.5)
    """The shares of training after which dev text is scored, for the log."""
    threads: Count = 1
    """On a CPU. Small networks gain nothing from more, and a fixed count makes a seed repeat anywhere."""

    def plan(self, examples: Examples) -> tuple[int, int]:
        """(steps, batch). Silver text is plentiful and says less, so it is passed over only a few times."""
        tokens = int(np.diff(examples.sentences)[examples.training_sentences(True)].sum())
        gold = max(examples.train_end - examples.silver_end, 1)
        batch = self.batch or int(min(max(3 * math.sqrt(tokens), 256), 2048))
        for_gold = min(max(self.passes * (gold / 500_000) ** -0.3, 3), 100) * gold
        for_silver = (
            min(4 * (examples.silver_end / 100_000) ** -0.25, 20) * examples.silver_end
            if examples.silver_end
            else 0
        )
        epochs = self.epochs or (for_gold + for_silver) / tokens
        return max(round(epochs * tokens / batch), 1 if self.epochs else FEWEST_STEPS), batch


class Learner(nn.Module, ABC):
    """A network, with the code that feeds it a batch."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """Summed over the batch."""

    @abstractmethod
    def candidates(self, batch: Batch) -> Candidates: ...

    def hidden_matrices(self) -> list[Tensor]:
        """The weights that learn by Muon. The others learn by AdamW."""
        return []

    def own_rates(self) -> dict[Tensor, float]:
        """The weights that do not learn at the schedule's rate."""
        return {}

    def step(self, pace: float) -> None:
        """Update whatever the optimisers do not hold. `pace` scales the learning rate."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)


@contextmanager
def repeatable(seed: int, threads: int) -> Iterator[None]:
    """Seed PyTorch and fix its threads, and afterwards leave them as the caller had them."""
    own_threads, strictness = torch.get_num_threads(), torch.get_deterministic_debug_mode()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        torch.set_num_threads(threads)
        if torch.cuda.is_available():
            torch.set_deterministic_debug_mode(max(strictness, _WARN))
        try:
            yield
        finally:
            torch.set_num_threads(own_threads)
            if torch.cuda.is_available():
                torch.set_deterministic_debug_mode(strictness)


def _optimisers(learner: Learner, schedule: Schedule) -> tuple[torch.optim.AdamW, Muon]:
    muon = Muon(learner.hidden_matrices(), 2 * schedule.rate)
    hidden, own_rates, by_rate = set(muon.matrices), learner.own_rates(), defaultdict(list)
    for weights in learner.parameters():
        if weights.requires_grad and weights not in hidden:
            by_rate[own_rates.get(weights, schedule.rate)].append(weights)
    groups = [{"params": members, "lr": rate} for rate, members in by_rate.items()]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=schedule.decay, fused=True), muon


def _differentiate(learner: Learner, batch: Batch) -> None:
    try:
        loss = learner.loss(batch)
        loss.backward()  # type: ignore[no-untyped-call]
    except torch.OutOfMemoryError as error:
        raise NameloreError(
            'The GPU is out of memory. Lower "schedule.batch" in --config, or set CUDA_VISIBLE_DEVICES="".'
        ) from error
    if not loss.isfinite():
        raise NameloreError('Training has diverged. Lower "schedule.rate" in --config.')


def train(
    learner: Learner, batcher: Batcher, schedule: Schedule, precision: float | None
) -> tuple[Tuning, dict[str, Any]]:
    """Fit the learner, on a GPU if there is one. Return its tuning, and a record for the manifest."""
    examples = batcher.examples
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU"
    if torch.cuda.is_available():
        log.info("Training on %s", device)
        learner.cuda()
    steps, size = schedule.plan(examples)
    optimiser, muon = _optimisers(learner, schedule)
    rates = [group["lr"] for group in optimiser.param_groups]

    @torch.no_grad()
    def judge() -> Tuning:
        learner.eval()
        tuning = tune(
            examples, lambda first, beyond: learner.candidates(batcher.plain(first, beyond)), precision
        )
        learner.train()
        if tuning.f1 is not None:
            log.info(
                "%3.0f%%: F1 %.1f on %s text",
                100 * done / steps,
                100 * tuning.f1,
                "held-out" if examples.holds_out else "dev",
                extra={"f1": tuning.f1},
            )
        return tuning

    checks = {round(steps * share) for share in schedule.checks}
    learner.train()
    for done, batch, tunes in course(examples, steps, lambda sentences: batcher.epoch(sentences, size)):
        pace = min(done / min(50, steps / 10), 1 - (done - 1) / steps)
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * pace
        optimiser.zero_grad()
        _differentiate(learner, batch)
        if schedule.clip:
            nn.utils.clip_grad_norm_(learner.parameters(), schedule.clip)
        optimiser.step()
        muon.step(pace)
        learner.step(pace)
        if tunes:
            tuning = judge()
        elif done in checks:
            judge()
    learner.cpu().eval()
    return tuning, {"steps": steps, "batch": size, "device": device}
