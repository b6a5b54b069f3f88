"""Tokens spelt loosely: without accents, with "&" and lone Greek letters written out.

The hash of such letters is a polynomial, so that of a run of tokens does not depend on where it is cut:
"IL-6", "IL 6" and "IL6" have one hash once the hyphen is skipped.
"""

import unicodedata
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Ints, Key, inner_kernel, kernel, widen
from namelore.text import characters as ch
from namelore.text import languages
from namelore.text.tokens import GLUED, LOWER, PARAGRAPH, Tokens

BASE = np.int64(0x100000001B3)
_INVERSE = np.uint64(pow(int(BASE), -1, 1 << 64)).astype(np.int64)

# A token's role is a sum of these. A JOINER is a hyphen, dot, slash or apostrophe. SILENT are the "amp;" of
# "&amp;" and trade mark signs. POSSESSIVE is the "s" of "'s". PUNCTUATION is any other mark but "+" and "#".
JOINER, SILENT, POSSESSIVE, PUNCTUATION, LEGAL_FORM, DIGIT_FIRST, DIGIT_LAST, ENDS_IN_S = (
    1 << n for n in range(8)
)
NO_WORD = JOINER | SILENT | POSSESSIVE | PUNCTUATION
LONGEST_TOKEN = 200
"""In letters. The rest of a token is ignored."""


def hash_of(letters: str) -> int:
    """The hash of letters that are loose already."""
    value = sum(ord(letter) * pow(int(BASE), n, 1 << 64) for n, letter in enumerate(reversed(letters)))
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


def _spellings() -> Ints:
    """For each code point up to the Greek ones, the letters that stand for it, then zeros."""
    greek = {c: unicodedata.name(c).split()[-1].lower().replace("md", "mbd") for c in languages.GREEK_LETTERS}
    table = np.zeros((0x3D0, 8), np.int64)
    for letter, spelt in (languages.PLAIN_LETTERS | greek).items():
        table[ord(letter), : len(spelt)] = list(map(ord, spelt))
    return table


_SPELLINGS = _spellings()
_LEGAL_FORMS = tuple(map(hash_of, languages.LEGAL_FORMS.split()))
_LOWER_CASE_FORMS = tuple(map(hash_of, ("plc", "ltd", "inc", "llc", "gmbh")))
_AMP, AND, THE = hash_of("amp"), hash_of("and"), hash_of("the")
_JOINERS, _SIGNS, _KEPT = (tuple(map(ord, marks)) for marks in ("-./'·_", "®™©", "+#&"))


class Alphabet(NamedTuple):
    """The tables of `characters`, as a kernel takes them."""

    traits: Ints
    folded: Ints


ALPHABET = Alphabet(ch.TRAITS, ch.FOLDED)


class LooseTokens(NamedTuple):
    hashes: Ints
    powers: Ints
    """BASE to the power of the token's number of letters."""
    roles: Array


@kernel
def joined(left: Key, right: Key | int, power: Key) -> Key:
    """The hash of two runs of letters, one after the other. `power` is that of the second."""
    return np.int64(np.uint64(np.int64(left)) * np.uint64(np.int64(power)) + np.uint64(np.int64(right)))


@kernel
def shortened(value: Key, last_letter: int) -> Key:
    """The hash of some letters without their last."""
    return joined(joined(value, -last_letter, np.int64(1)), 0, _INVERSE)


@inner_kernel
def spell(codes: Array, first: int, beyond: int, alphabet: Alphabet, letters: Ints) -> int:
    """Write the loose letters of some code points, and return how many there are."""
    count = 0
    for at in range(first, beyond):
        _, _, low, high = ch.unpack(alphabet.traits[codes[at]])
        for place in range(low, high):
            letter = abs(alphabet.folded[place])
            if count + 8 > len(letters) or 0x300 <= letter < 0x370:
                continue
            if letter < (0x3D0 if beyond - first <= 3 else 0x370) and _SPELLINGS[letter, 0]:
                for spelt in _SPELLINGS[letter]:
                    letters[count] = spelt
                    count += spelt != 0
            else:
                letters[count] = letter
                count += 1
    return count


@inner_kernel
def hash_letters(letters: Ints, count: int) -> tuple[Key, Key]:
    """Their hash and their power."""
    value, power = np.int64(0), np.int64(1)
    for at in range(count):
        value, power = joined(value, letters[at], BASE), joined(power, 0, BASE)
    return value, power


@kernel
def _loosen(tokens: Tokens, alphabet: Alphabet) -> tuple[Ints, Ints, Array]:
    codes, starts, ends, keys, gaps = tokens.codes, tokens.starts, tokens.ends, tokens.keys, tokens.gaps
    hashes, powers = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    roles, letters = np.empty(len(keys), np.uint8), np.zeros(LONGEST_TOKEN, np.int64)
    recent = np.zeros((4096 if len(keys) > 500 else 64, 4), np.int64)  # Most tokens repeat an earlier one.
    for token in range(len(keys)):
        slot = keys[token] & (len(recent) - 1)
        if recent[slot, 0] != keys[token]:
            code = widen(codes[starts[token]])
            count = spell(codes, starts[token], ends[token], alphabet, letters)
            value, power = hash_letters(letters, count)
            head, tail = letters[0], letters[max(count - 1, 0)]
            if count == 0 or code in _SIGNS:
                role = SILENT
            elif ch.unpack(alphabet.traits[code])[0] == ch.ALONE and _is_mark(code) and code not in _KEPT:
                role = JOINER if head in _JOINERS else PUNCTUATION
            else:
                role = (value in _LEGAL_FORMS) * LEGAL_FORM + (tail == 0x73) * ENDS_IN_S
                role += (0x30 <= head <= 0x39) * DIGIT_FIRST + (0x30 <= tail <= 0x39) * DIGIT_LAST
            recent[slot, 0], recent[slot, 1], recent[slot, 2] = keys[token], value, power
            recent[slot, 3] = role
        value, role = recent[slot, 1], recent[slot, 3]
        if gaps[token] == GLUED:
            if value == 0x73 and hashes[token - 1] == 0x27:
                role = POSSESSIVE
            elif value == 0x3B and hashes[token - 1] == _AMP and token > 1 and hashes[token - 2] == AND:
                role = roles[token - 1] = SILENT
        hashes[token], powers[token], roles[token] = value, recent[slot, 2], role
    return hashes, powers, roles


@kernel
def _is_mark(code: int) -> bool:
    """Of the characters that are tokens by themselves, those that are no letter of an unspaced script."""
    return code < 0xE00 or 0x2000 <= code < 0x3004 or code == languages.MIDDLE_DOT or 0xFE30 <= code < 0xFF66


def loosen(tokens: Tokens) -> LooseTokens:
    return LooseTokens(*_loosen(tokens, ALPHABET))


@inner_kernel
def legal_form_end(hashes: Ints, roles: Array, cases: Array, gaps: Array, at: int) -> int:
    """Where the legal forms that begin at a token end, as in ", Inc", "& Co. KG" or "S.A.". Else `at`."""
    end = at
    while True:
        if at < len(hashes) and gaps[at] != PARAGRAPH and hashes[at] == 0x2E and end > 0 and at == end:
            at += roles[at - 1] & LEGAL_FORM > 0
        if at < len(hashes) and gaps[at] != PARAGRAPH and (hashes[at] == 0x2C or hashes[at] == AND):
            at += 1
        if at >= len(hashes) or gaps[at] == PARAGRAPH or gaps[at] == GLUED:
            return end
        if roles[at] & LEGAL_FORM and (cases[at] > LOWER or hashes[at] in _LOWER_CASE_FORMS):
            at += 1
        else:
            value = np.int64(0)
            while at < len(hashes) and 0x61 <= hashes[at] <= 0x7A and (not value or gaps[at] == GLUED):
                value = joined(value, hashes[at], BASE)
                at += 2 if at + 1 < len(hashes) and hashes[at + 1] == 0x2E and gaps[at + 1] == GLUED else 1
            if value not in _LEGAL_FORMS:
                return end
        end = at
