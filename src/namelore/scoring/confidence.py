"""What a system's scores are worth: precision against recall by threshold, and calibration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from namelore.scoring.counts import Counts
from namelore.scoring.extents import Found

LOWEST_THRESHOLD = 0.02
_THRESHOLDS = np.arange(round(100 * LOWEST_THRESHOLD), 101) / 100
_BINS = 10


@dataclass(frozen=True)
class Bin:
    """The predictions in one tenth of the range of scores."""

    count: int
    mean_score: float
    precision: float


@dataclass(frozen=True)
class Reliability:
    """Expected calibration error: the gap between score and precision, averaged over bins by their size."""

    error: float
    bins: list[Bin]


def _outcomes(gold: Found, predicted: Found) -> tuple[NDArray[np.float64], NDArray[np.bool_]] | None:
    """Each prediction's score and whether it is right. None unless all have a score from 0 to 1."""
    scores = np.array(list(predicted.values()), np.float64)
    if not predicted or not np.all((scores >= 0) & (scores <= 1)):
        return None
    return scores, np.array([extent in gold for extent in predicted])


def trace_curve(gold: Found, predicted: Found) -> dict[float, Counts]:
    """Counts at each hundredth that the scores span. Empty where no threshold would change anything."""
    if (outcomes := _outcomes(gold, predicted)) is None:
        return {}
    scores, right = outcomes
    kept, correct = (
        len(part) - np.searchsorted(np.sort(part), _THRESHOLDS) for part in (scores, scores[right])
    )
    # Below the lowest score, a file tells nothing about what its system would have found.
    first = max(int(np.searchsorted(_THRESHOLDS, scores.min(), side="right")) - 1, 0)
    points = zip(_THRESHOLDS[first:].tolist(), kept[first:].tolist(), correct[first:].tolist(), strict=True)
    curve = {threshold: Counts(len(gold), found, hits) for threshold, found, hits in points if found}
    return curve if len(set(curve.values())) > 1 else {}


def calibrate(gold: Found, predicted: Found) -> Reliability | None:
    """Over ten bins of equal width, each holding its lower edge."""
    if (outcomes := _outcomes(gold, predicted)) is None:
        return None
    scores, right = outcomes
    places = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    members = [places == place for place in np.unique(places)]
    bins = [Bin(int(own.sum()), float(scores[own].mean()), float(right[own].mean())) for own in members]
    error = sum(part.count * abs(part.mean_score - part.precision) for part in bins) / len(scores)
    return Reliability(error, bins)
