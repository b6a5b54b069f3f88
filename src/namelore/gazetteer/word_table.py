"""An index's names by their words and parts of words: where linking finds candidates for a string.

A concept is an ID with all its names. A term is something that a name can be found by: a word, its first or
last letters, two neighbouring words, all its words or their beginnings in any order, or their initials.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import (
    SEED,
    Array,
    Ints,
    Key,
    find,
    inner_kernel,
    kernel,
    key_table,
    mix,
    offsets_of,
    widen,
)
from namelore.gazetteer.swaps import SwapTable, find_swaps
from namelore.text.loose import joined, loosen
from namelore.text.tokens import Tokens, tokenise
from namelore.text.words import HASH, MOST_WORDS, SIZE, START, initials_key, letters_key, parse, write_records

WORDS, LETTERS, SIBLINGS, IS_FIRST = range(4)
"""The columns of `facts`: a name's words and letters, its concept's names, and whether it is their first."""
TERMS_OF_WORD = 5
_MOST_BUCKETS = 1 << 21


class WordTable(NamedTuple):
    """`offsets`, `facts`, `sources`, `next_rows` and `rarities` are by row. Unlinked lists have no words."""

    records: Array
    offsets: Array
    facts: Array
    sources: Array
    rarities: Array
    """For each value of the index's `context`, in tenths of a nat, how few rows have it."""
    postings: Array
    """The rows that have each term, the shortest first. Terms that share a bucket share their rows."""
    posting_offsets: Array
    word_keys: Ints
    word_buckets: Array
    word_levels: Array
    """How common each word is in the names, from 1 to 255."""
    concept_keys: Ints
    concept_buckets: Array
    concept_rows: Array
    """Each concept's first row."""
    next_rows: Array
    """The concept's next row, which is always a later one, or 0."""
    swap_keys: Ints
    swap_buckets: Array
    swap_others: Ints
    swap_strengths: Array

    @property
    def swaps(self) -> SwapTable:
        return SwapTable(*self[-4:])

    def fits(self, rows: int, sources: int, context: Array) -> bool:
        """Whether the types are right and every offset is in bounds, which kernels do not check."""
        kinds = "u1 u4 u1 u2 u1 u4 u4 i8 u4 u1 i8 u4 u4 u4 i8 u4 i8 u1"
        tables = (self[7:10], self[10:13], self[14:18])
        return bool(
            [array.dtype.str[1:] for array in self] == kinds.split()
            and all(array.ndim == 1 for array in (*self[:2], self.sources, *self[5:]))
            and (self.facts.shape, self.rarities.shape) == ((rows, 4), context.shape)
            and rows == len(self.offsets) - 1 == len(self.sources) == len(self.next_rows)
            and len(self.posting_offsets) > 1
            and all(len(t[1]) > 1 and all(len(a) == len(t[0]) >= t[1].max() for a in t[2:]) for t in tables)
            and self.offsets.max() <= len(self.records)
            and self.posting_offsets.max() <= len(self.postings)
            and self.sources.max(initial=0) < sources
            and max(a.max(initial=0) for a in (self.postings, self.concept_rows, self.next_rows)) < rows
        )


@inner_kernel
def concept_key(text: Array, offsets: Array, row: int) -> Key:
    """A hash of a row's ID, or 0 if it has none."""
    beyond = widen(offsets[row + 1])
    for at in range(widen(offsets[row]), beyond):
        if text[at] == 0:
            return letters_key(text, at + 1, beyond - at - 1)
    return np.int64(0)


@kernel
def concept_keys(text: Array, offsets: Array) -> Ints:
    keys = np.empty(len(offsets) - 1, np.int64)
    for row in range(len(keys)):
        keys[row] = concept_key(text, offsets, row)
    return keys


@inner_kernel
def terms_of(records: Array, words: Ints, count: int, terms: Ints) -> tuple[Key, Key]:
    """Fill a row of `terms` for each word, with 0 where one does not apply.

    The columns are the word, two of its beginnings, its ending, and its pair with the word before. Returns
    the sums of the hashes of all the words, and of their beginnings.
    """
    every, stems, before, one = np.int64(0), np.int64(0), np.int64(0), np.int64(1)
    for word in range(count):
        start, size = words[word, START], words[word, SIZE]
        terms[word, 0] = words[word, HASH]
        terms[word, 1] = (
            beginning(records, start, 3 if size < 7 else 4 if size < 9 else 8) if size >= 3 else 0
        )
        terms[word, 2] = beginning(records, start, 5) if size >= 5 else 0
        terms[word, 3] = mix(letters_key(records, start + size - 5, 5), 3) if size >= 7 else 0
        terms[word, 4] = 0
        if size != 2:  # Most such words are prepositions.
            stem = letters_key(records, start, min(size, 4))
            terms[word, 4] = mix(joined(before, stem, one), 4) if before else 0
            every, before = joined(every, words[word, HASH], one), stem
            stems = joined(stems, letters_key(records, start, min(size, 6)), one)
    return every, stems


@inner_kernel
def beginning(records: Array, start: int, size: int) -> Key:
    return mix(letters_key(records, start, size), 1)


@inner_kernel
def bucket_of(posting_offsets: Array, term: Key) -> int:
    return widen((mix(SEED, term) >> 8) & (len(posting_offsets) - 2))


@kernel
def _count_words(records: Array, offsets: Array, facts: Array) -> Ints:
    """Fill in each row's words and letters, and return the hashes of all the words."""
    words, hashes, total = np.empty((MOST_WORDS, 5), np.int64), np.empty(len(records) // 3 + 1, np.int64), 0
    for row in range(len(facts)):
        count = parse(records, widen(offsets[row]), widen(offsets[row + 1]), words)
        facts[row, WORDS], facts[row, LETTERS] = (
            count,
            min(widen(offsets[row + 1] - offsets[row]) - 2 * count, 255),
        )
        for word in range(count):
            hashes[total + word] = words[word, HASH]
        total += count
    return hashes[:total]


def word_hashes(names: Sequence[str]) -> Ints:
    """Those of all the names' words, in order."""
    tokens = tokenise(names)
    records, offsets = write_records(tokens, loosen(tokens))
    return _count_words(records, offsets.astype(np.uint32), np.zeros((len(names), 4), np.uint8))


@kernel
def set_levels(records: Array, offsets: Array, keys: Ints, buckets: Array, levels: Array) -> None:
    """Raise each word's byte for how common it is to its level in a table."""
    words = np.empty((MOST_WORDS, 5), np.int64)
    for row in range(len(offsets) - 1):
        for word in range(parse(records, widen(offsets[row]), widen(offsets[row + 1]), words)):
            place, at = find(keys, buckets, words[word, HASH]), words[word, START] - 1
            if place >= 0:
                records[at] = max(records[at], levels[place])


@kernel
def _post(records: Array, offsets: Array, order: Ints, cursors: Array, postings: Array) -> None:
    """Move each term's cursor on by one for each row that has it, and note the row if there is room."""
    words, terms = np.empty((MOST_WORDS, 5), np.int64), np.empty((MOST_WORDS + 1, TERMS_OF_WORD), np.int64)
    flat = terms.reshape(terms.size)
    for row in order:
        count = parse(records, widen(offsets[row]), widen(offsets[row + 1]), words)
        every, stems = terms_of(records, words, count, terms)
        flat[count * TERMS_OF_WORD] = mix(every, 5) if every else 0
        flat[count * TERMS_OF_WORD + 1] = initials_key(records, words, count)
        flat[count * TERMS_OF_WORD + 2] = mix(stems, 6) if stems else 0
        for term in flat[: count * TERMS_OF_WORD + 3]:
            if term:
                bucket = bucket_of(cursors, term)
                if len(postings):
                    postings[cursors[bucket]] = row
                cursors[bucket] += 1


def _concepts(keys: Ints, facts: Array) -> tuple[Array, ...]:
    rows = np.flatnonzero(keys)
    rows = rows[keys[rows].argsort(kind="stable")]
    is_first = np.diff(keys[rows], prepend=0) != 0
    sizes = np.diff(np.flatnonzero(is_first), append=len(rows))
    facts[rows, SIBLINGS], facts[rows, IS_FIRST] = np.repeat(np.minimum(sizes, 255), sizes), is_first
    next_rows = np.zeros(len(keys), np.uint32)
    next_rows[rows[:-1]] = rows[1:] * ~is_first[1:]
    return *key_table(keys[rows[is_first]]), rows[is_first].astype(np.uint32), next_rows


def _rarities(context: Array) -> Array:
    rarities = np.zeros(context.shape, np.uint8)
    for column in range(context.shape[1]):
        _, which, counts = np.unique(context[:, column], return_inverse=True, return_counts=True)
        rarities[:, column] = (10 * np.log((len(context) + 100) / counts))[which]
    return rarities


def build_word_table(
    chunks: Iterable[Tokens], rows: Ints, keys: Ints, sources: Ints, context: Array
) -> WordTable:
    """`chunks` are the names of `rows`, which are in order. `keys` are the `concept_keys` of all rows."""
    parts = [write_records(tokens, loosen(tokens)) for tokens in chunks]
    records = np.concatenate([np.empty(0, np.uint8), *(part for part, _ in parts)])
    lengths = np.zeros(len(keys), np.int64)
    lengths[rows] = np.concatenate([lengths[:0], *(np.diff(offsets) for _, offsets in parts)])
    del parts
    offsets, facts = offsets_of(lengths).astype(np.uint32), np.zeros((len(keys), 4), np.uint8)
    word_keys, counts = np.unique(_count_words(records, offsets, facts), return_counts=True)
    levels = np.clip(255 * np.log(counts) / np.log(max(len(rows), 2000) / 4), 1, 255).astype(np.uint8)
    vocabulary = (*key_table(word_keys), levels)
    set_levels(records, offsets, *vocabulary)

    order = rows[facts[rows, LETTERS].argsort(kind="stable")]
    cursors = np.zeros(min(max(16 << int(counts.sum()).bit_length(), 4096), _MOST_BUCKETS) + 1, np.uint32)
    _post(records, offsets, order, cursors, cursors[:0])
    posting_offsets = offsets_of(cursors[:-1]).astype(np.uint32)
    postings = np.empty(posting_offsets[-1], np.uint32)
    _post(records, offsets, order, posting_offsets.copy(), postings)
    concepts = _concepts(keys, facts)
    swaps = find_swaps(records, offsets, keys * (facts[:, SIBLINGS] > 1), word_keys, counts)
    by_row = records, offsets, facts, np.maximum(sources, 0).astype(np.uint16), _rarities(context)
    return WordTable._make((*by_row, postings, posting_offsets, *vocabulary, *concepts, *swaps))
