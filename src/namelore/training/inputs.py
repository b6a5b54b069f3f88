"""What one model is trained from: the options, which are known at the outset, and the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from namelore.core.document import Document
from namelore.features.vectors import NO_VECTORS, WordVectors
from namelore.gazetteer.index import Index
from namelore.models.base import Model
from namelore.models.registry import DEFAULT


@dataclass(frozen=True)
class TrainOptions:
    arch: str = DEFAULT
    seed: int = 0
    lang: str | None = None
    encoder: str | None = None
    precision: float | None = None
    """Choose the threshold for this precision, not for the best F1."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the architecture's settings, as in a TOML file."""
    start: Model | None = None
    """A model to go on from. Its lists must be among the data's, with their channels."""
    pretrained: bool = True
    """Without `start`: whether to begin with the bundled model's knowledge, though not its labels."""
    rehearses: bool = False
    """With `start`: whether the new text lacks some of its labels, so that it must change little."""
    is_final: bool = True
    """False for a model that only labels text for the next one. Its data is not reported."""


class MinedFold(NamedTuple):
    """What a model of part of the labelled text mined. It would leak that part's labels to that part."""

    indexes: Sequence[Index]
    hidden_from: slice
    """Documents, counted from the first of `train`, which `dev` follows. With no start, `silver` too."""


@dataclass(frozen=True)
class TrainingData:
    labels: tuple[str, ...]
    train: Sequence[Document]
    dev: Sequence[Document] = ()
    lists: Sequence[Index] = ()
    silver: Sequence[Document] = ()
    """More training text, labelled by a model or by lists."""
    trusts_silver: bool = False
    """Whether `silver` is nearly as good as labelled text, so that it is passed over as often."""
    vectors: WordVectors = NO_VECTORS
    mined_folds: Sequence[MinedFold] = ()
    """What is mined, as training sees it."""
    mined: Sequence[Index] = ()
    """What is mined, as the finished model has it. It takes over the folds' channels."""
