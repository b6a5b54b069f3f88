"""Running a task on a Dask cluster, whose workers read the files themselves where they can."""

import logging
import pickle
import secrets
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, Generic

from namelore.bulk.blocks import Block
from namelore.bulk.lines import OutOfReach
from namelore.bulk.task import Done, Result, Task, release
from namelore.core.errors import NameloreError, needs_extra

log = logging.getLogger(__name__)

CONNECTING_SECONDS = 10
BLOCKS_A_CALL = 4
"""Each call costs the scheduler and the job some milliseconds, however little it carries."""
CALLS_A_THREAD, FEWEST_CALLS, MOST_CALLS = 2, 8, 256
"""How many calls the cluster holds at once."""


def on_cluster(
    task: Task[Result], blocks: Iterator[Block], address: str
) -> Generator[Done[Result], None, None]:
    """Each block's result, in order. The scheduler gives a dead worker's blocks to another."""
    with _connected(address) as client:
        calls, fault = _Calls(client, task, address), None
        for batch in _batches(blocks):
            if isinstance(batch, NameloreError):
                fault = batch
                break
            calls.submit(batch)
            while len(calls) >= calls.room:
                yield from calls.take()
        while calls:
            yield from calls.take()
        if fault:
            raise fault


def _batches(blocks: Iterator[Block]) -> Iterator[list[Block] | NameloreError]:
    """Group blocks for calls. A read error is yielded last, so that earlier blocks are still finished."""
    batch: list[Block] = []
    try:
        for block in blocks:
            batch.append(block)
            if len(batch) == BLOCKS_A_CALL:
                yield batch
                batch = []
    except NameloreError as error:
        yield from (batch, error)
    else:
        yield batch


class _Calls(Generic[Result]):
    """The calls that a cluster holds, oldest first."""

    def __init__(self, client: Any, task: Task[Result], address: str) -> None:
        import dask.config

        self._client, self._address = client, address
        self._name, self._numbers = f"namelore-{secrets.token_hex(8)}", count()
        self._pending: deque[tuple[list[Block], Any]] = deque()
        self._sends_text = False
        # The task is submitted as data. Scattered, it would be lost with the last worker that holds it.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}), self._failures():
            self._task = client.submit(pickle.loads, pickle.dumps(task, 5), key=f"{self._name}-tagger")
            if not client.nthreads():
                log.warning("%s: the cluster has no workers. Waiting for one.", address)
        self.room = FEWEST_CALLS

    def __len__(self) -> int:
        return len(self._pending)

    def submit(self, blocks: list[Block]) -> None:
        number = next(self._numbers)
        # As bytes, the blocks are opaque to Dask, which would otherwise search and hash every record.
        sent = pickle.dumps(blocks if self._sends_text else [block.left_in_files() for block in blocks])
        with self._failures():
            future = self._client.submit(
                _run, self._task, sent, release(), key=(self._name, number), priority=-number
            )
            if number % FEWEST_CALLS == 0:  # Workers may come and go.
                threads = sum(self._client.nthreads().values())
                self.room = min(max(CALLS_A_THREAD * threads, FEWEST_CALLS), MOST_CALLS)
        self._pending.append((blocks, future))

    def take(self) -> Iterator[Done[Result]]:
        """The oldest call's results. If its worker could not read a file, all calls are made again."""
        blocks, future = self._pending.popleft()
        with self._failures():
            results, fault = future.result()
        yield from results
        if isinstance(fault, OutOfReach):
            log.info(
                "%s: a worker cannot read this very file, so the job sends the text. That is slower.", fault
            )
            again = [blocks[len(results) :], *(blocks for blocks, _ in self._pending)]
            self._pending, self._sends_text = deque(), True
            for blocks in again:
                self.submit(blocks)
        elif fault:
            raise fault

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise NameloreError(
                f"{self._address}: the cluster failed ({type(error).__name__}: {cause}). Check that its "
                "scheduler and workers are up, and have namelore and the model's extras installed."
            ) from error


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    with needs_extra("dask", "--cluster"):
        from distributed import Client
    try:
        client = Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise NameloreError(
            f"{address}: no Dask scheduler answers. Give the address that `dask scheduler` prints, "
            "such as tcp://127.0.0.1:8786."
        ) from error
    try:
        yield client
    finally:
        # A client that has lost its scheduler logs a traceback for the attempt to reconnect that this ends.
        dask_log = logging.getLogger("distributed.client")
        was_disabled, dask_log.disabled = dask_log.disabled, True
        try:
            client.close()  # type: ignore[no-untyped-call]
        finally:
            dask_log.disabled = was_disabled


def _run(task: Task[Result], blocks: bytes, wanted: str) -> tuple[list[Done[Result]], Exception | None]:
    """Return the results up to the first error, and the error: raising it would log the user's text."""
    if release() != wanted:
        return [], NameloreError(f"A worker has namelore {release()}. Install {wanted}, which runs the job.")
    results = []
    try:
        for block in pickle.loads(blocks):
            results.append(task(block))
    except (NameloreError, OutOfReach) as error:
        return results, error
    return results, None
