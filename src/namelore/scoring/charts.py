"""The report's two charts, as inline SVG on a unit square."""

from namelore.scoring.confidence import Reliability
from namelore.scoring.counts import Counts
from namelore.scoring.summary import percent

_LEFT, _TOP, _WIDTH, _HEIGHT = 46, 12, 400, 260
_FLOORS = (0, 0.25, 0.5, 0.75, 0.9)  # Five steps from each of these to 1 fall on round numbers.


class _Plane:
    """Axes that end at 1 and begin at the given shares."""

    def __init__(self, x_floor: float = 0, y_floor: float = 0) -> None:
        self._x_floor, self._y_floor = x_floor, y_floor

    def at(self, x: float, y: float) -> tuple[float, float]:
        across = (x - self._x_floor) / (1 - self._x_floor)
        down = (1 - y) / (1 - self._y_floor)
        return round(_LEFT + across * _WIDTH, 1), round(_TOP + down * _HEIGHT, 1)

    def line(self, points: list[tuple[float, float]], kind: str) -> str:
        path = " ".join("{},{}".format(*self.at(*point)) for point in points)
        return f'<polyline class="{kind}" points="{path}"/>'

    def dot(self, x: float, y: float, radius: float, kind: str, tooltip: str) -> str:
        across, down = self.at(x, y)
        place = f'cx="{across}" cy="{down}" r="{radius:.1f}"'
        return f'<circle class="{kind}" {place}><title>{tooltip}</title></circle>'

    def draw(self, x_name: str, y_name: str, shapes: list[str]) -> str:
        bottom = _TOP + _HEIGHT
        axes = []
        for step in range(6):
            x, y = (floor + (1 - floor) * step / 5 for floor in (self._x_floor, self._y_floor))
            across, down = self.at(x, y)
            axes += [
                self.line([(x, self._y_floor), (x, 1)], "grid"),
                self.line([(self._x_floor, y), (1, y)], "grid"),
                f'<text x="{across}" y="{bottom + 16}">{100 * x:.0f}</text>',
                f'<text x="{_LEFT - 16}" y="{down + 4}">{100 * y:.0f}</text>',
            ]
        axes += [
            f'<text x="{_LEFT + _WIDTH / 2}" y="{bottom + 34}">{x_name}</text>',
            f'<text transform="translate(11 {_TOP + _HEIGHT / 2}) rotate(-90)">{y_name}</text>',
        ]
        size = f"0 0 {_LEFT + _WIDTH + 16} {bottom + 40}"
        inside = "".join(axes + shapes)
        return f'<svg viewBox="{size}" role="img" aria-label="{y_name} against {x_name}">{inside}</svg>'


def draw_curve(curve: dict[float, Counts], scored: Counts) -> str:
    """Precision against recall, with a dot at each tenth of the threshold and a ring at the scored point."""
    points = [*curve.values(), scored]
    lowest = min(point.recall for point in points), min(point.precision for point in points)
    plane = _Plane(*(max(floor for floor in _FLOORS if floor <= least) for least in lowest))
    shapes = [plane.line([(point.recall, point.precision) for point in curve.values()], "curve")]
    for threshold, point in curve.items():
        tooltip = f"Threshold {threshold:.2f}: {_scores(point)}"
        is_tenth = round(100 * threshold) % 10 == 0
        shapes.append(
            plane.dot(point.recall, point.precision, 3, "dot" if is_tenth else "dot quiet", tooltip)
        )
    shapes.append(plane.dot(scored.recall, scored.precision, 6, "ring", f"As scored: {_scores(scored)}"))
    return plane.draw("Recall", "Precision", shapes)


def draw_calibration(calibration: Reliability) -> str:
    """Each bin's precision against its mean score. A dot's area follows its number of predictions."""
    plane = _Plane()
    largest = max(part.count for part in calibration.bins)
    shapes = [
        plane.line([(0, 0), (1, 1)], "ideal"),
        plane.line([(part.mean_score, part.precision) for part in calibration.bins], "curve"),
    ]
    for part in calibration.bins:
        tooltip = (
            f"{part.count:,} with a mean score of {part.mean_score:.2f}: {percent(part.precision)}% right"
        )
        radius = max(2.5, 10 * (part.count / largest) ** 0.5)
        shapes.append(plane.dot(part.mean_score, part.precision, radius, "dot", tooltip))
    return plane.draw("Score (%)", "Precision", shapes)


def _scores(counts: Counts) -> str:
    return f"precision {percent(counts.precision)}, recall {percent(counts.recall)}, F1 {percent(counts.f1)}"
