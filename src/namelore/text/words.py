"""Names as runs of simplified words, in the compact records that linking compares.

A record has, for each word: a byte with its size and flags, a byte for how common it is, and its letters.
"""

import numpy as np

from namelore.core.kernels import SEED, Array, Ints, Key, inner_kernel, kernel, mix, widen
from namelore.text import loose as ls
from namelore.text.loose import Alphabet, LooseTokens, joined, spell
from namelore.text.tokens import GLUED, LINE_BREAK, LOWER, MIXED, Tokens

MOST_WORDS, LONGEST_WORD = 48, 60
"""The rest of a name, or of a word, is ignored."""
SIZE_MASK, CAPITAL, LEGAL = 63, 64, 128
START, SIZE, FLAGS, HASH, LEVEL = range(5)
"""The columns that `parse` fills."""


@kernel
def is_digit(letter: int) -> bool:
    return 0x30 <= letter <= 0x39


@inner_kernel
def _simplify(word: Array, size: int) -> int:
    """Drop a plural's ending and, in longer words, what spellings of one sound differ in. Return the size."""
    if size > 3 and word[size - 1] == 0x73 and word[size - 2] not in (0x73, 0x75, 0x69):
        size -= 2 if size > 5 and word[size - 2] == 0x65 and word[size - 3] == 0x69 else 1
    if size < 5 or is_digit(word[0]):
        for at in range(1, size):
            word[at] = 0x69 if word[at] == 0x79 else word[at]
        return size
    kept = 0
    for at in range(size):
        letter, before = 0x69 if word[at] == 0x79 else widen(word[at]), widen(word[kept - 1]) if kept else 0
        if letter == 0x65 and before in (0x61, 0x6F):  # haem, oedema
            word[kept - 1] = letter
        elif letter == 0x68 and before == 0x70:  # sulphur
            word[kept - 1] = 0x66
        elif letter != before or letter > 0x7F:
            word[kept] = letter
            kept += 1
    return kept


@inner_kernel
def _joins_initials(tokens: Tokens, hashes: Ints, token: int) -> bool:
    """Whether a token is the dot of "U.S" or the ampersand of "P&G", which are one word each."""
    if tokens.codes[tokens.starts[token]] not in (0x2E, 0x26) or not 0 < token < len(hashes) - 1:
        return False
    is_glued = tokens.gaps[token] == GLUED and tokens.gaps[token + 1] == GLUED
    return bool(is_glued and 0x39 < hashes[token - 1] < 0x2000 and 0x39 < hashes[token + 1] < 0x2000)


@inner_kernel
def _is_hump(codes: Array, first: int, place: int) -> bool:
    """Whether a word begins at a place within a token, as in "ExxonMobil" and "JPMorgan", but not "McCoy"."""
    at = first + place
    return bool(
        place > 1
        and 0x41 <= codes[at] <= 0x5A
        and codes[at + 1] > 0x60
        and (place > 2 or codes[at - 1] < 0x60)
    )


@kernel
def _write(tokens: Tokens, loose: LooseTokens, alphabet: Alphabet) -> tuple[Array, Ints]:
    firsts, starts, ends = tokens.text_firsts, tokens.starts, tokens.ends
    hashes, _, roles = loose
    records, offsets = np.zeros(4 * len(tokens.codes) + 1024, np.uint8), np.zeros(len(firsts), np.int64)
    letters, at = np.empty(ls.LONGEST_TOKEN, np.int64), 0
    for name in range(len(firsts) - 1):
        head, words = -1, 0
        for token in range(firsts[name], firsts[name + 1]):
            if roles[token] & ls.NO_WORD or _joins_initials(tokens, hashes, token):
                continue
            if at + 900 > len(records):
                records = np.concatenate((records, records))
            goes_on = head >= 0 and (
                _joins_initials(tokens, hashes, token - 1)
                or (
                    hashes[token - 1] == 0x2D
                    and tokens.layout[token] == LINE_BREAK
                    and tokens.cases[token] == LOWER
                )
            )
            count = spell(tokens.codes, starts[token], ends[token], alphabet, letters)
            has_humps = tokens.cases[token] == MIXED and count == ends[token] - starts[token]
            for place in range(count):
                letter = letters[place]
                begins = is_digit(letter) != is_digit(letters[place - 1]) if place else not goes_on
                if begins or (
                    has_humps and place + 3 < count and _is_hump(tokens.codes, starts[token], place)
                ):
                    if words == MOST_WORDS:
                        break
                    at = _close(records, head, at)
                    head, words = at, words + 1
                    records[head] = (tokens.cases[token] > LOWER) * CAPITAL + (
                        roles[token] & ls.LEGAL_FORM > 0
                    ) * LEGAL
                    at += 2
                if at - head < LONGEST_WORD:
                    if letter >= 0x2000:
                        records[at] = 0x80 | (letter >> 7) & 0x7F
                        at += 1
                    records[at] = letter if letter < 0x80 else 0x80 | letter & 0x7F
                    at += 1
        offsets[name + 1] = at = _close(records, head, at)
    return records[:at], offsets


@inner_kernel
def _close(records: Array, head: int, at: int) -> int:
    """Finish the word whose record begins at `head`, if there is one. Return where the next begins."""
    if head < 0:
        return at
    size = _simplify(records[head + 2 : at], at - head - 2)
    records[head], records[head + 1] = widen(records[head]) | size, 0
    return head + 2 + size


def write_records(tokens: Tokens, loose: LooseTokens) -> tuple[Array, Ints]:
    """The records of each text, end to end, and their offsets."""
    return _write(tokens, loose, ls.ALPHABET)


@inner_kernel
def letters_key(records: Array, start: int, size: int) -> Key:
    value = np.int64(0)
    for at in range(start, start + size):
        value = joined(value, widen(records[at]), ls.BASE)
    return mix(SEED, value)


@inner_kernel
def parse(records: Array, at: int, beyond: int, words: Ints) -> int:
    """Fill a row of `words` for each word of a record, and return how many it has."""
    count = 0
    while at + 2 < beyond and count < len(words):
        size = min(widen(records[at]) & SIZE_MASK, beyond - at - 2, LONGEST_WORD)
        words[count, START], words[count, SIZE], words[count, FLAGS] = at + 2, size, records[at]
        words[count, HASH], words[count, LEVEL] = letters_key(records, at + 2, size), records[at + 1]
        at, count = at + 2 + size, count + 1
    return count


@inner_kernel
def initials_key(records: Array, words: Ints, count: int) -> Key:
    """The hash of the word that two to six capitalised words' initials spell, or 0."""
    value, size = np.int64(0), 0
    for word in range(count):
        if words[word, FLAGS] & (CAPITAL | LEGAL) == CAPITAL:
            letter = widen(records[words[word, START]])
            value, size = joined(value, 0x69 if letter == 0x79 and size else letter, ls.BASE), size + 1
    return mix(SEED, value) if 2 <= size <= 6 else np.int64(0)
