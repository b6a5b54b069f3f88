"""One fit of one model: what `training` hands to an architecture."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from namelore.core.document import Document
from namelore.gazetteer.snapshot import Snapshot
from namelore.learning.examples import Examples, prepare
from namelore.learning.tuning import Tuning
from namelore.runtime.channels import Channels
from namelore.runtime.model import Facts, Model
from namelore.runtime.words import NO_VECTORS, WordVectors


@dataclass(frozen=True)
class Job:
    arch: str
    train: Sequence[Document]
    dev: Sequence[Document]
    lists: Snapshot
    channels: Channels
    seed: int = 0
    lang: str | None = None
    encoder: str | None = None
    precision: float | None = None
    """Choose the threshold for this precision, not for the best F1."""
    config: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the architecture's settings, as in a TOML file."""
    on_examples: Callable[[Examples], None] = lambda examples: None
    silver: Sequence[Document] = ()
    """More training text, labelled by a model or by lists."""
    vectors: WordVectors = NO_VECTORS
    leaks: Mapping[str, range] = field(default_factory=dict)
    """For each mined list, the `train` documents that its miner learnt from."""
    start: Model | None = None
    """A model to go on from. Its lists come first in `lists`."""

    def examples(self, extra: Sequence[Document] = ()) -> Examples:
        examples = prepare(self.silver, self.train, self.dev, extra, self.lists, self.channels, self.leaks)
        self.on_examples(examples)
        return examples

    def facts(self, examples: Examples, tuning: Tuning, **training: Any) -> Facts:
        record = {"seed": self.seed, "lang": self.lang, "tokens": examples.train_end, "dev_f1": tuning.f1}
        return Facts(
            self.arch,
            self.channels,
            examples.gold.overlap,
            tuning.threshold,
            tuning.calibration,
            examples.capitalised(),
            record | training,
        )
