"""Counting what a reader or writer skipped or changed, to say so once at the end."""

import logging
from collections import Counter
from typing import NamedTuple

log = logging.getLogger(__name__)

MALFORMED = "malformed lines or records skipped"
NAMED_IN_FULL = 10
ROLES = ("sheet", "name", "label", "ID", "weight", "aliases", "context", "left")


class Notes:
    """The notes about one input or output. They are logged when the `with` block ends without an error."""

    def __init__(self, subject: object) -> None:
        self._subject = subject
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self._taken: dict[str, dict[str, None]] = {}

    def took(self, role: str, *columns: str) -> None:
        """Record what a list's columns were taken as: one of ROLES."""
        if columns:
            self._taken.setdefault(role, {}).update(dict.fromkeys(columns))

    def add(self, what: str, place: str = "", count: int = 1) -> None:
        """Count something, worded as a plural: "blank names skipped"."""
        if count:
            self._counts[what] += count
            self._first.setdefault(what, place)

    def skip(self, place: str, cause: str) -> None:
        """Name a malformed line. Past the first few, it shows only at the debug level."""
        self.add(MALFORMED, place)
        level = logging.WARNING if self._counts[MALFORMED] <= NAMED_IN_FULL else logging.DEBUG
        log.log(level, "%s: skipped: %s", place, cause)

    def __enter__(self) -> "Notes":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            if "name" in self._taken:
                taken = (f"{role}: {_few(list(self._taken[role]))}" for role in ROLES if role in self._taken)
                log.info("%s: %s.", self._subject, "; ".join(taken))
            for what, count in self._counts.items():
                place = self._first[what].replace(f"{self._subject}:", "line ", 1)
                first = f" (first at {place})" if place not in ("", str(self._subject)) else ""
                log.warning("%s: %s: %s%s.", self._subject, what, f"{count:,}", first)


def _few(columns: list[str]) -> str:
    more = len(columns) - NAMED_IN_FULL
    return ", ".join(columns[:NAMED_IN_FULL]) + (f" and {more:,} more" if more > 0 else "")


class Note(NamedTuple):
    what: str
    place: str
    times: int = 1
    cause: str | None = None
    """Why a malformed record was skipped."""
    record: str | None = None
    """The skipped record as it stood, where that is known."""

    def pass_to(self, notes: Notes) -> None:
        if self.cause is None:
            notes.add(self.what, self.place, self.times)
        else:
            notes.skip(self.place, self.cause)


class HeldNotes(Notes):
    """Notes that are not logged, but taken and passed on, perhaps to another process."""

    def __init__(self) -> None:
        super().__init__("")
        self._skipped: list[Note] = []

    def skip(self, place: str, cause: str) -> None:
        self._skipped.append(Note(MALFORMED, place, 1, cause))

    def quote(self, record: str) -> None:
        """Give the text of the record that was last skipped."""
        self._skipped[-1] = self._skipped[-1]._replace(record=record)

    def take(self) -> list[Note]:
        taken = [Note(what, self._first[what], count) for what, count in self._counts.items()] + self._skipped
        self._counts, self._first, self._skipped = Counter(), {}, []
        return taken
