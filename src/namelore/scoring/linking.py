"""Scoring IDs, where the gold data has them. An entity's first ID is right if the gold entity has it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from namelore.core.document import Document
from namelore.scoring.counts import Counts, total
from namelore.scoring.extents import Extent, Found
from namelore.scoring.gold import Gold

ID_MISTAKES = ("wrong_id", "no_id", "false_id")
"""On a span that was found: another ID, none, or one where the gold entity's `ids` are empty."""


class IdMistake(NamedTuple):
    kind: Literal["wrong_id", "no_id", "false_id"]
    text: str
    label: str
    gold: tuple[str, ...]
    predicted: str | None


@dataclass(frozen=True)
class LinkScores:
    labels: dict[str, Counts]
    """Of the entities that have an ID. A right one has the gold span, label and ID."""
    found: int
    """How many gold entities with an ID were found, with whatever ID."""
    mistakes: Counter[IdMistake]

    @property
    def counts(self) -> Counts:
        return total(self.labels.values())

    @property
    def accuracy(self) -> float:
        return self.counts.correct / max(self.found, 1)

    @property
    def mistake_counts(self) -> dict[str, int]:
        return {
            kind: sum(n for each, n in self.mistakes.items() if each.kind == kind) for kind in ID_MISTAKES
        }

    def to_dict(self) -> dict[str, Any]:
        labels = {label: counts.to_dict() for label, counts in self.labels.items()}
        return self.counts.to_dict() | {
            "accuracy": self.accuracy,
            "labels": labels,
            "mistakes": self.mistake_counts,
        }


def has_ids(gold: Gold) -> bool:
    return any(entity.ids for document in gold.documents for entity in document.entities)


def _ids(documents: Iterable[Document], extents: Found) -> dict[Extent, list[str]]:
    """Those of the scored entities that say anything of their IDs."""
    spelt = {(*extent.place(), extent.label.casefold()): extent for extent in extents}
    found: dict[Extent, list[str]] = {}
    for record, document in enumerate(documents):
        for entity in document.entities:
            extent = spelt.get((record, entity.start, entity.end, entity.label.casefold()))
            if extent and entity.ids is not None:
                found.setdefault(extent, []).extend(entity.ids)
    return found


def score_links(gold: Gold, predictions: Iterable[Document], predicted: Found) -> LinkScores:
    """A gold entity without `ids` is left out, with any prediction of it, and so is a label with none."""
    wanted, given = _ids(gold.documents, gold.entities), _ids(predictions, predicted)
    in_gold = Counter(extent.label for extent, ids in wanted.items() if ids)
    firsts = {e: ids[0] for e, ids in given.items() if ids and (e in wanted or e not in gold.entities)}
    in_both, mistakes, found = Counter[str](), Counter[IdMistake](), 0
    for extent in (extent for extent in wanted if extent in predicted and extent.label in in_gold):
        ids, first = wanted[extent], firsts.get(extent)
        found += bool(ids)
        if first in ids:
            in_both[extent.label] += 1
        elif ids or first is not None:
            kind: Any = "no_id" if first is None else "wrong_id" if ids else "false_id"
            mistakes[IdMistake(kind, gold.text_of(extent), extent.label, tuple(ids), first)] += 1
    in_predicted = Counter(extent.label for extent in firsts)
    labels = {label: Counts(in_gold[label], in_predicted[label], in_both[label]) for label in sorted(in_gold)}
    return LinkScores(labels, found, mistakes)
