"""A checkup as plain text."""

from collections.abc import Iterator
from itertools import accumulate, islice

from namelore.formats.checkup import Checkup, FileReport, Finding
from namelore.formats.inputs.source import quote

_CONFLICTS_SHOWN = 10


def describe(checkup: Checkup) -> str:
    sections = ["\n".join(_file(report)) for report in checkup.files]
    conflicts = [
        f"{quote(string)}: " + ", ".join(f"{_shown(label)} {count:,}" for label, count in labels.items())
        for string, labels in islice(checkup.conflicts.items(), _CONFLICTS_SHOWN)
    ]
    findings = [("Strings labelled in different ways", Finding(len(checkup.conflicts), conflicts))]
    findings += [(f"Sentences of {s.second} shared with {s.first}", s.sentences) for s in checkup.shared]
    return "\n\n".join(sections + ["\n".join(_finding(*finding)) for finding in findings])


def _shown(label: str) -> str:
    return label if label.isprintable() else repr(label)


def _finding(title: str, finding: Finding) -> Iterator[str]:
    yield f"{title}: {finding.count:,}"
    yield from (f"  {example}" for example in finding.examples)


def _file(report: FileReport) -> Iterator[str]:
    yield report.path
    yield f"  Records: {report.records:,} (unlabelled {report.unlabelled:,}, partial {report.partial:,})"
    yield f"  Sentences: {report.sentences:,}"
    yield f"  Tokens: {report.tokens:,}"
    yield f"  Entities: {report.entities:,} (nested {report.nested:,}, crossing {report.crossing:,})"
    if not report.entities:
        return
    width = max(len(_shown(label)) for label in report.labels)
    for label, count in report.labels.most_common():
        yield f"    {_shown(label):<{width}} {count:>9,} {count / report.entities:>6.1%}"
    lengths = sorted(report.lengths)
    running = list(zip(lengths, accumulate(report.lengths[length] for length in lengths), strict=True))
    half, most = (
        next(n for n, so_far in running if so_far >= share * report.entities) for share in (0.5, 0.99)
    )
    yield f"  Length in tokens: median {half}, 99% up to {most}, longest {lengths[-1]}"
    yield from (f"  {line}" for line in _finding("Spans that cut a word", report.cut_words))
