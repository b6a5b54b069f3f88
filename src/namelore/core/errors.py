"""The one error that users see."""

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


def unwritable(path: object, error: OSError, remedy: str = "Choose another path.") -> NameloreError:
    return NameloreError(f"{path}: cannot be written ({error.strerror}). {remedy}")
