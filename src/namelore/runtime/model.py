"""What the Tagger asks of a trained model, whatever its architecture."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from namelore.core.kernels import Flags, Floats, Ints, kernel
from namelore.decode.spans import Overlap, Spans
from namelore.runtime.channels import Channels
from namelore.runtime.evidence import Evidence
from namelore.runtime.memory import Memory
from namelore.text.tokens import Tokens


class Candidates(NamedTuple):
    spans: Ints
    """Rows of (start, end), in order of start."""
    chances: Floats
    """For each span, the chance of each label."""


@dataclass(frozen=True)
class Calibration:
    """A straight line in log-odds, from a model's own chances to probabilities."""

    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, chances: Floats) -> Floats:
        return calibrate(chances, self.slope, self.shift)


@kernel
def calibrate(chances: Floats, slope: float, shift: float) -> Floats:
    scores = np.empty(len(chances), np.float32)
    for place in range(len(chances)):
        chance = np.float64(chances[place])
        scores[place] = 1 / (1 + ((1.000001 - chance) / (chance + 1e-12)) ** slope * np.exp(-shift))
    return scores


@dataclass(frozen=True)
class Facts:
    """The part of a model that its folder's manifest holds."""

    arch: str
    channels: Channels
    overlap: Overlap
    threshold: float = 0.5
    calibration: Calibration = Calibration()
    capitalised: tuple[int, ...] = ()
    """The labels whose names mostly began with a capital in training."""
    training: dict[str, Any] = field(default_factory=dict)
    """How the model was made, for people to read."""


class Model(Protocol):
    """A model also pickles, so that a Tagger can be sent to other processes."""

    facts: Facts
    memory: Memory

    def candidates(
        self, tokens: Tokens, opens_sentence: Flags, evidence: Evidence, asked: Ints
    ) -> Candidates:
        """Score the spans that may be names, and the `asked` ones: rows of (start, end), in order of start.

        `evidence` is the lists'. The result for a text must not depend on the other texts, and several
        threads may call at once.
        """

    def save(self, folder: Path) -> None:
        """Write the model's own `.lore` files. The Tagger writes the manifest, the memory and the lists."""


@kernel
def _best_labels(
    spans: Ints, chances: Floats, slope: float, shift: float, threshold: float
) -> tuple[Ints, Ints, Ints, Floats]:
    found, best = np.empty((3, len(spans)), np.int64), np.empty(len(spans), np.float32)
    for span in range(len(spans)):
        label = 0
        for other in range(chances.shape[1]):
            label = other if chances[span, other] > chances[span, label] else label
        found[2, span], best[span] = label, chances[span, label]
    scores, count = calibrate(best, slope, shift), 0
    for span in range(len(spans)):
        if scores[span] >= threshold:
            found[0, count], found[1, count], found[2, count] = spans[span, 0], spans[span, 1], found[2, span]
            scores[count] = scores[span]
            count += 1
    return found[0][:count], found[1][:count], found[2][:count], scores[:count]


def surest(candidates: Candidates, calibration: Calibration, threshold: float) -> Spans:
    """The candidates whose best label reaches the threshold, the surest first."""
    chances = np.ascontiguousarray(candidates.chances)
    found = Spans(
        *_best_labels(candidates.spans, chances, calibration.slope, calibration.shift, float(threshold))
    )
    return found.take((-found.scores).argsort(kind="stable"))
