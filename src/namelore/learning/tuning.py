"""Making a model's scores probabilities, and choosing its threshold."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Flags, offsets_of
from namelore.decode.spans import join_spans, select
from namelore.learning.examples import Examples
from namelore.learning.gold import label_of
from namelore.runtime.model import Calibration, Candidates, surest

log = logging.getLogger(__name__)

_LOWEST = 0.05
_TRUST_IN_RAW_SCORES = 3.0


class Tuning(NamedTuple):
    calibration: Calibration
    threshold: float
    f1: float | None
    """On the text that was tuned on, if there was any."""


def tune(
    examples: Examples, predict: Callable[[int, int], Candidates], precision: float | None = None
) -> Tuning:
    """Tune on `examples.tuning`. `predict(first, beyond)` scores a stretch, counting tokens from `first`.

    The threshold is the one for the best F1, or else the lowest that gives the wanted `precision`.
    """
    gold, parts, total = examples.gold, [], examples.gold.dev_missed
    for first, beyond in examples.tuning.tolist():
        spans, chances = predict(first, beyond)
        found = surest(Candidates(spans + first, chances), Calibration(), _LOWEST)
        parts.append(found.take(select(found, np.arange(len(found.starts)), gold.overlap)))
        total += int(np.diff(gold.spans.starts.searchsorted([first, beyond]))[0])
    found, unknown = join_spans(parts), offsets_of(gold.unknown)
    found = found.take(unknown[found.ends] == unknown[found.starts])
    if not examples.holds_out:  # Dev text says nothing of a label that it never uses.
        in_dev = (gold.spans.starts >= examples.train_end) & (gold.spans.starts < examples.dev_end)
        found = found.take(np.isin(found.labels, gold.spans.labels[in_dev]))
    if not total or not len(found.starts):
        if precision:
            log.warning("There is too little labelled text to measure precision, so the threshold is a guess")
        return Tuning(Calibration(), precision or 0.5, None)
    found = found.take(np.argsort(-found.scores, kind="stable"))
    right = label_of(gold.spans, found.starts, found.ends, -1) == found.labels
    calibration = _fit_calibration(found.scores, right)
    scores, taken = calibration(found.scores), np.arange(1, len(right) + 1)
    f1 = 2 * np.cumsum(right) / (taken + total)
    if precision is None:
        # With calibrated scores, F1 peaks at a threshold of half its best value (Lipton et al. 2014).
        # That is far steadier on little data than the peak's own place.
        threshold = max(float(f1.max()) / 2, 0.2)
    else:
        enough = np.flatnonzero(np.cumsum(right) >= precision * taken)
        threshold = float(scores[enough[-1] if len(enough) else 0])
    kept = int((scores >= threshold).sum())
    return Tuning(calibration, threshold, float(f1[kept - 1]) if kept else 0.0)


def _fit_calibration(scores: Array, right: Flags) -> Calibration:
    """Logistic regression on the log-odds, by damped Newton steps, with a pull towards no change."""
    chances = scores.astype(np.float64)
    inputs = np.stack([np.log(chances / (1.000001 - chances)), np.ones(len(chances))], 1)
    prior, weights = np.array([1.0, 0.0]), np.zeros(2)
    for _ in range(50):
        fitted = 1 / (1 + np.exp(-inputs @ weights))
        gradient = inputs.T @ (fitted - right) + _TRUST_IN_RAW_SCORES * (weights - prior)
        curvature = (inputs.T * fitted * (1 - fitted)) @ inputs + _TRUST_IN_RAW_SCORES * np.eye(2)
        weights -= 0.5 * np.linalg.solve(curvature, gradient)
    return Calibration(round(max(float(weights[0]), 0.1), 4), round(float(weights[1]), 4))
