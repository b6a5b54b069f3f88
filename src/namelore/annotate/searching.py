"""Searching the lists for an entity's ID."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from namelore.annotate.messages import FoundName, SearchQuery
from namelore.gazetteer.index import Entry
from namelore.pipeline.tagger import Tagger

_MOST_HITS = 2000
"""For each index. A query of a letter or two is in most names."""


def search_names(tagger: Tagger, wanted: SearchQuery) -> list[FoundName]:
    """Entries with an ID, one for each ID: first the name itself, then names or IDs that hold the query."""
    query = wanted.query.strip()
    if not query:
        return []
    folded, label = query.casefold(), (wanted.label or "").casefold()

    def rank(entry: Entry) -> tuple[bool, bool, int]:
        is_start = entry.name.casefold().startswith(folded) or entry.id.casefold() == folded
        return entry.label.casefold() != label, not is_start, len(entry.name)

    best: dict[str, FoundName] = {}
    for entry in (*sorted(tagger.names.entries(query), key=rank), *sorted(_holding(tagger, query), key=rank)):
        if entry.id:
            best.setdefault(entry.id, FoundName(entry.name, entry.label, entry.id))
    return list(best.values())[: wanted.limit]


def _holding(tagger: Tagger, query: str) -> Iterator[Entry]:
    """The entries whose name or ID holds the query."""
    # In bytes, only ASCII letters match in either case.
    spellings = {query, query.lower(), query.title(), query.upper()} if not query.isascii() else {query}
    pattern = re.compile(b"|".join(re.escape(each.encode()) for each in spellings), re.IGNORECASE)
    for index, removals in tagger.names.snapshot().segments:
        if index.has_ids:
            hits = [match.span() for match in islice(pattern.finditer(index.text.data), _MOST_HITS)]
            starts, ends = np.array(hits, np.int64).reshape(-1, 2).T
            rows = index.text_offsets.searchsorted(starts, "right") - 1
            rows = rows[(ends <= index.text_offsets[rows + 1]) & (removals[rows] == 0)]
            yield from map(index.entry, np.flatnonzero(np.isin(index.search.rows, rows)).tolist())
