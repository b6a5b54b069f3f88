"""The pages seen and still to see, in a database beside the output that survives a kill."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import msgspec

from namelore.core.errors import NameloreError
from namelore.harvest.crawl.listings import Hints
from namelore.harvest.crawl.scope import host_of, url_key

_APPLICATION = 0x6E6C6301
"""Marks the file as a crawl's state, in this layout."""
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
BEGIN EXCLUSIVE;
PRAGMA application_id = {_APPLICATION};
CREATE TABLE IF NOT EXISTS pages (
    key TEXT UNIQUE, host, url, steps, hints, redirects, is_start,
    state DEFAULT 0, failures DEFAULT 0, saved_as);
CREATE INDEX IF NOT EXISTS queue ON pages (host, failures, steps DESC) WHERE state = 0;
CREATE TABLE IF NOT EXISTS pauses (host PRIMARY KEY, until);
CREATE TABLE IF NOT EXISTS selection (settings);
COMMIT;
"""
_ADD = """
INSERT INTO pages (key, host, url, steps, hints, redirects, is_start) VALUES (?, ?, ?, ?, ?, ?, ?)
ON CONFLICT (key) DO UPDATE SET
    state = iif(
        excluded.steps > max(steps, 0) OR (excluded.hints != '{}' AND hints = '{}' AND saved_as ISNULL),
        0, state),
    steps = max(steps, excluded.steps),
    hints = iif(hints = '{}', excluded.hints, hints),
    is_start = max(is_start, excluded.is_start)
"""
# A doubtful page counts the crawls since its first answer, and is due in crawls 1 to 4, 8, 16 and so on.
_ASK_AGAIN = """
UPDATE pages SET state = iif(failures < 4 OR failures & (failures - 1) = 0, 0, state), failures = failures + 1
WHERE state = ?
"""
CHILD_SITEMAP = -1
"""The steps of a sitemap that another file named. It waits until all that is known has been fetched."""


class State(IntEnum):
    WAITING = 0
    DONE = 1
    LISTING = 2
    """Done, but it may list new articles by the next crawl."""
    FAILED = 3
    DOUBTFUL = 4
    """Done, but the answer may have been a placeholder. Later crawls ask again, ever more seldom."""


class Page(NamedTuple):
    """An address to fetch."""

    url: str
    steps: int
    """How many more links may be followed from it. Pages with more go first."""
    hints: Hints = Hints()
    redirects: int = 0
    is_start: bool = False


class Frontier:
    """A queue for each host. A page is marked only after its links and its article are safe."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._run = database, database.execute

    def begin(self, selection: str, is_saved: Callable[[str], bool]) -> None:
        """Put back in the queue what this run must see again."""
        self._database.create_function("is_saved", 1, is_saved)
        with self._database:
            if self._run("SELECT settings FROM selection").fetchone() != (selection,):
                self._run("DELETE FROM pages")
                self._run("DELETE FROM selection")
                self._run("INSERT INTO selection VALUES (?)", (selection,))
            if not self.waiting():
                self._run("UPDATE pages SET state = 0 WHERE state = ?", (State.LISTING,))
                self._run(_ASK_AGAIN, (State.DOUBTFUL,))
            self._run(
                """UPDATE pages SET state = 0
                WHERE is_start OR state = ? OR (saved_as NOTNULL AND NOT is_saved(saved_as))""",
                (State.FAILED,),
            )

    def add(self, pages: Iterable[Page]) -> None:
        """Queue new pages, and known ones that come with more steps or with their first hints."""
        rows = (
            (url_key(url), host_of(url), url, steps, msgspec.json.encode(hints).decode(), *rest)
            for url, steps, hints, *rest in pages
        )
        with self._database:
            self._database.executemany(_ADD, rows)

    def first(self, host: str) -> Page | None:
        """The host's next page. It stays queued until it is marked. Pages that have failed come last."""
        row = self._run(
            """SELECT url, steps, hints, redirects, is_start FROM pages
            WHERE host = ? AND state = 0 ORDER BY failures, steps DESC, rowid LIMIT 1""",
            (host,),
        ).fetchone()
        return row and Page(row[0], row[1], msgspec.json.decode(row[2], type=Hints), row[3], bool(row[4]))

    def current(self, page: Page) -> Page:
        """The page as it is known now: another host's feed may have named it while it was being fetched."""
        steps, hints = self._run(
            "SELECT steps, hints FROM pages WHERE key = ?", (url_key(page.url),)
        ).fetchone()
        return page._replace(steps=steps, hints=msgspec.json.decode(hints, type=Hints))

    def mark(self, page: Page, state: State, saved_as: str | None = None) -> None:
        """Take a page out of the queue. It returns if the output ever lacks the mark that it was saved as."""
        with self._database:
            self._run(
                """UPDATE pages SET state = ?, failures = iif(?, failures + 1, iif(?, max(failures, 1), 0)),
                saved_as = coalesce(?, saved_as) WHERE key = ?""",
                (state, state == State.FAILED, state == State.DOUBTFUL, saved_as, url_key(page.url)),
            )

    def respell(self, page: Page) -> None:
        """Keep a page in the queue under the spelling that its server insists on."""
        with self._database:
            change = "UPDATE pages SET url = ?, redirects = ? WHERE key = ?"
            self._run(change, (page.url, page.redirects, url_key(page.url)))

    def waiting(self) -> int:
        return int(self._run("SELECT count(*) FROM pages WHERE state = 0").fetchone()[0])

    def paused_until(self, host: str) -> float:
        return float(self._run("SELECT total(until) FROM pauses WHERE host = ?", (host,)).fetchone()[0])

    def pause(self, host: str, until: float) -> None:
        """Keep a Retry-After, so that it also binds the next run."""
        with self._database:
            self._run("INSERT OR REPLACE INTO pauses VALUES (?, ?)", (host, until))


@contextmanager
def open_frontier(path: Path | None) -> Iterator[Frontier]:
    """Open the state, and lock it against other crawls. Without a path it lasts for this run."""
    try:
        with closing(sqlite3.connect(path or "", timeout=0)) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            is_new = not database.execute("SELECT * FROM sqlite_master").fetchall()
            if not is_new and database.execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
                raise sqlite3.DatabaseError("another program or version wrote it")
            database.executescript(_SCHEMA)
            yield Frontier(database)
    except sqlite3.DatabaseError as error:
        if "locked" in str(error):
            raise NameloreError(f"{path}: another crawl is using it. Wait, or choose another -o.") from None
        raise NameloreError(
            f"{path}: the crawl's state cannot be kept here ({error}). Check that the folder exists and has "
            "room. If the file is damaged, delete it: no article will be lost or repeated."
        ) from error
