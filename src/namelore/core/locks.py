"""A lock between processes that write to the same place. It ends with its process, however that ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from namelore.core.files import is_file_at


@contextmanager
def locked(target: Path, wait: bool) -> Iterator[None]:
    """Hold a hidden lock file beside `target`. Without `wait`, a lock that is taken is a BlockingIOError."""
    path = target.with_name(f".{target.name}.lock")
    if sys.platform == "win32":
        import filelock

        try:
            holding = filelock.FileLock(path).acquire(timeout=-1 if wait else 0)
        except filelock.Timeout:
            raise BlockingIOError from None
        with holding:
            yield
        return
    # Here filelock would leave its file behind, and importing it would slow the start of each job.
    import fcntl

    while True:
        with path.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            if is_file_at(file, path):  # Else its last holder removed it meanwhile.
                try:
                    yield
                finally:
                    with suppress(OSError):
                        path.unlink()
                return
