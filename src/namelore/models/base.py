"""What the pipeline asks of a trained model, whatever its architecture."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from namelore.core.kernels import Array, Flags, Ints
from namelore.decode.candidates import Calibration, Candidates
from namelore.decode.spans import Overlap
from namelore.features.channels import Channels
from namelore.features.label_prior import LabelPrior
from namelore.features.matches import MatchFeatures
from namelore.features.mined import MinedFeatures
from namelore.features.subwords import SubwordTable
from namelore.gazetteer.index import Index
from namelore.rescoring.list_profile import WordKnowledge
from namelore.rescoring.new_labels import NewLabelWeigher, new_label_weights_in
from namelore.rescoring.rescorer import rescorer_in
from namelore.text.characters import RULES_VERSION
from namelore.text.tokens import Tokens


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
    text_rules: int = RULES_VERSION
    """The version of the rules for tokens and keys that it was trained with."""
    variants: bool = False
    """Whether it was trained on variant matches as well as exact ones."""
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

    def showing(self, labels: Iterable[str]) -> "ModelData":
        """The same model with all but these labels hidden. Letter case does not count."""
        chosen, channels = set(map(str.casefold, labels)), self.metadata.channels
        hidden = tuple(label for label in channels.labels if label.casefold() not in chosen)
        return replace(self, metadata=replace(self.metadata, channels=replace(channels, hidden=hidden)))


class Model(ABC):
    """A model pickles, so that a Tagger can be sent to other processes."""

    uses_label_prior = True
    longest_asked: int | None = None
    """The most tokens in a span that it can score on request, if there is a limit."""
    subwords: SubwordTable | None = None

    def __init__(self, data: ModelData) -> None:
        self.data, self.metadata, self.labels = data, data.metadata, data.metadata.channels.labels
        self.label_prior = LabelPrior(data.label_prior, data.metadata.channels.first_of_prior)
        self.mined = MinedFeatures(data.mined) if data.mined else None
        self.rescorer = rescorer_in(data.arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)

    @cached_property
    def new_labels(self) -> NewLabelWeigher | None:
        """What weighs lists under labels that it does not output, if it has learnt to."""
        weights, rescorer = new_label_weights_in(self.data.arrays), self.rescorer
        if not (weights and rescorer and self.subwords):
            return None

        def score(tokens: Tokens, opens_sentence: Flags, asked: Ints) -> Candidates:
            matches = self.label_prior.match(tokens, opens_sentence)
            return rescorer.calibrated(self.score(tokens, opens_sentence, matches, asked))

        knowledge = WordKnowledge(self.subwords, rescorer.frequencies, weights.probes)
        return NewLabelWeigher(weights, knowledge, score)

    @abstractmethod
    def score(self, tokens: Tokens, opens_sentence: Flags, matches: MatchFeatures, asked: Ints) -> Candidates:
        """Score the spans that may be names, and the `asked` ones: rows of (start, end), in order of start.

        There is at least one token. The result for a text must not depend on the other texts, and several
        threads may call at once.
        """
