"""Features that pair no words: shared letter trigrams, and the words of a concept's other names."""

import numpy as np

from namelore.core.kernels import Array, Floats, Ints, find_each, inner_kernel, kernel, prefetch, widen
from namelore.linking.candidates import (
    AHEAD,
    WHOLE,
    Queries,
    Rows,
    WordLevels,
    general_level,
    prefetch_row,
    weight_of,
)
from namelore.text.words import FLAGS, HASH, LEVEL, MOST_WORDS, SIZE, SIZE_MASK, START, parse

_SLOTS, _MOST_NAMES, _STEM = 2048, 24, 5
_CONCEPTS_AT_ONCE = 128


@kernel
def _slot(trigram: int) -> int:
    return (trigram * 40503 >> 9) & (_SLOTS - 1)


@inner_kernel
def _stem(records: Array, start: int, size: int) -> int:
    """A word's first letters, as one number."""
    stem = 0
    for at in range(_STEM):  # A loop of one length for all words has no branch to mispredict.
        stem = stem << 8 | widen(records[start + min(at, size - 1)])
    return stem >> 8 * max(_STEM - size, 0)


@kernel
def _stem_bit(stem: int) -> int:
    """For a set of stems in one number, which may have false positives."""
    return 1 << (stem * 40503 >> 16 & 0xFFFF) % 61


@kernel
def _concept_starts(pairs: Ints, keys: Ints, rows: Rows) -> tuple[Ints, Ints]:
    """For each pair, the first pair of its string and concept, and the concept's first row.

    Whole matches are left out. They get -1 for a row, as do pairs that are not the first.
    """
    table, originals, starts, first = rows.table, np.arange(len(pairs)), keys.copy(), 0
    find_each(table.concept_keys, table.concept_buckets, starts, len(starts))
    for pair in range(len(pairs)):
        prefetch(table.concept_rows, starts[min(pair + AHEAD, len(pairs) - 1)])
        first = first if pairs[first, 0] == pairs[pair, 0] else pair
        for earlier in range(first, pair if keys[pair] else first):
            if keys[earlier] == keys[pair] and not pairs[earlier, 2] & WHOLE:
                originals[pair] = earlier
                break
        row = widen(table.concept_rows[starts[pair]]) if starts[pair] >= 0 else pairs[pair, 1]
        starts[pair] = row if originals[pair] == pair and not pairs[pair, 2] & WHOLE else -1
    return originals, starts


@kernel
def _gather_names(rows: Rows, starts: Ints, spans: Ints, counts: Ints) -> None:
    """Note where the records of some concepts' names are, in `spans` (concept, name, 2), and count them.

    A concept's rows are scattered. All concepts advance in step, so that their memory is fetched at once.
    """
    names, offsets, next_rows = rows.table.records, rows.table.offsets, rows.table.next_rows
    removals, walks, active = rows.removals, np.empty((len(starts), 2), np.int64), 0
    for concept in range(len(starts)):
        walks[active, 0], walks[active, 1], counts[concept] = concept, starts[concept], 0
        active += starts[concept] >= 0
    while active:
        for walk in range(active):
            prefetch(offsets, walks[walk, 1])
            prefetch(next_rows, walks[walk, 1])
        before, active = active, 0
        for walk in range(before):
            concept, row = walks[walk, 0], walks[walk, 1]
            spans[concept, counts[concept], 0] = offsets[row]
            spans[concept, counts[concept], 1] = offsets[row + 1]
            prefetch_row(names, offsets, row, row)
            counts[concept] += not 0 < removals[row] <= rows.version
            walks[active, 0], walks[active, 1] = concept, next_rows[row]
            active += (next_rows[row] > row) & (counts[concept] < _MOST_NAMES)


@kernel
def describe_overlap(
    queries: Queries, pairs: Ints, keys: Ints, rows: Rows, general: WordLevels, features: Floats
) -> None:
    """Fill in five features for each row of (string, row, flags). A string's rows are together.

    Two are the shares of the string's and of the name's trigrams that the other has. The third is the share
    of the string's words that begin like a word of any name of the concept, and the fourth counts each
    by the share of those names that have it. The last is the weight of the most telling word that none has.
    `keys` are the rows' concept keys.
    """
    strings, string_offsets, _, _ = queries
    names, offsets = rows.table.records, rows.table.offsets
    originals, starts = _concept_starts(pairs, keys, rows)
    spans = np.empty((_CONCEPTS_AT_ONCE, _MOST_NAMES, 2), np.int64)
    counts = np.empty(_CONCEPTS_AT_ONCE, np.int64)
    words, stems = np.empty((MOST_WORDS, 5), np.int64), np.empty(MOST_WORDS, np.int64)
    weights, hits, trigrams = np.empty(MOST_WORDS), np.empty(MOST_WORDS), np.zeros(_SLOTS, np.float32)
    first, count, stem_bits, total, trigram_total = -1, 0, 0, 1.0, 1.0
    for pair in range(len(pairs)):
        query, row, concept = pairs[pair, 0], pairs[pair, 1], pair % _CONCEPTS_AT_ONCE
        if concept == 0:
            _gather_names(rows, starts[pair : pair + _CONCEPTS_AT_ONCE], spans, counts)
        if pair + 2 * AHEAD < len(pairs):
            prefetch_row(names, offsets, pairs[pair + AHEAD, 1], pairs[pair + 2 * AHEAD, 1])
        if pairs[pair, 2] & WHOLE:
            features[pair, :4] = 1
            continue
        if first < 0 or query != pairs[first, 0]:
            first, count = pair, parse(strings, string_offsets[query], string_offsets[query + 1], words)
            trigrams[:], stem_bits, total, trigram_total = 0, 0, 1e-6, 1e-6
            for word in range(count):
                start, size, trigram = words[word, START], words[word, SIZE], 0
                usual = general_level(general, words[word, HASH])
                weight = weights[word] = weight_of(words[word, FLAGS], words[word, LEVEL], usual)
                for at in range(size + 1):
                    trigram = (trigram << 8 & 0xFFFFFF) | (widen(strings[start + at]) if at < size else 0)
                    trigrams[_slot(trigram)] = weight if at else trigrams[_slot(trigram)]
                stems[word] = _stem(strings, start, size)
                stem_bits |= _stem_bit(stems[word])
                total, trigram_total = total + weight, trigram_total + weight * size

        head, shared, own_shared, own_total = widen(offsets[row]), 0.0, 0.0, 1e-6
        while head + 2 < offsets[row + 1]:
            size, trigram = min(widen(names[head]) & SIZE_MASK, widen(offsets[row + 1]) - head - 2), 0
            weight = weight_of(widen(names[head]), widen(names[head + 1]), 0.0)
            for at in range(size + 1):
                trigram = (trigram << 8 & 0xFFFFFF) | (widen(names[head + 2 + at]) if at < size else 0)
                other = float(trigrams[_slot(trigram)]) if at else 0.0
                shared, own_shared = shared + other, own_shared + weight * (other != 0)
            head, own_total = head + 2 + size, own_total + weight * size
        features[pair, 0], features[pair, 1] = min(shared / trigram_total, 1.0), own_shared / own_total

        if originals[pair] < pair:
            for column in range(2, 5):
                features[pair, column] = features[originals[pair], column]
            continue
        seen = counts[concept]
        for word in range(count):
            hits[word] = 0
        for name in range(seen):
            head, beyond = spans[concept, name, 0], spans[concept, name, 1]
            while head + 2 < beyond:
                size = min(widen(names[head]) & SIZE_MASK, beyond - head - 2)
                stem = _stem(names, head + 2, size)
                for word in range(count if stem_bits & _stem_bit(stem) else 0):
                    hits[word] += stems[word] == stem
                head += 2 + size
        for word in range(count):
            features[pair, 2] += weights[word] * (hits[word] > 0) / total
            features[pair, 3] += weights[word] * min(hits[word] / max(seen, 1), 1.0) / total
            features[pair, 4] = max(features[pair, 4], weights[word] * (hits[word] == 0))
