"""A teacher's labels for raw text. They are cached, so an interrupted run goes on where it stopped."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeAlias

import msgspec

from namelore.core.document import Document, Entity
from namelore.core.errors import NameloreError
from namelore.core.progress import progress

log = logging.getLogger(__name__)

Labeller: TypeAlias = Callable[[Sequence[str]], list[list[Entity]]]
_Cached = list[tuple[int, int, str, float]]
_READER_VERSION = 2
"""Raise it when a teacher's output is read in another way, so that earlier labels are not reused."""
STEP_CHARACTERS = 4000
"""About how much text is labelled between two writes to the cache."""


def cache_path(teacher: str) -> Path:
    """One file for each teacher. A folder whose files change is another teacher."""
    folder, identity = Path(teacher).expanduser(), [teacher]
    if folder.is_dir():
        identity = [
            f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}"
            for path in sorted(folder.resolve().iterdir())
        ]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home / "namelore" / f"teacher-{_digest(str([_READER_VERSION, *identity])).hex()}.sqlite"


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


class LabelCache:
    """One teacher's answers. It holds hashes and offsets, and no text."""

    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path, self._database = path, database
        database.execute("CREATE TABLE IF NOT EXISTS labels (text BLOB PRIMARY KEY, entities BLOB)")
        self._known = dict(database.execute("SELECT text, entities FROM labels"))

    def __contains__(self, question: str) -> bool:
        return _digest(question) in self._known

    def document(self, question: str, text: str) -> Document:
        """The text that a question was about. It is not `labelled` if the answer was unusable."""
        spans = msgspec.json.decode(self._known[_digest(question)], type=_Cached | None)
        entities = [
            Entity(start, end, text[start:end], label, score) for start, end, label, score in spans or ()
        ]
        return Document(text, entities, labelled=spans is not None)

    def add(self, answers: Mapping[str, list[Entity] | None]) -> None:
        rows = {
            _digest(question): msgspec.json.encode(own and [(e.start, e.end, e.label, e.score) for e in own])
            for question, own in answers.items()
        }
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO labels VALUES (?, ?)", rows.items())
        self._known |= rows


@contextmanager
def open_cache(teacher: str) -> Iterator[LabelCache]:
    path = cache_path(teacher)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            yield LabelCache(path, database)
    except sqlite3.Error as error:
        raise NameloreError(f"{path}: the teacher's cache cannot be used ({error}). Delete it.") from error


def label_texts(texts: Sequence[str], teacher: str, open_teacher: Callable[[], Labeller]) -> list[Document]:
    """The texts with the entities of a teacher that runs on this machine."""
    with open_cache(teacher) as cache:
        # Texts of similar length go together, so that a batch needs little padding.
        waiting = sorted((text for text in dict.fromkeys(texts) if text not in cache), key=len)
        counts = f"{len(waiting):,} of {len(texts):,}"
        log.info("The teacher has %s texts left to label (cache: %s)", counts, cache.path)
        label = open_teacher() if waiting else None
        with progress("Asking the teacher", sum(map(len, waiting))) as advance:
            while label and waiting:
                size = min(len(waiting), max(STEP_CHARACTERS // len(waiting[-1]), 8))
                batch = [waiting.pop() for _ in range(size)]
                cache.add(dict(zip(batch, label(batch), strict=True)))
                advance(sum(map(len, batch)))
        return [cache.document(text, text) for text in texts]
