"""A report as one HTML page that needs no other file."""

from collections.abc import Iterable, Iterator
from typing import IO

from namelore.core.drawing.html import PAGE_END, as_text, asset, page_head
from namelore.core.drawing.layout import Palette
from namelore.scoring import summary
from namelore.scoring.charts import draw_calibration, draw_curve
from namelore.scoring.counts import Counts
from namelore.scoring.examples import MOST_GROUPS, Examples, gather
from namelore.scoring.linking import LinkScores
from namelore.scoring.report import Report

MOST_LABELS, MOST_ID_MISTAKES = 30, 200


def write_report(report: Report, stream: IO[bytes]) -> None:
    """Write the scores, the charts, the confusion table and the mistakes, as UTF-8."""
    script = asset("namelore.scoring", "filter.js")
    title = f"{report.name} on {report.gold.source}"
    parts = [
        page_head(title, asset("namelore.scoring", "report.css"), script),
        f"<h1>{_isolated(report.name)} <span>on</span> {_isolated(report.gold.source)}</h1>",
        _headline(report),
        _card("Scores", _score_table(report), summary.METHOD),
        f'<div class="pair">{"".join(_charts(report))}</div>',
        _confusion(report),
        _id_mistakes(report.linking) if report.linking else "",
        _mistakes(report),
        f"<script>{script}</script>{PAGE_END}",
    ]
    stream.write("\n".join(parts).encode())


def _isolated(name: str) -> str:
    return f"<bdi>{as_text(name)}</bdi>"


def _card(heading: str, body: str, caption: str) -> str:
    return f'<section class="card"><h2>{heading}</h2><p class="faint">{as_text(caption)}</p>{body}</section>'


def _headline(report: Report) -> str:
    tiles = []
    for name in ("F1", "Precision", "Recall"):
        value = summary.percent(getattr(report, name.lower()))
        interval = getattr(report.intervals, name.lower(), None)
        spread = " to ".join(map(summary.percent, interval)) if interval else ""
        tiles.append(f'<div class="card">{name}<b>{value}</b><span class="faint">{spread}</span></div>')
    lines = [f"{report.gold.records:,} records. {summary.describe_intervals(report)}"]
    if report.comparison:
        lines.append(summary.describe_comparison(report.comparison))
    findings = "".join(f"<p>{as_text(line)}</p>" for line in lines)
    notes = "".join(f'<p class="note">{as_text(note)}</p>' for note in report.notes)
    return f'<div class="tiles">{"".join(tiles)}</div><div class="findings">{findings}{notes}</div>'


def _table(columns: Iterable[str], rows: Iterable[str], kind: str) -> str:
    head = "".join(f"<th>{column}</th>" for column in ("", *columns))
    return f'<div class="scroll"><table class="{kind}"><tr>{head}</tr>{"".join(rows)}</table></div>'


def _score_table(report: Report) -> str:
    def row(name: str, counts: Counts | None, kind: str) -> str:
        cells = [
            f"<td>{cell}</td>" for cell in (summary.cells(counts) if counts else [""] * len(summary.COLUMNS))
        ]
        bar = f'<div class="bar" style="width:{summary.percent(counts.f1)}%"></div>' if counts else ""
        return f'<tr class="{kind}"><th>{_isolated(name)}</th>{"".join(cells)}<td>{bar}</td></tr>'

    rows = []
    for heading, whole, parts in summary.sections(report):
        rows += [row(heading, whole, "whole"), *(row(name, counts, "part") for name, counts in parts.items())]
    return _table((*summary.COLUMNS, "F1"), rows, "scores")


def _charts(report: Report) -> Iterator[str]:
    if report.curve:
        caption = (
            f"{summary.describe_curve(report)} The ring is the point scored above; hover for thresholds."
        )
        yield _card("Precision against recall", draw_curve(report.curve, report.counts), caption)
    if report.calibration:
        caption = (
            f"Expected calibration error: {report.calibration.error:.3f}. "
            "Scores that are true probabilities lie on the dashed line."
        )
        yield _card("Calibration", draw_calibration(report.calibration), caption)


def _confusion(report: Report) -> str:
    table = report.confusion
    caption = "Rows are gold labels, columns predicted ones, on the same span."
    labels = sorted(report.labels, key=lambda label: -report.labels[label].gold)[:MOST_LABELS]
    if len(labels) < len(report.labels):
        caption += f" These are the {len(labels)} commonest of {len(report.labels):,} labels."
    names = {label: _isolated(label) for label in sorted(labels)} | {None: "<i>none</i>"}
    rows = []
    for marked, name in names.items():
        size = sum(table[marked, found] for found in names)
        cells = "".join(_shaded(table[marked, found], size, marked == found) for found in names)
        rows.append(f"<tr><th>{name}</th>{cells}</tr>")
    return _card("Confusion", _table(names.values(), rows, "confusion"), caption)


def _shaded(count: int, row_total: int, is_right: bool) -> str:
    if not count:
        return "<td></td>"
    shade = (count / row_total) ** 0.5
    return f'<td class="{"right" if is_right else "wrong"}" style="--share:{shade:.2f}">{count:,}</td>'


def _id_mistakes(scores: LinkScores) -> str:
    rows = []
    for (kind, text, label, gold, predicted), count in scores.mistakes.most_common(MOST_ID_MISTAKES):
        cells = label, kind.replace("_id", " ID"), ", ".join(gold), predicted or "", f"{count:,}"
        rows.append(
            f"<tr><th>{_isolated(text)}</th>{''.join(f'<td>{_isolated(c)}</td>' for c in cells)}</tr>"
        )
    caption = summary.describe_links(scores)
    if len(rows) < len(scores.mistakes):
        caption += f" These are the {len(rows)} commonest of {len(scores.mistakes):,} mistakes."
    return _card(
        "ID mistakes", _table(("Label", "Mistake", "Gold", "Given", "Times"), rows, "scores"), caption
    )


def _mistakes(report: Report) -> str:
    groups = gather(report)
    kinds = "".join(
        f'<label class="kind {kind}"><input type="checkbox" value="{kind}" checked> '
        f"{kind.replace('_', ' ')} <span>{count:,}</span></label>"
        for kind, count in report.mistake_counts.items()
    )
    labels = "".join(
        f'<option value="{at}">{as_text(label)}</option>' for at, label in enumerate(report.labels)
    )
    controls = (
        f'<div id="filters">{kinds}'
        f'<select aria-label="Label"><option value="">Any label</option>{labels}</select>'
        '<input type="search" dir="auto" placeholder="Search names" aria-label="Search names">'
        '<output class="faint"></output></div>'
    )
    items = "".join(map(Examples(report, Palette()).draw, groups[:MOST_GROUPS]))
    caption = "Equal mistakes are gathered, the commonest first."
    if left_out := sum(map(len, groups[MOST_GROUPS:])):
        caption += f" The page holds {MOST_GROUPS:,} groups and leaves out the {left_out:,} rarest mistakes."
    return _card("Mistakes", f'{controls}<ol id="mistakes">{items}</ol>', caption)
