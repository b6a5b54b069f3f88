"""The spans that a model scored, and the calibration of their probabilities."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Flags, Floats, Ints, kernel
from namelore.decode.spans import span_codes


class Candidates(NamedTuple):
    spans: Ints
    """Rows of (start, end), in order of start."""
    probabilities: Floats
    """(span, label), before calibration."""

    def restricted(self, is_shown: Flags | None) -> "Candidates":
        """With no probability for the labels that are not shown. None shows them all."""
        return self if is_shown is None else Candidates(self.spans, self.probabilities * is_shown)

    def of_spans(self, wanted: Ints) -> Floats:
        """The probabilities of some rows of (start, end), which must be among the candidates."""
        codes = span_codes(*self.spans.T)
        order = np.argsort(codes)
        return self.probabilities[order[codes[order].searchsorted(span_codes(*wanted.T))]]


def join_candidates(parts: Iterable[Candidates]) -> Candidates:
    return Candidates(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: a straight line in log-odds, from a model's own probabilities to true ones."""

    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, probabilities: Floats) -> Floats:
        return _calibrate(probabilities, self.slope, self.shift)

    def then(self, other: "Calibration") -> "Calibration":
        return Calibration(other.slope * self.slope, other.slope * self.shift + other.shift)


@kernel
def platt(probability: float, slope: float, shift: float) -> float:
    own = np.float64(probability)
    return float(1 / (1 + ((1.000001 - own) / (own + 1e-12)) ** slope * np.exp(-shift)))


@kernel
def _calibrate(probabilities: Floats, slope: float, shift: float) -> Floats:
    scores = np.empty(len(probabilities), np.float32)
    for place in range(len(probabilities)):
        scores[place] = platt(probabilities[place], slope, shift)
    return scores
