"""The one training loop, for every network."""

import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from namelore.core.errors import NameloreError
from namelore.core.kernels import Array
from namelore.decode.candidates import Candidates
from namelore.training.augmentation import Batch, Batcher
from namelore.training.calibration import Tuned, tune
from namelore.training.neural.muon import Muon
from namelore.training.schedule import Schedule, training_steps

log = logging.getLogger(__name__)

Tuner: TypeAlias = Callable[[float | None, str], Tuned]

_WARN = 1
"""PyTorch's mode in which it repeats exactly where it can, and warns where it cannot."""


class Learner(nn.Module, ABC):
    """A network, with the code that feeds it a batch."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """Summed over the batch."""

    @abstractmethod
    def candidates(self, batch: Batch) -> Candidates: ...

    def hidden_matrices(self) -> list[Tensor]:
        """The weights that Muon optimises. AdamW has the others."""
        return []

    def own_rates(self) -> dict[Tensor, float]:
        """The weights that have a learning rate other than the schedule's, with that rate."""
        return {}

    def step(self, rate_factor: float) -> None:
        """Update whatever the optimisers do not hold. `rate_factor` scales the learning rate."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)


@contextmanager
def repeatable(seed: int, threads: int) -> Iterator[None]:
    """Seed PyTorch and fix its threads, and afterwards leave them as the caller had them."""
    own_threads, determinism = torch.get_num_threads(), torch.get_deterministic_debug_mode()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        torch.set_num_threads(threads)
        if torch.cuda.is_available():
            torch.set_deterministic_debug_mode(max(determinism, _WARN))
        try:
            yield
        finally:
            torch.set_num_threads(own_threads)
            if torch.cuda.is_available():
                torch.set_deterministic_debug_mode(determinism)


def _optimisers(learner: Learner, schedule: Schedule) -> tuple[torch.optim.AdamW, Muon]:
    muon = Muon(learner.hidden_matrices(), 2 * schedule.rate)
    hidden, own_rates, by_rate = set(muon.matrices), learner.own_rates(), defaultdict(list)
    for weights in learner.parameters():
        if weights.requires_grad and weights not in hidden:
            by_rate[own_rates.get(weights, schedule.rate)].append(weights)
    groups = [{"params": members, "lr": rate} for rate, members in by_rate.items()]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=schedule.decay, fused=True), muon


def _backward(learner: Learner, batch: Batch) -> None:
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
    learner: Learner,
    batcher: Batcher,
    schedule: Schedule,
    precision: float | None,
    final_tune: Tuner | None = None,
) -> tuple[Tuned, dict[str, Any]]:
    """Fit the learner, on a GPU if there is one. Return what was tuned, and a record for the manifest.

    `final_tune(precision, prefix)` stands in for `tune` in the one tuning that counts.
    """
    dataset = batcher.dataset
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU"
    if torch.cuda.is_available():
        log.info("Training on %s", device)
        learner.cuda()
    steps, size = schedule.plan(dataset)
    optimiser, muon = _optimisers(learner, schedule)
    rates = [group["lr"] for group in optimiser.param_groups]

    def predict(first: int, beyond: int) -> Candidates:
        return learner.candidates(batcher.plain(first, beyond))

    @torch.no_grad()
    def evaluate() -> Tuned:
        learner.eval()
        prefix = f"{100 * done / steps:3.0f}%: "
        if tunes and final_tune:
            tuned = final_tune(precision, prefix)
        else:
            tuned = tune(dataset, predict, precision if tunes else None, prefix=prefix)
        learner.train()
        return tuned

    checks = {round(steps * share) for share in schedule.checks}
    learner.train()
    for done, batch, tunes in training_steps(
        dataset, steps, lambda sentences: batcher.epoch(sentences, size)
    ):
        rate_factor = min(done / min(50, steps / 10), 1 - (done - 1) / steps)
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * rate_factor
        optimiser.zero_grad()
        _backward(learner, batch)
        if schedule.clip:
            nn.utils.clip_grad_norm_(learner.parameters(), schedule.clip)
        optimiser.step()
        muon.step(rate_factor)
        learner.step(rate_factor)
        if tunes:
            tuned = evaluate()
        elif done in checks:
            evaluate()
    learner.cpu().eval()
    return tuned, {"steps": steps, "batch": size, "device": device}
