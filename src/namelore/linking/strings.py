"""The half of linking that needs no document: each string's candidate concepts, with their scores."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Flags, Floats, Ints, kernel, mix, offsets_of
from namelore.gazetteer.context import value_keys
from namelore.gazetteer.index import Entry, Index
from namelore.gazetteer.snapshot import PLACE_BITS, Segment, Snapshot
from namelore.gazetteer.variants import case_flags
from namelore.gazetteer.word_table import concept_keys, set_levels
from namelore.linking import candidates as cs
from namelore.linking.candidates import WHOLE, Queries, Rows
from namelore.linking.evidence import sums
from namelore.linking.overlap import describe_overlap
from namelore.linking.ranker import Ranker
from namelore.linking.similarity import (
    CLASH,
    ENTRY,
    FEATURES,
    LETTERS,
    MISSING,
    NAME,
    OVERLAP,
    RIVALS,
    STRING,
    WEIGHT,
    describe,
    ignore_word_breaks,
)
from namelore.text.clipped import written_out
from namelore.text.loose import loosen
from namelore.text.tokens import tokenise
from namelore.text.words import write_records

_ROW_MASK = (1 << PLACE_BITS) - 1
_MOST_TOKENS_MATCHED = 200
_SHORT_RECORD = 6
"""That of a word of four letters, which a name in other capitals may well not mean."""


class Pairs(NamedTuple):
    """Pairs of a string and a name, in order of string."""

    strings: Ints
    rows: Ints
    """The list entry's segment and row, packed as a place is. For an alias, its concept's first entry."""
    flags: Ints
    concepts: Ints
    """A hash of the ID and the label. 0 for an entry without an ID."""
    features: Floats


class StringLinker:
    """Scores strings against one snapshot of the lists, and the ranker's aliases of the IDs that it has."""

    def __init__(self, snapshot: Snapshot, ranker: Ranker) -> None:
        self.ranker = ranker
        self.segments = [segment for segment in snapshot.segments if segment.names.has_ids]
        linked = [s for index, _ in self.segments for s in index.sources if s.policy != "never"]
        spellings = {source.label.casefold(): source.label for source in reversed(linked)}
        self.labels, self.label_names = (
            {label: n for n, label in enumerate(spellings)},
            list(spellings.values()),
        )
        self._version = max(snapshot.version, 1)
        self._rows = [self._rows_of(segment) for segment in self.segments]
        self._size = np.log10(max(sum(source.count for source in linked), 300)) / 2 - 2
        self.context_width = max((index.context.shape[1] for index, _ in self.segments), default=0)
        self._lists = len(self.segments)
        has_trained = any(source.channel is not None for source in linked)
        self._added = [
            np.array([cs.ADDED * (has_trained and s.channel is None) for s in index.sources], np.int64)
            for index, _ in self.segments
        ]
        if ranker.aliases and self.segments:
            self._add_aliases(ranker.aliases)
        self._snapshot = Snapshot(tuple(self.segments), self._version)
        self._source_labels = np.concatenate([np.empty(0, np.int64), *(rows.labels for rows in self._rows)])

    def _rows_of(self, segment: Segment) -> Rows:
        index, removals = segment
        labels = [
            -1 if s.policy == "never" else self.labels.get(s.label.casefold(), -1) for s in index.sources
        ]
        return Rows(
            index.words, index.text, index.text_offsets, index.weights, removals, self._version,
            np.array(labels, np.int64),
        )  # fmt: skip

    def _add_aliases(self, aliases: Index) -> None:
        segment = Segment.of(aliases)
        own, keys = self._rows_of(segment), concept_keys(aliases.text, aliases.text_offsets)
        labels = own.labels[own.table.sources]
        self._targets = np.full(len(aliases), -1, np.int64)
        for number, rows in enumerate(self._rows):
            found = cs.first_rows(rows, keys, labels, (self._targets < 0) & (labels >= 0))
            self._targets[found >= 0] = found[found >= 0] + (number << PLACE_BITS)
        segment.removals[self._targets < 0] = 1
        values = self.context(self._targets[self._targets >= 0])[0].astype(np.int64)
        columns = np.broadcast_to(np.arange(self.context_width), values.shape).ravel()
        self._chosen = columns, values.ravel(), np.ones(values.size)
        self.segments.append(segment)
        self._rows.append(own)
        order = np.argsort(concepts := _mixed(keys, labels))
        self._trained = concepts[order], np.r_[0, np.cumsum(aliases.weights[order], dtype=np.float64)]

    def pairs(self, strings: Sequence[str], labels: Ints) -> Pairs:
        """Every candidate name of each string. One that a name matches whole has no others.

        A string with a clipped word, such as "Calif.", also has the candidates of its spelling in full.
        """
        longer = {
            n: full for n, own in enumerate(strings) if "." in own and (full := written_out(own)) != own
        }
        origins = np.r_[np.arange(len(strings)), np.fromiter(longer, np.int64, len(longer))]
        tokens, labels = tokenise([*strings, *longer.values()]), labels[origins]
        loose, firsts = loosen(tokens), tokens.text_firsts
        queries = Queries(*write_records(tokens, loose), labels, _casings(tokens.cases, loose.roles, firsts))
        for rows in self._rows[: self._lists]:
            table = rows.table
            set_levels(
                queries.records, queries.offsets, table.word_keys, table.word_buckets, table.word_levels
            )
        matches = self._snapshot.match(
            tokens, np.zeros(len(tokens.keys), np.bool_), variants=True, every=True
        )
        owners = firsts.searchsorted(matches.starts, "right") - 1
        flags = cs.describe_matches(
            matches, owners, firsts, loose.roles, self._source_labels[matches.sources], labels
        )
        flags[matches.starts - firsts[owners] > _MOST_TOKENS_MATCHED] = 0
        flags[(owners >= len(strings)) & (flags > 0)] |= cs.VARIANT
        matched, is_listed = [], np.zeros(len(origins), np.bool_)
        for number, (segment, rows) in enumerate(zip(self.segments, self._rows, strict=True)):
            own = (matches.places >> PLACE_BITS == number) & (flags > 0)
            found = cs.matched_rows(
                segment.names.search, rows, owners[own], matches.places[own] & _ROW_MASK, flags[own]
            )
            is_sure = (found[:, 2] & cs.SAME_CASE > 0) | (
                np.diff(queries.offsets)[found[:, 0]] > _SHORT_RECORD
            )
            is_listed[found[is_sure & (found[:, 2] & (WHOLE | cs.SHORTENED) == WHOLE), 0]] = True
            matched.append(found)
        is_listed = np.bincount(origins, is_listed)[origins] > 0
        parts, unlisted = [], np.flatnonzero(~is_listed)
        for number, (found, rows) in enumerate(zip(matched, self._rows, strict=True)):
            found = found[~is_listed[found[:, 0]] | (found[:, 2] & WHOLE > 0)]
            if len(unlisted):
                found = np.concatenate([found, cs.nearest_rows(queries, unlisted, rows, self.ranker.general)])
            # Each row once and in order, so that a tie goes to the entry that is listed first.
            found = found[np.unique(found[:, 0] << 32 | found[:, 1], return_index=True)[1]]
            parts.append(self._described(queries, found, number))
        pairs = parts[0]
        if len(parts) > 1 or longer:
            parts = [part._replace(strings=origins[part.strings]) for part in parts]
            order = np.concatenate([part.strings for part in parts]).argsort(kind="stable")
            pairs = Pairs(*(np.concatenate(column)[order] for column in zip(*parts, strict=True)))
        trained = np.zeros(len(pairs.rows))
        if self.ranker.aliases:
            concepts, totals = self._trained
            trained = (
                totals[concepts.searchsorted(pairs.concepts, "right")]
                - totals[concepts.searchsorted(pairs.concepts)]
            )
        weights = np.zeros(len(pairs.rows))
        for own, index, row in self._by_segment(pairs.rows):
            weights[own] = np.maximum(index.weights[row], 0) if len(index.weights) else 0
        _describe_rivals(pairs, weights, np.log1p(trained) / 2, self._size)
        if self.ranker.aliases and self.context_width:
            pairs.features[:, ENTRY + 6 : ENTRY + 8] = self._preferences(pairs.rows)
        return pairs

    def _preferences(self, rows: Ints) -> Array:
        """The most and the least that training favoured an entry's values, beyond their share of the list."""
        values, rarities = self.context(rows)
        columns = np.broadcast_to(np.arange(self.context_width), values.shape).ravel()
        chosen = sums(*self._chosen, columns, values.astype(np.int64).ravel()).reshape(values.shape)
        expected = len(self._targets) * np.exp(rarities / -10)
        ratios = np.log((chosen + 1) / (expected + 1)) * (values > 0) / 2
        return np.stack([ratios.max(1), ratios.min(1)], 1)

    def _described(self, queries: Queries, found: Ints, number: int) -> Pairs:
        rows, row = self._rows[number], found[:, 1]
        keys = cs.concept_keys_of(rows.text, rows.text_offsets, found)
        features, concepts = describe(queries, found, keys, rows, self.ranker.general)
        describe_overlap(queries, found, keys, rows, self.ranker.general, features[:, OVERLAP:ENTRY])
        ignore_word_breaks(features, found[:, 2] & WHOLE > 0)
        if number == self._lists:
            features[:, ENTRY : ENTRY + 3] = 0
            features[:, ENTRY + 3] = np.log1p(rows.weights[row]) / 2 + 0.5
        places = self._targets[row] if number == self._lists else row + (number << PLACE_BITS)
        flags = (
            found[:, 2]
            | cs.LACKS_WORD * (features[:, STRING + MISSING] > 0)
            | cs.ADDS_WORD * (features[:, NAME + MISSING] > 0)
            | cs.OTHER_NUMBER * (features[:, CLASH] > 0)
            | (cs.ALIAS if number == self._lists else self._added[number][rows.table.sources[row]])
            | rows.labels[rows.table.sources[row]] << cs.LABEL_SHIFT
        )
        return Pairs(found[:, 0].copy(), places, flags, concepts, features)

    def _by_segment(self, rows: Ints) -> Iterator[tuple[Flags, Index, Ints]]:
        for number, (index, _) in enumerate(self.segments[: self._lists]):
            own = rows >> PLACE_BITS == number
            yield own, index, rows[own] & _ROW_MASK

    def context(self, rows: Ints) -> tuple[Array, Array]:
        """The values of some entries' other columns, and their rarities."""
        values, rarities = (np.zeros((len(rows), self.context_width), kind) for kind in (np.uint32, np.uint8))
        for own, index, row in self._by_segment(rows) if self.context_width else ():
            width = index.context.shape[1]
            values[own, :width], rarities[own, :width] = index.context[row], index.words.rarities[row]
        return values, rarities

    def id_keys(self, rows: Ints) -> Ints:
        """Each entry's ID, hashed as the value of a column such as `parent` is."""
        return value_keys(self.ids(rows))

    def ids(self, rows: Ints) -> list[str]:
        ids = np.empty(len(rows), object)
        for own, index, row in self._by_segment(rows):
            ids[own] = index.ids(row)
        return list(ids.tolist())

    def entry(self, row: int) -> Entry:
        index = self.segments[row >> PLACE_BITS].names
        return index.entry_of(row & _ROW_MASK, index.sources[index.words.sources[row & _ROW_MASK]])

    def unlisted(self) -> list[Entry]:
        """The aliases whose IDs no list has."""
        entries = self.segments[self._lists].names.entries()
        return [entries[row] for row in np.flatnonzero(self._targets < 0).tolist()]

    def siblings(self, row: int) -> Iterator[str]:
        """The names that an entry's list has for its ID."""
        rows = self._rows[row >> PLACE_BITS]
        key = concept_keys(rows.text, rows.text_offsets[row & _ROW_MASK :][:2])
        at = int(cs.first_rows(rows, key, np.full(1, cs.ANY_LABEL), np.ones(1, np.bool_))[0])
        while at >= 0:
            if not 0 < rows.removals[at] <= rows.version:
                yield self.entry(row & ~_ROW_MASK | at).name
            at = int(rows.table.next_rows[at]) if rows.table.next_rows[at] > at else -1


@kernel
def _mixed(keys: Ints, labels: Ints) -> Ints:
    concepts = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        concepts[row] = mix(keys[row], labels[row])
    return concepts


@kernel
def _casings(cases: Array, roles: Array, firsts: Ints) -> Ints:
    casings = np.empty(len(firsts) - 1, np.int64)
    for text in range(len(casings)):
        casings[text] = case_flags(cases, roles, firsts[text], firsts[text + 1])
    return casings


@kernel
def _describe_rivals(pairs: Pairs, weights: Array, trained: Array, list_size: float) -> None:
    """Fill in how each pair compares with the others of its string."""
    strings, _, flags, concepts, features = pairs
    closeness, first = np.empty(len(strings)), 0
    for pair in range(len(strings)):
        closeness[pair] = (
            features[pair, STRING + 1] + features[pair, NAME + 1] + features[pair, LETTERS]
        ) / 3
    while first < len(strings):
        beyond, heaviest = first, 0.0
        while beyond < len(strings) and strings[beyond] == strings[first]:
            heaviest, beyond = max(heaviest, weights[beyond]), beyond + 1
        for pair in range(first, beyond):
            rival = sibling = support = equals = matched = exact = 0.0
            for other in range(first, min(beyond, first + 200)):
                if concepts[other] == concepts[pair]:
                    sibling = max(sibling, closeness[other] if other != pair else 0)
                    support += closeness[other] * (other != pair and not flags[other] & WHOLE)
                else:
                    rival, matched = (
                        max(rival, closeness[other]),
                        max(matched, features[other, NAME + 8] * features[other, NAME + 1]),
                    )
                    equals += features[other, STRING + 1] >= features[pair, STRING + 1] - 0.02
                exact = max(exact, 1.0 * (flags[other] & (WHOLE | cs.VARIANT) == WHOLE))
            own = features[pair]
            own[ENTRY + 4] = trained[pair]
            own[WEIGHT] = np.log(weights[pair] / heaviest + 1e-5) / 5 if heaviest else 0
            own[RIVALS], own[RIVALS + 1] = (
                2 * (closeness[pair] - rival) if rival else 0.5,
                0 if flags[pair] & WHOLE else sibling,
            )
            own[RIVALS + 2], own[RIVALS + 3] = min(support, 4) / 2, min(equals, 6) / 3
            own[RIVALS + 4], own[RIVALS + 5] = min(own[NAME + 8] * own[NAME + 1] - matched, 0.5), exact
            own[FEATURES - 1] = list_size
        first = beyond


@kernel
def best_pairs(strings: Ints, concepts: Ints, scores: Array) -> Ints:
    """For each pair, the best pair of its string and concept. Of equals, that is the first."""
    best, first = np.empty(len(strings), np.int64), 0
    leaders = np.empty(len(strings), np.int64)  # The first pair of each pair's string and concept.
    for pair in range(len(strings)):
        leader = first = pair if strings[pair] != strings[first] else first
        while concepts[leader] != concepts[pair]:
            leader += 1
        leaders[pair] = leader
        if leader == pair or scores[pair] > scores[best[leader]]:
            best[leader] = pair
    for pair in range(len(strings)):
        best[pair] = best[leaders[pair]]
    return best


def bounds_of(strings: Ints, count: int) -> Ints:
    """Where each of `count` strings' pairs begin, and at last their number."""
    return offsets_of(np.bincount(strings, minlength=count))
