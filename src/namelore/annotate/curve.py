"""The learning curve.

Each model tags all the passages that are set aside, labelled yet or not, and its answers are kept. So every
point is scored on the same passages, and old points grow surer as more of those are labelled.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import msgspec

from namelore.annotate.messages import CurvePoint
from namelore.core.document import Document, Entity
from namelore.core.errors import NameloreError
from namelore.core.files import open_output
from namelore.scoring.counts import Counts, total

Answers: TypeAlias = dict[str, frozenset[tuple[int, int, str]]]
"""For each passage's key, the start, end and label of each entity."""

_SPACING = 1.15
"""The least ratio of passages between points that are kept."""


def spans_of(entities: list[Entity]) -> frozenset[tuple[int, int, str]]:
    return frozenset((entity.start, entity.end, entity.label) for entity in entities)


class LearningCurve:
    """`path` carries the points over to the next run. Losing it loses only those."""

    def __init__(self, path: Path, first: Answers, passages: int) -> None:
        """`first` is from the tagger that labelling starts with. `passages` are there to learn from now."""
        self._path, self._points = path, dict[int, Answers]()
        with suppress(OSError, msgspec.DecodeError):
            self._points = msgspec.json.decode(path.read_bytes(), type=dict[int, Answers])
        self._points = {count: own for count, own in self._points.items() if count <= passages} | {0: first}

    def add(self, passages: int, answers: Answers) -> None:
        counts = sorted(count for count in self._points if count < passages)
        if len(counts) > 1 and counts[-1] < _SPACING * counts[-2]:
            counts.pop()
        self._points = {count: self._points[count] for count in counts} | {passages: answers}
        with suppress(NameloreError), open_output(self._path) as stream:
            stream.write(msgspec.json.encode(self._points))

    def score(self, held_out: Mapping[str, Document]) -> list[CurvePoint]:
        """The points in order, but for those that no entity bears on."""
        gold, points = {key: spans_of(document.entities) for key, document in held_out.items()}, []
        for passages, answers in sorted(self._points.items()):
            pairs = ((spans, answers[key]) for key, spans in gold.items() if key in answers)
            counts = total([Counts(len(own), len(found), len(own & found)) for own, found in pairs])
            if counts.gold:
                points.append(CurvePoint(passages, counts.f1, counts.gold))
        return points
