"""Opening inputs and replacing outputs. Any file may be gzipped, and `-` is a standard stream."""

import errno
import glob
import gzip
import io
import os
import secrets
import shutil
import stat
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeAlias, cast

from namelore.core.errors import NameloreError, unwritable, writing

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


def remove_leftovers(path: FilePath) -> None:
    """Remove the drafts that killed writers left `beside` a path. Only for one who holds its lock."""
    target = Path(path).resolve()
    for leftover in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.part"):
        if leftover.is_dir():
            shutil.rmtree(leftover, ignore_errors=True)
        else:
            leftover.unlink(missing_ok=True)


def is_file_at(stream: IO[bytes], path: Path) -> bool:
    """Whether `path` still names the file that is open."""
    try:
        return os.path.samestat(os.fstat(stream.fileno()), path.stat())
    except FileNotFoundError:
        return False


def draft_opener(target: Path) -> Callable[[str, int], int]:
    """An `opener` for the draft of `target`. A draft that will replace a file is its owner's alone."""
    return lambda path, flags: os.open(path, flags, 0o600 if target.exists() else 0o666)


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the owner, group, mode and access list of `old`, if that exists, as far as is allowed."""
    if sys.platform == "win32" or not old.exists():
        return
    before = old.stat()
    for owner, group in ((-1, before.st_gid), (before.st_uid, -1)):
        with suppress(OSError):
            os.chown(new, owner, group)
    with suppress(OSError):  # Some file systems have no permissions.
        shutil.copystat(old, new)
        os.utime(new)
        if new.stat().st_gid != before.st_gid:  # What the old group could do is not for another one.
            new.chmod(stat.S_IMODE(before.st_mode) & ~stat.S_IRWXG)


def retry_if_in_use(change: Callable[..., object], *paths: Path) -> None:
    """Rename or delete. Windows refuses that while a reader has the file open, so wait there a little."""
    for _ in range(100 if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            change(*paths)
            return
        time.sleep(0.05)
    change(*paths)


def put_in_place(draft: Path, target: Path) -> None:
    """Rename a draft over `target`, whose permissions it takes."""
    copy_permissions(target, draft)
    retry_if_in_use(os.replace, draft, target)


class _OutputFile(io.FileIO):
    """A file whose failed writes name the output, also where several are open at once."""

    output: FilePath

    def write(self, data: Any, /) -> int:
        with writing(self.output):
            return super().write(data)

    def close(self) -> None:
        with writing(self.output):
            super().close()


@contextmanager
def open_output(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a file for writing bytes. It takes its name only when the block ends without an error."""
    if os.fspath(path) == "-":
        try:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            raise unwritable("Standard output", error) from error
        return
    with writing(path):
        is_device = is_stream(path)
        target = Path(path) if is_device else Path(path).resolve()
        draft = target if is_device else beside(target)
        file = _OutputFile(os.fspath(draft), "wb", opener=draft_opener(target))
    file.output = path
    try:
        with io.BufferedWriter(file) as stream:
            if _is_gzipped(path):
                with gzip.GzipFile("", "wb", compresslevel=3, fileobj=stream, mtime=0) as packed:
                    yield cast(IO[bytes], packed)
            else:
                yield stream
        if not is_device:
            with writing(path):
                put_in_place(draft, target)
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
            is_inside or any(place.exists() and place.samefile(output) for place in places)
        ):
            raise NameloreError(
                f"{output}: writing here would replace the input {given}. Choose another path."
            )
