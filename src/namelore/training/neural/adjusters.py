"""Fitting the rescorer's tiny networks, on candidates of text that the model has not learnt from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from namelore.core.kernels import Flags, Floats, Ints, offsets_of
from namelore.decode.spans import Spans
from namelore.rescoring.adjustment import FLOOR, Adjuster, Evidence
from namelore.training.gold import label_of

UNITS = 24
_MOST_PAIRS = 4
"""Of one span. Further labels that are listed for it are not learnt from."""


class Cases(NamedTuple):
    """A row for each candidate with evidence. The columns are its pairs, all other labels, and no name."""

    features: Floats
    """(candidate, pair, feature)."""
    log_probabilities: Floats
    """(candidate, column), before the evidence."""
    right: Ints
    """The gold column."""


def cases_of(evidence: Evidence, gold: Spans, unknown: Flags) -> Cases:
    (spans, probabilities), rows, labels, features = evidence
    distinct, firsts, row = np.unique(rows, return_index=True, return_inverse=True)
    pair = np.arange(len(rows)) - firsts[row]
    kept = pair < _MOST_PAIRS
    row, pair, labels, (starts, ends) = row[kept], pair[kept], labels[kept], spans[distinct].T
    own, truth = probabilities[distinct], label_of(gold, starts, ends, -1)

    described = np.zeros((len(distinct), _MOST_PAIRS, features.shape[1]), np.float32)
    columns = np.zeros((len(distinct), _MOST_PAIRS + 2), np.float32)
    described[row, pair], columns[row, pair] = features[kept], own[row, labels]
    columns[:, -2], columns[:, -1] = own.sum(1) - columns.sum(1), 1 - own.sum(1)
    columns[row, pair], columns[:, -2:] = (
        np.maximum(columns[row, pair], FLOOR),
        np.maximum(columns[:, -2:], FLOOR),
    )
    right = np.where(truth < 0, _MOST_PAIRS + 1, _MOST_PAIRS)
    right[row[labels == truth[row]]] = pair[labels == truth[row]]
    unknown_before = offsets_of(unknown)
    is_known = (truth >= 0) | (unknown_before[ends] == unknown_before[starts])
    return Cases(described[is_known], np.log(columns[is_known] + 1e-30), right[is_known])


def new_adjuster(features: int) -> Adjuster:
    """One that changes nothing yet."""
    hidden = np.random.default_rng(0).normal(0, features**-0.5, (features + 1, UNITS))
    return Adjuster(hidden.astype(np.float32), np.zeros(UNITS, np.float32))


@torch.enable_grad()
def fit_adjuster(start: Adjuster, parts: Sequence[Cases], pull: float, steps: int) -> Adjuster:
    """Minimise the summed cross-entropy plus `pull` times the squared change of the weights."""
    features, logs, right = (torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True))
    if not len(right):
        return start
    is_pair = logs[:, :_MOST_PAIRS] > -60
    features, before = features[is_pair], [torch.tensor(part) for part in start]
    hidden, output = weights = [part.clone().requires_grad_() for part in before]
    optimiser = torch.optim.LBFGS(weights, max_iter=steps, history_size=20, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        changes = torch.zeros(is_pair.shape).masked_scatter(
            is_pair, (features @ hidden[:-1] + hidden[-1]).relu() @ output
        )
        logits = logs + torch.nn.functional.pad(changes, (0, 2))
        total = torch.nn.functional.cross_entropy(logits, right, reduction="sum")
        total = total + pull * sum(
            (new - old).square().sum() for new, old in zip(weights, before, strict=True)
        )
        (total / len(right)).backward()  # type: ignore[no-untyped-call]
        return total.detach() / len(right)

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return Adjuster(hidden.detach().numpy(), output.detach().numpy())
