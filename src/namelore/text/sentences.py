"""Where sentences begin. The rule reads tokens, so `end. Next` and `end . Next` split alike."""

import numpy as np

from namelore.core.kernels import Array, Flags, inner_kernel, kernel, widen
from namelore.text import languages
from namelore.text.tokens import GLUED, LOWER, PARAGRAPH, TITLE, Tokens

_DOT, _SPACED_STOP, _UNSPACED_STOP, _CLOSER, _QUOTE, _CONTINUER, _DIGIT, _VOWEL, _ARABIC = range(1, 10)
_ROLES = np.zeros(0x10000, np.uint8)
for _role, _characters in {
    _DOT: ".",
    _SPACED_STOP: languages.SPACED_STOPS,
    _UNSPACED_STOP: languages.UNSPACED_STOPS,
    _CLOSER: languages.CLOSERS,
    _QUOTE: languages.QUOTES,
    _CONTINUER: languages.CONTINUERS,
    _DIGIT: languages.DIGITS,
    _VOWEL: "aeiouy",
    _ARABIC: languages.TIGHT_LETTERS,
}.items():
    _ROLES[list(map(ord, _characters))] = _role


@inner_kernel
def _follows_stop(tokens: Tokens, token: int, roles: Array) -> bool:
    """Whether a stop with no space after it comes before a word in Arabic script, as Persian is often typed.

    Three short words or more are the names of letters, which spell an abbreviation such as BBC.
    """
    codes, starts, ends, gaps = tokens.codes, tokens.starts, tokens.ends, tokens.gaps
    if gaps[token - 1] == PARAGRAPH:
        return False
    before = roles[min(widen(codes[starts[token - 2]]), 0xFFFF)]
    if before != _ARABIC:
        return bool(tokens.rules > 1 and (before == _DIGIT or before == _CLOSER))  # noqa: SIM109
    longest = max(ends[token] - starts[token], ends[token - 2] - starts[token - 2])
    if longest > 3 or codes[starts[token - 1]] != ord("."):
        return True
    is_third = gaps[token - 2] == GLUED and codes[starts[token - 3]] == ord(".")
    has_third = token + 2 < len(gaps) and gaps[token + 2] == GLUED and codes[starts[token + 1]] == ord(".")
    return not (is_third or has_third)


@kernel
def _find_starts(tokens: Tokens, roles: Array) -> Flags:
    begins = np.empty(len(tokens.starts), np.bool_)
    stop = before = 0  # the stop that the last tokens made, if any, and the last token's role
    after_number = False
    for token in range(len(begins)):
        role = widen(roles[min(widen(tokens.codes[tokens.starts[token]]), 0xFFFF)])
        glued = tokens.gaps[token] == GLUED
        begins[token] = tokens.gaps[token] == PARAGRAPH
        if begins[token]:
            stop = 0
        elif role == _DOT:
            # A letter by itself, or a capital and a consonant as in Dr and St, is an abbreviation.
            length, last = (
                tokens.ends[token - 1] - tokens.starts[token - 1],
                tokens.codes[tokens.ends[token - 1] - 1],
            )
            is_title = (
                length == 2 and tokens.cases[token - 1] == TITLE and roles[min(widen(last), 0xFFFF)] != _VOWEL
            )
            short = (length == 1 or is_title) and (before == 0 or before >= _VOWEL)
            stop, after_number = 0 if short else _DOT, before == _DIGIT
        elif role == _SPACED_STOP or role == _UNSPACED_STOP:  # noqa: SIM109
            stop, after_number = role, False
        elif role != _CLOSER and not (role == _QUOTE and glued):
            goes_on = role == _CONTINUER or tokens.cases[token] == LOWER or (role == _DIGIT and after_number)
            parted = not glued or (stop != 0 and role == _ARABIC and _follows_stop(tokens, token, roles))
            begins[token] = stop == _UNSPACED_STOP or (stop != 0 and parted and not goes_on)
            stop = 0
        before = role
    return begins


def sentence_starts(tokens: Tokens) -> Flags:
    """For each token, whether a sentence begins with it."""
    return _find_starts(tokens, _ROLES)
