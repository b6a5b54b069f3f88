"""The indexes behind an edited gazetteer, changed without disturbing the snapshots that are in use."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from namelore.gazetteer.edit import ORIGINS, Edit
from namelore.gazetteer.index import Entry, Index, build_index, chunks_of
from namelore.gazetteer.snapshot import Segment

_POLICY_OF = {origin: policy for policy, origin in ORIGINS.items()}


class Layer:
    """An index whose rows can be hidden and shown again."""

    def __init__(self, index: Index) -> None:
        self.index, self.removals = Segment.of(index)
        self.hidden = 0
        self._is_shared = False

    def hide(self, row: int, version: int) -> None:
        """Snapshots older than `version` go on seeing the row."""
        self.removals[row] = version
        self.hidden += 1

    def show(self, row: int) -> None:
        """Restore a row. `removals` is copied first, so existing snapshots still hide it."""
        if self._is_shared:
            self.removals, self._is_shared = self.removals.copy(), False
        self.removals[row] = 0
        self.hidden -= 1

    def segment(self) -> Segment:
        self._is_shared = True
        return Segment(self.index, self.removals)


def index_additions(entries: Iterable[Entry]) -> Index:
    index = build_index(chunks_of(entries))
    return index.with_sources(replace(s, policy=_POLICY_OF[s.origin]) for s in index.sources)


def holds_additions(index: Index) -> bool:
    """Whether `index_additions` would make the same index of its entries."""
    return all(_POLICY_OF.get(s.origin) == s.policy and s.channel is None for s in index.sources)


def _kind(edit: Edit) -> tuple[object, ...]:
    """What even a hidden entry adds to its index: a label, a policy, and having IDs or weights."""
    return edit.label, edit.policy, bool(edit.id), bool(edit.weight)


class _Batch:
    """Consecutive additions that share an index. `layer` is None while that has to be built."""

    def __init__(self, first: int) -> None:
        self.first = first
        self.edits: dict[int, Edit] = {}
        self.layer: Layer | None = None
        self._rows: dict[int, int] = {}
        self._kinds: Counter[tuple[object, ...]] = Counter()

    def put(self, edit: Edit) -> None:
        self.edits[edit.number] = edit
        if self.layer and edit.number in self._rows:
            self.layer.show(self._rows[edit.number])
            self._kinds[_kind(edit)] += 1
        else:
            self.layer = None

    def drop(self, edit: Edit, version: int) -> None:
        del self.edits[edit.number]
        if self.layer:
            self.layer.hide(self._rows[edit.number], version)
            self._kinds[_kind(edit)] -= 1
            if not self._kinds[_kind(edit)] or self.layer.hidden > len(self.edits):
                self.layer = None

    def segment(self) -> Segment:
        if not self.layer:
            # An index numbers its rows list by list, and each policy has a list.
            edits = sorted(self.edits.values(), key=lambda edit: (edit.policy, edit.number))
            self.layer = Layer(index_additions(map(Edit.entry, edits)))
            self._rows = {edit.number: row for row, edit in enumerate(edits)}
            self._kinds = Counter(map(_kind, edits))
        return self.layer.segment()


class Additions:
    """The added entries that are in force. Batches of a like size merge, so n entries make log n indexes."""

    def __init__(self) -> None:
        self._batches: list[_Batch] = []
        self._newest = 0

    def __len__(self) -> int:
        return sum(len(batch.edits) for batch in self._batches)

    def entries(self) -> list[Entry]:
        return [batch.edits[number].entry() for batch in self._batches for number in sorted(batch.edits)]

    def put(self, edit: Edit) -> None:
        """Add an entry, or return one that was dropped to its place."""
        if not self._batches or (edit.number > self._newest and self._batches[-1].layer):
            self._batches.append(_Batch(edit.number))
        self._newest = max(self._newest, edit.number)
        self._batch_of(edit).put(edit)

    def drop(self, edit: Edit, version: int) -> None:
        self._batch_of(edit).drop(edit, version)

    def segments(self) -> list[Segment]:
        batches = self._batches = [batch for batch in self._batches if batch.edits]
        while len(batches) > 1 and len(batches[-2].edits) <= 2 * len(batches[-1].edits):
            last = batches.pop()
            batches[-1].edits |= last.edits
            batches[-1].layer = None
        return [batch.segment() for batch in batches]

    def _batch_of(self, edit: Edit) -> _Batch:
        return self._batches[bisect_right(self._batches, edit.number, 1, key=lambda batch: batch.first) - 1]
