"""The page's list of mistakes in context, with equal mistakes gathered and the commonest first."""

from bisect import bisect_left
from collections import defaultdict

from namelore.core.document import Entity
from namelore.core.drawing.bidi import direction
from namelore.core.drawing.html import as_text, draw_text
from namelore.core.drawing.layout import Palette
from namelore.scoring.extents import Extent
from namelore.scoring.mistakes import Mistake
from namelore.scoring.report import Report

# A browser filters this many at once without a pause.
MOST_GROUPS = 5000
_MOST_EXAMPLES = 3
_CONTEXT = 55


def gather(report: Report) -> list[list[Mistake]]:
    """Groups of mistakes with the same kind, strings and labels, the largest first."""
    groups = defaultdict(list)
    for mistake in report.mistakes:
        sides = (
            side and (report.gold.text_of(side), side.label) for side in (mistake.gold, mistake.predicted)
        )
        groups[mistake.kind, *sides].append(mistake)
    return sorted(groups.values(), key=len, reverse=True)


class Examples:
    """Draws groups of mistakes, each example as a gold line above a predicted line."""

    def __init__(self, report: Report, palette: Palette) -> None:
        self._report = report
        self._palette = palette
        self._numbers = {label: str(at) for at, label in enumerate(report.labels)}
        sides = {"Gold": report.gold.entities, "Predicted": report.predicted}
        self._sides = {name: (found, sorted(found)) for name, found in sides.items()}

    def draw(self, group: list[Mistake]) -> str:
        first, *others = group[:_MOST_EXAMPLES]
        extents = [extent for extent in (first.gold, first.predicted) if extent]
        numbers = " ".join(self._numbers[extent.label] for extent in extents)
        names = " → ".join(
            f'<bdi class="name">{as_text(self._report.gold.text_of(extent))}</bdi> '
            f'<bdi class="faint">{as_text(extent.label)}</bdi>'
            for extent in extents
        )
        times = f'<span class="times">× {len(group):,}</span>' if others else ""
        more = "".join(map(self._example, others))
        return (
            f'<li data-kind="{first.kind}" data-labels="{numbers}" data-count="{len(group)}">'
            f'<h3><span class="kind {first.kind}">{first.kind.replace("_", " ")}</span> {names} {times}</h3>'
            f"{self._example(first)}"
            f"{more and f'<details><summary>{len(others)} more</summary>{more}</details>'}</li>\n"
        )

    def _example(self, mistake: Mistake) -> str:
        """Of the other entities in the line, only those that touch the mistake are marked."""
        record, other = mistake.extent.record, mistake.instead or mistake.extent
        document = self._report.gold.documents[record]
        begins, ends = min(mistake.extent.start, other.start), max(mistake.extent.end, other.end)
        start, end = _window(document.text, begins, ends)
        text = document.text[start:end].replace("\n", " ").replace("\r", " ")
        lines = []
        for side, (scores, extents) in self._sides.items():
            first, last = (bisect_left(extents, Extent(record, edge, 0, "")) for edge in (start, ends))
            entities = [
                Entity(extent.start - start, extent.end - start, "", extent.label, scores[extent])
                for extent in extents[first:last]
                if begins < extent.end <= end
            ]
            lines.append(f'<span class="faint">{side}</span>{draw_text(text, entities, self._palette)}')
        place = as_text(document.fields.get("id", document.place or f"record {record + 1}"))
        lines.insert(1, f'<bdi class="faint place">{place}</bdi>')
        return f'<div class="example" dir="{direction(text)}">{"".join(lines)}</div>'


def _window(text: str, start: int, end: int) -> tuple[int, int]:
    """A little text on each side, within the line, and cut at a space where there is one."""
    before = text[max(start - _CONTEXT, 0) : start].rpartition("\n")[2]
    after = text[end : end + _CONTEXT].partition("\n")[0]
    if len(before) == _CONTEXT:
        before = before[before.find(" ") + 1 :]
    if len(after) == _CONTEXT:
        after = after.rpartition(" ")[0] or after
    return start - len(before), end + len(after)
