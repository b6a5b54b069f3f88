"""A bulk job: it reads its inputs in blocks, hands them to workers, and yields the results in order."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import IO

import msgspec

from namelore.bulk.blocks import Block, split_strings, split_texts
from namelore.bulk.cluster import on_cluster
from namelore.bulk.journal import Journal, fingerprint, open_journal
from namelore.bulk.processes import on_cores
from namelore.bulk.task import Done, Receipt, Result, Task, Work, release
from namelore.core.errors import NameloreError
from namelore.core.files import (
    FilePath,
    is_stream,
    open_input,
    open_output,
    refuse_overwrite,
    remove_leftovers,
)
from namelore.core.progress import progress
from namelore.core.workers import usable_cores
from namelore.formats.documents import files_of
from namelore.formats.inputs.notes import HeldNotes, Notes
from namelore.formats.list_files import Lists, parse_lists
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.pipeline.tagger import Tagger

LONG_FOR_A_MODEL, LONG_FOR_LOOKUP = 10_000_000, 40_000_000
"""The bytes of input from which a job is known to repay the start of worker processes."""


@dataclass(frozen=True)
class Job:
    """The text that a job reads, and where it runs. Without a cluster, it has the tagger's workers."""

    inputs: Sequence[FilePath]
    """Files, folders or `-`."""
    options: ReadOptions = DEFAULTS
    rejects: FilePath | None = None
    """Where malformed records go, as JSON Lines, instead of stopping the job."""
    cluster: str | None = None
    """The address of a Dask scheduler."""
    texts: Sequence[str] = ()
    """Texts that go before those of the inputs."""

    def __post_init__(self) -> None:
        for text in self.texts:
            try:
                text.encode()
            except UnicodeError:
                raise NameloreError(
                    f"{text!r:.60} holds bytes that are not UTF-8. Convert it first."
                ) from None

    def check(self, output: FilePath, lists: Lists = ()) -> None:
        """Refuse a missing input, and outputs that would replace an input or one of the lists."""
        inputs = [*self._files, *(path for _, path in parse_lists(lists))]
        for path in self.inputs:
            if not Path(path).exists():
                with open_input(path):
                    pass
        refuse_overwrite(output, inputs)
        if self.rejects is not None:
            refuse_overwrite(self.rejects, inputs)
            if Path(self.rejects).resolve() == Path(output).resolve():
                raise NameloreError(f"{self.rejects}: the output goes here. Choose another --rejects.")

    @contextmanager
    def results(self, tagger: Tagger, work: Work[Result], what: str | None) -> Iterator[Iterator[Result]]:
        """What `work` makes of each block, in input order. `what` heads the progress bar, if any."""
        with closing(self._report(self._distribute(tagger, work, self._blocks()), what)) as results:
            yield results

    @contextmanager
    def kept_results(
        self, tagger: Tagger, work: Work[bytes], what: str, output: FilePath, become_output: bool
    ) -> Iterator[Iterator[bytes]]:
        """As `results`, but kept beside `output` until the block ends without an error.

        A later run does not work again for those that are kept. With `become_output`, they are then
        the output, end to end.
        """
        if is_stream(output):
            with self.results(tagger, work, what) as results:
                yield results
            return
        with open_journal(output, become_output) as journal:
            for path in filter(None, (self.rejects, None if become_output else output)):
                remove_leftovers(path)
            with closing(self._report(self._resume(tagger, work, journal), what)) as results:
                yield results

    @cached_property
    def _options(self) -> ReadOptions:
        return self.options if self.rejects is None else replace(self.options, skip_malformed=True)

    @cached_property
    def _files(self) -> list[str]:
        return [os.fspath(file) for path in self.inputs for file in files_of(path, self.options, HeldNotes())]

    @cached_property
    def _sizes(self) -> list[tuple[str, int]]:
        """Each file with its bytes, or nothing if the size of any is unknown."""
        is_known = all(file != "-" and Path(file).is_file() for file in self._files)
        return [(file, Path(file).stat().st_size) for file in self._files] if is_known else []

    def _blocks(self) -> Iterator[Block]:
        if self.texts:
            yield from split_strings(self.texts)
        for path in self.inputs:
            yield from split_texts(path, self._options)

    def _distribute(
        self, tagger: Tagger, work: Work[Result], blocks: Iterator[Block]
    ) -> Generator[Done[Result], None, None]:
        task = Task(tagger, work, self._options)
        if self.cluster is not None:
            return on_cluster(task, blocks, self.cluster)
        unpacked = sum(size * (3 if file.endswith(".gz") else 1) for file, size in self._sizes)
        is_long = unpacked >= (LONG_FOR_A_MODEL if tagger.model else LONG_FOR_LOOKUP)
        return on_cores(task, blocks, tagger.workers or usable_cores(), is_long)

    def _resume(
        self, tagger: Tagger, work: Work[bytes], journal: Journal
    ) -> Generator[Done[bytes], None, None]:
        fingerprints = {
            "model": fingerprint((tagger.model, tagger.ranker)),
            "set of lists": fingerprint(tagger.names),
            "choice of options": fingerprint(
                (tagger.options, replace(self.options, skip_malformed=False), work)
            ),
            "version of namelore": release(),
        }
        blocks = yield from journal.resume(fingerprints, self._blocks(), self._options.skip_malformed)
        with closing(self._distribute(tagger, work, blocks)) as fresh:
            for done in fresh:
                journal.add(*done)
                yield done

    def _report(
        self, done: Generator[Done[Result], None, None], what: str | None
    ) -> Generator[Result, None, None]:
        """Pass results on, showing the progress, logging the notes and writing the rejects."""
        with ExitStack() as stack:
            stack.enter_context(closing(done))
            rejects = None if self.rejects is None else stack.enter_context(open_output(self.rejects))
            advance = None
            if what and self.inputs:
                advance = stack.enter_context(progress(what, sum(size for _, size in self._sizes)))
            for name, group in groupby(done, lambda each: each[0].input):
                with Notes(name) as notes:
                    for receipt, result in group:
                        _log_notes(receipt, notes, rejects)
                        if advance:
                            advance(receipt.bytes_read if self._sizes else receipt.records)
                        yield result


def _log_notes(receipt: Receipt, notes: Notes, rejects: IO[bytes] | None) -> None:
    for note in receipt.notes:
        note.pass_to(notes)
        if rejects and note.cause:
            reject = {"place": note.place, "reason": note.cause, "record": note.record}
            rejects.write(msgspec.json.encode(reject) + b"\n")
