"""The other spellings of an index's names, under the loose hashes of `text/loose.py`."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import SEED, Array, Ints, Key, grown, inner_kernel, kernel, key_table, mix
from namelore.gazetteer.bloom import bloom_filter
from namelore.text import loose as ls
from namelore.text.loose import LooseTokens, joined, legal_form_end, loosen, shortened
from namelore.text.tokens import GLUED, INITIALS, LOWER, TITLE, UPPER, Tokens

# A spelling's flags. The first four describe the name, and the others say what the spelling left out.
CAPITALISED, ALL_CAPITALS, ENDS_LOWER, SEVERAL_WORDS, SINGULAR, NO_LEGAL_FORM, NO_QUALIFIER = (
    1 << n for n in range(7)
)
_COMMA, _OPENING, _CLOSING, _DASH = map(ord, ",()-")
_KINDS_OF_SHARE = tuple(map(ls.hash_of, ("common", "ordinary", "preferred", "depositary", "capital")))
_SHARES = tuple(map(ls.hash_of, ("stock", "share", "shares")))
_CLASS, _AMERICAN = map(ls.hash_of, ("class", "american"))


class VariantTable(NamedTuple):
    """All but `bloom` and `buckets` are parallel, sorted by key and place."""

    bloom: Array
    keys: Ints
    buckets: Array
    places: Array
    """Each spelling's entry, as a place in the index's sorted arrays."""
    flags: Array

    def fits(self, places: int) -> bool:
        """Whether the types are right and every offset is in bounds, which kernels do not check."""
        return bool(
            [(array.dtype.str[1:], array.ndim) for array in self]
            == [(kind, 1) for kind in ("u1", "i8", "u4", "u4", "u1")]
            and len(self.keys) == len(self.places) == len(self.flags)
            and min(len(self.bloom), len(self.buckets) - 1) > 0
            and self.buckets.max() <= len(self.keys)
            and (not len(self.keys) or self.places.max() < places)
        )


@kernel
def extended(value: Key, last_role: int, hashed: Key, power: Key, role: int) -> Key:
    """A hash with one more token. Numbers stay apart, so that "1.5" is not "15"."""
    if last_role & ls.DIGIT_LAST and role & ls.DIGIT_FIRST:
        value = joined(value, 0x2D, ls.BASE)
    return joined(value, hashed, power)


@inner_kernel
def singular(value: Key, codes: Array, beyond: int, size: int, choice: int) -> Key:
    """One of three singulars of a word that ends in "s": less "s", less "es", or "y" for "ies". Else 0."""
    before, third = codes[beyond - 2] | 0x20, codes[beyond - min(size, 3)] | 0x20
    if size < 4 or before == 0x73 or (choice and (before != 0x65 or size < 5)):
        return np.int64(0)
    value = shortened(value, 0x73)
    if choice == 1:
        return shortened(value, 0x65) if third in (0x73, 0x78, 0x7A, 0x68, 0x6F) else np.int64(0)
    if choice == 2:
        return (
            joined(shortened(shortened(value, 0x65), 0x69), 0x79, ls.BASE) if third == 0x69 else np.int64(0)
        )
    return value


@inner_kernel
def _run(
    loose: LooseTokens, start: int, end: int, value: Key, skipped: int, prefixes: Ints, count: int
) -> tuple[Key, int]:
    """Extend a hash by the tokens that have none of the `skipped` roles, and note each prefix."""
    hashes, powers, roles = loose
    last = 0
    for token in range(start, end):
        if not roles[token] & skipped:
            if value:
                prefixes[count] = mix(SEED, value)
                count += 1
            value, last = extended(value, last, hashes[token], powers[token], roles[token]), roles[token]
    return value, count


@inner_kernel
def case_flags(cases: Array, roles: Array, start: int, end: int) -> int:
    flags, words, has_lower = 0, 0, False
    for token in range(start, end):
        if not roles[token] & ls.NO_WORD:
            words += 1
            if cases[token]:
                flags |= CAPITALISED if cases[token] > LOWER else 0
                flags = flags | ENDS_LOWER if cases[token] == LOWER else flags & ~ENDS_LOWER
                has_lower |= cases[token] != UPPER and cases[token] != INITIALS
    return flags + (flags & CAPITALISED > 0 and not has_lower) * ALL_CAPITALS + (words > 1) * SEVERAL_WORDS


@inner_kernel
def _issuer_end(hashes: Ints, start: int, end: int) -> int:
    """Where a name ends without its kind of share, as in "Orvane Inc. - Class A Common Stock"."""
    for token in range(start + 2, end - 1):
        if hashes[token + 1] in _SHARES and hashes[token] in _KINDS_OF_SHARE:
            beyond = token - 1 if hashes[token - 1] == _AMERICAN else token
            beyond -= 2 * (beyond > start + 2 and hashes[beyond - 2] == _CLASS)
            has_mark = beyond > start + 1 and hashes[beyond - 1] in (_DASH, _COMMA)
            return beyond - 1 if has_mark else beyond
    return end


@kernel
def _spell(tokens: Tokens, loose: LooseTokens) -> tuple[Ints, Ints]:
    """Rows of (key, name, flags) for each spelling of each name, and the keys of their prefixes."""
    firsts, cases, gaps, (hashes, _, roles) = tokens.text_firsts, tokens.cases, tokens.gaps, loose
    spellings, prefixes = np.empty((2 * len(firsts) + 16, 3), np.int64), np.empty(8 * len(cases), np.int64)
    own, spelt, begun, zero = np.empty((12, 2), np.int64), 0, 0, np.int64(0)
    usual = ls.JOINER | ls.SILENT | ls.POSSESSIVE
    for name in range(len(firsts) - 1):
        start, end = firsts[name], firsts[name + 1]
        # The dot of .NET is part of the name, and "-ine" is no word.
        if start == end or roles[start] & ls.JOINER:
            continue
        issuer = _issuer_end(hashes, start, end)
        left_out, end = NO_QUALIFIER * (issuer < end), issuer
        present, comma, bracket, stem = 0, 0, end, end
        for token in range(start, end):
            present |= roles[token]
            comma = (-1 if comma else token) if hashes[token] == _COMMA else comma
            if (
                hashes[token] == _OPENING
                and hashes[end - 1] == _CLOSING
                and gaps[token] > GLUED
                and token > start
            ):
                bracket = token
        for token in range(bracket - 1, start, -1):
            beyond = legal_form_end(hashes, roles, cases, gaps, token) if cases[start] != LOWER else token
            if beyond > token and beyond + (beyond < end and hashes[beyond] == 0x2E) == bracket:
                stem = token
        flags, count = case_flags(cases, roles, start, end), 0
        for way in range(7):
            first, beyond, skipped, value, more = start, end, usual, zero, flags
            if way == 1 and present & ls.PUNCTUATION:
                skipped = ls.NO_WORD
            elif way == 2 and present & ls.POSSESSIVE:
                skipped = ls.JOINER | ls.SILENT
            elif way == 3 and start < comma < min(stem, bracket) - 1 and gaps[comma + 1] != GLUED:
                value, begun = _run(loose, comma + 1, end, zero, usual, prefixes, begun)  # "Surname, First"
                beyond = comma
            elif way == 4 and bracket < end:
                beyond, more = bracket, case_flags(cases, roles, start, bracket) | NO_QUALIFIER
            elif way == 5 and stem < end:
                beyond, more = stem, case_flags(cases, roles, start, stem) | NO_LEGAL_FORM
            elif (
                way == 6 and hashes[start] == ls.THE and cases[start] == TITLE and min(stem, end) > start + 2
            ):
                first, beyond, more = start + 1, stem, flags | (NO_LEGAL_FORM if stem < end else NO_QUALIFIER)
            elif way:
                continue
            own[count, 0], begun = _run(loose, first, beyond, value, skipped, prefixes, begun)
            own[count, 1] = more
            count += 1
        if roles[end - 1] & ls.ENDS_IN_S and cases[end - 1] <= TITLE:
            size = tokens.ends[end - 1] - tokens.starts[end - 1]
            for choice in range(3 if size > 4 else 0):
                own[count, 0] = singular(own[0, 0], tokens.codes, tokens.ends[end - 1], size, choice)
                own[count, 1] = flags | SINGULAR
                count += 1
        spellings = grown(spellings) if spelt + count > len(spellings) else spellings
        for way in range(count):
            if own[way, 0]:
                spellings[spelt, 0], spellings[spelt, 1], spellings[spelt, 2] = (
                    mix(SEED, own[way, 0]),
                    name,
                    own[way, 1] | left_out,
                )
                spelt += 1
    return spellings[:spelt], prefixes[:begun]


def build_variants(chunks: Iterable[tuple[Tokens, Ints]]) -> VariantTable:
    """`chunks` are tokenised names, each with its entry's place."""
    keys, places, flags, prefixes = (
        [np.empty(0, np.int64)],
        [np.empty(0, np.uint32)],
        [np.empty(0, np.uint8)],
        [],
    )
    for tokens, own_places in chunks:
        spellings, begun = _spell(tokens, loosen(tokens))
        keys.append(spellings[:, 0].copy())
        places.append(own_places[spellings[:, 1]].astype(np.uint32))
        flags.append(spellings[:, 2].astype(np.uint8))
        prefixes.append(begun.copy())
    key = np.concatenate(keys)
    order = key.argsort(kind="stable")
    columns = (np.concatenate(column)[order] for column in (places, flags))
    return VariantTable(bloom_filter(keys, prefixes), *key_table(key[order]), *columns)
