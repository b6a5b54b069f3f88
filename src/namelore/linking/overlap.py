"""Features that pair no words: shared letter trigrams, and the words of a concept's other names."""

import numpy as np

from namelore.core.kernels import Floats, Ints, find, kernel, widen
from namelore.gazetteer.word_table import concept_key
from namelore.linking.candidates import WHOLE, Queries, Rows, WordLevels, general_level, weight_of
from namelore.text.words import FLAGS, HASH, LEVEL, MOST_WORDS, SIZE, SIZE_MASK, START, parse

_SLOTS, _MOST_NAMES, _STEM = 2048, 24, 5


@kernel
def _slot(trigram: int) -> int:
    return (trigram * 40503 >> 9) & (_SLOTS - 1)


@kernel
def describe_overlap(
    queries: Queries, pairs: Ints, rows: Rows, general: WordLevels, features: Floats
) -> None:
    """Fill in five features for each row of (string, row, flags). A string's rows are together.

    Two are the shares of the string's and of the name's trigrams that the other has. The third is the share
    of the string's words that begin like a word of any name of the concept, and the fourth counts each
    by the share of those names that have it. The last is the weight of the most telling word that none has.
    """
    strings, string_offsets, _, _ = queries
    table, text, text_offsets, removals = rows.table, rows.text, rows.text_offsets, rows.removals
    names, offsets, next_rows = table.records, table.offsets, table.next_rows
    words, stems = np.empty((MOST_WORDS, 5), np.int64), np.empty(MOST_WORDS, np.int64)
    weights, hits, trigrams = np.empty(MOST_WORDS), np.empty(MOST_WORDS), np.zeros(_SLOTS, np.float32)
    keys, first, count, total, trigram_total = np.zeros(len(pairs), np.int64), -1, 0, 1.0, 1.0
    for pair in range(len(pairs)):
        query, row = pairs[pair, 0], pairs[pair, 1]
        if pairs[pair, 2] & WHOLE:
            features[pair, :4] = 1
            continue
        if first < 0 or query != pairs[first, 0]:
            first, count = pair, parse(strings, string_offsets[query], string_offsets[query + 1], words)
            trigrams[:], total, trigram_total = 0, 1e-6, 1e-6
            for word in range(count):
                start, size, trigram, stems[word] = words[word, START], words[word, SIZE], 0, 0
                usual = general_level(general, words[word, HASH])
                weight = weights[word] = weight_of(words[word, FLAGS], words[word, LEVEL], usual)
                for at in range(size + 1):
                    trigram = (trigram << 8 & 0xFFFFFF) | (widen(strings[start + at]) if at < size else 0)
                    trigrams[_slot(trigram)] = weight if at else trigrams[_slot(trigram)]
                for at in range(min(size, _STEM)):
                    stems[word] = stems[word] << 8 | widen(strings[start + at])
                total, trigram_total = total + weight, trigram_total + weight * size

        head, shared, own_shared, own_total = widen(offsets[row]), 0.0, 0.0, 1e-6
        while head + 2 < offsets[row + 1]:
            size, trigram = min(widen(names[head]) & SIZE_MASK, widen(offsets[row + 1]) - head - 2), 0
            weight = weight_of(widen(names[head]), widen(names[head + 1]), 0.0)
            for at in range(size + 1):
                trigram = (trigram << 8 & 0xFFFFFF) | (widen(names[head + 2 + at]) if at < size else 0)
                if at and trigrams[_slot(trigram)]:
                    shared, own_shared = shared + trigrams[_slot(trigram)], own_shared + weight
            head, own_total = head + 2 + size, own_total + weight * size
        features[pair, 0], features[pair, 1] = min(shared / trigram_total, 1.0), own_shared / own_total

        keys[pair], earlier = concept_key(text, text_offsets, row), first
        while keys[earlier] != keys[pair]:
            earlier += 1
        if earlier < pair and keys[pair]:
            for column in range(2, 5):
                features[pair, column] = features[earlier, column]
            continue
        place, seen, hits[:count] = find(table.concept_keys, table.concept_buckets, keys[pair]), 0, 0
        row = widen(table.concept_rows[place]) if place >= 0 else row
        while row >= 0 and seen < _MOST_NAMES:
            head = widen(offsets[row])
            if not 0 < removals[row] <= rows.version:
                seen += 1
                while head + 2 < offsets[row + 1]:
                    size, stem = min(widen(names[head]) & SIZE_MASK, widen(offsets[row + 1]) - head - 2), 0
                    for at in range(min(size, _STEM)):
                        stem = stem << 8 | widen(names[head + 2 + at])
                    for word in range(count):
                        hits[word] += stems[word] == stem
                    head += 2 + size
            row = widen(next_rows[row]) if next_rows[row] > row else -1
        for word in range(count):
            features[pair, 2] += weights[word] * (hits[word] > 0) / total
            features[pair, 3] += weights[word] * min(hits[word] / max(seen, 1), 1.0) / total
            features[pair, 4] = max(features[pair, 4], weights[word] * (hits[word] == 0))
