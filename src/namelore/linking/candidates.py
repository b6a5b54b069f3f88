"""Candidates: the rows of an index whose names are matched in a string, or share terms with it."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import (
    SEED,
    Array,
    Flags,
    Floats,
    Ints,
    find,
    grown,
    inner_kernel,
    kernel,
    mix,
    prefetch,
    widen,
)
from namelore.gazetteer import variant_matching
from namelore.gazetteer.index import Search
from namelore.gazetteer.matching import Matches
from namelore.gazetteer.word_table import (
    LETTERS,
    SIBLINGS,
    TERMS_OF_WORD,
    WORDS,
    WordTable,
    beginning,
    bucket_of,
    concept_key,
    terms_of,
)
from namelore.text import loose as ls
from namelore.text.loose import joined
from namelore.text.words import (
    FLAGS,
    HASH,
    LEGAL,
    LEVEL,
    MOST_WORDS,
    SIZE,
    SIZE_MASK,
    START,
    initials_key,
    parse,
)

ANY_LABEL = -2
"""The label of a string that may stand for an entry of any. That of a list which links nothing is -1."""
WHOLE, INSIDE, VARIANT, SAME_CASE, SHORTENED, SET_APART, COVERED, ALIAS = (1 << n for n in range(8))
"""How a name matches a string. SET_APART is inside it between punctuation, and COVERED in a longer match.
An ALIAS is a mention from the training data."""
LACKS_WORD, ADDS_WORD, OTHER_NUMBER = (1 << n for n in range(8, 11))
"""How a name that is no whole match differs from the string."""
ADDED = 1 << 11
"""Of an entry that a model was not trained with, where it has lists from training too."""
LABEL_SHIFT = 12
"""Above those flags stands the number of the entry's label."""
MOST_IDS = 100
"""Of one name. The heaviest are kept."""
_MOST_INSIDE, _NEAREST, _ROWS_OF_TERM, _MOST_TOUCHED = 8, 25, 150, 4000
_ROWS_AT_ONCE = 64
_SHARES = (0.4, 0.2, 0.25, 0.15)
"""Of a word's weight, for each of its own terms."""
_VOWELS = tuple(b"aeiou")
AHEAD = 6
"""A row's name is prefetched so many rows before it is read, and its offset twice as many."""


class WordLevels(NamedTuple):
    """A byte for each of some words, by their hashes."""

    keys: Ints
    buckets: Array
    levels: Array


class Queries(NamedTuple):
    """Strings to link, as the records of `text/words.py`."""

    records: Array
    offsets: Ints
    labels: Ints
    casings: Ints
    """The flags of `variants.case_flags`."""


class Rows(NamedTuple):
    """What linking reads of one index."""

    table: WordTable
    text: Array
    text_offsets: Array
    weights: Floats
    removals: Array
    version: int
    labels: Ints
    """By source."""


@inner_kernel
def is_open(labels: Ints, sources: Array, removals: Array, version: int, row: int, label: int) -> bool:
    """Whether a row is in force, and under a label."""
    own = labels[sources[row]]
    return bool((own == label or (label == ANY_LABEL and own >= 0)) and not 0 < removals[row] <= version)


@inner_kernel
def prefetch_row(data: Array, offsets: Array, soon: int, later: int) -> None:
    """Prefetch both ends of one row's bytes, and the offset of a row that is read later still."""
    prefetch(data, widen(offsets[soon]))
    prefetch(data, widen(offsets[soon + 1]) - 1)
    prefetch(offsets, later)


@kernel
def concept_keys_of(text: Array, offsets: Array, pairs: Ints) -> Ints:
    """The `concept_key` for each row of (string, row, flags)."""
    keys = np.empty(len(pairs), np.int64)
    for pair in range(len(pairs)):
        if pair + 2 * AHEAD < len(pairs):
            prefetch_row(text, offsets, pairs[pair + AHEAD, 1], pairs[pair + 2 * AHEAD, 1])
        keys[pair] = concept_key(text, offsets, pairs[pair, 1])
    return keys


@inner_kernel
def general_level(general: WordLevels, key: np.int64) -> float:
    place = find(general.keys, general.buckets, key)
    return float(general.levels[place]) / 255 if place >= 0 else 0.0


@kernel
def weight_of(flags: int, level: int, general: float) -> float:
    """How much a word tells: 1 if it is rare both in the list and in general."""
    return 0.05 if flags & LEGAL else 1 - 0.9 * max(level / 255, general)


@kernel
def describe_matches(
    matches: Matches, owners: Ints, firsts: Ints, roles: Array, labels: Ints, wanted: Ints
) -> Ints:
    """The flags of each match in its string, or 0 if it is under another label. `labels` are by match."""
    starts, ends, _, same_case, _, variants = matches
    flags, furthest = np.zeros(len(starts), np.int64), 0
    for match in range(len(starts)):
        owner, start, end = owners[match], starts[match], ends[match]
        if labels[match] < 0 or (wanted[owner] != labels[match] and wanted[owner] != ANY_LABEL):
            continue
        first, beyond = firsts[owner], firsts[owner + 1]
        while beyond > end and roles[beyond - 1] & (ls.JOINER | ls.POSSESSIVE | ls.SILENT):
            beyond -= 1
        own = (
            (variants[match] > 0) * VARIANT
            + same_case[match] * SAME_CASE
            + (variants[match] & variant_matching.SHORTENED > 0) * SHORTENED
        )
        if start == first and end == beyond:
            flags[match] = own | WHOLE | (VARIANT if end < firsts[owner + 1] else 0)
        else:
            is_apart = (start == first or roles[start - 1] & ls.PUNCTUATION) and (
                end == beyond or roles[end] & ls.PUNCTUATION
            )
            flags[match] = own | INSIDE | (SET_APART if is_apart else 0)
    for match in range(len(starts)):
        if flags[match]:
            other = match
            while other + 1 < len(starts) and starts[other + 1] == starts[match]:
                other += 1
                flags[match] |= COVERED if flags[other] and ends[other] > ends[match] else 0
            flags[match] |= COVERED if furthest >= ends[match] else 0
        if match + 1 < len(starts) and starts[match + 1] > starts[match]:
            for other in range(match, -1, -1):
                if starts[other] < starts[match]:
                    break
                furthest = max(furthest, ends[other] if flags[other] else 0)
    return flags


@kernel
def matched_rows(search: Search, rows: Rows, owners: Ints, places: Ints, flags: Ints) -> Ints:
    """Rows of (string, row, flags) for the entries behind some matches."""
    pairs, count = np.empty((2 * len(places) + 2, 3), np.int64), 0
    _, keys, _, row_of, sources, casings = search
    weights, removals, version, facts = rows.weights, rows.removals, rows.version, rows.table.facts
    for match in range(len(places)):
        first, most, begun = places[match], MOST_IDS if flags[match] & WHOLE else _MOST_INSIDE, count
        for at in range(first, len(keys)):
            if keys[at] != keys[first] or sources[at] != sources[first] or casings[at] != casings[first]:
                break
            row, slot = widen(row_of[at]), count
            if 0 < removals[row] <= version or not (facts[row, WORDS] or facts[row, SIBLINGS]):
                continue
            if count - begun < most:
                pairs = grown(pairs) if count == len(pairs) else pairs
                count += 1
            elif len(weights) and weights[row] > weights[pairs[count - 1, 1]]:
                slot -= 1
            else:
                continue
            while len(weights) and slot > begun and weights[row] > weights[pairs[slot - 1, 1]]:
                pairs[slot, 1] = pairs[slot - 1, 1]
                slot -= 1
            pairs[count - 1, 0], pairs[slot, 1], pairs[count - 1, 2] = owners[match], row, flags[match]
    return pairs[:count]


@inner_kernel
def _prefetch_names(
    names: Array, offsets: Array, facts: Array, sources: Array, rows: Ints, count: int
) -> None:
    for at in range(count):
        prefetch(offsets, rows[at])
        prefetch(facts, rows[at] * facts.shape[1])
        prefetch(sources, rows[at])
    for at in range(count):
        prefetch_row(names, offsets, rows[at], rows[at])


@inner_kernel
def _mistyped(records: Array, start: int, size: int, keys: Ints, buckets: Array, found: Ints) -> int:
    """Fill `found` with the hashes among `keys` of the words that one slip near its start turns into this.

    A word's beginnings and ending find the others. The slips are a letter too many, two letters swapped, and
    a vowel that is wrong or left out. Returns how many there are.
    """
    count = 0
    for place in range(start, start + 4):
        before = np.int64(0)
        for at in range(start, place):
            before = joined(before, widen(records[at]), ls.BASE)
        for slip in range(2 + 2 * len(_VOWELS)):
            value, rest = before, place + 1
            if slip == 1:
                value = joined(value, widen(records[place + 1]), ls.BASE)
                value, rest = joined(value, widen(records[place]), ls.BASE), place + 2
            elif slip > 1:
                value, rest = joined(value, _VOWELS[slip // 2 - 1], ls.BASE), place + slip % 2
            for at in range(rest, start + size):
                value = joined(value, widen(records[at]), ls.BASE)
            found[count] = mix(SEED, value)
            count += count + 1 < len(found) and find(keys, buckets, found[count]) >= 0
    return count


@kernel
def nearest_rows(queries: Queries, which: Ints, rows: Rows, general: WordLevels) -> Ints:
    """Rows of (string, row, 0) for the names that share the most telling terms with each of some strings."""
    records, offsets, labels, _ = queries
    table, removals, version, source_labels = rows.table, rows.removals, rows.version, rows.labels
    postings, bounds, facts, sources = table.postings, table.posting_offsets, table.facts, table.sources
    names, name_offsets = table.records, table.offsets
    words, terms = np.empty((MOST_WORDS, 5), np.int64), np.empty((MOST_WORDS, TERMS_OF_WORD), np.int64)
    probes, gains = np.empty(20 * MOST_WORDS, np.int64), np.empty(20 * MOST_WORDS)
    slots, sums = np.zeros(8192, np.int32), np.zeros(8192, np.float32)
    touched, best = np.empty(_MOST_TOUCHED, np.int64), np.empty(_NEAREST + 1)
    hopeful = np.empty(_ROWS_AT_ONCE, np.int64)
    pairs, count, one = np.zeros((len(which) * _NEAREST + 1, 3), np.int64), 0, np.int64(1)
    for query in which:
        size = parse(records, offsets[query], offsets[query + 1], words)
        (every, stems), total, before, probed = terms_of(records, words, size, terms), 0.0, 0.0, 3
        for word in range(size):
            key = words[word, HASH]
            weight = weight_of(words[word, FLAGS], words[word, LEVEL], general_level(general, key))
            shared = 0.0
            for kind in range(4):
                shared += _SHARES[kind] if terms[word, kind] else 0.0
            for kind in range(TERMS_OF_WORD):
                if terms[word, kind]:
                    probes[probed] = terms[word, kind]
                    gains[probed] = weight * _SHARES[kind] / shared if kind < 4 else 0.3 * (weight + before)
                    probed += 1
            if 4 <= words[word, SIZE] <= 10:  # It may be another form of a shorter or a longer word.
                probes[probed] = beginning(
                    records, words[word, START], 3 if 7 <= words[word, SIZE] < 9 else 4
                )
                gains[probed] = 0.15 * weight
                probed += 1
            is_short = size <= 2 and 5 <= words[word, SIZE] <= 9
            if is_short and find(table.word_keys, table.word_buckets, key) < 0:
                vocabulary, slips = (table.word_keys, table.word_buckets), probes[probed : probed + 4]
                more = _mistyped(records, words[word, START], words[word, SIZE], *vocabulary, slips)
                gains[probed : probed + more] = 0.5 * weight
                probed += more
            at = find(table.swap_keys, table.swap_buckets, key)
            for swap in range(at, min(at + 5, len(table.swap_keys)) if at >= 0 else at):
                if table.swap_keys[swap] == key:
                    other = table.swap_others[swap]
                    probes[probed], gains[probed] = (
                        mix(joined(joined(every, -key, one), other, one), 5),
                        0.8 * size if other or size > 1 else 0.0,
                    )
                    strength = float(table.swap_strengths[swap]) / 255
                    probes[probed + 1], gains[probed + 1] = other, min(0.5 + 0.8 * strength, 0.95) * weight
                    probed += 2 if other and swap < at + 2 else 1
            total, before = total + weight, weight if words[word, SIZE] != 2 else before
        probes[0], gains[0], found = mix(every, 5), size, 0
        probes[2], gains[2] = mix(stems, 6), 0.6 * total
        probes[1], gains[1] = initials_key(records, words, size), 0.7 * total
        for probe in range(probed):
            prefetch(bounds, bucket_of(bounds, probes[probe]))
        for probe in range(probed):
            bucket = bucket_of(bounds, probes[probe])
            prefetch_row(postings, bounds, bucket, bucket)
        for probe in range(probed if size else 0):
            bucket = bucket_of(bounds, probes[probe])
            low = widen(bounds[bucket])
            for at in range(low, min(widen(bounds[bucket + 1]), low + _ROWS_OF_TERM * (probes[probe] != 0))):
                row = widen(postings[at])
                slot = (row * 40503 >> 4) & 8191
                while slots[slot] and slots[slot] != row + 1:
                    slot = (slot + 1) & 8191
                if not slots[slot]:
                    if found == _MOST_TOUCHED:
                        continue
                    slots[slot], sums[slot], touched[found] = row + 1, 0, slot
                    found += 1
                if at == low or postings[at - 1] != row:
                    sums[slot] += gains[probe]
        kept, letters = 0, offsets[query + 1] - offsets[query] - 2 * size
        for number in range(found):
            slot, least = touched[number], best[kept - 1] if kept == _NEAREST else 0.02
            if number % _ROWS_AT_ONCE == 0:
                coming = 0
                for other in touched[number : min(number + _ROWS_AT_ONCE, found)]:
                    hopeful[coming] = slots[other] - 1
                    coming += sums[other] > least * (total + 0.3)
                _prefetch_names(names, name_offsets, facts, sources, hopeful, coming)
            row, slots[slot] = widen(slots[slot]) - 1, 0
            if sums[slot] <= least * (total + 0.3):
                continue
            head, length = widen(name_offsets[row]), 0.0  # A common word counts for less in its length.
            while head + 2 < name_offsets[row + 1]:
                length += weight_of(widen(names[head]), widen(names[head + 1]), 0.0)
                head += 2 + (widen(names[head]) & SIZE_MASK)
            score = sums[slot] / (total + 0.6 * length + 0.1 * facts[row, WORDS])
            score *= 1 - 0.15 * abs(widen(facts[row, LETTERS]) - letters) / (
                widen(facts[row, LETTERS]) + letters
            )
            ties = 0  # They are mostly one name's words in several orders, which would crowd the others out.
            for place in range(kept if score > least and facts[row, WORDS] > 1 else 0):
                ties += best[place] == score
            if (
                score > least
                and ties < 2
                and is_open(source_labels, sources, removals, version, row, labels[query])
            ):
                place = min(kept, _NEAREST - 1)
                kept = place + 1
                while place and best[place - 1] < score:
                    best[place], pairs[count + place, 1] = best[place - 1], pairs[count + place - 1, 1]
                    place -= 1
                best[place], pairs[count + place, 1], pairs[count + kept - 1, 0] = score, row, query
        count += kept
    return pairs[:count]


@kernel
def first_rows(rows: Rows, keys: Ints, labels: Ints, wanted: Flags) -> Ints:
    """For each wanted concept, its first row that is in force under a label, or -1."""
    table, found = rows.table, np.full(len(keys), -1, np.int64)
    for concept in range(len(keys)):
        at = find(table.concept_keys, table.concept_buckets, keys[concept]) if wanted[concept] else -1
        row = widen(table.concept_rows[at]) if at >= 0 else -1
        while row >= 0 and not is_open(
            rows.labels, table.sources, rows.removals, rows.version, row, labels[concept]
        ):
            row = widen(table.next_rows[row]) if table.next_rows[row] > row else -1
        found[concept] = row
    return found
