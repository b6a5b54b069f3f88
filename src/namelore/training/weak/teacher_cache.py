"""A teacher's labels for raw text. They are cached, so an interrupted run goes on where it stopped."""

import hashlib
import logging
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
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


def taught(texts: Sequence[str], teacher: str, open_teacher: Callable[[], Labeller]) -> list[Document]:
    """The texts with the teacher's entities. The cache holds hashes and offsets, and no text."""
    path = cache_path(teacher)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS labels (text BLOB PRIMARY KEY, entities BLOB)")
            known = dict(cache.execute("SELECT text, entities FROM labels"))
            # Texts of similar length go together, so that a batch needs little padding.
            waiting = sorted((text for text in dict.fromkeys(texts) if _digest(text) not in known), key=len)
            log.info(
                "The teacher has %s of %s texts left to label (cache: %s)",
                f"{len(waiting):,}",
                f"{len(texts):,}",
                path,
            )
            label = open_teacher() if waiting else None
            with progress("Asking the teacher", sum(map(len, waiting))) as advance:
                while label and waiting:
                    batch = [
                        waiting.pop()
                        for _ in range(min(len(waiting), max(STEP_CHARACTERS // len(waiting[-1]), 8)))
                    ]
                    found = (
                        [(e.start, e.end, e.label, e.score) for e in entities] for entities in label(batch)
                    )
                    rows = dict(zip(map(_digest, batch), map(msgspec.json.encode, found), strict=True))
                    with cache:
                        cache.executemany("INSERT OR REPLACE INTO labels VALUES (?, ?)", rows.items())
                    known |= rows
                    advance(sum(map(len, batch)))
    except sqlite3.Error as error:
        raise NameloreError(f"{path}: the teacher's cache cannot be used ({error}). Delete it.") from error
    spans = (msgspec.json.decode(known[_digest(text)], type=_Cached) for text in texts)
    return [
        Document(
            text, [Entity(start, end, text[start:end], label, score) for start, end, label, score in own]
        )
        for text, own in zip(texts, spans, strict=True)
    ]
