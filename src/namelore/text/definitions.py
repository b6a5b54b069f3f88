"""Where a text defines an abbreviation, found from the words alone (Schwartz and Hearst 2003)."""

import numpy as np

from namelore.core.kernels import Array, Ints, inner_kernel, kernel
from namelore.text import characters as ch
from namelore.text import languages
from namelore.text.loose import ALPHABET, Alphabet
from namelore.text.tokens import CASELESS, GLUED, LOWER, PARAGRAPH, TITLE, Tokens

MOST_TOKENS, MOST_CHARACTERS = 3, 10
"""Of an abbreviation."""
_LONGEST_FORM = 16


@inner_kernel
def letter_at(codes: Ints, at: int, alphabet: Alphabet) -> int:
    """The folded letter at a code point, or 0 for anything else."""
    traits, folded = alphabet
    kind, _, first, beyond = ch.unpack(traits[codes[at]])
    return int(folded[first]) if kind > ch.NEUTRAL and beyond > first else 0


@inner_kernel
def is_short_form(tokens: Tokens, start: int, end: int) -> bool:
    """Whether some tokens look like an abbreviation."""
    if not 0 < end - start <= MOST_TOKENS:
        return False
    size, has_capitals = tokens.ends[end - 1] - tokens.starts[start], False
    for token in range(start, end):
        has_capitals |= tokens.cases[token] != CASELESS and tokens.cases[token] != LOWER
    is_word = end == start + 1 and tokens.cases[start] == TITLE and size > 4
    return bool(has_capitals and not is_word and 2 <= size <= MOST_CHARACTERS)


@inner_kernel
def bracketed(tokens: Tokens, opening: int) -> tuple[int, int]:
    """The first token in a bracket and the one after its first part, less quotes. Empty if it is long."""
    codes, starts, length = tokens.codes, tokens.starts, len(tokens.starts)
    start = opening + 1
    for token in range(start, min(start + 3, length)):  # As in (the "Bank") and (hereafter "ECB").
        if codes[starts[token]] in languages.ANY_QUOTES and (token == start or tokens.gaps[token] != GLUED):
            start = token + 1
            break
    for end in range(opening, min(start + _LONGEST_FORM, length)):
        code = codes[starts[end]]
        if tokens.gaps[end] == PARAGRAPH or (end > opening and code in languages.OPENS_ANY_ABBREVIATION):
            break
        # As in "(PB: 15 mg)", but not "(NYSE: IBM)".
        is_amount = code == 0x3A and end + 1 < length and 0x30 <= codes[starts[end + 1]] <= 0x39
        if end >= start and (
            (is_amount and tokens.gaps[end + 1] != GLUED)
            or code in languages.ENDS_ANY_ABBREVIATION
            or (start > opening + 1 and code in languages.ANY_QUOTES)
        ):
            return start, end
    return start, start


@inner_kernel
def _long_start(
    tokens: Tokens, short_start: int, short_end: int, least: int, end: int, alphabet: Alphabet
) -> int:
    """The last token from which those up to `end` hold an abbreviation's letters in order, or -1."""
    codes, starts = tokens.codes, tokens.starts
    first, own = starts[short_start], tokens.ends[short_end - 1] - 1
    words, most_words = 0, own - first + 3
    while first < own and not letter_at(codes, first, alphabet):
        first += 1
    for token in range(end - 1, least - 1, -1):
        code = codes[starts[token]]
        if code in languages.ENDS_LONG_FORM and not (code == 0x2C and tokens.gaps[token + 1] == GLUED):
            break
        for at in range(tokens.ends[token] - 1, starts[token] - 1, -1):
            while own > first and not letter_at(codes, own, alphabet):
                own -= 1
            letter = letter_at(codes, at, alphabet)
            if letter and letter == letter_at(codes, own, alphabet):
                if own > first:
                    own -= 1
                elif at == starts[token]:
                    while (
                        token > least
                        and tokens.gaps[token] == GLUED
                        and codes[starts[token - 1]] not in languages.ANY_QUOTES
                    ):
                        token -= 1  # to the start of "5-hydroxy"
                    return token
        words += tokens.gaps[token] != GLUED
        if tokens.gaps[token] == PARAGRAPH or words > most_words:
            break
    return -1


@kernel
def _openings(codes: Array, starts: Ints) -> Ints:
    """The tokens that are opening brackets, with room for a definition around them."""
    found, count = np.empty(len(starts), np.int64), 0
    for token in range(1, len(starts) - 2):
        found[count] = token
        count += codes[starts[token]] in languages.OPENS_ANY_ABBREVIATION
    return found[:count]


@kernel
def _find(tokens: Tokens, alphabet: Alphabet) -> Ints:
    codes, starts, ends, gaps = tokens.codes, tokens.starts, tokens.ends, tokens.gaps
    openings = _openings(codes, starts)
    found, count = np.empty((len(openings), 4), np.int64), 0
    for opening in openings:
        start, end = bracketed(tokens, opening)
        short_start, short_end, long_start, long_end = start, end, -1, opening
        long_end -= codes[starts[opening - 1]] in languages.ANY_QUOTES and gaps[opening - 1] == GLUED
        if is_short_form(tokens, start, end):
            reach = 4 * MOST_CHARACTERS
            long_start = _long_start(tokens, start, end, max(long_end - reach, 0), long_end, alphabet)
        if long_start < 0 and end > start:
            short_start, short_end, long_end = opening - 1, opening, end
            while short_start and gaps[short_start] == GLUED and opening - short_start < MOST_TOKENS:
                short_start -= 1
            if is_short_form(tokens, short_start, short_end):
                long_start = _long_start(tokens, short_start, short_end, start, end, alphabet)
                long_start = start if long_start == start else -1
        if (
            long_start >= 0
            and ends[long_end - 1] - starts[long_start] > ends[short_end - 1] - starts[short_start] + 2
        ):
            found[count, 0], found[count, 1], found[count, 2], found[count, 3] = (
                short_start,
                short_end,
                long_start,
                long_end,
            )
            count += 1
    return found[:count]


def find_definitions(tokens: Tokens) -> Ints:
    """Rows of the abbreviation's start and end and its long form's, for either order and any brackets."""
    return _find(tokens, ALPHABET)
