"""The CRF's features, each a row of one table of weights with a column for each tag.

The table starts with the rows of list matches. Then comes a row for each hashed feature of the
vocabulary: something about one word near the token, or a pair of words near it.
"""

from dataclasses import dataclass

import numpy as np

from namelore.core.kernels import SEED, Array, Flags, Ints, KeyTable, find, kernel, mix
from namelore.features.bags import Bags
from namelore.features.matches import AFTER, BEFORE, GRADES, MatchFeatures, positions
from namelore.features.words import Lexicon, describe_words
from namelore.text.tokens import Tokens

MATCH_ROWS = (1 + GRADES, 6)
"""A channel's rows: each position for any match, and again for each grade of match."""
_EDGE = np.int64(0)
"""The key of what lies outside a sentence."""


@dataclass(frozen=True)
class FeatureSet:
    reach: int
    """How many words on each side describe a token."""
    pairs: tuple[tuple[int, int], ...]
    """The offsets of words that are a feature together."""
    least_pair_frequency: int
    """In how many blocks of the training text a pair must occur."""
    rich: bool
    """Whether to add spelling, parts of listed names, grades of match, and the label prior."""
    spelling: bool = False
    """Whether to add spelling where `rich` is off."""

    @property
    def window(self) -> int:
        return 2 * self.reach + 1


FEATURE_SETS = {
    # Zafarian and Asghari 2019, Table 1: W3, W2, W4 and W1W2. T2 and T1T2 are the chain's transitions.
    "paper": FeatureSet(1, ((-2, -1),), 1, rich=False),
    "default": FeatureSet(2, ((-2, -1), (-1, 0), (0, 1), (1, 2)), 2, rich=True),
}


def match_rows(channels: int) -> int:
    return channels * MATCH_ROWS[0] * MATCH_ROWS[1]


def word_features(tokens: Tokens, which: Ints, lexicon: Lexicon, features: FeatureSet) -> Bags:
    """For each chosen token, a bag of hashes for each place that it can have in a window."""
    described = describe_words(tokens, which, lexicon)
    return Bags(*_by_place(*described, features.reach, features.rich or features.spelling))


def edge_features(features: FeatureSet) -> Bags:
    """As `word_features`, for what lies outside a sentence."""
    return Bags(*_by_place(np.array([_EDGE]), np.arange(2), np.ones(1, np.float32), features.reach, False))


@kernel
def _by_place(
    hashes: Ints, offsets: Ints, weights: Array, reach: int, rich: bool
) -> tuple[Ints, Ints, Array]:
    window = 2 * reach + 1
    keys, kept = np.empty(len(hashes) * window, np.int64), np.empty(len(hashes) * window, np.float32)
    bounds = np.zeros((len(offsets) - 1) * window + 1, np.int64)
    count = 0
    for bag in range(len(bounds) - 1):
        word, place = divmod(bag, window)
        for at in range(offsets[word], offsets[word + 1] if rich else offsets[word] + 1):
            # Character n-grams, the only features with a weight below 1, describe only the token itself.
            if place == reach or weights[at] == 1:
                keys[count], kept[count] = mix(hashes[at], place), weights[at]
                count += 1
        bounds[bag + 1] = count
    return keys[:count], bounds, kept[:count]


@kernel
def around(values: Ints, opens: Flags, reach: int) -> Ints:
    """(token, place): the values around each token, with 0 beyond its sentence."""
    result = np.zeros((len(values), 2 * reach + 1), np.int64)
    for token in range(len(values)):
        result[token, reach] = values[token]
        for step in range(1, min(reach, token) + 1):
            if opens[token - step + 1]:
                break
            result[token, reach - step] = values[token - step]
            result[token - step, reach + step] = values[token]
    return result


def pair_features(keys: Ints, opens: Flags, features: FeatureSet) -> Ints:
    """(token, pair): a hash of each pair of words."""
    pairs = np.array(features.pairs)
    reach = int(np.abs(pairs).max())
    return _hash_pairs(around(keys, opens, reach), pairs + reach)


@kernel
def _hash_pairs(words: Ints, pairs: Ints) -> Ints:
    hashes = np.empty((len(words), len(pairs)), np.int64)
    for pair in range(len(pairs)):
        seed, first, second = mix(SEED, pair), pairs[pair, 0], pairs[pair, 1]
        for token in range(len(words)):
            hashes[token, pair] = mix(mix(seed, words[token, first]), words[token, second])
    return hashes


def token_features(
    pairs: Ints, opens: Flags, matches: MatchFeatures, vocabulary: KeyTable, first_row: int, rich: bool
) -> Bags:
    """Each token's rows for its known pairs and its matches. `first_row` is the vocabulary's."""
    rows, offsets = _token_rows(pairs, _match_pairs(opens, matches, rich), *vocabulary, first_row)
    return Bags(rows, offsets, np.ones(len(rows), np.float32))


@kernel
def _match_pairs(opens: Flags, matches: MatchFeatures, rich: bool) -> Ints:
    """Rows of (token, row). Matches may reach beyond the tokens."""
    covered = positions(matches, len(opens), 1 if rich else 0)
    matched, count = np.empty((2 * len(covered), 2), np.int64), 0
    for at in range(len(covered)):
        token, match, position = covered[at, 0], covered[at, 1], covered[at, 2]
        follower = token + (position == BEFORE)
        if position in (BEFORE, AFTER) and (follower == len(opens) or opens[follower]):
            continue  # The token lies in another sentence.
        for grade in (0, 1 + matches.grades[match]):
            if rich or not grade:
                group = matches.channels[match] * MATCH_ROWS[0] + grade
                matched[count, 0], matched[count, 1] = token, group * MATCH_ROWS[1] + position
                count += 1
    return matched[:count]


@kernel
def _token_rows(pairs: Ints, matched: Ints, keys: Ints, buckets: Array, first_row: int) -> tuple[Ints, Ints]:
    rows, offsets = np.empty(pairs.size + len(matched), np.int64), np.zeros(len(pairs) + 1, np.int64)
    for pair in range(len(matched)):
        offsets[matched[pair, 0] + 1] += 1
    count = 0
    for token in range(len(pairs)):
        for pair in range(pairs.shape[1]):
            place = find(keys, buckets, pairs[token, pair])
            rows[count] = first_row + place
            count += place >= 0
        # For now the offset is where the token's matches go. Writing them moves it to the bag's end.
        offsets[token + 1], count = count, count + offsets[token + 1]
    for pair in range(len(matched)):
        rows[offsets[matched[pair, 0] + 1]] = matched[pair, 1]
        offsets[matched[pair, 0] + 1] += 1
    return rows[:count], offsets
