"""Edits to a tagger's names, each on disk before it counts."""

import logging
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.gazetteer.live import Gazetteer
from namelore.server.messages import Addition, Removal

log = logging.getLogger(__name__)

MOST_LABELS = 1000
"""That edits may use. Every label adds to the work of every edit."""
_OPENING = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA synchronous = FULL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS edits (
        number INTEGER PRIMARY KEY, action TEXT NOT NULL, name TEXT NOT NULL, label TEXT, id TEXT, policy TEXT
    );
    COMMIT;
"""


class NotSaved(NameloreError):
    """The edits' file cannot be used."""


class Edits:
    """An SQLite file of edits, replayed over the lists. The first edit makes it. For one thread at a time."""

    def __init__(self, path: FilePath, names: Gazetteer) -> None:
        self._path, self._names = path, names
        self._database: sqlite3.Connection | None = None
        self._applied = 0
        self._labels: set[str] = set()
        if Path(path).exists():
            self._save([])
            log.info("%s: %s earlier edits applied.", path, f"{self._applied:,}")

    def add(self, additions: Sequence[Addition]) -> int:
        trial = Gazetteer()
        for each in additions:
            trial.add(each.name, each.label)
        if len(self._labels | {each.label for each in additions}) > MOST_LABELS:
            raise NameloreError(f"Edits may use {MOST_LABELS:,} labels. Put further ones in a list.")
        self._save([("add", *msgspec.structs.astuple(each)) for each in additions])
        return len(additions)

    def remove(self, removals: Sequence[Removal]) -> int:
        return self._save([("remove", *msgspec.structs.astuple(each), None) for each in removals])

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _save(self, rows: list[tuple[object, ...]]) -> int:
        """Store all the rows or none, and apply what is new in the file. Return how many entries went."""
        try:
            database = self._database = self._database or self._connect()
            with database:
                database.executemany("INSERT INTO edits VALUES (NULL, ?, ?, ?, ?, ?)", rows)
            new = database.execute("SELECT * FROM edits WHERE number > ? ORDER BY number", [self._applied])
            return self._apply(new.fetchall())
        except sqlite3.Error as error:
            cause = "another server is using it" if "locked" in str(error) else error
            raise NotSaved(
                f"{self._path}: edits cannot be kept here ({cause}). Mend that, or choose another --edits."
            ) from error

    def _apply(self, rows: list[Any]) -> int:
        removed = 0
        for self._applied, action, name, label, identifier, policy in rows:
            if action == "add":
                self._names.add(name, label, identifier, policy=policy)
                self._labels.add(label)
            else:
                removed += self._names.remove(name, label, identifier)
        self._names.snapshot()  # Index them now, rather than in a request that tags.
        return removed

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._path, timeout=1, check_same_thread=False)
        try:
            database.executescript(_OPENING)
        except sqlite3.Error:
            database.close()
            raise
        return database
