"""One open input: its text by block or line, and errors and notes that name the current line."""

import codecs
import io
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from itertools import chain
from typing import IO, cast

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, open_input, suffix
from namelore.formats.inputs.notes import Notes
from namelore.formats.options import TEXTS, ReadOptions

BLOCK = 1 << 20
LONGEST_LINE = 1_000_000_000
"""In characters. A whole export may be one line of JSON."""
UNMARKED = "it holds NUL characters, as UTF-16 without a byte-order mark does"
_SAMPLED = 100_000
_MARKS = {
    "\ufeff".encode(name): name for name in ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
}


class Malformed(Exception):
    """A line or record that breaks its format. The reader adds the place, and may be asked to skip it."""


class Input:
    """A stream that is read once, so that pipes work, but whose opening can be looked at first."""

    def __init__(
        self,
        path: FilePath,
        stream: IO[bytes],
        options: ReadOptions,
        notes: Notes,
        scopes: Sequence[str] = (TEXTS,),
    ) -> None:
        self.path = "<stdin>" if os.fspath(path) == "-" else os.fspath(path)
        self.suffix = suffix(path)
        self.stream = stream
        self.scopes = scopes
        self.options = self._chosen = options.for_file(path, scopes)
        self.notes = notes
        self.wants_entities = True
        """False for text about to be tagged, whose entities are neither read nor checked."""
        self.name_in_folder: str | None = None
        self.has_bom = False
        self.on_bad_bytes = "strict"
        """The decoder's error handler. It can be changed until the first text is read."""
        self.line = 0
        """The line, or row, that the reader is at."""
        self._unread = self._decode()
        self._peeked: list[str] = []

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    def note(self, what: str, count: int = 1) -> None:
        if count:
            self.notes.add(what, self.place, count)

    def error(self, message: str) -> NameloreError:
        return NameloreError(f"{self.place}: {message}")

    def misdecoded(self, cause: str, example: str = "utf-16-le") -> NameloreError:
        file = "-" if self.path == "<stdin>" else self.path
        return self.error(
            f"{cause}. Save the file as UTF-8, or name its encoding, "
            f"as in --encoding {shlex.quote(f'{file}={example}')}"
        )

    def open_companion(self, path: FilePath) -> AbstractContextManager["Input"]:
        """Open another file of the same list, with the options that were chosen for this one."""
        return open_source(path, self._chosen, self.notes, self.scopes)

    def reject(self, cause: object) -> None:
        """Stop at a malformed line or record, or name it and go on where that was asked for."""
        if not self.options.skip_malformed:
            raise self.error(f"{cause}. Mend it, or skip the like with --skip-malformed.") from None
        self.notes.skip(self.place, f"{cause}.")

    def head(self, size: int = BLOCK) -> str:
        """The opening lines: at least `size` characters besides white space at their edges, or all."""
        seen = sum(len(block.strip()) for block in self._peeked)
        while seen < size and (block := next(self._unread, None)) is not None:
            self._peeked.append(block)
            seen += len(block.strip())
        return "".join(self._peeked)

    def sample(self, count: int = 1000) -> list[str]:
        """The first lines, without their ends. One that is very long is cut short, at a space."""
        lines = split_lines(self.head(), count)[:count]
        return [line[:_SAMPLED].rsplit(" ", 1)[0] if len(line) > _SAMPLED else line for line in lines]

    def blocks(self) -> Iterator[str]:
        """The unchanged text, less a byte-order mark, in pieces that are whole lines."""
        return chain(self._peeked, self._unread)

    def lines(self) -> Iterator[str]:
        """Every line, without its end."""
        return chain.from_iterable(map(split_lines, self.blocks()))

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.lines(), 1)

    def tracked_lines(self) -> Iterator[str]:
        """Every line, with `line` kept at its number."""
        for number, line in self.numbered_lines():
            self.line = number
            yield line

    def text(self) -> str:
        return "".join(self.blocks())

    def _decode(self) -> Iterator[str]:
        read = cast(io.BufferedIOBase, self.stream).read1
        data = read(BLOCK)
        marked = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
        encoding = marked or self.options.encoding
        self.options = replace(self.options, encoding=encoding)
        try:
            "".encode(encoding)
        except LookupError:
            raise NameloreError(f'"{encoding}" is no known --encoding. Try cp1252 or utf-16.') from None
        decoder = codecs.getincrementaldecoder(encoding)(self.on_bad_bytes)
        pending: list[str] = []
        line, length, is_first = 1, 0, True
        while True:
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    line += error.object.count(b"\n", 0, error.start)
                self.line, example = line, "utf-16-le" if b"\0" in data else "cp1252"
                raise self.misdecoded(f"these bytes are not {encoding.upper()}", example) from None
            if is_first and not marked and _lone_nuls(text) > max(7, len(text) // 50):
                raise self.misdecoded(UNMARKED, "utf-16-be" if text[0] == "\0" else "utf-16-le")
            line += text.count("\n")
            cut = text.rfind("\n") + 1
            if cut or not data:
                block = "".join([*pending, text[:cut] if data else text])
                if is_first and block.startswith("\ufeff"):
                    block, self.has_bom = block[1:], True
                if block:
                    yield block
                pending, length, is_first = [], 0, False
            if not data:
                return
            pending.append(text[cut:])
            if (length := length + len(pending[-1])) > LONGEST_LINE:
                raise NameloreError(
                    f"{self.path}:{line}: a line is over the limit of {LONGEST_LINE:,} characters. "
                    "Save the file with one record a line."
                )
            data = read(BLOCK)


def _lone_nuls(text: str) -> int:
    """The NUL characters, less those in the runs that a damaged file may have."""
    return text.count("\0") - 2 * text.count("\0\0") if "\0" in text else 0


def with_lf(block: str) -> str:
    """End lines in LF instead of CRLF, or of CR where there is no LF. Other Unicode line breaks are text."""
    return block.replace("\r\n" if "\n" in block else "\r", "\n") if "\r" in block else block


def split_lines(block: str, most: int = -1) -> list[str]:
    lines = with_lf(block).split("\n", most)
    if not lines[-1]:
        lines.pop()
    return lines


@contextmanager
def open_source(
    path: FilePath, options: ReadOptions, notes: Notes, scopes: Sequence[str] = (TEXTS,)
) -> Iterator[Input]:
    with open_input(path) as stream:
        yield Input(path, stream, options, notes, scopes)


def quote(text: object, most: int = 60) -> str:
    """Users' text as a message shows it: short, and on one line."""
    shown = str(text)
    return repr(shown if len(shown) <= most else shown[:most] + "…")
