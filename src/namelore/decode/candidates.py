"""The spans that a model scored, and the calibration of their probabilities."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Floats, Ints, kernel


class Candidates(NamedTuple):
    spans: Ints
    """Rows of (start, end), in order of start."""
    probabilities: Floats
    """(span, label), before calibration."""


def join_candidates(parts: Iterable[Candidates]) -> Candidates:
    return Candidates(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: a straight line in log-odds, from a model's own probabilities to true ones."""

    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, probabilities: Floats) -> Floats:
        return _calibrate(probabilities, self.slope, self.shift)


@kernel
def _calibrate(probabilities: Floats, slope: float, shift: float) -> Floats:
    scores = np.empty(len(probabilities), np.float32)
    for place in range(len(probabilities)):
        own = np.float64(probabilities[place])
        scores[place] = 1 / (1 + ((1.000001 - own) / (own + 1e-12)) ** slope * np.exp(-shift))
    return scores
