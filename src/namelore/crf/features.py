"""The CRF's features, each a row of one table of weights with a column for each tag.

The table starts with the marks that list matches leave. Then comes a row for each hashed feature of the
vocabulary: something about one word near the token, or a pair of words near it.
"""

from dataclasses import dataclass

import numpy as np

from namelore.core.kernels import SEED, Array, Flags, Ints, KeyTable, find, kernel, mix
from namelore.runtime.bags import Bags
from namelore.runtime.evidence import GRADES, Evidence
from namelore.runtime.words import Lexicon, describe_words
from namelore.text.tokens import Tokens

SINGLE, BEGIN, INSIDE, END, BEFORE, AFTER = range(6)
"""Where a token lies in or beside a match."""
MARKS = (1 + GRADES, 6)
"""A channel's rows: each place for any match, and again for each grade of match."""
_EDGE = np.int64(0)
"""The key of what lies outside a sentence."""


@dataclass(frozen=True)
class FeatureSet:
    reach: int
    """How many words on each side describe a token."""
    pairs: tuple[tuple[int, int], ...]
    """The offsets of words that are a feature together."""
    least_pair_spread: int
    """In how many blocks of the training text a pair must occur."""
    rich: bool
    """Whether to add spelling, parts of listed names, grades of match, and the memory of training."""
    spelling: bool = False
    """Whether to add spelling even so."""

    @property
    def taps(self) -> int:
        return 2 * self.reach + 1


FEATURE_SETS = {
    # Zafarian and Asghari 2019, Table 1: W3, W2, W4 and W1W2. T2 and T1T2 are the chain's transitions.
    "paper": FeatureSet(1, ((-2, -1),), 1, rich=False),
    "default": FeatureSet(2, ((-2, -1), (-1, 0), (0, 1), (1, 2)), 2, rich=True),
}


def mark_rows(channels: int) -> int:
    return channels * MARKS[0] * MARKS[1]


def word_features(tokens: Tokens, which: Ints, lexicon: Lexicon, features: FeatureSet) -> Bags:
    """For each chosen token, a bag of hashes for each tap: each place that it can have in a window."""
    described = describe_words(tokens, which, lexicon)
    return Bags(*_by_tap(*described, features.reach, features.rich or features.spelling))


def edge_features(features: FeatureSet) -> Bags:
    """As `word_features`, for what lies outside a sentence."""
    return Bags(*_by_tap(np.array([_EDGE]), np.arange(2), np.ones(1, np.float32), features.reach, False))


@kernel
def _by_tap(hashes: Ints, offsets: Ints, weights: Array, reach: int, rich: bool) -> tuple[Ints, Ints, Array]:
    taps = 2 * reach + 1
    keys, kept = np.empty(len(hashes) * taps, np.int64), np.empty(len(hashes) * taps, np.float32)
    bounds = np.zeros((len(offsets) - 1) * taps + 1, np.int64)
    count = 0
    for bag in range(len(bounds) - 1):
        word, tap = divmod(bag, taps)
        for at in range(offsets[word], offsets[word + 1] if rich else offsets[word] + 1):
            # Character n-grams, the features that share out a weight, describe only the token itself.
            if tap == reach or weights[at] == 1:
                keys[count], kept[count] = mix(hashes[at], tap), weights[at]
                count += 1
        bounds[bag + 1] = count
    return keys[:count], bounds, kept[:count]


@kernel
def windows(values: Ints, opens: Flags, reach: int) -> Ints:
    """(token, tap): the values around each token, with 0 beyond its sentence."""
    result = np.zeros((len(values), 2 * reach + 1), np.int64)
    for token in range(len(values)):
        result[token, reach] = values[token]
        for step in range(1, min(reach, token) + 1):
            if opens[token - step + 1]:
                break
            result[token, reach - step], result[token - step, reach + step] = (
                values[token - step],
                values[token],
            )
    return result


def pair_features(keys: Ints, opens: Flags, features: FeatureSet) -> Ints:
    """(token, pair): a hash of each pair of words."""
    pairs = np.array(features.pairs)
    reach = int(np.abs(pairs).max())
    return _hash_pairs(windows(keys, opens, reach), pairs + reach)


@kernel
def _hash_pairs(around: Ints, pairs: Ints) -> Ints:
    hashes = np.empty((len(around), len(pairs)), np.int64)
    for pair in range(len(pairs)):
        seed, first, second = mix(SEED, pair), pairs[pair, 0], pairs[pair, 1]
        for token in range(len(around)):
            hashes[token, pair] = mix(mix(seed, around[token, first]), around[token, second])
    return hashes


def token_features(
    pairs: Ints, opens: Flags, evidence: Evidence, vocabulary: KeyTable, first_row: int, rich: bool
) -> Bags:
    """Each token's rows for its known pairs and its marks. `first_row` is the vocabulary's."""
    rows, offsets = _token_rows(pairs, _marks(opens, evidence, rich), *vocabulary, first_row)
    return Bags(rows, offsets, np.ones(len(rows), np.float32))


@kernel
def _marks(opens: Flags, evidence: Evidence, rich: bool) -> Ints:
    """Rows of (token, row). Matches may reach beyond the tokens."""
    starts, ends, channels, grades = evidence
    marks = np.empty((2 * (ends.sum() - starts.sum() + 2 * len(starts)), 2), np.int64)
    count = 0
    for match in range(len(starts)):
        start, end = starts[match], ends[match]
        for token in range(max(start - 1, 0), min(end + 1, len(opens))):
            if token < start:
                place = BEFORE if rich and start < len(opens) and not opens[start] else -1
            elif token == end:
                place = AFTER if rich and not opens[end] else -1
            elif token == start:
                place = SINGLE if end == start + 1 else BEGIN
            else:
                place = END if token == end - 1 else INSIDE
            for grade in (0, 1 + grades[match]):
                if place >= 0 and (rich or not grade):
                    marks[count, 0] = token
                    marks[count, 1] = (channels[match] * MARKS[0] + grade) * MARKS[1] + place
                    count += 1
    return marks[:count]


@kernel
def _token_rows(pairs: Ints, marks: Ints, keys: Ints, buckets: Array, first_row: int) -> tuple[Ints, Ints]:
    rows, offsets = np.empty(pairs.size + len(marks), np.int64), np.zeros(len(pairs) + 1, np.int64)
    for mark in range(len(marks)):
        offsets[marks[mark, 0] + 1] += 1
    count = 0
    for token in range(len(pairs)):
        for pair in range(pairs.shape[1]):
            place = find(keys, buckets, pairs[token, pair])
            rows[count] = first_row + place
            count += place >= 0
        # For now the offset is where the token's marks go. Writing them moves it to the bag's end.
        offsets[token + 1], count = count, count + offsets[token + 1]
    for mark in range(len(marks)):
        rows[offsets[marks[mark, 0] + 1]] = marks[mark, 1]
        offsets[marks[mark, 0] + 1] += 1
    return rows[:count], offsets
