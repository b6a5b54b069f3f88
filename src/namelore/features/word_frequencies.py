"""How common each word is, and how often it has a capital. A match of common words is no surprise."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Flags, Ints, find, inner_kernel, key_table
from namelore.text.tokens import LOWER, Tokens

_RAREST = -16.0
"""The log-frequency of level 0."""
_LEVELS_PER_NAT = 16


class WordFrequencies(NamedTuple):
    keys: Ints
    buckets: Array
    levels: Array
    """(word, 2), in bytes: its log-frequency without a capital, and with one inside a sentence."""


def as_levels(log_frequencies: Array) -> Array:
    levels: Array = np.clip((log_frequencies - _RAREST) * _LEVELS_PER_NAT, 0, 255).astype(np.uint8)
    return levels


def count_frequencies(tokens: Tokens, opens_sentence: Flags, length: int, fewest: int = 4) -> WordFrequencies:
    """Those of the words that occur `fewest` times or more among the first `length` tokens."""
    keys, words, totals = np.unique(tokens.keys[:length], return_inverse=True, return_counts=True)
    has_capital = tokens.cases[:length] > LOWER
    kinds = ~has_capital, has_capital & ~opens_sentence[:length]
    counts = np.stack([np.bincount(words[which], minlength=len(keys)) for which in kinds], 1)
    # A word of a small text is no commoner for that, so the text counts as a million tokens at least.
    levels = as_levels(np.log(counts / max(length, 1e6) + 1e-12))
    return WordFrequencies(*key_table(keys[totals >= fewest]), levels[totals >= fewest])


def highest(parts: Iterable[WordFrequencies]) -> WordFrequencies:
    """Every word of the parts, at its highest frequencies."""
    every, _, levels = map(np.concatenate, zip(*parts, strict=True))
    keys, words = np.unique(every, return_inverse=True)
    merged = np.zeros((len(keys), 2), np.uint8)
    np.maximum.at(merged, words, levels)
    return WordFrequencies(*key_table(keys), merged)


@inner_kernel
def commonness(keys: Ints, start: int, end: int, frequencies: WordFrequencies) -> tuple[float, float, float]:
    """Of a span's words: the least and the mean level without a capital, and the mean level with one.

    Each is scaled to run from 0, for a word that was never met, to about 3.
    """
    least, lower, capitalised = 255.0, 0.0, 0.0
    for token in range(start, end):
        row = find(frequencies.keys, frequencies.buckets, keys[token])
        own = float(frequencies.levels[row, 0]) if row >= 0 else 0.0
        least, lower = min(least, own), lower + own
        capitalised += float(frequencies.levels[row, 1]) if row >= 0 else 0.0
    return least / 64, lower / 64 / (end - start), capitalised / 64 / (end - start)
