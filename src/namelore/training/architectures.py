"""The architectures that `--arch` names. To add one, add its row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

from namelore.core.errors import NameloreError, needs_extra
from namelore.gazetteer.index import Index
from namelore.learning.job import Job
from namelore.runtime.model import Facts, Model


@dataclass(frozen=True)
class Architecture:
    """Modules are named, not imported, so that tagging never loads what only training needs."""

    trainer: str
    """A module with `settings_of(job)` and `fit(job, settings) -> Model`."""
    runner: str = "runtime.staged.model"
    """A module with `open_model(folder, facts, memory) -> Model`."""
    takes_encoder: bool = True
    reads_matches: bool = False
    """Whether it sees list matches, and so has a use for a mined list."""
    is_rich: bool = False
    """Whether it has a use for word vectors, and for what mining shows of single words."""
    goes_on: bool = False
    """Whether it can start from a model of its kind, and is quick enough to train itself in rounds."""

    def open(self, folder: Path, facts: Facts, memory: Index) -> Model:
        model: Model = import_module(f"namelore.{self.runner}").open_model(folder, facts, memory)
        return model


DEFAULT, QUICKEST = "fast", "crf"
ARCHITECTURES = {
    "fast": Architecture(
        "neural.fast.learner",
        "runtime.fast.model",
        takes_encoder=False,
        reads_matches=True,
        is_rich=True,
        goes_on=True,
    ),
    "crf": Architecture("crf.trainer", "crf.model", takes_encoder=False, reads_matches=True, is_rich=True),
    "transformer": Architecture("neural.regions.presets", reads_matches=True),
    "geann": Architecture("neural.regions.presets"),
    "ann": Architecture("neural.regions.presets"),
    "exhaustive": Architecture("neural.regions.presets"),
    "lstm-crf": Architecture("neural.baselines.lstm_crf"),
    "transition": Architecture("neural.baselines.transition"),
    "hypergraph": Architecture("neural.baselines.hypergraph"),
}


def architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise NameloreError(f'"{name}" is no architecture. Choose one of: {", ".join(ARCHITECTURES)}.')
    return ARCHITECTURES[name]


def as_configured(job: Job) -> Architecture:
    row = architecture(job.arch)
    return replace(
        row,
        reads_matches=job.config.get("matches", row.reads_matches),
        is_rich=row.is_rich and job.config.get("features") != "paper",
    )


def fitter(job: Job) -> Callable[[Job], Model]:
    """The function that fits such a job. Whatever is wrong with its choices shows here, before any work."""
    row = architecture(job.arch)
    if job.start is not None and not row.goes_on:
        raise NameloreError(
            f"--arch {job.arch} cannot start from a model. Give that model as --teacher instead."
        )
    if job.encoder is not None and not row.takes_encoder:
        raise NameloreError(f"--arch {job.arch} takes no --encoder. Choose --arch transformer.")
    with needs_extra("train", f"Training --arch {job.arch}"):
        trainer = import_module(f"namelore.{row.trainer}")
    return partial(trainer.fit, settings=trainer.settings_of(job))
