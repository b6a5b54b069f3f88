"""A tagger's lists, with a log of edits over them."""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from namelore.core.errors import NameloreError
from namelore.core.kernels import find
from namelore.formats.name_lists.names import LONGEST_NAME
from namelore.gazetteer.edit import Edit
from namelore.gazetteer.index import POLICIES, Entry, Index, Policy, spellings_of
from namelore.gazetteer.layers import Additions, Layer, holds_additions, index_additions
from namelore.gazetteer.snapshot import Snapshot
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import tokenise

_Key = TypeVar("_Key")


class _Found(NamedTuple):
    """An entry and where it is kept: a row of a list's layer, or with no layer the number of its edit."""

    entry: Entry
    policy: Policy
    layer: Layer | None
    at: int
    was_trained_on: bool = False


class Gazetteer:
    """Lists that never change, and a log of edits over them.

    An entry counts unless a later removal in the log covers it, so edits can be undone in any order.
    A saved or pickled copy has the lists as edited, and an empty log. Every method is safe to call while
    other threads tag.
    """

    def __init__(self, indexes: Iterable[Index] = ()) -> None:
        self._lock = threading.RLock()
        self._last_number = 0
        self._transaction: list[Edit] | None = None
        self._snapshot = Snapshot()
        self._start_from(indexes)

    def _start_from(self, indexes: Iterable[Index]) -> None:
        self._lists = [Layer(index) for index in indexes if len(index)]
        self._additions = Additions()
        self._log: dict[int, Edit] = {}
        self._added: dict[int, list[int]] = {}
        """For each key, the numbers of the additions that are in force."""
        self._alike: dict[tuple[str, str | None], list[int]] = {}
        """The same for each name and ID, so that a repeat is seen quickly among a name's many IDs."""
        self._removed: dict[int, list[int]] = {}
        """For each key, the numbers of the removals, oldest first."""
        self._taken: dict[int, list[_Found]] = {}
        """For each removal, the entries that it is the first to cover."""
        self._publish()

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
    ) -> Edit | None:
        """Add an entry, which counts from the next call. `weight` ranks the IDs of one name.

        Return the edit, or None if the entry is there already.
        """
        keys = check_name(name)
        if not isinstance(label, str) or not label.strip():
            raise NameloreError(f"{label!r} is no label. Give a string such as 'PER'.")
        _check_policy(policy)
        if not math.isfinite(weight := float(weight)):
            raise NameloreError(f"{weight} is no weight. Give a finite number.")
        identifier = "" if id is None else str(id)
        edit = Edit(0, "add", name.strip(), label.strip(), identifier or None, policy, weight)
        with self._lock:
            alike = map(self._addition, self._alike.get((edit.name, edit.id), ()))
            is_repeat = any(
                (found.entry.name, found.entry.id) == (edit.name, identifier)
                and edit.covers(found.entry, found.policy)
                and (not weight or np.float32(weight) == np.float32(found.entry.weight))
                and not found.was_trained_on  # The model weighs an added name apart from those lists.
                for found in (*self._in_lists(keys), *alike)
            )
            return None if is_repeat else self._append(edit, keys)

    def remove(
        self, name: str, label: str | None = None, id: str | None = None, *, policy: Policy | None = None
    ) -> int:
        """Remove a name in every spelling, or only under one label, ID or policy. Return how many went.

        If the name is blocked and no policy is given, only the block goes.
        """
        if policy is not None:
            _check_policy(policy)
        keys = spellings_of(name).tolist()
        edit = Edit(0, "remove", name.strip(), label and label.strip(), None if id is None else str(id), None)
        with self._lock:
            entries = self._look_up(keys)
            for wanted in [policy] if policy else ["never", None]:
                edit = edit._replace(policy=wanted)  # type: ignore[arg-type]
                if any(edit.covers(found.entry, found.policy) for found in entries):
                    return len(self._taken[self._append(edit, keys).number])
            return 0

    def edits(self) -> list[Edit]:
        """The edits that have not been undone, oldest first."""
        with self._lock:
            return list(self._log.values())

    def undo(self, edit: Edit | int) -> None:
        """Take an edit, or the edit of a number, out of the log, as if it had never been made."""
        number = edit.number if isinstance(edit, Edit) else edit
        with self._lock:
            if number not in self._log:
                raise NameloreError(f"There is no edit {number!r}. Choose one of those that `edits()` lists.")
            edit = self._log.pop(number)
            keys = spellings_of(edit.name).tolist()
            if edit.action == "remove":
                _unregister(self._removed, keys, number)
                for found in self._taken.pop(number):
                    if found.layer or found.at in self._log:
                        self._restore(found, number)
            elif number in self._added.get(keys[0], ()):
                self._drop_addition(edit, keys)
            self._note_change()

    def replay(self, edit: Edit) -> Edit:
        """Make an edit from another log, under a new number. It is kept even if it changes nothing here."""
        with self._lock:
            return self._append(edit, spellings_of(edit.name).tolist())

    @contextmanager
    def transaction(self) -> Iterator[list[Edit]]:
        """Yield the list that the block's new edits join. If the block fails, they are undone.

        Meanwhile other threads tag with the lists as they were, and wait to edit.
        """
        with self._lock:
            self.snapshot()
            outer = self._transaction
            made = self._transaction = []
            try:
                yield made
            except BaseException:
                for edit in reversed(made):
                    if edit.number in self._log:
                        self.undo(edit)
                raise
            finally:
                self._transaction = outer
                if outer is None:
                    self._publish()
                else:
                    outer += made

    def clear(self) -> None:
        """Drop every list and every edit. This cannot be undone."""
        with self._lock:
            self._start_from(())

    def entries(self, name: str) -> list[Entry]:
        """The entries of a name, in any spelling."""
        with self._lock:
            return [found.entry for found in self._look_up(spellings_of(name).tolist())]

    def __contains__(self, name: str) -> bool:
        return bool(self.entries(name))

    def __len__(self) -> int:
        with self._lock:
            listed = sum(source.count for layer in self._lists for source in layer.index.sources)
            return listed - sum(layer.hidden for layer in self._lists) + len(self._additions)

    def listed(self, strings: Sequence[str], labels: Sequence[str]) -> list[bool]:
        """For each string, whether one of the user's lists matches it whole under its label."""
        snapshot, tokens = self.snapshot(), tokenise(strings)
        matches = snapshot.match(tokens, sentence_starts(tokens) & False)
        owners = np.searchsorted(tokens.text_firsts, matches.starts, "right") - 1
        firsts = tokens.text_firsts
        whole = (matches.starts == firsts[owners]) & (matches.ends == firsts[owners + 1])
        result = [False] * len(strings)
        for owner, number in zip(owners[whole].tolist(), matches.sources[whole].tolist(), strict=True):
            source = snapshot.sources[number]
            result[owner] |= source.policy != "never" and source.label.casefold() == labels[owner].casefold()
        return result

    def snapshot(self) -> Snapshot:
        """The lists as they stand now."""
        if self._is_stale:
            with self._lock:
                if self._is_stale:
                    self._publish()
        return self._snapshot

    def indexes(self) -> list[Index]:
        """The lists as they stand now, with what was removed left out and what was added in one index."""
        with self._lock:
            indexes = [x.index.without(x.removals > 0) if x.hidden else x.index for x in self._lists]
            added = self._additions.entries()
        if added and indexes and holds_additions(indexes[-1]):  # Else each load and save would add a file.
            added = indexes.pop().entries() + added
        return [*indexes, index_additions(added)] if added else indexes

    @property
    def _next_version(self) -> int:
        return self._snapshot.version + 1

    def _publish(self) -> None:
        segments = (*(layer.segment() for layer in self._lists), *self._additions.segments())
        self._snapshot = Snapshot(segments, self._next_version)
        self._is_stale = False

    def _note_change(self) -> None:
        self._is_stale = self._transaction is None

    def _append(self, edit: Edit, keys: list[int]) -> Edit:
        self._last_number += 1
        edit = self._log[self._last_number] = edit._replace(number=self._last_number)
        if edit.action == "add":
            self._put_addition(edit, keys)
        else:
            _register(self._removed, keys, edit.number)
            taken = [found for found in self._look_up(keys) if edit.covers(found.entry, found.policy)]
            self._taken[edit.number] = taken
            for found in taken:
                if found.layer:
                    found.layer.hide(found.at, self._next_version)
                else:
                    self._drop_addition(self._log[found.at], spellings_of(found.entry.name).tolist())
        if self._transaction is not None:
            self._transaction.append(edit)
        self._note_change()
        return edit

    def _restore(self, found: _Found, undone: int) -> None:
        """Bring back an entry that the removal `undone` took, unless a later removal covers it too."""
        keys = spellings_of(found.entry.name).tolist()
        for number in sorted(n for key in keys for n in self._removed.get(key, ()) if n > undone):
            if self._log[number].covers(found.entry, found.policy):
                self._taken[number].append(found)
                return
        if found.layer:
            found.layer.show(found.at)
        else:
            self._put_addition(self._log[found.at], keys)

    def _put_addition(self, edit: Edit, keys: list[int]) -> None:
        _register(self._added, keys, edit.number)
        _register(self._alike, [(edit.name, edit.id)], edit.number)
        self._additions.put(edit)

    def _drop_addition(self, edit: Edit, keys: list[int]) -> None:
        _unregister(self._added, keys, edit.number)
        _unregister(self._alike, [(edit.name, edit.id)], edit.number)
        self._additions.drop(edit, self._next_version)

    def _look_up(self, keys: list[int]) -> list[_Found]:
        added = sorted({number for key in keys for number in self._added.get(key, ())})
        return [*self._in_lists(keys), *map(self._addition, added)]

    def _addition(self, number: int) -> _Found:
        edit = self._log[number]
        return _Found(edit.entry(), edit.policy or "evidence", None, number)

    def _in_lists(self, wanted: list[int]) -> list[_Found]:
        found = {}
        for layer in self._lists:
            _, keys, buckets, rows, sources, _ = layer.index.search
            for key in wanted:
                place = find(keys, buckets, np.int64(key))
                while 0 <= place < len(keys) and keys[place] == key:
                    row, source = int(rows[place]), layer.index.sources[sources[place]]
                    if not layer.removals[row]:
                        entry, is_trained = layer.index.entry(place), source.channel is not None
                        found[layer, row] = _Found(entry, source.policy, layer, row, is_trained)
                    place += 1
        return list(found.values())


def _register(numbers: dict[_Key, list[int]], keys: list[_Key], number: int) -> None:
    for key in keys:
        numbers.setdefault(key, []).append(number)


def _unregister(numbers: dict[_Key, list[int]], keys: list[_Key], number: int) -> None:
    for key in keys:
        numbers[key].remove(number)
        if not numbers[key]:
            del numbers[key]


def _check_policy(policy: object) -> None:
    if policy not in POLICIES:
        raise NameloreError(f"{policy!r} is no policy. Choose one of: {', '.join(POLICIES)}.")


def check_name(name: object) -> list[int]:
    """Refuse what no index can hold. Return the keys under which one would hold it."""
    keys: list[int] = (
        spellings_of(name).tolist() if isinstance(name, str) and len(name) <= LONGEST_NAME else []
    )
    if not keys:
        raise NameloreError(f"{name!r:.60} is no name. Give a string of 1 to {LONGEST_NAME:,} characters.")
    return keys
