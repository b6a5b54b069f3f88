"""Running a task on this machine's cores."""

import pickle
import time
from collections.abc import Generator, Iterator
from itertools import accumulate, chain
from typing import Any

from namelore.bulk.blocks import Block
from namelore.bulk.task import Done, Result, Task
from namelore.core.workers import ordered_map
from namelore.pipeline.tagger import MOST_THREADS

PATIENCE = 3.0
"""The seconds for which a job that may be short runs on threads. Processes scale better, but start slowly."""
_ALIGNMENT = 64

_task: Task[Any]
"""Set in a worker process only."""


def on_cores(
    task: Task[Result], blocks: Iterator[Block], workers: int, is_long: bool
) -> Generator[Done[Result], None, None]:
    """Each block's result, in order. One worker is the calling thread."""
    if workers <= 1:
        yield from ordered_map(task, blocks, workers)
        return
    if not is_long:
        yield from ordered_map(task, _for_seconds(PATIENCE, blocks), min(workers, MOST_THREADS))
    if (first := next(blocks, None)) is not None:
        rest = chain([first], blocks)
        yield from ordered_map(_run, rest, workers, processes=True, initializer=_start, initargs=_share(task))


def _for_seconds(seconds: float, blocks: Iterator[Block]) -> Iterator[Block]:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and (block := next(blocks, None)) is not None:
        yield block


def _share(task: Task[Result]) -> tuple[Any, list[slice]]:
    """Pickle a task into nameless shared memory, so that all workers use one copy of its arrays."""
    from multiprocessing.sharedctypes import RawArray

    buffers: list[pickle.PickleBuffer] = []
    pieces = [memoryview(pickle.dumps(task, 5, buffer_callback=buffers.append))]
    pieces += [buffer.raw() for buffer in buffers]
    starts = [0, *accumulate(len(piece) + -len(piece) % _ALIGNMENT for piece in pieces)]
    places = [slice(start, start + len(piece)) for start, piece in zip(starts, pieces, strict=False)]
    shared = RawArray("B", starts[-1])
    for place, piece in zip(places, pieces, strict=True):
        memoryview(shared).cast("B")[place] = piece
    return shared, places


def _start(shared: Any, places: list[slice]) -> None:
    global _task
    pickled, *arrays = (memoryview(shared).cast("B")[place] for place in places)
    _task = pickle.loads(pickled, buffers=arrays)


def _run(block: Block) -> Done[Any]:
    return _task(block)
