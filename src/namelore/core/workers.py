"""The worker pool: an ordered, lazy map, and the count of cores to give it."""

import atexit
import gc
import math
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from namelore.core.errors import NameloreError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future
    from multiprocessing.process import BaseProcess

Item = TypeVar("Item")
Result = TypeVar("Result")

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
"""In a container: its microseconds of CPU time in each period, or "max", and then the period's."""
MOST_WINDOWS_PROCESSES = 61
"""Python's pool refuses more there."""


def usable_cores() -> int:
    """The cores that this process may use, which `taskset`, a scheduler or a container may have narrowed."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, CPU_QUOTA.read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int,
    *,
    processes: bool = False,
    initializer: Callable[..., object] | None = None,
    initargs: tuple[Any, ...] = (),
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order, reading at most `2 * workers` items ahead.

    Workers are threads, or spawned processes, to which the arguments must pickle. Each runs
    `initializer(*initargs)` first. With one worker everything runs in the caller's thread. Whatever
    the count, an error from `function` or from `items` is raised after the results that precede it.
    """
    if workers < 1:
        raise NameloreError(f"workers is {workers}. Choose 1 or more.")
    if workers == 1:
        if initializer:
            initializer(*initargs)
        yield from map(function, items)
        return

    from concurrent import futures

    pool: Executor
    if processes:
        from multiprocessing import get_context

        if sys.platform == "win32":
            workers = min(workers, MOST_WINDOWS_PROCESSES)
        given = (gc.get_threshold(), initializer, initargs)
        pool = futures.ProcessPoolExecutor(workers, get_context("spawn"), _start_process, given)
    else:
        pool = futures.ThreadPoolExecutor(workers, "namelore", initializer, initargs)
    pending: deque[Future[Result]] = deque()
    try:
        for future in _submitted(pool, function, items):
            pending.append(future)
            if len(pending) == 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except futures.BrokenExecutor as error:
        raise NameloreError(
            "A worker stopped without an answer. If memory ran out, use fewer workers. "
            'In a Python script, make the call under `if __name__ == "__main__":`.'
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def spawn(function: Callable[..., object], *arguments: Any) -> "BaseProcess":
    """Call a function in a new process, which ignores Ctrl-C and ends with this one."""
    from multiprocessing import get_context

    given = (gc.get_threshold(), function, arguments)
    process = get_context("spawn").Process(target=_start_process, args=given, daemon=True)
    with _interrupts_held():
        process.start()
    return process


def _submitted(
    pool: "Executor", function: Callable[[Item], Result], items: Iterable[Item]
) -> "Iterator[Future[Result]]":
    """One future for each item. An error in reading the items takes its turn as the last future."""
    from concurrent.futures import Future

    try:
        for item in items:
            with _interrupts_held():
                future = pool.submit(function, item)
            yield future
    except Exception as error:
        failed: Future[Result] = Future()
        failed.set_exception(error)
        yield failed


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Block Ctrl-C inside the block, so that a worker started there ignores it even while it imports."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_process(
    thresholds: tuple[int, int, int], initializer: Callable[..., object] | None, initargs: tuple[Any, ...]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(*thresholds)
    atexit.register(gc.freeze)  # The parent would wait for a last collection.
    if initializer:
        initializer(*initargs)


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its workers, which would wait for it for ever."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
