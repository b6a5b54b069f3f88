"""A report's tables and findings in words, shared by the terminal and the page."""

from rich import box
from rich.console import Console
from rich.table import Table

from namelore.core.drawing.terminal import inert
from namelore.scoring.bootstrap import RESAMPLES, Comparison
from namelore.scoring.counts import Counts
from namelore.scoring.linking import LinkScores
from namelore.scoring.report import Report

COLUMNS = ("Precision", "Recall", "F1", "Gold", "Predicted", "Correct")
METHOD = (
    "Entities count on exact span and label. Tags, where a file has them, are read leniently: "
    "I- may begin an entity."
)


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def cells(counts: Counts) -> list[str]:
    """One row under COLUMNS."""
    shares = counts.precision, counts.recall, counts.f1
    return [
        *map(percent, shares),
        *(f"{count:,}" for count in (counts.gold, counts.predicted, counts.correct)),
    ]


def sections(report: Report) -> list[tuple[str, Counts | None, dict[str, Counts]]]:
    """The groups of rows of the score table: a heading, its total if it has one, and its parts."""
    groups: list[tuple[str, Counts | None, dict[str, Counts]]] = [("Entities", report.counts, report.labels)]
    if report.linking:
        groups.append(("With their ID", report.linking.counts, report.linking.labels))
    if report.splits:
        groups.append(("By kind of name", None, report.splits))
    groups.append(("Words", report.words, report.word_labels))
    if report.comparison:
        groups.append(("Compared with", None, {report.comparison.name: report.comparison.counts}))
    return groups


def describe_intervals(report: Report) -> str:
    if report.intervals is None:
        return "There is too little text for an interval."
    low, high = map(percent, report.intervals.f1)
    return (
        f"95% interval of F1: {low} to {high}, from {RESAMPLES:,} resamples of the {report.intervals.unit}."
    )


def describe_comparison(comparison: Comparison) -> str:
    lead = f"F1 against {comparison.name}: {100 * comparison.difference:+.1f}"
    if comparison.interval is None or comparison.p_value is None:
        return f"{lead}."
    low, high = comparison.interval
    significance = "within chance" if low <= 0 <= high else "beyond chance"
    spread = f"95% interval {100 * low:+.1f} to {100 * high:+.1f}"
    return f"{lead} ({spread}, p = {comparison.p_value:.3f}): {significance}."


def describe_links(scores: LinkScores) -> str:
    wrong, none, false = (f"{count:,}" for count in scores.mistake_counts.values())
    return (
        f"IDs of the entities that were found: {percent(scores.accuracy)}% right, {wrong} wrong and {none} "
        f"not given; {false} given where the gold data has none."
    )


def describe_curve(report: Report) -> str:
    best = max(report.curve, key=lambda threshold: report.curve[threshold].f1)
    return f"On this data, F1 peaks at {percent(report.curve[best].f1)} with a threshold of {best:.2f}."


def print_report(report: Report) -> None:
    """Print the scores as percentages, then the findings."""
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    table.columns[0].overflow = "fold"
    for column in COLUMNS:
        table.add_column(column, justify="right", no_wrap=True)
    for heading, whole, parts in sections(report):
        table.add_row(heading, *(cells(whole) if whole else ()), style="bold")
        for name, counts in parts.items():
            table.add_row(f"  {inert(name)}", *cells(counts))

    mistakes = ", ".join(
        f"{count:,} {kind.replace('_', ' ')}" for kind, count in report.mistake_counts.items()
    )
    lines = ["", describe_intervals(report)]
    if report.comparison:
        lines.append(describe_comparison(report.comparison))
    lines.append(f"Mistakes: {mistakes}.")
    if report.linking:
        lines.append(describe_links(report.linking))
    if report.curve:
        lines.append(describe_curve(report))
    if report.calibration:
        lines.append(f"Expected calibration error: {report.calibration.error:.3f}.")

    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    console.print(inert("\n".join([*lines, METHOD])), soft_wrap=True)
