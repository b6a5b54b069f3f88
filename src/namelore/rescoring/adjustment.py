"""Evidence about some candidates, and the tiny network that weighs it."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Floats, Ints, inner_kernel, kernel
from namelore.decode.candidates import Candidates

FLOOR = 1e-4
"""The least probability that evidence starts from, for a label and for no name alike."""


class Evidence(NamedTuple):
    """Features of some pairs of a candidate and a label. The pairs are in order of candidate."""

    candidates: Candidates
    rows: Ints
    labels: Ints
    features: Floats


class Adjuster(NamedTuple):
    """A perceptron with one hidden layer."""

    hidden: Floats
    """(feature + 1, unit), with the bias last."""
    output: Floats


def adjust(evidence: Evidence, adjuster: Adjuster) -> Candidates:
    """The candidates, with the odds of each pair multiplied by what its features are worth."""
    (spans, probabilities), rows, labels, features = evidence
    return Candidates(spans, _adjust(probabilities.copy(), rows, labels, features, *adjuster))


@kernel
def log_odds(probability: float) -> float:
    """As a feature: a third of the log-odds, from about -3 to 3."""
    own = min(max(float(probability), FLOOR), 1 - FLOOR)
    return float(np.log(own / (1 - own))) / 3


@kernel
def likeliest(probabilities: Floats) -> tuple[Ints, Floats, Floats]:
    """Each row's likeliest label, that label's probability, and the probability of any."""
    labels = np.zeros(len(probabilities), np.int64)
    best, total = np.zeros(len(probabilities), np.float32), np.zeros(len(probabilities), np.float32)
    for row in range(len(probabilities)):
        for label in range(probabilities.shape[1]):
            total[row] += probabilities[row, label]
            if probabilities[row, label] > best[row]:
                labels[row], best[row] = label, probabilities[row, label]
    return labels, best, total


@kernel
def _adjust(
    probabilities: Floats, rows: Ints, labels: Ints, features: Floats, hidden: Floats, output: Floats
) -> Floats:
    units, none = np.empty(len(output), np.float32), 0.0
    for pair in range(len(rows)):
        own = probabilities[rows[pair]]
        if pair == 0 or rows[pair - 1] != rows[pair]:
            none = max(1 - _total(own), FLOOR)
        for unit in range(len(units)):
            units[unit] = hidden[-1, unit]
        for feature in range(features.shape[1]):
            for unit in range(len(units)):
                units[unit] += features[pair, feature] * hidden[feature, unit]
        change = 0.0
        for unit in range(len(units)):
            change += max(units[unit], 0) * output[unit]
        own[labels[pair]] = max(own[labels[pair]], FLOOR) * np.exp(min(change, 30.0))
        if pair + 1 == len(rows) or rows[pair + 1] != rows[pair]:
            total = none + _total(own)
            for label in range(len(own)):
                own[label] /= total
    return probabilities


@inner_kernel
def _total(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += float(value)
    return total
