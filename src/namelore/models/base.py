"""What the pipeline asks of a trained model, whatever its architecture."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from namelore.core.kernels import Array, Flags, Floats, Ints, kernel
from namelore.decode.spans import Overlap
from namelore.features.channels import Channels
from namelore.features.label_prior import LabelPrior
from namelore.features.matches import MatchFeatures
from namelore.features.mined import MinedFeatures
from namelore.gazetteer.index import Index
from namelore.text.tokens import Tokens


class Candidates(NamedTuple):
    """The spans that a model scored."""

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


@dataclass(frozen=True)
class ModelMetadata:
    """The part of a model that its folder's manifest holds."""

    arch: str
    channels: Channels
    overlap: Overlap
    threshold: float = 0.5
    calibration: Calibration = Calibration()
    capitalised: tuple[int, ...] = ()
    """The labels whose names mostly began with a capital in training."""
    training: dict[str, Any] = field(default_factory=dict)
    """How the model was made, for people to read. No code depends on it."""


@dataclass(frozen=True)
class ModelData:
    """All that a model is made from, and all that is saved of it."""

    metadata: ModelMetadata
    label_prior: Index
    mined: tuple[Index, ...]
    config: dict[str, Any]
    """The architecture's own description of its arrays, as JSON."""
    arrays: dict[str, Array]


class Model(ABC):
    """A model pickles, so that a Tagger can be sent to other processes."""

    uses_label_prior = True
    longest_asked: int | None = None
    """The most tokens in a span that it can score on request, if there is a limit."""

    def __init__(self, data: ModelData) -> None:
        self.data, self.metadata, self.labels = data, data.metadata, data.metadata.channels.labels
        self.label_prior = LabelPrior(data.label_prior, data.metadata.channels.first_of_prior)
        self.mined = MinedFeatures(data.mined) if data.mined else None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)

    @abstractmethod
    def score(self, tokens: Tokens, opens_sentence: Flags, matches: MatchFeatures, asked: Ints) -> Candidates:
        """Score the spans that may be names, and the `asked` ones: rows of (start, end), in order of start.

        There is at least one token. The result for a text must not depend on the other texts, and several
        threads may call at once.
        """
