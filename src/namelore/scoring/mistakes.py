"""Sorting what is not exactly right into four kinds of mistake."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

import msgspec

from namelore.scoring.extents import Extent, Found, overlapping

KINDS = ("missed", "spurious", "wrong_label", "wrong_boundary")

Confusion: TypeAlias = Counter[tuple[str | None, str | None]]
"""How often a gold label met a predicted one on the same span. None is no entity with that span."""


class Mistake(msgspec.Struct, frozen=True, gc=False):
    """A gold entity, a prediction, or one of each. `extent` is the gold one where there is one."""

    kind: str
    extent: Extent
    instead: Extent | None = None
    """The prediction, where it has the wrong label or the wrong boundary."""

    @property
    def gold(self) -> Extent | None:
        return None if self.kind == "spurious" else self.extent

    @property
    def predicted(self) -> Extent | None:
        return self.extent if self.kind == "spurious" else self.instead


def sort_mistakes(gold: Found, predicted: Found) -> list[Mistake]:
    """Put each unmatched entity into exactly one mistake, in the order of the text.

    The same span under another label pairs first, then the same label by the largest overlap.
    A prediction with both wrong is spurious, and its gold entity missed.
    """
    missed = dict.fromkeys(extent for extent in gold if extent not in predicted)
    spurious = dict.fromkeys(extent for extent in predicted if extent not in gold)
    pairs = [
        (marked, found)
        for marked, found in overlapping(missed, spurious)
        if marked.label == found.label or marked.place() == found.place()
    ]
    mistakes = []
    for marked, found in sorted(pairs, key=_jaccard_distance):
        if marked in missed and found in spurious:
            kind = "wrong_boundary" if marked.label == found.label else "wrong_label"
            mistakes.append(Mistake(kind, marked, found))
            del missed[marked], spurious[found]
    mistakes += [Mistake("missed", extent) for extent in missed]
    mistakes += [Mistake("spurious", extent) for extent in spurious]
    return sorted(mistakes, key=lambda mistake: mistake.extent)


def _jaccard_distance(pair: tuple[Extent, Extent]) -> float:
    """The share of two entities' joint range that is not in both: 0 for the same span."""
    one, other = pair
    shared = min(one.end, other.end) - max(one.start, other.start)
    return 1 - shared / (max(one.end, other.end) - min(one.start, other.start))


def confuse(correct: dict[str, int], mistakes: Iterable[Mistake]) -> Confusion:
    """The confusion table. Its rows add up to each label's gold entities, its columns to its predictions."""
    table: Confusion = Counter({(label, label): count for label, count in correct.items() if count})
    for mistake in mistakes:
        marked, found = (extent.label if extent else None for extent in (mistake.gold, mistake.predicted))
        table.update(
            [(marked, None), (None, found)] if mistake.kind == "wrong_boundary" else [(marked, found)]
        )
    return table
