"""A model folder: a JSON manifest and data files, replaced so that a reader gets one whole model.

The folder itself is never renamed. A writer fills a draft, and one rename makes that the subfolder INCOMING.
From then on the new model counts: a file in INCOMING stands in for the folder's own. The writer then moves
the files up, the manifest last. If it is killed on the way, the next writer finishes the move.
"""

import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from namelore.core.arrays import reading_from
from namelore.core.errors import NameloreError, unwritable, writing
from namelore.core.files import FilePath, beside, copy_permissions, remove_leftovers, retry_if_in_use
from namelore.core.locks import locked

BUNDLED = Path(__file__).parents[1] / "pretrained"
FORMAT_VERSION = 2
MANIFEST = "namelore.json"
INCOMING = "namelore.incoming"
REMEDY = "Copy the model folder again, or train it anew."


def _checksum(manifest: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(manifest, sort_keys=True).encode())


def _parse_manifest(content: bytes, path: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads(content)
        is_newer = manifest["format"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise NameloreError(f"{path}: damaged ({error}). {REMEDY}") from error
    if is_newer:
        raise NameloreError(
            f"{path}: saved by a newer namelore (format {manifest['format']}). Upgrade namelore."
        )
    if manifest.pop("checksum", None) != _checksum(manifest):
        raise NameloreError(f"{path}: damaged or edited (its checksum is wrong). {REMEDY}")
    return manifest


def _open_newest(folder: Path, name: str, stack: ExitStack) -> IO[bytes] | None:
    for path in (folder / INCOMING / name, folder / name):
        with suppress(FileNotFoundError):
            return stack.enter_context(path.open("rb"))
    return None


@contextmanager
def read_folder(folder: FilePath) -> Iterator[dict[str, Any]]:
    """Yield a model's manifest. Within the block, `read_arrays(folder / name)` reads that very model's file.

    All the files are opened first, so the block may take its time while others save over the folder.
    """
    path = Path(folder)
    if not path.is_dir():
        raise NameloreError(
            f'{folder}: no such model folder. Give one made by `namelore train`, or "lookup".'
        )
    while True:
        with ExitStack() as stack:
            if not (first := _open_newest(path, MANIFEST, stack)):
                raise NameloreError(f"{folder}: not a model, for it has no {MANIFEST}. {REMEDY}")
            manifest = _parse_manifest(first.read(), path / MANIFEST)
            files = {path / name: _open_newest(path, name, stack) for name in manifest.get("files", ())}
            last = _open_newest(path, MANIFEST, stack)
            if last and os.path.sameopenfile(first.fileno(), last.fileno()):  # Else a save came between.
                with reading_from({name: file for name, file in files.items() if file}):
                    yield manifest
                return


def _own_files(folder: Path) -> set[str]:
    """The files that the manifest in a folder names. Those of a damaged one are not known."""
    try:
        return set(_parse_manifest((folder / MANIFEST).read_bytes(), folder).get("files", ()))
    except (NameloreError, FileNotFoundError):
        return set()


def _is_ours(folder: Path) -> bool:
    """Whether a folder holds a model, or nothing but the draft of one."""
    has_model = (folder / INCOMING).is_dir() or (folder / MANIFEST).is_file()
    return has_model or all(path.name.startswith(f".{INCOMING}.") for path in folder.iterdir())


def check_replaceable(folder: FilePath) -> None:
    """Refuse a place that holds anything but a model or an empty folder."""
    path = Path(folder)
    if path.exists() and not (path.is_dir() and _is_ours(path)):
        raise NameloreError(f"{folder}: exists and is not a model, so it is left alone. Choose another path.")
    parent = next(parent for parent in path.resolve().parents if parent.exists())
    for place in [parent, path] if path.exists() else [parent]:
        if not place.is_dir() or not os.access(place, os.W_OK):
            raise NameloreError(f"{folder}: cannot be written in {place}. Choose another path.")


@contextmanager
def write_folder(folder: FilePath, manifest: dict[str, Any]) -> Iterator[Path]:
    """Yield a folder to fill. It replaces the model at `folder` when the block ends without an error.

    The folder keeps its permissions, and any files of the user's. Writers of one folder take turns.
    """
    check_replaceable(folder)
    target = Path(folder).resolve()
    with writing(folder):
        target.parent.mkdir(parents=True, exist_ok=True)
        with locked(target, wait=True), _draft_of(target) as draft:
            try:
                yield draft
            except NameloreError as error:
                if isinstance(error.__cause__, OSError):  # It names the draft, which the user never sees.
                    raise unwritable(folder, error.__cause__) from error.__cause__
                raise
            files = sorted(path.name for path in draft.iterdir())
            manifest = json.loads(json.dumps({"format": FORMAT_VERSION, **manifest, "files": files}))
            text = json.dumps({**manifest, "checksum": _checksum(manifest)}, indent=1, ensure_ascii=False)
            Path(draft, MANIFEST).write_text(text + "\n", encoding="utf-8")


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """A folder whose files become those of `target`. The caller holds the lock."""
    is_new = not target.exists()
    place = target if is_new else target / INCOMING
    remove_leftovers(place)
    _move_up(target)
    draft = beside(place)
    draft.mkdir(0o777 if is_new else 0o700)
    try:
        yield draft
        for file in draft.iterdir():
            old = target / file.name
            copy_permissions(old if old.exists() else target / MANIFEST, file)
        copy_permissions(target, draft)
        retry_if_in_use(os.rename, draft, place)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    _move_up(target)


def _move_up(folder: Path) -> None:
    """Let the files of INCOMING replace the old model's. Readers get the new model at every step."""
    incoming = folder / INCOMING
    if not incoming.exists():
        return
    if (incoming / MANIFEST).exists():
        stale = _own_files(folder) - _own_files(incoming)
        for file in [file for file in folder.iterdir() if file.name in stale]:
            retry_if_in_use(os.unlink, file)
        for file in sorted(incoming.iterdir(), key=lambda file: file.name == MANIFEST):
            retry_if_in_use(os.replace, file, folder / file.name)
    incoming.rmdir()
