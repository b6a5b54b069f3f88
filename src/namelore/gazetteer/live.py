"""A tagger's lists, which can be edited while it tags."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from namelore.core.errors import NameloreError
from namelore.core.kernels import find
from namelore.formats.names import LONGEST_NAME
from namelore.gazetteer.index import POLICIES, Entry, Index, Policy, build_index, chunks_of, spellings_of
from namelore.gazetteer.snapshot import Segment, Snapshot
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import tokenise

_ORIGINS: dict[str, Policy] = {"edits": "evidence", "edits (always)": "always", "edits (never)": "never"}


class Gazetteer:
    """Large indexes never change. New entries go to small ones beside them, and a removal is a mark.

    Every method is safe to call while other threads tag.
    """

    def __init__(self, indexes: Iterable[Index] = ()) -> None:
        self._snapshot = Snapshot(tuple(Segment.of(index) for index in indexes if len(index)))
        self._waiting: list[Entry] = []
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Gazetteer, (self.indexes(),)

    def add(
        self,
        name: str,
        label: str,
        id: str | None = None,
        *,
        weight: float = 0.0,
        policy: Policy = "evidence",
    ) -> None:
        """Add an entry, which counts from the next call. `weight` ranks the IDs of one name."""
        check_name(name)
        if not isinstance(label, str) or not label.strip():
            raise NameloreError(f"{label!r} is no label. Give a string such as 'PER'.")
        if policy not in POLICIES:
            raise NameloreError(f"{policy!r} is no policy. Choose one of: {', '.join(POLICIES)}.")
        origin = next(origin for origin, its in _ORIGINS.items() if its == policy)
        entry = Entry(name.strip(), label.strip(), "" if id is None else str(id), float(weight), origin)
        with self._lock:
            self._waiting.append(entry)

    def remove(self, name: str, label: str | None = None, id: str | None = None) -> int:
        """Remove a name in every spelling, or only under one label or ID. Return how many entries went."""
        with self._lock:
            snapshot = self.snapshot()
            count = 0
            for (_, removals), row, entry in self._look_up(snapshot, name):
                if (label is None or label.casefold() == entry.label.casefold()) and (
                    id is None or str(id) == entry.id
                ):
                    count += not removals[row]
                    removals[row] = snapshot.version + 1
            self._snapshot = Snapshot(snapshot.segments, snapshot.version + 1)
            return count

    def clear(self) -> None:
        """Remove every list."""
        with self._lock:
            self._snapshot, self._waiting = Snapshot(), []

    def entries(self, name: str) -> list[Entry]:
        """The entries of a name, in any spelling."""
        with self._lock:
            found = {
                (id(segment.names), row): entry
                for segment, row, entry in self._look_up(self.snapshot(), name)
            }
        return list(found.values())

    def __contains__(self, name: str) -> bool:
        return bool(self.entries(name))

    def __len__(self) -> int:
        return sum(source.count for index in self.indexes() for source in index.sources if not source.mined)

    def listed(self, strings: Sequence[str], labels: Sequence[str]) -> list[bool]:
        """For each string, whether one of the user's lists matches it whole under its label."""
        snapshot, tokens = self.snapshot(), tokenise(strings)
        matches = snapshot.match(tokens, sentence_starts(tokens) & False)
        owners = np.searchsorted(tokens.text_firsts, matches.starts, "right") - 1
        whole = (matches.starts == tokens.text_firsts[owners]) & (
            matches.ends == tokens.text_firsts[owners + 1]
        )
        result = [False] * len(strings)
        for owner, number in zip(owners[whole].tolist(), matches.sources[whole].tolist(), strict=True):
            source = snapshot.sources[number]
            result[owner] |= source.vouches and source.label.casefold() == labels[owner].casefold()
        return result

    def snapshot(self) -> Snapshot:
        """The lists as they stand now."""
        with self._lock:
            if self._waiting:
                self._snapshot = Snapshot(
                    _absorb(self._snapshot.segments, self._waiting), self._snapshot.version
                )
                self._waiting = []
            return self._snapshot

    def indexes(self) -> list[Index]:
        """The lists as they stand now, with what was removed left out."""
        with self._lock:
            segments = self.snapshot().segments
            return [index.without(removals > 0) if removals.any() else index for index, removals in segments]

    @staticmethod
    def _look_up(snapshot: Snapshot, name: str) -> list[tuple[Segment, int, Entry]]:
        """What training mined is part of the model, and no entry of the user's."""
        found = []
        for key in spellings_of(name):
            for segment in snapshot.segments:
                _, keys, buckets, rows, sources, _ = segment.names.search
                place = find(keys, buckets, key)
                while 0 <= place < len(keys) and keys[place] == key:
                    if not segment.removals[rows[place]] and not segment.names.sources[sources[place]].mined:
                        found.append((segment, int(rows[place]), segment.names.entry(place)))
                    place += 1
        return found


def _absorb(segments: tuple[Segment, ...], entries: list[Entry]) -> tuple[Segment, ...]:
    """Index new entries, merging earlier edits of a like size, so that n edits make log n segments."""
    while segments and len(segments[-1].names) <= 2 * len(entries):
        index, removals = segments[-1]
        if any(source.origin not in _ORIGINS for source in index.sources):
            break
        entries = [*index.entries(removals > 0), *entries]
        segments = segments[:-1]
    index = build_index(chunks_of(entries))
    return (
        *segments,
        Segment.of(index.with_sources(replace(s, policy=_ORIGINS[s.origin]) for s in index.sources)),
    )


def check_name(name: object) -> None:
    if not isinstance(name, str) or len(name) > LONGEST_NAME or not len(tokenise([name]).keys):
        raise NameloreError(f"{name!r:.60} is no name. Give a string of 1 to {LONGEST_NAME:,} characters.")
