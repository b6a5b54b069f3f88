"""Training in another process, so that the page never waits for it."""

import gc
import logging
import os
import threading
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stderr, suppress
from copy import copy
from dataclasses import dataclass, replace
from importlib.util import find_spec
from io import StringIO
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from namelore.annotate.inputs import AnnotationInputs
from namelore.api.training import train
from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.core.workers import spawn
from namelore.gazetteer.index import Index
from namelore.gazetteer.live import Gazetteer
from namelore.models.registry import DEFAULT, QUICKEST, architecture
from namelore.models.saving import LOOKUP, read_model
from namelore.pipeline.tagger import Tagger
from namelore.training.fit import trainer_for
from namelore.training.inputs import TrainOptions
from namelore.training.passages import Passages
from namelore.training.suggesting import Selector

SELF_TRAINING_CHARACTERS = 60_000
"""Enough to help a model of few labels, and little enough to train in seconds."""
LACKS_TORCH = (
    'The "train" extra is not installed, so the model is a CRF. It learns no nested entities, knows nothing '
    'to begin with, and needs more labels. In namelore\'s source folder, run: pip install ".[train]"'
)


def choose_architecture(wanted: str | None) -> tuple[str, list[str]]:
    """The architecture to train, and what the user should know about that choice."""
    has_torch = all(map(find_spec, ("torch", "onnx", "onnxscript")))
    if wanted and architecture(wanted).is_neural and not has_torch:
        trainer_for(TrainOptions(wanted))  # It names what is missing.
    return (wanted or DEFAULT, []) if wanted or has_torch else (QUICKEST, [LACKS_TORCH])


def with_own_lists(tagger: Tagger, more: Iterable[Index] = ()) -> Tagger:
    """A copy whose lists, with any more, can be edited apart from the original's."""
    own = copy(tagger)
    own.names = Gazetteer([*tagger.names.indexes(), *more])
    return own


@dataclass(frozen=True)
class TrainingSetup:
    """What stays the same from one model to the next."""

    inputs: AnnotationInputs
    arch: str
    data: Sequence[Document]
    passages: Passages
    raw: Sequence[str]
    """A little text for a round of self-training. None of it is held out."""

    def selector(self, tagger: Tagger) -> Selector:
        selector = Selector(tagger, self.passages.strings())
        selector.cover([document.text for document in self.data])
        return selector

    def train(self, documents: Sequence[Document]) -> Tagger:
        inputs = self.inputs
        given = read_model(inputs.model) if inputs.model not in (None, LOOKUP) else None
        is_same = given and given.data and given.data.metadata.arch == self.arch
        can_warm_start, labelled = architecture(self.arch).can_warm_start, [*self.data, *documents]
        start = inputs.model if is_same and can_warm_start else None
        has_few = sum(len(document.text) for document in labelled) < sum(map(len, self.raw)) / 2
        tagger = train(
            labelled, names=inputs.names, start=start, arch=self.arch, options=inputs.options,
            raw=list(map(Document, self.raw)) if has_few and can_warm_start else (),
            config={"raw": {"rounds": 1}},
        )  # fmt: skip
        if given is None or start:
            return tagger
        lists = (own.with_sources(replace(s, channel=None) for s in own.sources) for own in given.lists)
        return with_own_lists(tagger, lists)


class Retrained(NamedTuple):
    tagger: Tagger
    selector: Selector
    passages: int
    """How many it learnt from."""
    request: int
    """The number of the request that it answers."""


class Retrainer:
    """Trains on the labels that it was last given, and hands each model or failure to `deliver`."""

    def __init__(self, setup: TrainingSetup, deliver: Callable[[Retrained | str], object]) -> None:
        self._setup, self._deliver = setup, deliver
        self._changed = threading.Condition()
        self.requests = 0
        self._wanted: tuple[list[Document], int] | None = None
        self._is_working = self._is_closed = False
        self._process: BaseProcess | None = None
        self._thread = threading.Thread(target=self._run, name="namelore-retrain", daemon=True)
        self._thread.start()

    @property
    def is_busy(self) -> bool:
        with self._changed:
            return self._is_working or self._wanted is not None

    def request(self, documents: list[Document]) -> None:
        with self._changed:
            self.requests += 1
            self._wanted = documents, self.requests
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            if self._process:
                self._process.kill()
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        """The process starts at once, to load its libraries while the first passages are labelled."""
        while connection := self._start():
            with connection, suppress(EOFError, OSError):
                connection.send(self._setup)
                while request := self._next_request():
                    connection.send(request)
                    self._deliver(connection.recv())
                    gc.collect()  # A model has cycles, and the command collects too seldom to free old ones.
            if not self._is_closed:
                self._deliver("Training was stopped, perhaps for lack of memory. The next label restarts it.")
            with self._changed:
                self._is_working = False
                self._changed.wait_for(lambda: self._is_closed or self._wanted is not None)

    def _start(self) -> Connection | None:
        with self._changed:
            if self._process:
                self._process.kill()
                self._process.join()
            if self._is_closed:
                return None
            own, other = Pipe()
            with other:
                self._process = spawn(_work, other)
            return own

    def _next_request(self) -> tuple[list[Document], int] | None:
        with self._changed:
            self._is_working = False
            self._changed.wait_for(lambda: self._is_closed or self._wanted is not None)
            request, self._wanted, self._is_working = self._wanted, None, True
            return None if self._is_closed else request


def _work(connection: Connection) -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # On a machine with one core, the page goes first.
    logging.disable(logging.WARNING)
    with suppress(EOFError, OSError):
        setup: TrainingSetup = connection.recv()
        with suppress(NameloreError):
            trainer_for(TrainOptions(setup.arch))
        while True:
            connection.send(_retrain(setup, *connection.recv()))
            gc.collect()


def _retrain(setup: TrainingSetup, documents: list[Document], request: int) -> Retrained | str:
    try:
        with redirect_stderr(StringIO()):  # The terminal is to keep its link in view, without progress bars.
            tagger = setup.train(documents)
            return Retrained(tagger, setup.selector(tagger), len(setup.data) + len(documents), request)
    except NameloreError as error:
        return f"Training failed: {error}"
    except Exception:  # Other labels may well do, and a new process would take seconds to start.
        traceback.print_exc()
        return "Training failed: see the terminal. The next label starts it again."
