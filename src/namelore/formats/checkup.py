"""What `namelore check` finds in labelled files."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice

import numpy as np

from namelore.core.document import Document
from namelore.core.files import FilePath
from namelore.core.progress import progress
from namelore.formats.documents import read_documents
from namelore.formats.inputs.source import quote
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import Tokens, run_keys, tokenise

EXAMPLES = 5
SHORTEST_SENTENCE = 3
"""In tokens. Shorter ones, such as "Yes.", are shared by any two corpora."""


@dataclass
class Finding:
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, example: str) -> None:
        self.count += 1
        if len(self.examples) < EXAMPLES:
            self.examples.append(example)


@dataclass
class FileReport:
    """Lengths and word edges are in namelore's tokens, which are what a model sees."""

    path: str
    records: int = 0
    unlabelled: int = 0
    partial: int = 0
    sentences: int = 0
    tokens: int = 0
    entities: int = 0
    labels: Counter[str] = field(default_factory=Counter)
    lengths: Counter[int] = field(default_factory=Counter)
    nested: int = 0
    """Entities that lie within another."""
    crossing: int = 0
    """Entities that start inside another and end outside it."""
    cut_words: Finding = field(default_factory=Finding)


@dataclass(frozen=True)
class Shared:
    """The sentences of the second file that the first has too, whatever their case and spacing."""

    first: str
    second: str
    sentences: Finding


@dataclass(frozen=True)
class Checkup:
    files: list[FileReport]
    conflicts: dict[str, dict[str, int]]
    """Each string that has several labels, with their counts over all files. The most disputed come first."""
    shared: list[Shared]


def check_files(paths: Sequence[FilePath], options: ReadOptions = DEFAULTS) -> Checkup:
    """Count what the files hold, and find what would spoil training or scoring."""
    strings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    reports = [FileReport(str(path)) for path in paths]
    seen: list[set[int]] = [set() for _ in paths]
    shared = {pair: Finding() for pair in combinations(range(len(paths)), 2)}
    with progress("Checking") as advance:
        for number, (path, report) in enumerate(zip(paths, reports, strict=True)):
            documents = read_documents(path, options)
            while batch := list(islice(documents, 256)):
                tokens = tokenise([document.text for document in batch])
                report.tokens += len(tokens.starts)
                _count_entities(report, batch, tokens)
                for key, document, sentence in _sentences(report, batch, tokens):
                    seen[number].add(key)
                    for earlier in range(number):
                        if key in seen[earlier]:
                            shared[earlier, number].add(f"{document.place}: {quote(sentence)}")
                for document in batch:
                    for entity in document.entities:
                        strings[entity.text][entity.label] += 1
                advance(len(batch))
    disputed = [(string, labels.most_common()) for string, labels in strings.items() if len(labels) > 1]
    disputed.sort(key=lambda item: -item[1][1][1])
    return Checkup(
        reports,
        {string: dict(labels) for string, labels in disputed},
        [Shared(reports[a].path, reports[b].path, finding) for (a, b), finding in shared.items()],
    )


def _count_entities(report: FileReport, batch: Iterable[Document], tokens: Tokens) -> None:
    inside_word = np.zeros(len(tokens.codes) + 2, np.int64)
    inside_word[tokens.starts + 1] += 1
    inside_word[tokens.ends] -= 1
    inside_word = inside_word.cumsum()
    for document, shift in zip(batch, tokens.text_starts.tolist(), strict=False):
        report.records += 1
        report.unlabelled += not document.labelled
        report.partial += document.partial
        reach = 0
        for entity in sorted(document.entities, key=lambda entity: (entity.start, -entity.end)):
            start, end = shift + entity.start, shift + entity.end
            report.entities += 1
            report.labels[entity.label] += 1
            length = tokens.starts.searchsorted(end) - tokens.ends.searchsorted(start, "right")
            report.lengths[int(length)] += 1
            report.nested += entity.end <= reach
            report.crossing += entity.start < reach < entity.end
            reach = max(reach, entity.end)
            if inside_word[start] or inside_word[end]:
                before = document.text[max(entity.start - 15, 0) : entity.start]
                marked = f"{before}[{entity.text}]{document.text[entity.end : entity.end + 15]}"
                report.cut_words.add(f"{document.place}: {quote(marked, 100)} ({entity.label})")


def _sentences(
    report: FileReport, batch: list[Document], tokens: Tokens
) -> Iterator[tuple[int, Document, str]]:
    """The key, document and text of each sentence that is long enough to compare."""
    firsts = np.flatnonzero(sentence_starts(tokens))
    report.sentences += len(firsts)
    ends = np.append(firsts[1:], len(tokens.starts))[: len(firsts)]
    is_long = ends - firsts >= SHORTEST_SENTENCE
    firsts, ends = firsts[is_long], ends[is_long]
    owners = tokens.text_firsts.searchsorted(firsts, "right") - 1
    shifts = tokens.text_starts[owners]
    starts, stops = tokens.starts[firsts] - shifts, tokens.ends[ends - 1] - shifts
    for key, owner, start, end in np.c_[run_keys(tokens.keys, firsts, ends), owners, starts, stops].tolist():
        yield key, batch[owner], batch[owner].text[start:end]
