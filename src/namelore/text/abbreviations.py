"""Abbreviations that a text defines, as in "tumour necrosis factor (TNF)", and their later uses."""

import numpy as np

from namelore.core.kernels import SEED, Ints, kernel, mix
from namelore.text import characters as ch
from namelore.text import languages
from namelore.text.tokens import CASELESS, LOWER, PARAGRAPH, TITLE, Tokens

_MOST_TOKENS, _MOST_CHARACTERS = 3, 10


@kernel
def _letter(tokens: Tokens, at: int, traits: Ints, folded: Ints) -> int:
    """The folded letter at a code point, or 0 for anything else."""
    kind, _, first, beyond = ch.unpack(traits[tokens.codes[at]])
    return int(folded[first]) if kind > ch.NEUTRAL and beyond > first else 0


@kernel
def _defined_end(tokens: Tokens, start: int, end: int, traits: Ints, folded: Ints) -> int:
    """If the bracket after a span holds its abbreviation, the abbreviation's end; else 0.

    As in Schwartz and Hearst (2003), its letters must occur in the span in order, and its first letter
    must be the span's first.
    """
    close, has_capitals = end + 1, False
    while tokens.codes[tokens.starts[close]] not in languages.ENDS_ABBREVIATION:
        has_capitals |= tokens.cases[close] != CASELESS and tokens.cases[close] != LOWER
        close += 1
        if close == len(tokens.starts) or close - end - 1 > _MOST_TOKENS:
            return 0
    for token in range(end, close + 1):
        if tokens.gaps[token] == PARAGRAPH:
            return 0
    first, beyond = tokens.starts[end + 1], tokens.ends[close - 1]
    is_word = close == end + 2 and tokens.cases[end + 1] == TITLE and beyond - first > 4
    if not has_capitals or is_word or not 2 <= beyond - first <= _MOST_CHARACTERS:
        return 0
    at, found = tokens.starts[start], 0
    for own in range(first, beyond):
        letter = _letter(tokens, own, traits, folded)
        while letter and at < tokens.ends[end - 1] and _letter(tokens, at, traits, folded) != letter:
            if not found and _letter(tokens, at, traits, folded):
                return 0
            at += 1
        if letter and at == tokens.ends[end - 1]:
            return 0
        at, found = at + (letter != 0), found + (letter != 0)
    return close if 0 < 2 * found <= tokens.ends[end - 1] - tokens.starts[start] else 0


@kernel
def _definitions(tokens: Tokens, starts: Ints, ends: Ints, traits: Ints, folded: Ints) -> Ints:
    """Rows of (start, end, span): the abbreviation in the bracket after each span that has one."""
    found, count = np.empty((len(starts), 3), np.int64), 0
    for span, end in enumerate(ends):
        if end + 2 < len(tokens.starts) and tokens.codes[tokens.starts[end]] in languages.OPENS_ABBREVIATION:
            found[count, 0], found[count, 2] = end + 1, span
            found[count, 1] = _defined_end(tokens, starts[span], end, traits, folded)
            count += found[count, 1] > 0
    return found[:count]


@kernel
def _uses(forms: Ints, text_firsts: Ints, starts: Ints, definitions: Ints, slots: Ints) -> Ints:
    """`slots` is an open-addressed table for the definitions in force, by the forms of their tokens."""
    # By a token's form, the last definition that begins with it. It spares most tokens the look-up.
    openers = np.zeros(len(slots), np.int64)
    uses = np.empty((len(forms), 3), np.int64)
    count = due = text = 0
    for token in range(len(forms)):
        while text_firsts[text + 1] <= token:
            text += 1
        while due < len(definitions) and starts[definitions[due, 2]] == token:
            first, close, span = definitions[due, 0], definitions[due, 1], definitions[due, 2]
            slot = _slot(slots, forms, first, close, text_firsts[text])
            if slots[slot, 0] != first:  # of several spans before one bracket, the longest comes first
                slots[slot, 0], slots[slot, 1], slots[slot, 2] = first, close, span
            openers[forms[first] & (len(slots) - 1)] = first
            due += 1
        if openers[forms[token] & (len(slots) - 1)] > text_firsts[text]:
            for end in range(min(token + _MOST_TOKENS, text_firsts[text + 1]), token, -1):
                slot = _slot(slots, forms, token, end, text_firsts[text])
                if text_firsts[text] < slots[slot, 0] <= token:
                    uses[count, 0], uses[count, 1], uses[count, 2] = token, end, slots[slot, 2]
                    count += 1
                    break
    return uses[:count]


@kernel
def _slot(slots: Ints, forms: Ints, start: int, end: int, text_first: int) -> int:
    """The slot that holds these tokens, or a free one. Slots filled for earlier texts count as free."""
    key = SEED
    for token in range(start, end):
        key = mix(key, forms[token])
    slot = key & (len(slots) - 1)
    while slots[slot, 0] > text_first:
        same = slots[slot, 1] - slots[slot, 0] == end - start
        for offset in range(end - start if same else 0):
            same &= forms[slots[slot, 0] + offset] == forms[start + offset]
        if same:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


def abbreviation_uses(tokens: Tokens, starts: Ints, ends: Ints) -> Ints:
    """Rows of (start, end, number of the defining span), for spans given in order of start.

    A use is the abbreviation as written in the brackets, from there to the end of that text.
    """
    definitions = _definitions(tokens, starts, ends, ch.TRAITS, ch.FOLDED)
    if not len(definitions):
        return definitions
    slots = np.zeros((16 << len(definitions).bit_length(), 3), np.int64)
    return _uses(tokens.forms, tokens.text_firsts, starts, definitions, slots)
