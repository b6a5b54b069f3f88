"""Searching the lists for an entity's ID."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from namelore.annotate.messages import FoundName, SearchQuery
from namelore.gazetteer.index import Entry
from namelore.pipeline.tagger import Tagger
from namelore.text.characters import fold
from namelore.text.languages import SAME_AS

_MOST_HITS = 2000
"""For each index. A query of a letter or two is in most names."""


def search_names(tagger: Tagger, wanted: SearchQuery) -> list[FoundName]:
    """Entries with an ID, one for each ID: the name itself, those that hold it, then the nearest."""
    query = wanted.query.strip()
    if not query:
        return []
    folded, label = query.casefold(), (wanted.label or "").casefold()

    def rank(entry: Entry) -> tuple[bool, bool, int]:
        is_start = entry.name.casefold().startswith(folded) or entry.id.casefold() == folded
        return entry.label.casefold() != label, not is_start, len(entry.name)

    best: dict[str, FoundName] = {}
    exact, holding = tagger.names.entries(query), _holding(tagger, query)
    for entry in (*sorted(exact, key=rank), *sorted(holding, key=rank), *_nearest(tagger, query, label)):
        if entry.id:
            best.setdefault(entry.id, FoundName(entry.name, entry.label, entry.id))
    return list(best.values())[: wanted.limit]


def _nearest(tagger: Tagger, query: str, label: str) -> list[Entry]:
    """The linker's best guess, which may be spelt otherwise. It has the label, if a list has that."""
    snapshot = tagger.names.snapshot()
    if not snapshot.has_ids:
        return []
    is_listed = any(own.label.casefold() == label and own.policy != "never" for own in snapshot.sources)
    entities = tagger.with_options(explain=True).link(query, label if is_listed else None).entities
    guesses = filter(None, ((entity.why or {}).get("link") for entity in entities))
    return [Entry(guess["name"], guess["label"], guess["id"] or "", 0, guess["list"]) for guess in guesses]


def _holding(tagger: Tagger, query: str) -> Iterator[Entry]:
    """The entries whose name or ID holds the query."""
    pattern = re.compile(b"".join(map(_any_form, query)))
    for index, removals in tagger.names.snapshot().segments:
        if index.has_ids:
            hits = [match.span() for match in islice(pattern.finditer(index.text.data), _MOST_HITS)]
            starts, ends = np.array(hits, np.int64).reshape(-1, 2).T
            rows = index.text_offsets.searchsorted(starts, "right") - 1
            rows = rows[(ends <= index.text_offsets[rows + 1]) & (removals[rows] == 0)]
            yield from map(index.entry, np.flatnonzero(np.isin(index.search.rows, rows)).tolist())


def _any_form(character: str) -> bytes:
    """A pattern for a character's UTF-8, in either case and in its regional variants."""
    plain = fold(character) or character
    forms = {character, character.lower(), character.upper(), plain, *SAME_AS.get(plain, "")}
    return b"(?:%s)" % b"|".join(re.escape(form.encode()) for form in forms)
