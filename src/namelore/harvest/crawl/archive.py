"""The output: articles appended one at a time, and read back to resume."""

import gzip
import logging
import os
import re
import sys
import zlib
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec

from namelore.core.errors import NameloreError, writing
from namelore.core.files import FilePath, is_stream
from namelore.harvest.crawl.pages import Article, digest
from namelore.harvest.crawl.scope import url_key

logger = logging.getLogger(__name__)

_SENTENCE_END = re.compile(r"[.!?؟。\n]")
_SHARED_BY_COPIES = 0.8


class Archive:
    """The articles saved so far. They are read back from the output itself, so a killed crawl loses none."""

    def __init__(self, stream: IO[bytes], path: FilePath) -> None:
        self._stream, self._path = stream, path
        self._is_packed = os.fspath(path).lower().endswith(".gz")
        self._marks: set[str] = set()
        self._sentences: dict[str, array[int]] = {}
        """By an article's ID, the hashes of its sentences."""
        self.count = 0

    def has(self, mark: str) -> bool:
        """Whether an article has this text digest, or this URL key and is not short."""
        return mark in self._marks

    def add(self, article: Article) -> bool:
        """Append an article, unless one with its address or text is there, or with its ID and most of it."""
        if self.has(url_key(article.url)) or any(map(self.has, _marks(article))):
            return False
        if article.id in self._sentences:
            if _shared_part(article.text, set(self._sentences[article.id])) > _SHARED_BY_COPIES:
                return False
            article = msgspec.structs.replace(article, id=digest(f"{article.id} {article.text}"))
        self._append(msgspec.json.encode(article) + b"\n")
        self._note(article)
        return True

    def resume(self) -> None:
        """Read what earlier runs wrote, and cut off a record that a kill left unfinished."""
        self._stream.seek(0)
        whole = number = 0
        last = b"\n"
        try:
            for whole, lines in _members(self._stream) if self._is_packed else _lines(self._stream):  # noqa: B007
                for last in lines:
                    number += 1
                    if line := last.removeprefix(b"\xef\xbb\xbf").strip():
                        self._note(msgspec.json.decode(line, type=Article))
        except (msgspec.DecodeError, ValueError, zlib.error) as error:
            raise NameloreError(
                f"{self._path}:{number or 1}: not a record of an earlier crawl ({error}). Choose another -o."
            ) from None
        if self._stream.seek(0, os.SEEK_END) > whole:
            logger.info("%s: the last record was unfinished, and will be fetched again.", self._path)
            with writing(self._path):
                self._stream.truncate(whole)
        if not last.endswith(b"\n"):
            self._append(b"\n")

    def _append(self, line: bytes) -> None:
        with writing(self._path):
            self._stream.write(gzip.compress(line, mtime=0) if self._is_packed else line)
            self._stream.flush()

    def _note(self, article: Article) -> None:
        self._marks.update(_marks(article))
        self._sentences[article.id] = array("q", map(hash, _sentences(article.text)))
        self.count += 1


def _marks(article: Article) -> tuple[str, str]:
    """An article's URL key and text digest. A short one may be a placeholder, so it leaves its URL free."""
    return "short " * article.is_short + url_key(article.url), digest(article.text)


def _sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_END.split(text)]


def _shared_part(text: str, known: set[int]) -> float:
    """The part of a text's characters that stand in sentences with these hashes."""
    sentences = _sentences(text)
    return sum(len(own) for own in sentences if hash(own) in known) / max(sum(map(len, sentences)), 1)


def _lines(stream: IO[bytes]) -> Iterator[tuple[int, list[bytes]]]:
    """Each line with the offset of its end, less a last one that is only the start of a record."""
    opening = b'{"id":"'
    for line in stream:
        if line.endswith(b"\n") or not opening.startswith(line[: len(opening)]) or _is_json(line):
            yield stream.tell(), [line]


def _is_json(line: bytes) -> bool:
    try:
        msgspec.json.decode(line)
    except msgspec.DecodeError:
        return False
    return True


def _members(stream: IO[bytes]) -> Iterator[tuple[int, list[bytes]]]:
    """The lines of each whole gzip member, with the offset of its end."""
    member, parts, data = zlib.decompressobj(wbits=31), [], b""
    while data := data or stream.read(1 << 16):
        parts.append(member.decompress(data))
        data = member.unused_data
        if member.eof:
            yield stream.tell() - len(data), b"".join(parts).splitlines(keepends=True)
            member, parts = zlib.decompressobj(wbits=31), []
    if b"\n" in b"".join(parts)[:-1]:
        raise ValueError("it is cut short, and by more than one record")


@contextmanager
def open_archive(path: FilePath) -> Iterator[Archive]:
    """Open the output to append to it."""
    if os.fspath(path) == "-":
        yield Archive(sys.stdout.buffer, "Standard output")
        return
    with writing(path):
        stream = Path(path).open("ab" if is_stream(path) else "a+b")  # noqa: SIM115
    try:
        archive = Archive(stream, path)
        if not is_stream(path):
            archive.resume()
        yield archive
    finally:
        with writing(path):  # Closing tries a failed write again.
            stream.close()
