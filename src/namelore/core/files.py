"""Opening inputs and replacing outputs. Any file may be gzipped, and `-` is a standard stream."""

import errno
import gzip
import os
import secrets
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias, cast

from namelore.core.errors import NameloreError, unwritable

FilePath: TypeAlias = str | os.PathLike[str]


def suffix(path: FilePath) -> str:
    """The ending that tells a file's format: lower case, and looking past `.gz`."""
    return Path(os.fspath(path).lower().removesuffix(".gz")).suffix


def is_stream(path: FilePath) -> bool:
    """Whether a path is a pipe or a device, which can be neither replaced nor read back."""
    return os.fspath(path) == "-" or (Path(path).exists() and not Path(path).is_file())


def _is_gzipped(path: FilePath) -> bool:
    return os.fspath(path).lower().endswith(".gz")


@contextmanager
def open_input(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a file for reading bytes. A missing or damaged one is a NameloreError."""
    if os.fspath(path) == "-":
        yield sys.stdin.buffer
        return
    try:
        stream = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise NameloreError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
    with stream:
        try:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if _is_gzipped(path) else stream
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise NameloreError(f"{path}: damaged or cut short ({error}). Copy it again.") from error


def beside(path: Path) -> Path:
    """A fresh hidden name next to `path`, from which a rename into place is atomic."""
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")


@contextmanager
def open_output(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a file for writing bytes. It takes its name only when the block ends without an error."""
    if os.fspath(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    is_device = is_stream(path)
    target = Path(path) if is_device else Path(path).resolve()
    draft = target if is_device else beside(target)
    try:
        stream = draft.open("wb")
    except OSError as error:
        raise unwritable(path, error) from error
    try:
        with stream:
            if _is_gzipped(path):
                with gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0) as packed:
                    yield cast(IO[bytes], packed)
            else:
                yield stream
        if not is_device:
            draft.replace(target)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise unwritable(path, error, "Make room, then run the same command again.") from error
    finally:
        if not is_device:
            draft.unlink(missing_ok=True)


def refuse_overwrite(output: FilePath, inputs: Iterable[FilePath]) -> None:
    """Refuse an output that is an input, a folder that holds one, or a file of an input folder."""
    if os.fspath(output) == "-" or not Path(output).exists():
        return
    target = Path(output).resolve()
    for given in inputs:
        path = Path(given).resolve()
        places = [path, *path.parents, *([path.with_suffix(".txt")] if path.suffix == ".ann" else [])]
        is_inside = target.is_file() and path in target.parents
        if path.exists() and (
            is_inside or any(place.exists() and target.samefile(place) for place in places)
        ):
            raise NameloreError(
                f"{output}: writing here would replace the input {given}. Choose another path."
            )
