"""The file of labels. A decision is on disk before it counts, and one that fails changes nothing."""

import logging
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.core.files import open_output, remove_leftovers
from namelore.formats.documents import read_documents
from namelore.formats.options import ReadOptions
from namelore.formats.texts.native import as_lines
from namelore.text.tokens import name_keys

log = logging.getLogger(__name__)

SKIPPED, HELD_OUT = "skipped", "held_out"
"""Fields of a record. A skipped one has no `entities`, so that `train` leaves it out."""


def key_of(number: int) -> str:
    """A passage's key as a string, since JavaScript's numbers cannot hold it."""
    return f"{number % 2**64:016x}"


def revision_of(document: Document | None) -> str:
    """A string that changes with a record. It is empty for a passage that has none."""
    return "" if document is None else f"{zlib.crc32(as_lines([document])):08x}"


class LabelStore:
    """Native records by their passages' keys, oldest first. For one thread of the process that locked it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.records: dict[str, Document] = {}
        self._state: tuple[int, ...] | None = None
        self._ends_line = True
        remove_leftovers(path)
        self.refresh()

    def refresh(self) -> None:
        """Read the file, unless it is as it was left. So changes that an editor made are kept."""
        if self._state == self._state_on_disk() or not self.path.exists():
            return
        self._drop_torn_line()
        documents = (
            list(read_documents(self.path, ReadOptions(format="native"))) if self.path.stat().st_size else []
        )
        if other := next((d for d in documents if not d.labelled and not d.fields.get(SKIPPED)), None):
            raise NameloreError(
                f'{other.place}: this record has no "entities", so this is no file of native labels. Choose '
                "another -o. Unlabelled text goes to --raw, and labels in another format to --data."
            )
        self.records = {}
        keys = name_keys([document.text for document in documents]).tolist()
        for number, (key, document) in enumerate(zip(map(key_of, keys), documents, strict=True)):
            self.records[f"{key}-{number}" if key in self.records else key] = document
        self._state = self._state_on_disk()

    def put(self, key: str, document: Document | None) -> None:
        """Add or replace a record, or with None remove it."""
        try:
            if document and key not in self.records and self._ends_line and self.path.exists():
                self._append(document)
            else:
                self._rewrite(filter(None, (self.records | {key: document}).values()))
        except (OSError, NameloreError) as error:
            cause = error if isinstance(error, OSError) else error.__cause__
            raise NameloreError(
                f"Not saved: {self.path} cannot be written ({getattr(cause, 'strerror', cause)}). Your marks "
                "are still here, and earlier decisions are safe. Mend that, then try again."
            ) from error
        if document:
            self.records[key] = document
        else:
            self.records.pop(key, None)
        self._state, self._ends_line = self._state_on_disk(), True

    def _state_on_disk(self) -> tuple[int, ...] | None:
        with suppress(FileNotFoundError):
            state = self.path.stat()
            return state.st_ino, state.st_size, state.st_mtime_ns
        return None

    def _append(self, document: Document) -> None:
        size = self.path.stat().st_size
        try:
            with self.path.open("ab") as file:
                file.write(as_lines([document]))
                file.flush()
                os.fsync(file.fileno())
        except OSError:
            os.truncate(self.path, size)
            raise

    def _rewrite(self, documents: Iterable[Document]) -> None:
        with open_output(self.path) as stream:
            stream.write(as_lines(documents))
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(OSError):  # The renaming is on disk once the folder is. Windows cannot open a folder.
            folder = os.open(self.path.resolve().parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _drop_torn_line(self) -> None:
        """A power cut may leave the start of a last record, which was never reported as saved."""
        whole, _, last = self.path.read_bytes().rpartition(b"\n")
        self._ends_line = not last
        if last.startswith(b'{"') and b'"entities":[' in whole:
            try:
                msgspec.json.decode(last)
            except msgspec.DecodeError as error:
                if "truncated" in str(error):
                    log.warning("%s: an unfinished last line is removed: %r", self.path, last[:1000])
                    os.truncate(self.path, len(whole) + 1)
                    self._ends_line = True
