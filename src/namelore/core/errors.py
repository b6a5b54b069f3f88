"""The one error that users see."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager


class NameloreError(Exception):
    """A mistake that the user can mend. The message gives the place, the cause and the remedy."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into an error that names the install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise NameloreError(
            f'{purpose} needs the "{extra}" extra ({error.name} is missing). '
            f'In namelore\'s source folder, run: pip install ".[{extra}]"'
        ) from error


_REMEDIES = {
    errno.ENOSPC: "Make room, then run the same command again.",
    errno.EDQUOT: "Make room, then run the same command again.",
    errno.EFBIG: "Raise the limit on a file's size or use another disk, then run the same command again.",
}


def unwritable(path: object, error: OSError) -> NameloreError:
    remedy = _REMEDIES.get(error.errno or 0, "Choose another path.")
    return NameloreError(f"{path}: cannot be written ({error.strerror or error}). {remedy}")


@contextmanager
def writing(path: object) -> Iterator[None]:
    """Turn a failed write inside the block into an error that names `path`. A closed pipe is no failure."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise unwritable(path, error) from error
