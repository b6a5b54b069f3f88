"""Abbreviations that a text defines, as in "tumour necrosis factor (TNF)", and their later uses."""

import numpy as np

from namelore.core.kernels import SEED, Ints, grown, inner_kernel, kernel, mix
from namelore.text import languages
from namelore.text.definitions import MOST_TOKENS, bracketed, find_definitions, is_short_form, letter_at
from namelore.text.loose import ALPHABET, Alphabet
from namelore.text.tokens import GLUED, Tokens, tokenise

_METHOD_KEYS = tokenise([languages.METHOD_NOUNS]).keys


@inner_kernel
def _abbreviates(tokens: Tokens, first: int, close: int, start: int, end: int, alphabet: Alphabet) -> bool:
    """Whether the tokens from `first` to `close` abbreviate a span.

    As in Schwartz and Hearst (2003), their letters must occur in the span in order, and their first letter
    must be the span's first.
    """
    if not is_short_form(tokens, first, close):
        return False
    codes, at, beyond, found = tokens.codes, tokens.starts[start], tokens.ends[end - 1], 0
    for own in range(tokens.starts[first], tokens.ends[close - 1]):
        letter = letter_at(codes, own, alphabet)
        while letter and at < beyond and letter_at(codes, at, alphabet) != letter:
            if not found and letter_at(codes, at, alphabet):
                return False
            at += 1
        if letter and at == beyond:
            return False
        at, found = at + (letter != 0), found + (letter != 0)
    return bool(0 < 2 * found <= beyond - tokens.starts[start])


@kernel
def _definitions(tokens: Tokens, starts: Ints, ends: Ints, any_layout: bool, alphabet: Alphabet) -> Ints:
    """Rows of (start, end, span, the token from which it holds): each span's abbreviation, if it has one."""
    found, count, codes, length = np.empty((16, 4), np.int64), 0, tokens.codes, len(tokens.starts)
    for span in range(len(starts)):
        start, end, first, close = starts[span], ends[span], 0, 0
        opening = end + (any_layout and end < length and codes[tokens.starts[end]] in languages.ANY_QUOTES)
        if opening + 2 < length and codes[tokens.starts[opening]] in languages.OPENS_ANY_ABBREVIATION:
            first, close = bracketed(tokens, opening)
            if not any_layout and (
                first > end + 1 or codes[tokens.starts[end]] not in languages.OPENS_ABBREVIATION
            ):
                continue
        elif any_layout and start > 1 and codes[tokens.starts[start - 1]] in languages.OPENS_ANY_ABBREVIATION:
            first, close = start - 2, start - 1 if bracketed(tokens, start - 1)[1] == end else 0
            while close and tokens.gaps[first] == GLUED and close - first < MOST_TOKENS:
                first -= 1
        if close > first and _abbreviates(tokens, first, close, start, end, alphabet):
            found = grown(found) if count == len(found) else found
            found[count, 0], found[count, 1], found[count, 2], found[count, 3] = (
                first,
                close,
                span,
                min(first, start),
            )
            count += 1
    return found[:count]


@kernel
def _of_methods(keys: Ints, definitions: Ints, starts: Ints, reach: Ints, nouns: Ints) -> Ints:
    """`reach` is the furthest end of the spans up to each."""
    found, count, span = np.empty((len(definitions), 4), np.int64), 0, 0
    for number in range(len(definitions)):
        low, high, has_noun = definitions[number, 2], definitions[number, 3], False
        for token in range(low, high):
            for noun in nouns:
                has_noun |= keys[token] == noun
        while span < len(starts) and starts[span] < high:
            span += 1
        if has_noun and (span == 0 or reach[span - 1] <= low):
            found[count, 0], found[count, 1] = definitions[number, 0], definitions[number, 1]
            found[count, 2], found[count, 3] = -1, definitions[number, 0]
            count += 1
    return found[:count]


def method_definitions(tokens: Tokens, starts: Ints, ends: Ints) -> Ints:
    """The definitions of methods and measures whose long form touches none of some spans."""
    return _of_methods(
        tokens.keys, find_definitions(tokens), starts, np.maximum.accumulate(ends), _METHOD_KEYS
    )


@kernel
def _uses(forms: Ints, text_firsts: Ints, definitions: Ints, slots: Ints) -> Ints:
    """`slots` is an open-addressed table for the definitions in force, by the forms of their tokens."""
    # By a token's form, the last definition that begins with it. It spares most tokens the look-up.
    openers = np.zeros(len(slots), np.int64)
    uses = np.empty((len(forms), 3), np.int64)
    count = due = text = 0
    for token in range(len(forms)):
        while text_firsts[text + 1] <= token:
            text += 1
        while due < len(definitions) and definitions[due, 3] == token:
            first, close, span = definitions[due, 0], definitions[due, 1], definitions[due, 2]
            slot = _slot(slots, forms, first, close, text_firsts[text])
            if slots[slot, 1] != close:  # of several spans before one bracket, the longest comes first
                slots[slot, 0], slots[slot, 1], slots[slot, 2] = first, close, span
            openers[forms[first] & (len(slots) - 1)] = close
            due += 1
        if openers[forms[token] & (len(slots) - 1)] > text_firsts[text]:
            for end in range(min(token + MOST_TOKENS, text_firsts[text + 1]), token, -1):
                slot = _slot(slots, forms, token, end, text_firsts[text])
                if text_firsts[text] < slots[slot, 1] and slots[slot, 0] <= token:
                    uses[count, 0], uses[count, 1], uses[count, 2] = token, end, slots[slot, 2]
                    count += 1
                    break
    return uses[:count]


@inner_kernel
def _slot(slots: Ints, forms: Ints, start: int, end: int, text_first: int) -> int:
    """The slot that holds these tokens, or a free one. Slots filled for earlier texts count as free."""
    key = SEED
    for token in range(start, end):
        key = mix(key, forms[token])
    slot = key & (len(slots) - 1)
    while slots[slot, 1] > text_first:
        same = slots[slot, 1] - slots[slot, 0] == end - start
        for offset in range(end - start if same else 0):
            same &= forms[slots[slot, 0] + offset] == forms[start + offset]
        if same:
            break
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


def abbreviation_uses(
    tokens: Tokens, starts: Ints, ends: Ints, any_layout: bool = False, others: Ints | None = None
) -> Ints:
    """Rows of (start, end, number of the defining span), for spans given in order of start.

    A use is the abbreviation as its definition writes it, from there to the end of that text. A definition
    has it in round brackets after the span or, with `any_layout`, in any brackets, quotes and order. The
    uses of the `others`, from `method_definitions`, have the span -1.
    """
    definitions = _definitions(tokens, starts, ends, any_layout, ALPHABET)
    definitions = definitions if others is None else np.concatenate([definitions, others])
    if not len(definitions):
        return definitions[:, :3]
    slots = np.zeros((16 << len(definitions).bit_length(), 3), np.int64)
    return _uses(
        tokens.forms, tokens.text_firsts, definitions[definitions[:, 3].argsort(kind="stable")], slots
    )
