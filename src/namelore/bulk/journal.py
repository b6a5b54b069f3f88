"""What a job has done so far, in two hidden files beside its output.

The draft holds each block's result. The ledger holds what the results depend on, then a line for each
block, with checksums of its input and its result. A later run trusts only what it can check against
both, so nothing need be synced on the way, and a kill or a power cut at any moment is safe.
"""

import logging
import os
import pickle
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import IO

import msgspec

from namelore.bulk.blocks import Block
from namelore.bulk.task import Done, Receipt
from namelore.core.errors import NameloreError, writing
from namelore.core.files import FilePath, draft_opener, put_in_place
from namelore.core.locks import locked

log = logging.getLogger(__name__)


class _Entry(msgspec.Struct):
    receipt: Receipt
    length: int
    checksum: int


def fingerprint(value: object) -> str:
    """A hash of anything that pickles. Arrays are read in place, and count by their quicker checksums."""
    buffers: list[pickle.PickleBuffer] = []
    digest = sha256(pickle.dumps(value, 5, buffer_callback=buffers.append))
    digest.update(repr([zlib.crc32(buffer.raw()) for buffer in buffers]).encode())
    return digest.hexdigest()


class Journal:
    def __init__(self, output: FilePath, ledger: IO[bytes], draft: IO[bytes]) -> None:
        self._output, self._ledger, self._draft = output, ledger, draft
        self.records = 0
        """How many records' results are known to be in the draft."""

    def resume(
        self, fingerprints: dict[str, str], blocks: Iterator[Block], may_skip: bool
    ) -> Generator[Done[bytes], None, Iterator[Block]]:
        """Yield the results that still hold, drop the others, and return the blocks that remain.

        `fingerprints` has a fingerprint of each thing, besides the input, that the results depend on.
        """
        heading = msgspec.json.encode(fingerprints) + b"\n"
        ledger_end = draft_end = 0
        if (found := self._ledger.readline()) == heading:
            ledger_end = len(heading)
            for entry in self._entries():
                block, result = next(blocks, None), self._draft.read(entry.length)
                if reason := _reason_to_redo(entry, block, result, may_skip):
                    log.warning(
                        "%s: %s, so work is redone from record %d.", self._output, reason, self.records + 1
                    )
                    blocks = chain([block], blocks) if block else blocks
                    break
                ledger_end, draft_end = self._ledger.tell(), self._draft.tell()
                self.records += entry.receipt.records
                yield entry.receipt, result
        elif changed := _changes(found, fingerprints):
            log.warning("%s: the unfinished job had %s, so it starts again.", self._output, changed)
        if self.records:
            log.info("%s: going on after %s records.", self._output, f"{self.records:,}")
        with writing(self._output):
            for stream, end in ((self._ledger, ledger_end), (self._draft, draft_end)):
                stream.truncate(stream.seek(end))
            if not ledger_end:
                self._ledger.write(heading)
        return blocks

    def add(self, receipt: Receipt, result: bytes) -> None:
        line = msgspec.json.encode(_Entry(receipt, len(result), zlib.crc32(result))) + b"\n"
        with writing(self._output):
            for stream, data in ((self._draft, result), (self._ledger, line)):
                stream.write(data)
                stream.flush()
        self.records += receipt.records

    def _entries(self) -> Iterator[_Entry]:
        """The ledger's entries, up to one that was left half written."""
        decode = msgspec.json.Decoder(_Entry).decode
        with suppress(ValueError, msgspec.DecodeError):
            while (line := self._ledger.readline()).endswith(b"\n"):
                yield decode(line)


def _reason_to_redo(entry: _Entry, block: Block | None, result: bytes, may_skip: bool) -> str | None:
    if block is None or block.digest != entry.receipt.digest:
        return "the input has changed"
    if (len(result), zlib.crc32(result)) != (entry.length, entry.checksum):
        return "the unfinished output is damaged"
    if not may_skip and any(note.cause for note in entry.receipt.notes):
        return "malformed records are no longer skipped"
    return None


def _changes(heading: bytes, fingerprints: dict[str, str]) -> str:
    try:
        earlier = msgspec.json.decode(heading, type=dict[str, str])
    except (ValueError, msgspec.DecodeError):
        return ""
    return " and ".join(
        f"a different {what}" for what in fingerprints if earlier.get(what) != fingerprints[what]
    )


@contextmanager
def open_journal(output: FilePath, becomes_output: bool) -> Iterator[Journal]:
    """Open the journal of an output. It is kept if the block fails with work done, and otherwise removed."""
    target = Path(output).resolve()
    ledger_path, draft_path = (target.with_name(f".{target.name}.{end}") for end in ("ledger", "draft"))
    with ExitStack() as lock:
        with writing(output):
            try:
                lock.enter_context(locked(target, wait=False))
            except BlockingIOError:
                raise NameloreError(
                    f"{output}: another job is writing it. Wait, or choose another -o."
                ) from None
        is_kept = True
        try:
            with _opened(ledger_path, output) as ledger, _opened(draft_path, output) as draft:
                yield Journal(output, ledger, draft)
                if becomes_output:
                    with writing(output):
                        os.fsync(draft.fileno())
            if becomes_output:
                with writing(output):
                    put_in_place(draft_path, target)
            is_kept = False
        finally:
            if is_kept and draft_path.exists() and draft_path.stat().st_size:
                log.warning("%s is unfinished. The same command goes on where this one stopped.", output)
            else:
                draft_path.unlink(missing_ok=True)
                ledger_path.unlink(missing_ok=True)


@contextmanager
def _opened(path: Path, output: FilePath) -> Iterator[IO[bytes]]:
    with writing(output):
        stream = open(path, "a+b", opener=draft_opener(Path(output)))  # noqa: SIM115
    try:
        stream.seek(0)
        yield stream
    finally:
        with suppress(OSError):  # Whatever counts has been flushed. Closing only tries a failed write again.
            stream.close()
