"""The features that tell how like a string a listed name is."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Flags, Floats, Ints, find, inner_kernel, kernel, mix, prefetch, widen
from namelore.gazetteer import variants as vs
from namelore.gazetteer.word_table import IS_FIRST, SIBLINGS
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
from namelore.text.words import (
    CAPITAL,
    FLAGS,
    HASH,
    LEGAL,
    LEVEL,
    LONGEST_WORD,
    MOST_WORDS,
    SIZE,
    START,
    initials_key,
    is_digit,
    parse,
)

MATCH, STRING, NAME, LETTERS, PAIRS, KIND, INITIALS, CLASH = 0, 7, 18, 29, 35, 44, 50, 52
OVERLAP, ENTRY, RIVALS, FEATURES = 54, 59, 67, 74
"""Where each group of features begins. `overlap.py` fills in its own, and `strings.py` the rivals' and the
entry's last five."""
WEIGHT = ENTRY + 5
"""The log of an entry's weight over that of the string's heaviest candidate."""
CODES, MISSING = 4, 9
"""Within STRING or NAME: how many numbers or single letters, and how many words, the other side lacks."""
_MOST_NAME_WORDS = 24


class _Scratch(NamedTuple):
    """What is worked out for each word of the string at hand, and for each of the name's: the others."""

    words: Ints
    others: Ints
    masks: Ints
    """Those of `_mark_letters`. The last row is for the whole string."""
    weights: Array
    other_weights: Array
    usual: Array
    likeness: Array
    other_likeness: Array
    swaps: Ints
    partners: Ints


@inner_kernel
def _mark_letters(records: Array, start: int, size: int, masks: Ints, shift: int) -> None:
    """For each letter, set a bit for each place where it stands."""
    for at in range(min(size, LONGEST_WORD - shift)):
        masks[records[start + at]] |= 1 << (at + shift)


@inner_kernel
def _advance(state: int, masks: Ints, records: Array, start: int, size: int) -> int:
    """Read more letters in the bit-parallel search for a longest common subsequence (Hyyrö 2004)."""
    for at in range(start, start + size):
        met = state & masks[records[at]]
        state = ((state + met) | (state - met)) & (1 << LONGEST_WORD) - 1
    return state


@kernel
def _common_length(state: int) -> int:
    length, state = 0, state ^ (1 << LONGEST_WORD) - 1
    while state:
        length, state = length + 1, state & (state - 1)
    return length


@inner_kernel
def _prefix(one: Array, start: int, other: Array, other_start: int, most: int) -> int:
    size = 0
    while size < most and one[start + size] == other[other_start + size]:
        size += 1
    return size


@kernel
def _likeness(size: int, other_size: int, prefix: int, common: int) -> float:
    """Of two different words, from their common prefix and subsequence."""
    longer, shorter = max(size, other_size), min(size, other_size)
    if shorter == 1:
        return 0.4 * prefix
    by_prefix = (
        0.2 + 0.7 * prefix / longer
        if prefix >= 4 or (prefix >= 2 and prefix >= shorter - 1 - (prefix > 2))
        else 0.0
    )
    return max(by_prefix, 0.9 * (2 * common / (size + other_size) - 0.55) / 0.45 if shorter > 3 else 0.0, 0.0)


@inner_kernel
def _describe_side(
    own: Floats, at: int, records: Array, words: Ints, count: int, weights: Array, likeness: Array
) -> None:
    """Eleven features of how well the other side accounts for the words of the string, or of the name."""
    total = same = alike = worst = 1e-6
    codes = first = last = 0.0
    for word in range(count):
        weight, like = weights[word], likeness[word]
        total, same, alike = total + weight, same + weight * (like == 1), alike + weight * like
        worst = max(worst, weight * (1 - like))
        codes += like < 0.3 and (words[word, SIZE] == 1 or is_digit(records[words[word, START]]))
        if not words[word, FLAGS] & LEGAL:
            first, last = like if word == 0 else first, like
    missing = 0
    for word in range(count):
        missing += likeness[word] < 0.3 and weights[word] > 0.15
    own[at], own[at + 1], own[at + 2], own[at + 3] = (
        same / total,
        alike / total,
        worst,
        min(total - alike, 3) / 2,
    )
    own[at + 4], own[at + 5], own[at + 6], own[at + 7] = min(codes, 2), first, last, min(count, 12) / 4
    own[at + 8], own[at + 9], own[at + 10] = min(alike, 4) / 2, min(missing, 4) / 2, count == 1


def describe(
    queries: Queries, pairs: Ints, keys: Ints, rows: Rows, general: WordLevels
) -> tuple[Floats, Ints]:
    """The features and the concept of each row of (string, row, flags). A string's rows are together.

    `keys` are the rows' concept keys.
    """
    features, concepts = np.zeros((len(pairs), FEATURES), np.float32), np.empty(len(pairs), np.int64)
    scratch = _Scratch(
        np.empty((MOST_WORDS, 5), np.int64),
        np.empty((_MOST_NAME_WORDS, 5), np.int64),
        np.zeros((MOST_WORDS + 1, 256), np.int64),
        *np.empty((5, MOST_WORDS)),
        *np.empty((2, MOST_WORDS), np.int64),
    )
    _describe(queries, pairs, keys, rows, general, scratch, features, concepts)
    return features, concepts


@inner_kernel
def _describe(
    queries: Queries,
    pairs: Ints,
    keys: Ints,
    rows: Rows,
    general: WordLevels,
    scratch: _Scratch,
    features: Floats,
    concepts: Ints,
) -> None:
    strings, string_offsets, _, casings = queries
    table = rows.table
    names, name_offsets, facts = table.records, table.offsets, table.facts
    swap_keys, swap_others, swap_strengths = table.swap_keys, table.swap_others, table.swap_strengths
    words, others, masks, weights, other_weights, usual, likeness, other_likeness, swaps, partners = scratch
    count = letters = 0
    for pair in range(len(pairs)):
        query, row, own = pairs[pair, 0], pairs[pair, 1], features[pair]
        if pair + 2 * AHEAD < len(pairs):
            soon = pairs[pair + AHEAD, 1]
            prefetch_row(names, name_offsets, soon, pairs[pair + 2 * AHEAD, 1])
            prefetch(facts, soon * facts.shape[1])
            prefetch(table.sources, soon)
        if pair == 0 or query != pairs[pair - 1, 0]:
            for word in range(count):
                for at in range(words[word, START], words[word, START] + words[word, SIZE]):
                    masks[word, strings[at]] = masks[MOST_WORDS, strings[at]] = 0
            count, letters = parse(strings, string_offsets[query], string_offsets[query + 1], words), 0
            for word in range(count):
                _mark_letters(strings, words[word, START], words[word, SIZE], masks[word], 0)
                _mark_letters(strings, words[word, START], words[word, SIZE], masks[MOST_WORDS], letters)
                letters += words[word, SIZE]
                usual[word] = general_level(general, words[word, HASH])
                weights[word] = weight_of(words[word, FLAGS], words[word, LEVEL], usual[word])
                swaps[word] = find(swap_keys, table.swap_buckets, words[word, HASH])
        size = parse(names, widen(name_offsets[row]), widen(name_offsets[row + 1]), others)
        if pairs[pair, 2] & WHOLE and size > count > 0:
            size = count if others[count - 1, HASH] == words[count - 1, HASH] else size  # less "(Class A)"
        concepts[pair] = mix(keys[pair], rows.labels[table.sources[row]]) if keys[pair] else 0
        for bit in range(7):
            own[MATCH + bit] = pairs[pair, 2] >> bit & 1

        # Pair each of the name's words with the likest of the string's that is free. Equal words go first.
        for word in range(count):
            likeness[word] = 0
        for other in range(size):
            other_likeness[other], partners[other] = 0, -1
            after = partners[other - 1] + 1 if other else 0
            for step in range(count):
                word = after + step - (count if after + step >= count else 0)
                if words[word, HASH] == others[other, HASH] and not likeness[word]:
                    likeness[word] = other_likeness[other] = 1
                    other_weights[other], partners[other] = weights[word], word
                    break
        state, other_letters, capitals = (1 << LONGEST_WORD) - 1, 0, 0
        for other in range(size):
            start, length = others[other, START], others[other, SIZE]
            state, other_letters = (
                _advance(state, masks[MOST_WORDS], names, start, length),
                other_letters + length,
            )
            capitals += others[other, FLAGS] & CAPITAL > 0
            if partners[other] >= 0:
                continue
            other_weights[other] = weight_of(
                others[other, FLAGS], others[other, LEVEL], general_level(general, others[other, HASH])
            )
            best, strength, edits, ending = 0.0, 0.0, 0, 0
            for word in range(0 if is_digit(names[start]) else count):
                if likeness[word]:
                    continue
                own_size, swapped = words[word, SIZE], 0.0
                prefix = _prefix(strings, words[word, START], names, start, min(own_size, length))
                common = _common_length(_advance((1 << LONGEST_WORD) - 1, masks[word], names, start, length))
                like = _likeness(own_size, length, prefix, common)
                for swap in range(
                    swaps[word], min(swaps[word] + 5, len(swap_keys)) if swaps[word] >= 0 else -1
                ):
                    if swap_others[swap] == others[other, HASH] and swap_keys[swap] == words[word, HASH]:
                        swapped = float(swap_strengths[swap]) / 255
                        like = max(like, min(0.65 + 0.6 * swapped, 0.97))
                if like > max(best, 0.15):
                    best, strength, partners[other] = like, swapped, word
                    edits, ending = max(own_size, length) - common, max(own_size, length) - prefix
            if best:
                word = partners[other]
                likeness[word] = other_likeness[other] = best
                own[PAIRS] = max(own[PAIRS], strength)
                if not strength:  # A word that is known in its own right is less likely a misspelling.
                    own[PAIRS + 1] = max(own[PAIRS + 1], min(edits, 6) / 3)
                    own[PAIRS + 2] = max(own[PAIRS + 2], min(ending, 6) / 3)
                    own[PAIRS + 3] = max(own[PAIRS + 3], 1.0 * (words[word, LEVEL] > 0))
                    own[PAIRS + 4] = max(own[PAIRS + 4], usual[word])
        _describe_side(own, STRING, strings, words, count, weights, likeness)
        _describe_side(own, NAME, names, others, size, other_weights, other_likeness)
        own[CLASH] = min(own[STRING + CODES], own[NAME + CODES], 1)
        own[CLASH + 1] = min(own[STRING + 2], own[NAME + 2])

        common, own_letters = _common_length(state), max(min(letters, LONGEST_WORD), 1)
        own[LETTERS], own[LETTERS + 1] = 2 * common / (own_letters + other_letters), common / own_letters
        own[LETTERS + 2], own[LETTERS + 3] = common / max(other_letters, 1), min(own_letters, 16) / 8
        own[LETTERS + 4] = min(max(own_letters, other_letters) - common, 6) / 3
        own[LETTERS + 5] = count > 0 and strings[words[0, START]] > 0x7F
        paired = in_order = middle = 0.0
        for other in range(size):
            if partners[other] >= 0:
                paired, middle = paired + 1, middle + (partners[other] + 0.5) / count
                in_order += other == 0 or partners[other] == partners[other - 1] + 1
            elif others[other, FLAGS] & LEGAL:
                own[PAIRS + 7] = 1
        own[PAIRS + 5], own[PAIRS + 6] = in_order / max(paired, 1), middle / max(paired, 1)
        for word in range(count):
            if not likeness[word]:
                own[KIND + 5] = max(own[KIND + 5], 1.0 * (words[word, FLAGS] & LEGAL > 0))
                for swap in range(
                    swaps[word], min(swaps[word] + 5, len(swap_keys)) if swaps[word] >= 0 else -1
                ):
                    if not swap_others[swap] and swap_keys[swap] == words[word, HASH]:
                        own[PAIRS + 8] = max(own[PAIRS + 8], float(swap_strengths[swap]) / 255)
        own[KIND], own[KIND + 1] = casings[query] & vs.CAPITALISED > 0, casings[query] & vs.ALL_CAPITALS > 0
        own[KIND + 2], own[KIND + 3] = casings[query] & vs.ENDS_LOWER > 0, capitals / max(size, 1)
        own[INITIALS] = count == 1 and words[0, HASH] == initials_key(names, others, size)
        own[INITIALS + 1] = size == 1 and others[0, HASH] == initials_key(strings, words, count)
        own[KIND + 4] = usual[0] if count == 1 else 0
        own[ENTRY], own[ENTRY + 1] = facts[row, IS_FIRST], min(widen(facts[row, SIBLINGS]), 20) / 10
        own[ENTRY + 2] = facts[row, SIBLINGS] == 1


def ignore_word_breaks(features: Floats, is_whole: Flags) -> None:
    """Count the words as equal where a whole match has the same letters, as "email" and "e-mail" do."""
    joined = np.flatnonzero(is_whole & (features[:, LETTERS] == 1) & (features[:, STRING] < 0.99))
    for side in (STRING, NAME):
        features[joined, side : side + 7] = 1, 1, 0, 0, 0, 1, 1
        features[joined, side + MISSING] = 0
    features[joined, NAME + 7 : NAME + 11] = features[joined, STRING + 7 : STRING + 11]
    features[joined, PAIRS : PAIRS + 6], features[joined, CLASH : CLASH + 2] = (0, 0, 0, 0, 0, 1), 0
