"""Listing the files of an input folder."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from namelore.core.errors import NameloreError
from namelore.formats.inputs.notes import Notes


def is_redirected_to(status: os.stat_result, descriptor: int) -> bool:
    """Whether a file is the one that standard output (1) or standard error (2) is writing."""
    with suppress(OSError):
        return stat.S_ISREG(status.st_mode) and os.path.samestat(status, os.fstat(descriptor))
    return False


def list_files(folder: Path, notes: Notes) -> list[Path]:
    """The files of a folder and its subfolders, in order, less hidden ones and this process's own output.

    Links are followed, and a folder that several paths lead to is read once.
    """

    def refuse(error: OSError) -> None:
        raise NameloreError(f"{error.filename}: cannot be read ({error.strerror}). Check its permissions.")

    files, seen = [], set(folder.resolve().parents)
    for parent, subfolders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            notes.add("links skipped because they lead to a folder above or one that is read already", parent)
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            try:
                status = path.stat()
            except OSError as error:
                if not path.is_symlink():
                    refuse(error)
                notes.add(f"broken links skipped ({path})")
                continue
            if not stat.S_ISREG(status.st_mode):
                notes.add("pipes and devices skipped", str(path))
            elif is_redirected_to(status, 1) or is_redirected_to(status, 2):
                notes.add("files skipped because they are this command's own output", str(path))
            else:
                files.append(path)
    return sorted(files)
