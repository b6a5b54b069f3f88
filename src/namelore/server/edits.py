"""Edits to a tagger's names, each on disk before it counts."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.gazetteer.edit import Edit
from namelore.gazetteer.live import Gazetteer
from namelore.server.messages import Addition, EditsQuery, Removal, StoredEdit, StoredEdits, Undoing

log = logging.getLogger(__name__)

MOST_LABELS = 1000
"""The most labels that edits may use. Every label adds to the work of every edit."""
_OPENING = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA synchronous = FULL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS edits (
        number INTEGER PRIMARY KEY, action TEXT NOT NULL, name TEXT NOT NULL, label TEXT, id TEXT, policy TEXT
    );
    COMMIT;
"""
# An undone edit leaves an empty row, so that its number never comes to mean another edit.
_UNDOING = "UPDATE edits SET action = 'undone', name = '', label = NULL, id = NULL WHERE number = ?"


class NotSaved(NameloreError):
    """The edits' file cannot be used."""


class Edits:
    """An SQLite file of edits, replayed over the lists. The first edit makes it. For one thread at a time.

    A removal's policy is stored as "" where it is any but "never". Format 1 has NULL, which stands for all.
    """

    def __init__(self, path: FilePath, names: Gazetteer) -> None:
        self._path, self._names = path, names
        self._database: sqlite3.Connection | None = None
        self._rows: dict[int, list[Edit]] = {}
        """For each row's number, what it made in the gazetteer, which has numbers of its own."""
        self._labels: Counter[str | None] = Counter()
        if Path(path).exists():
            self._replay()
            log.info("%s: %s earlier edits applied.", path, f"{len(self._rows):,}")

    def add(self, additions: Sequence[Addition]) -> int:
        """Return how many entries were new, or if none was, how many they replaced."""
        with self._names.transaction() as made:
            for each in additions:
                identifier = None if each.id is None else str(each.id)
                self._names.add(each.name, each.label, identifier, policy=each.policy)
            if len({*+self._labels, *(edit.label for edit in made)}) > MOST_LABELS:
                raise NameloreError(f"Edits may use {MOST_LABELS:,} labels. Put further ones in a list.")
            self._store(made)
        replaced = self.undo(self._replaced_by(additions))
        return len(made) or replaced

    def remove(self, removals: Sequence[Removal]) -> int:
        """Return how many entries went."""
        count = 0
        with self._names.transaction() as made:
            for each in removals:
                identifier = None if each.id is None else str(each.id)
                count += self._names.remove(each.name, each.label, identifier, policy=each.policy)
            self._store(made)
        return count

    def page(self, query: EditsQuery) -> StoredEdits:
        numbers = islice((number for number in reversed(self._rows) if number < query.before), query.limit)
        edits = ((number, self._rows[number][0]) for number in numbers)
        shown = [StoredEdit(number, e.action, e.name, e.label, e.id, e.policy) for number, e in edits]
        return StoredEdits(shown, len(self._rows))

    def undo(self, undoings: Sequence[Undoing]) -> int:
        """Undo all the edits or none, and return their count."""
        numbers = {each.number for each in undoings}
        if unknown := [number for number in numbers if number not in self._rows]:
            raise NameloreError(f"There is no edit {min(unknown)}. GET /names/edits lists those that remain.")
        if numbers:
            with self._file() as database:
                database.executemany(_UNDOING, zip(numbers))
        with self._names.transaction():
            for number in numbers:
                for edit in self._rows.pop(number):
                    self._labels[edit.label] -= edit.action == "add"
                    self._names.undo(edit)
        return len(numbers)

    def move_to(self, names: Gazetteer) -> None:
        """Make the edits over other lists, and edit those from now on."""
        with names.transaction():
            self._rows = {number: list(map(names.replay, edits)) for number, edits in self._rows.items()}
        self._names = names

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _replaced_by(self, additions: Sequence[Addition]) -> list[Undoing]:
        """The stored additions that differ in ID or policy from one that has `replace`."""
        wanted = {
            (each.name.strip().casefold(), each.label.strip().casefold()): (
                "" if each.id is None else str(each.id),
                each.policy,
            )
            for each in additions
            if each.replace
        }
        stored = ((number, edits[0]) for number, edits in self._rows.items()) if wanted else ()
        return [
            Undoing(number)
            for number, edit in stored
            if edit.action == "add"
            and wanted.get((edit.name.casefold(), (edit.label or "").casefold()))
            not in (None, (edit.id or "", edit.policy))
        ]

    def _replay(self) -> None:
        with self._file() as database:
            rows = database.execute("SELECT * FROM edits WHERE action != 'undone' ORDER BY number").fetchall()
        with self._names.transaction():
            for number, action, name, label, identifier, policy in rows:
                edit = Edit(number, action, name.strip(), label and label.strip(), identifier, policy or None)
                edits = [edit, edit._replace(policy="never")] if policy is None else [edit]
                self._remember(number, list(map(self._names.replay, edits)))

    def _store(self, edits: list[Edit]) -> None:
        """Store all the edits or none."""
        if not edits:
            return
        with self._file() as database:
            (first,) = database.execute("SELECT coalesce(max(number), 0) + 1 FROM edits").fetchone()
            rows = [(n, e.action, e.name, e.label, e.id, e.policy or "") for n, e in enumerate(edits, first)]
            database.executemany("INSERT INTO edits VALUES (?, ?, ?, ?, ?, ?)", rows)
        for number, edit in enumerate(edits, first):
            self._remember(number, [edit])

    def _remember(self, number: int, edits: list[Edit]) -> None:
        self._rows[number] = edits
        self._labels.update(edit.label for edit in edits if edit.action == "add")

    @contextmanager
    def _file(self) -> Iterator[sqlite3.Connection]:
        """The database, in a transaction that is on disk when the block ends."""
        try:
            database = self._database = self._database or self._connect()
            with database:
                yield database
        except sqlite3.Error as error:
            cause = "another server is using it" if "locked" in str(error) else error
            raise NotSaved(
                f"{self._path}: edits cannot be kept here ({cause}). Mend that, or choose another --edits."
            ) from error

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._path, timeout=1, check_same_thread=False)
        try:
            database.executescript(_OPENING)
        except sqlite3.Error:
            database.close()
            raise
        return database
