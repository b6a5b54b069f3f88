"""Joining links, redirects and labels. They lie in a scratch database, so memory stays bounded."""

import itertools
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from namelore.core.errors import NameloreError
from namelore.harvest.wikipedia.mapping import OUTSIDE, Mapping
from namelore.harvest.wikipedia.pages import Scan
from namelore.harvest.wikipedia.wikidata import ItemScan

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA temp_store = FILE;
PRAGMA cache_size = -16384;
CREATE TABLE links (target, anchor, count);
CREATE TABLE articles (title, label);
CREATE TABLE redirects (title PRIMARY KEY, target) WITHOUT ROWID;
CREATE TABLE instances (title, class);
CREATE TABLE subclasses (parent, child);
CREATE TABLE classes (class INTEGER PRIMARY KEY, rank, depth);
CREATE INDEX by_depth ON classes (depth);
CREATE TABLE labels (title PRIMARY KEY, label) WITHOUT ROWID;
CREATE TABLE ids (title PRIMARY KEY, id) WITHOUT ROWID;
"""

# Links to files, categories and other wikis have a colon and no article, and count for nothing.
# Links to sections and to unlabelled pages give no row, but they do lower their anchor's share.
_NAMES = """
WITH counted AS (SELECT target, anchor, sum(count) AS count FROM links GROUP BY target, anchor),
resolved AS (
    SELECT anchor, coalesce(redirects.target, counted.target) AS page, sum(count) AS count
    FROM counted LEFT JOIN redirects ON redirects.title = counted.target GROUP BY page, anchor),
shared AS (
    SELECT anchor, label, page, count, sum(count) OVER (PARTITION BY anchor) AS total,
        sum(count) OVER (PARTITION BY anchor, label) AS agreeing
    FROM resolved LEFT JOIN labels ON labels.title = page
    WHERE instr(page, ':') = 0 OR label NOTNULL OR page IN (SELECT title FROM articles))
SELECT anchor, label, coalesce(id, page), count FROM shared LEFT JOIN ids ON ids.title = page
WHERE label != :outside AND count >= :count AND 1.0 * agreeing / total >= :share
ORDER BY count DESC, anchor, page
"""


class AnchorName(NamedTuple):
    """An anchor text, with the label and ID of a page that `count` links with that text point at."""

    name: str
    label: str
    id: str
    count: int  # type: ignore[assignment]


class LinkDatabase:
    """Everything read so far. A title keeps the first label and ID that it is given."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._run, self._run_many = database.execute, database.executemany
        database.executescript(_SCHEMA)

    def add_titles(self, rows: Iterable[tuple[str, str, str | None]]) -> None:
        """Take (title, label, ID) rows."""
        for title, label, identifier in rows:
            self._run("INSERT OR IGNORE INTO labels VALUES (?, ?)", (title, label))
            if identifier:
                self._run("INSERT OR IGNORE INTO ids VALUES (?, ?)", (title, identifier))

    def add_scan(self, scan: Scan) -> None:
        """Take one piece of a page dump. Its labels count last, in `resolve`."""
        self._run_many("INSERT INTO links VALUES (?, ?, ?)", scan.links)
        self._run_many("INSERT INTO articles VALUES (?, ?)", scan.articles)
        self._run_many("INSERT OR REPLACE INTO redirects VALUES (?, ?)", scan.redirects)

    def add_wikidata(self, dump: Iterable[ItemScan], mapping: Mapping) -> int:
        """Label pages by their items, and return how many items have a page.

        A class takes the label of its nearest mapped ancestor, since far enough up the hierarchy a town is
        also an organisation. Between ancestors as near, and among an item's classes, the earlier label wins.
        """
        items = 0
        for scan in dump:
            items += len(scan.items)
            self._run_many("INSERT OR IGNORE INTO ids VALUES (?, ?)", scan.items)
            self._run_many("INSERT INTO instances VALUES (?, ?)", scan.instances)
            self._run_many("INSERT INTO subclasses VALUES (?, ?)", scan.subclasses)
        self._run("CREATE INDEX by_parent ON subclasses (parent, child)")
        self._run_many("INSERT OR IGNORE INTO classes VALUES (?, ?, 0)", mapping.classes)
        step_down = """INSERT OR IGNORE INTO classes SELECT child, min(rank), depth + 1
            FROM classes CROSS JOIN subclasses ON parent = class WHERE depth = ? GROUP BY child"""
        for depth in itertools.count():
            if not self._run(step_down, (depth,)).rowcount:
                break
        ranked = self._run("SELECT title, min(rank) FROM instances JOIN classes USING (class) GROUP BY title")
        self.add_titles((title, mapping.labels[rank], None) for title, rank in ranked)
        return items

    def resolve(self) -> tuple[int, int]:
        """Finish labelling and resolve redirects. Returns the counts of articles and of labelled titles."""
        self._run("INSERT OR IGNORE INTO labels SELECT * FROM articles WHERE label NOTNULL ORDER BY title")
        # A redirect with a label of its own stands for something that has no article yet.
        self._run("DELETE FROM redirects WHERE title IN (SELECT title FROM labels)")
        for _ in range(3):  # Each round halves every chain, and a loop leads to no label.
            self._run(
                """UPDATE redirects SET target = (SELECT target FROM redirects AS next
                WHERE next.title = redirects.target) WHERE target IN (SELECT title FROM redirects)"""
            )
        counts = "SELECT (SELECT count(*) FROM articles), (SELECT count(*) FROM labels WHERE label != ?)"
        articles, labelled = self._run(counts, (OUTSIDE,)).fetchone()
        return articles, labelled

    def link_titles(self) -> None:
        """Count each article's title, less a qualifier in brackets, as one more link to it."""
        self._run(
            """INSERT INTO links SELECT title,
            iif(title LIKE '% (%)', substr(title, 1, instr(title, ' (') - 1), title), 1 FROM articles"""
        )

    def names(self, min_count: int, min_share: float) -> Iterator[AnchorName]:
        """The anchors of labelled pages, commonest first."""
        limits = {"outside": OUTSIDE, "count": min_count, "share": min_share}
        return map(AnchorName._make, self._run(_NAMES, limits))


@contextmanager
def scratch_database(workers: int) -> Iterator[LinkDatabase]:
    """A database in a temporary file that has no name, and so cannot be left behind."""
    try:
        with closing(sqlite3.connect("")) as database:
            database.execute(f"PRAGMA threads = {workers - 1}")
            yield LinkDatabase(database)
    except sqlite3.OperationalError as error:
        raise NameloreError(
            f"The scratch database failed ({error}). Set TMPDIR to a folder on a disk with more room."
        ) from error
