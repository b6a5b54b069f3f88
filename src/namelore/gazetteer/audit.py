"""Auditing lists: duplicates, names that are ordinary words, and precision and coverage on labelled data."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from namelore.core.document import Document
from namelore.gazetteer.index import Index
from namelore.gazetteer.matching import Matches
from namelore.gazetteer.snapshot import Segment, Snapshot
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import LOWER, Tokens, tokenise

ORDINARY_RATE = 1e-4
"""A word that makes up this share of a text is an ordinary word, whatever its case."""
FEWEST_USES = 3


@dataclass(frozen=True)
class OrdinaryWord:
    name: str
    label: str
    list: str
    uses: int
    reason: str


@dataclass(frozen=True)
class Repeat:
    name: str
    labels: tuple[str, ...]
    lists: tuple[str, ...]
    entries: int


@dataclass(frozen=True)
class FalsePositive:
    name: str
    wrong: int
    matches: int


@dataclass(frozen=True)
class ListQuality:
    """One list against labelled data. A match is right if a gold entity has its span and label."""

    list: str
    label: str
    matches: int
    precision: float | None
    coverage: float | None
    """The share of the label's gold entities that the list matches."""
    worst: tuple[FalsePositive, ...]


@dataclass(frozen=True)
class Audit:
    """Each list of findings has the worst first."""

    names: int
    several_labels: list[Repeat]
    duplicates: list[Repeat]
    """Names that one list holds more than once, in any spelling, with the same label and ID."""
    ordinary_words: list[OrdinaryWord] = field(default_factory=list)
    lists: list[ListQuality] = field(default_factory=list)


def audit(index: Index, raw: Iterable[Document], data: Iterable[Document]) -> Audit:
    snapshot = Snapshot((Segment.of(index),))
    return Audit(
        len(index), *_repeats(index), _ordinary_words(snapshot, raw), _list_qualities(snapshot, data)
    )


def _repeats(index: Index) -> tuple[list[Repeat], list[Repeat]]:
    keys, rows = index.search.keys, index.search.rows
    bounds = np.r_[0, np.flatnonzero(np.diff(keys)) + 1, len(keys)]
    several, duplicates, reported = [], [], set()
    for group in np.flatnonzero(np.diff(bounds) > 1).tolist():
        places = range(bounds[group], bounds[group + 1])
        own_rows = frozenset(rows[places.start : places.stop].tolist())
        if own_rows in reported:  # Names with a half-space are sorted in under two keys.
            continue
        reported.add(own_rows)
        entries = [index.entry(place) for place in places]
        labels = {entry.label.casefold(): entry.label for entry in entries}
        if len(labels) > 1:
            origins = tuple(dict.fromkeys(entry.origin for entry in entries))
            several.append(Repeat(entries[0].name, tuple(labels.values()), origins, len(entries)))
        copies = Counter((entry.origin, entry.label, entry.id) for entry in entries)
        duplicates += [
            Repeat(entries[0].name, (label,), (origin,), n)
            for (origin, label, _), n in copies.items()
            if n > 1
        ]
    several.sort(key=lambda repeat: (-len(repeat.labels), repeat.name))
    duplicates.sort(key=lambda repeat: (-repeat.entries, repeat.name))
    return several, duplicates


def _matched(
    snapshot: Snapshot, documents: Iterable[Document]
) -> Iterator[tuple[Sequence[Document], Tokens, Matches]]:
    stream = iter(documents)
    while batch := list(islice(stream, 256)):
        tokens = tokenise([document.text for document in batch])
        matches = snapshot.match(tokens, sentence_starts(tokens))
        # A list that has a name in several casings matches once for each.
        is_new = np.ones(len(matches.starts), np.bool_)
        is_new[1:] = np.diff(matches[:3]).any(0)
        yield batch, tokens, Matches(*(column[is_new] for column in matches))


def _ordinary_words(snapshot: Snapshot, raw: Iterable[Document]) -> list[OrdinaryWord]:
    uses: Counter[int] = Counter()
    lower: Counter[int] = Counter()
    length = 0
    for _, tokens, matches in _matched(snapshot, raw):
        is_word = matches.ends - matches.starts == 1
        uses.update(np.sort(matches.places[is_word]).tolist())
        lower.update(matches.places[is_word & (tokens.cases[matches.starts] == LOWER)].tolist())
        length += len(tokens.keys)
    words = []
    for place, count in uses.most_common():
        entry = next(snapshot.entries(place))
        if count >= FEWEST_USES and 2 * lower[place] > count and not entry.name.islower():
            words.append(OrdinaryWord(entry.name, entry.label, entry.origin, count, "mostly in lower case"))
        elif count >= max(ORDINARY_RATE * length, FEWEST_USES) and (
            2 * lower[place] > count or entry.name.lower() == entry.name.upper()
        ):
            words.append(OrdinaryWord(entry.name, entry.label, entry.origin, count, "very common"))
    return words


def _list_qualities(snapshot: Snapshot, data: Iterable[Document]) -> list[ListQuality]:
    labels = [source.label.casefold() for source in snapshot.sources]
    totals: Counter[str] = Counter()
    found: dict[int, Counter[int]] = defaultdict(Counter)
    wrong: dict[int, Counter[int]] = defaultdict(Counter)
    for batch, tokens, matches in _matched(snapshot, data):
        bases = tokens.text_starts.tolist()
        gold = {
            (base + e.start, base + e.end, e.label.casefold())
            for d, base in zip(batch, bases, strict=False)
            for e in d.entities
        }
        totals.update(label for _, _, label in gold)
        is_partial = np.repeat([document.partial for document in batch], np.diff(tokens.text_firsts))
        starts, ends = tokens.starts[matches.starts], tokens.ends[matches.ends - 1]
        rows = np.c_[starts, ends, matches.sources, matches.places, is_partial[matches.starts]]
        for start, end, source, place, may_be_unmarked in rows.tolist():
            is_right = (start, end, labels[source]) in gold
            found[source][place] += is_right or not may_be_unmarked
            wrong[source][place] += not is_right and not may_be_unmarked
    results = []
    for number, source in enumerate(snapshot.sources if totals else ()):
        count, total = found[number].total(), totals[labels[number]]
        right = count - wrong[number].total()
        worst = tuple(
            FalsePositive(next(snapshot.entries(p)).name, n, found[number][p])
            for p, n in wrong[number].most_common(100)
            if n and total
        )
        precision, coverage = right / count if count and total else None, right / total if total else None
        results.append(ListQuality(source.origin, source.label, count, precision, coverage, worst))
    return results
