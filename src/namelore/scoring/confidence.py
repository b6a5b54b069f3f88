"""What a system's scores are worth: precision against recall by threshold, and calibration."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from namelore.scoring.counts import Counts
from namelore.scoring.extents import Found

THRESHOLDS = np.arange(2, 101) / 100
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


def by_score(predicted: Found) -> Found:
    """For each prediction, a number with a bit set for each of THRESHOLDS that its score reaches."""
    if (outcomes := _outcomes({}, predicted)) is None:
        return {}
    reached = THRESHOLDS.searchsorted(outcomes[0], "right").tolist()
    return {extent: (1 << count) - 1 for extent, count in zip(predicted, reached, strict=True)}


def trace_curve(gold: Found, found_at: Found) -> dict[float, Counts]:
    """Counts at each threshold, given bits as `by_score` gives them. Empty if they are all alike."""
    kinds = Counter((int(bits or 0), extent in gold) for extent, bits in found_at.items())
    # Below the lowest score, a file tells nothing about what its system would have found.
    first = max(min((bits.bit_length() for bits, _ in kinds), default=0) - 1, 0)
    curve = {}
    for place, threshold in enumerate(THRESHOLDS[first:].tolist(), first):
        found = [(count, count * is_right) for (bits, is_right), count in kinds.items() if bits >> place & 1]
        if found:
            curve[threshold] = Counts(len(gold), *map(sum, zip(*found, strict=True)))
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
