"""Gold records, and lining predictions up with them."""

import os.path
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from operator import attrgetter
from typing import TypeAlias

from namelore.core.document import Document, Entity
from namelore.core.errors import NameloreError
from namelore.scoring.extents import Extent, Found, inner, overlapping

Value: TypeAlias = Callable[[Entity], float | None]

_SCORE = attrgetter("score")
_LINE_UP = (
    "Predictions must hold the gold file's texts, unchanged and in order, as `namelore tag -i GOLD` writes."
)


class Gold:
    """What predictions are scored against: the labelled records' entities under the chosen labels."""

    def __init__(
        self, documents: Iterable[Document], labels: Sequence[str] = (), source: str = "gold"
    ) -> None:
        self.source = source
        self.documents = list(documents)
        self.records = sum(document.labelled for document in self.documents)
        if not self.records:
            raise NameloreError(
                f"{source}: no labelled record to score against. "
                'Give annotated data; a native record needs "entities", which may be an empty list.'
            )
        self.notes: list[str] = []
        if skipped := len(self.documents) - self.records:
            self.notes.append(f"{source}: unlabelled records left out: {skipped:,}.")
        self.chosen = {label.casefold(): label for label in labels}
        marked = self._distinct(enumerate(self.documents), source, self.notes)
        self.labels = sorted({extent.label for extent in marked})
        self.entities = self._choose(marked)
        self.inner = inner(self.entities)

    def text_of(self, extent: Extent) -> str:
        return self.documents[extent.record].text[extent.start : extent.end]

    def line_up(
        self, predictions: Iterable[Document], source: str, value: Value = _SCORE
    ) -> tuple[Found, list[str]]:
        """The predicted entities that can be scored, and notes on those that were merged or left out.

        Each comes with its `value`, by default its score.
        """
        notes: list[str] = []
        found = self._distinct(self._pair(predictions, source), source, notes, value)
        found = self._choose(self._respell(found, source, notes))
        if foreign := {extent.label for extent in found} - set(self.labels):
            notes.append(
                f"{source}: labels that the gold data never uses count as wrong: "
                f"{', '.join(sorted(foreign))}. Choose the labels to score with --labels."
            )
        if unknown := self._unscorable(found):
            notes.append(
                f"{source}: predictions left out because a partial record says nothing about them: "
                f"{len(unknown):,}. True precision may be lower."
            )
            found = {extent: score for extent, score in found.items() if extent not in unknown}
        return found, notes

    def _pair(self, predictions: Iterable[Document], source: str) -> Iterator[tuple[int, Document]]:
        for record, (gold, predicted) in enumerate(zip_longest(self.documents, predictions)):
            if predicted is None:
                raise NameloreError(
                    f"{source}: has {record:,} records, but {self.source} has {len(self.documents):,}. "
                    + _LINE_UP
                )
            place = _place(predicted, source, record)
            if gold is None:
                raise NameloreError(
                    f"{place}: one record more than the {record:,} of {self.source}. {_LINE_UP}"
                )
            if predicted.text != gold.text:
                at = len(os.path.commonprefix([predicted.text, gold.text]))  # noqa: RUF071
                near = slice(max(at - 15, 0), at + 25)
                raise NameloreError(
                    f"{place}: the text differs from that of {_place(gold, self.source, record)} at "
                    f"character {at} ({predicted.text[near]!r} against {gold.text[near]!r}). {_LINE_UP}"
                )
            if gold.labelled and not predicted.labelled:
                raise NameloreError(
                    f'{place}: holds no prediction. Give the record "entities", empty if none were found.'
                )
            if gold.labelled:
                yield record, predicted

    @staticmethod
    def _distinct(
        records: Iterable[tuple[int, Document]], source: str, notes: list[str], value: Value = _SCORE
    ) -> Found:
        found: Found = {}
        repeats = 0
        for record, document in records:
            for entity in document.entities if document.labelled else ():
                if not 0 <= entity.start < entity.end <= len(document.text):
                    raise NameloreError(
                        f"{_place(document, source, record)}: the entity {entity.start}-{entity.end} is "
                        f"empty or outside its text of {len(document.text):,} characters. Mend its offsets."
                    )
                repeats += _keep(found, Extent(record, entity.start, entity.end, entity.label), value(entity))
        if repeats:
            notes.append(f"{source}: repeats of an entity, counted once: {repeats:,}.")
        return {extent: found[extent] for extent in sorted(found)}

    def _respell(self, found: Found, source: str, notes: list[str]) -> Found:
        """Give the gold data's spelling to labels that differ from it in letter case alone."""
        spellings = {label.casefold(): label for label in self.labels}
        foreign = sorted({extent.label for extent in found} - set(self.labels))
        changes = {label: spellings[label.casefold()] for label in foreign if label.casefold() in spellings}
        if not changes:
            return found
        notes.append(f"{source}: read {', '.join(f'{old} as {new}' for old, new in changes.items())}.")
        respelt: Found = {}
        for extent, score in found.items():
            _keep(respelt, Extent(*extent.place(), changes.get(extent.label, extent.label)), score)
        return respelt

    def _choose(self, found: Found) -> Found:
        if not self.chosen:
            return found
        return {extent: score for extent, score in found.items() if extent.label.casefold() in self.chosen}

    def _unscorable(self, found: Found) -> set[Extent]:
        """Predictions in partial records that no marked entity confirms or rules out."""
        unknown = {extent for extent in found if self.documents[extent.record].partial}
        if unknown:
            for marked, predicted in overlapping(self.entities, list(unknown)):
                if not (self.inner and (marked.holds(predicted) or predicted.holds(marked))):
                    unknown.discard(predicted)
        return unknown


def _place(document: Document, source: str, record: int) -> str:
    return document.place or f"{source}, record {record + 1}"


def _keep(found: Found, extent: Extent, score: float | None) -> bool:
    """Add an entity, keeping the highest score of its repeats. True if it is a repeat."""
    repeat = extent in found
    if not repeat or (score or 0) > (found[extent] or 0):
        found[extent] = score
    return repeat
