"""The features of a word that need no context: its spelling, and its part in the lists' names."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import (
    SEED,
    Array,
    Floats,
    Ints,
    KeyTable,
    find_each,
    inner_kernel,
    kernel,
    key_table,
    mix,
)
from namelore.features.bags import Bags
from namelore.gazetteer.index import Index
from namelore.text import characters as ch
from namelore.text.tokens import Tokens, tokenise

_WORD, _SHAPE, _LENGTH, _EDGE, _GRAM, _ROLE = range(1, 7)
CASE_FEATURES = (1, 2)
"""Where a word's bag has the only features that depend on its case: its shape, and its length and case."""
_LONGEST = 32
"""A longer word is described by its two ends."""
_NAMES_AT_ONCE = 200_000


class Lexicon(NamedTuple):
    """The words of the lists' names, sorted by key. A word has one role for each list that holds it.

    A role is a code for the list, the word's usual position in its names, and its frequency there.
    """

    keys: Ints
    buckets: Array
    roles: Array


def build_lexicon(indexes: Iterable[Index], first_channel: int = 0) -> Lexicon:
    """Count the words of every list that feeds a channel. Lists are numbered from `first_channel`."""
    keys, roles = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for index in indexes:
        sources = index.row_sources()
        for number, source in enumerate(index.sources):
            rows = np.flatnonzero(sources == number)
            if source.channel is not None and len(rows):
                words, role = _describe_words(index, rows)
                keys.append(words)
                roles.append((source.channel - first_channel) * 32 + role)
    key, role = np.concatenate(keys), np.concatenate(roles)
    order = np.lexsort((role, key))
    return Lexicon(*key_table(key[order]), role[order].astype(np.int32))


def _describe_words(index: Index, rows: Ints) -> tuple[Ints, Ints]:
    keys, positions = [], []
    for first in range(0, len(rows), _NAMES_AT_ONCE):
        tokens = tokenise(index.names(rows[first : first + _NAMES_AT_ONCE]))
        position = np.zeros(len(tokens.keys), np.int64)  # inner 0, first 1, last 2, alone 3
        position[tokens.text_firsts[:-1]] += 1
        position[tokens.text_firsts[1:] - 1] += 2
        keys.append(tokens.keys.copy())
        positions.append(position)
    words, word = np.unique(np.concatenate(keys), return_inverse=True)
    counts = np.bincount(word * 4 + np.concatenate(positions), minlength=4 * len(words)).reshape(-1, 4)
    return words, counts.argmax(1) * 8 + np.digitize(counts.sum(1), (2, 4, 12, 48, 256))


@inner_kernel
def _spelling(tokens: Tokens, token: int, traits: Ints, folded: Ints, letters: Ints) -> tuple[int, np.int64]:
    """Fill `letters` with the folded word between two edge marks. Return their number and the shape."""
    start, end = tokens.starts[token], tokens.ends[token]
    letters[0], count, shape, last_class = 1, 1, mix(SEED, _SHAPE), -1
    for at in range(start, end):
        if at - start < _LONGEST // 2 or end - at <= _LONGEST // 2:
            kind, case, first, beyond = ch.unpack(traits[tokens.codes[at]])
            for place in range(first, beyond):
                if count < len(letters) - 1:
                    letters[count] = 0x30 if 0x30 <= folded[place] <= 0x39 else folded[place]
                    count += 1
            if kind > ch.MARK and kind * 4 + case != last_class:
                last_class = kind * 4 + case
                shape = mix(shape, last_class)
    letters[count] = 2
    return count + 1, shape


@kernel
def _describe(
    tokens: Tokens, which: Ints, traits: Ints, folded: Ints, lexicon: Lexicon
) -> tuple[Ints, Ints, Floats]:
    most_roles = 16
    letters = np.empty(_LONGEST + 8, np.int64)
    features = np.empty(len(which) * (3 * len(letters) + 8 + most_roles), np.int64)
    weights = np.empty(len(features), np.float32)
    offsets = np.zeros(len(which) + 1, np.int64)
    places, count = np.empty(len(which), np.int64), 0
    for number, token in enumerate(which):
        places[number] = tokens.keys[token]
    find_each(lexicon.keys, lexicon.buckets, places, len(places))
    for number, token in enumerate(which):
        length, shape = _spelling(tokens, token, traits, folded, letters)
        key = tokens.keys[token]
        features[count], features[count + 1] = mix(key, _WORD), shape
        features[count + 2] = mix(mix(mix(SEED, _LENGTH), min(length, 14)), np.int64(tokens.cases[token]))
        features[count + 3] = mix(mix(SEED, _EDGE), letters[length - 2])
        count += 4
        place = places[number]
        for at in range(place, min(place + most_roles, len(lexicon.keys)) if place >= 0 else place):
            if lexicon.keys[at] == key:
                features[count] = mix(mix(SEED, _ROLE), np.int64(lexicon.roles[at]))
                count += 1
        first_gram = count
        for start in range(length - 2):
            gram = mix(SEED, _GRAM)
            for at in range(start, min(start + 5, length)):
                gram = mix(gram, letters[at])
                if at - start >= 2:
                    features[count] = gram
                    count += 1
        for at in range(offsets[number], count):
            weights[at] = 1.0 if at < first_gram else 1.5 / np.sqrt(count - first_gram)
        offsets[number + 1] = count
    return features[:count], offsets, weights[:count]


def describe_words(tokens: Tokens, which: Ints, lexicon: Lexicon) -> Bags:
    """A bag of hashed features for each chosen token. The first is the word itself."""
    return Bags(*_describe(tokens, which, ch.TRAITS, ch.FOLDED, lexicon))


@kernel
def _known(
    features: Ints, offsets: Ints, weights: Floats, keys: Ints, buckets: Array
) -> tuple[Ints, Ints, Floats]:
    rows, kept = features.copy(), np.empty(len(features), np.float32)
    find_each(keys, buckets, rows, len(rows))
    bounds = np.zeros(len(offsets), np.int64)
    count = 0
    for bag in range(len(offsets) - 1):
        for place in range(offsets[bag], offsets[bag + 1]):
            rows[count], kept[count] = rows[place], weights[place]
            count += rows[count] >= 0
        bounds[bag + 1] = count
    return rows[:count], bounds, kept[:count]


def known_features(described: Bags, vocabulary: KeyTable) -> Bags:
    """Turn hashed features into rows of the embedding table, leaving out those that training never saw."""
    return Bags(*_known(*described, *vocabulary))
