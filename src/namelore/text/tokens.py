"""The one tokeniser, for training text, names and input alike.

It cuts at every space, punctuation mark, symbol, half-space and change of script, and between the
characters of scripts that have no spaces. Digits stay with the letters beside them.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import SEED, Array, Ints, Key, kernel, mix
from namelore.text import characters as ch

# What lies before a token. The first token of a text follows a PARAGRAPH.
GLUED, HALF_SPACE, SPACE, PARAGRAPH = range(4)
# A token's case. INITIALS is one to four capital letters and nothing else.
CASELESS, LOWER, TITLE, UPPER, MIXED, INITIALS = range(6)

_DOT_ABOVE = -0x307


class Tokens(NamedTuple):
    """The tokens of a batch of texts. Offsets count code points in the texts joined together."""

    codes: Array
    text_starts: Ints
    """Each text's first code point, and at last their number."""
    text_firsts: Ints
    """Each text's first token, and at last their number."""
    starts: Ints
    ends: Ints
    keys: Ints
    """A hash of the folded token."""
    joined_keys: Ints
    """The key of the token joined to those that half-spaces tie to its left."""
    forms: Ints
    """A hash of the token as written."""
    cases: Array
    gaps: Array

    def spell(self, starts: Ints, ends: Ints) -> list[str]:
        """Some spans as they are written."""
        whole = self.codes.tobytes().decode("utf-32-le", "surrogatepass")
        return list(
            map(whole.__getitem__, map(slice, self.starts[starts].tolist(), self.ends[ends - 1].tolist()))
        )


@kernel
def _case(lower: int, upper: int, others: int, begins_upper: bool) -> int:
    if upper == 0:
        return LOWER if lower else CASELESS
    if lower == 0:
        return INITIALS if upper <= 4 and others == 0 else UPPER
    return TITLE if upper == 1 and begins_upper else MIXED


@kernel
def _extend(key: Key, folded: Key) -> Key:
    return mix(key, folded) if folded > 0 else key + mix(SEED, folded)


@kernel
def _cut(codes: Array, text_starts: Ints, traits: Ints, folded: Ints) -> tuple[Array, ...]:
    """Return the fields of Tokens from `text_firsts` on."""
    firsts = np.empty(len(text_starts), np.int64)
    numbers = np.empty((5, len(codes)), np.int64)
    flags = np.empty((2, len(codes)), np.uint8)
    count = 0
    for text in range(len(text_starts) - 1):
        firsts[text] = count
        at, stop = text_starts[text], text_starts[text + 1]
        gap, newlines, joined = PARAGRAPH, 0, SEED
        while at < stop:
            script, first_case, _, _ = ch.unpack(traits[codes[at]])
            if script < ch.MARK:
                newlines += script == ch.NEWLINE
                if newlines > 1 or script == ch.PARAGRAPH_MARK:
                    gap = PARAGRAPH
                elif script != ch.IGNORED:
                    gap = max(gap, HALF_SPACE if script == ch.HALF_SPACE else SPACE)
                at += 1
                continue
            start = end = at
            key = form = SEED
            joined = joined if gap == HALF_SPACE else SEED
            lower = upper = others = last = 0
            while at < stop:
                kind, case, first, beyond = ch.unpack(traits[codes[at]])
                if kind != ch.IGNORED:
                    if at > start and kind != ch.MARK:
                        if (
                            kind < ch.NEUTRAL
                            or script == ch.ALONE
                            or (ch.NEUTRAL < script != kind > ch.NEUTRAL)
                        ):
                            break
                        script = max(script, kind)
                    for place in range(first, beyond):
                        if folded[place] != _DOT_ABOVE or last != 0x69:  # İ folds to a plain i
                            key = _extend(key, folded[place])
                            if gap == HALF_SPACE:
                                joined = _extend(joined, folded[place])
                        last = folded[place]
                    form = mix(form, np.int64(codes[at]))
                    lower += case == ch.LOWER
                    upper += case == ch.UPPER
                    others += case == ch.CASELESS and kind != ch.MARK
                    end = at + 1
                at += 1
            joined = joined if gap == HALF_SPACE else key
            numbers[0, count], numbers[1, count], numbers[2, count] = start, end, key
            numbers[3, count], numbers[4, count] = joined, form
            flags[0, count], flags[1, count] = _case(lower, upper, others, first_case == ch.UPPER), gap
            count += 1
            gap, newlines = GLUED, 0
    firsts[-1] = count
    starts, ends, keys = numbers[0][:count], numbers[1][:count], numbers[2][:count]
    return (
        firsts,
        starts,
        ends,
        keys,
        numbers[3][:count],
        numbers[4][:count],
        flags[0][:count],
        flags[1][:count],
    )


def tokenise(texts: Sequence[str]) -> Tokens:
    codes = ch.code_points("".join(texts))
    text_starts = np.array([0, *accumulate(map(len, texts))], np.int64)
    return Tokens(codes, text_starts, *_cut(codes, text_starts, ch.TRAITS, ch.FOLDED))


@kernel
def run_keys(keys: Ints, starts: Ints, ends: Ints) -> Ints:
    """One key for each run of tokens: equal for runs that differ only in case, form or spacing."""
    result = np.empty(len(starts), np.int64)
    for run in range(len(starts)):
        key = SEED
        for token in range(starts[run], ends[run]):
            key = mix(key, keys[token])
        result[run] = key
    return result


def name_keys(names: Sequence[str]) -> Ints:
    """One key for each whole string."""
    tokens = tokenise(names)
    return run_keys(tokens.keys, tokens.text_firsts[:-1], tokens.text_firsts[1:])
