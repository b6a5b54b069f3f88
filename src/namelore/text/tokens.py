"""The one tokeniser, for training text, names and input alike.

It cuts at every space, punctuation mark, symbol, half-space and change of script, and between the
characters of scripts that have no spaces. Digits stay with the letters beside them, but a footnote mark
is a token of its own.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import SEED, Array, Ints, Key, kernel, mix, offsets_of, ranges, widen
from namelore.text import characters as ch
from namelore.text import languages

# What lies before a token. The first token of a text follows a PARAGRAPH.
GLUED, HALF_SPACE, SPACE, PARAGRAPH = range(4)
# A token's layout tells more: it is GLUED, SPACE, PARAGRAPH or one of these. IN_WORD is within katakana.
IN_WORD, TWO_SPACES, TAB, LINE_BREAK = range(4, 8)
# A token's case. INITIALS is one to four capital letters and nothing else.
CASELESS, LOWER, TITLE, UPPER, MIXED, INITIALS = range(6)

_DOT_ABOVE = -0x307
_SHORTEST_FOOTNOTED = 3
"""In letters. After fewer, as in cm³, a raised digit is a power."""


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
    layout: Array
    rules: int
    """The version of the text rules that cut them."""

    def spell(self, starts: Ints, ends: Ints) -> list[str]:
        """Some spans as they are written."""
        firsts, beyonds = self.starts[starts], self.ends[ends - 1]
        whole = self.codes[ranges(firsts, beyonds)].tobytes().decode("utf-32-le", "surrogatepass")
        bounds = offsets_of(beyonds - firsts).tolist()
        return list(map(whole.__getitem__, map(slice, bounds, bounds[1:])))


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
def _is_katakana(code: int) -> bool:
    (low, high), (narrow_low, narrow_high) = languages.KATAKANA, languages.NARROW_KATAKANA
    return (low <= code < high and code != languages.MIDDLE_DOT) or narrow_low <= code < narrow_high


@kernel
def _layout(gap: int, newlines: int, columns: int) -> int:
    """`columns` is the width of the white space before a token, in which a tab counts as three."""
    if gap != SPACE:
        return SPACE if gap == HALF_SPACE else gap  # People type a half-space and a space for each other.
    return LINE_BREAK if newlines else TAB if columns > 2 else TWO_SPACES if columns == 2 else SPACE


@kernel
def _cut(codes: Array, text_starts: Ints, traits: Ints, folded: Ints, rules: int) -> tuple[Array, ...]:
    """Return the fields of Tokens from `text_firsts` on."""
    firsts = np.empty(len(text_starts), np.int64)
    numbers = np.empty((5, len(codes)), np.int64)
    flags = np.empty((3, len(codes)), np.uint8)
    count = 0
    for text in range(len(text_starts) - 1):
        firsts[text] = count
        at, stop = text_starts[text], text_starts[text + 1]
        gap, newlines, columns, joined = PARAGRAPH, 0, 0, SEED
        is_footnote = after_katakana = False
        while at < stop:
            script, first_case, _, _ = ch.unpack(traits[codes[at]])
            if script < ch.MARK:
                newlines += script == ch.NEWLINE
                if newlines > 1 or script == ch.PARAGRAPH_MARK:
                    gap = PARAGRAPH
                elif script != ch.IGNORED:
                    gap = max(gap, HALF_SPACE if script == ch.HALF_SPACE else SPACE)
                    columns += 3 if codes[at] == 9 else 1
                at += 1
                continue
            layout, is_katakana = _layout(gap, newlines, columns), _is_katakana(codes[at])
            layout = IN_WORD if layout == GLUED and is_katakana and after_katakana else layout
            # A footnote mark is tied to its word as by a half-space, so that a name can hold it or not.
            gap, is_footnote = HALF_SPACE if is_footnote else gap, False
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
                        if kind == ch.NEUTRAL and rules > 1 and lower + upper >= _SHORTEST_FOOTNOTED:
                            is_footnote = codes[at] in languages.FOOTNOTE_MARKS
                            if is_footnote:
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
                if script == ch.LATIN and gap != HALF_SPACE:  # Most of most words, by a shorter way.
                    while at < stop and 0x61 <= codes[at] <= 0x7A:
                        last = widen(codes[at])
                        key, form, lower = mix(key, last), mix(form, last), lower + 1
                        end = at = at + 1
            if key == SEED and codes[start] == languages.TATWEEL and rules > 1:
                key = mix(SEED, 0x2D)
            joined = joined if gap == HALF_SPACE else key
            numbers[0, count], numbers[1, count], numbers[2, count] = start, end, key
            numbers[3, count], numbers[4, count] = joined, form
            flags[0, count], flags[1, count] = _case(lower, upper, others, first_case == ch.UPPER), gap
            flags[2, count] = layout
            count += 1
            gap, newlines, columns, after_katakana = GLUED, 0, 0, is_katakana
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
        flags[2][:count],
    )


def tokenise(texts: Sequence[str], rules: int = ch.RULES_VERSION) -> Tokens:
    """`rules` is the version of the text rules that a model was trained with."""
    codes = ch.code_points("".join(texts))
    text_starts = np.array([0, *accumulate(map(len, texts))], np.int64)
    return Tokens._make((codes, text_starts, *_cut(codes, text_starts, ch.TRAITS, ch.FOLDED, rules), rules))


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
