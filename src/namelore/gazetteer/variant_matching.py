"""Finding the names that a text spells in another way than their entries."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import (
    SEED,
    Array,
    Flags,
    Ints,
    Key,
    find_each,
    grown,
    inner_kernel,
    kernel,
    mix,
    prefetch,
    widen,
)
from namelore.gazetteer import variants as vs
from namelore.gazetteer.bloom import AHEAD, NAME_BITS, PREFIX_BITS, bloom_position, prefetch_bloom
from namelore.gazetteer.index import Search
from namelore.gazetteer.variants import VariantTable, extended, singular
from namelore.text import languages
from namelore.text import loose as ls
from namelore.text.loose import Alphabet, LooseTokens, hash_letters, joined, legal_form_end, spell
from namelore.text.tokens import (
    CASELESS,
    GLUED,
    HALF_SPACE,
    IN_WORD,
    LINE_BREAK,
    LOWER,
    MIXED,
    PARAGRAPH,
    TAB,
    Tokens,
)

RESPELT, PLURAL, SHORTENED, INVERTED, PARTICLE = 1, 2, 4, 8, 16
"""What `Matches.variants` is a sum of. RESPELT is in every variant."""
LEAD_SHIFT, TRAIL_SHIFT = 8, 16
"""Those bytes of `variants` count the characters of a particle before and after the name."""
_LONGEST_RUN = 60


def _particles(words: str) -> Ints:
    """A row for each: its length, then its code points."""
    return np.array([[len(word), *map(ord, word.ljust(4))] for word in words.split()], np.int64)


_BEFORE, _AFTER = _particles(languages.ATTACHED_BEFORE + " ك"), _particles(languages.ATTACHED_AFTER)


class Text(NamedTuple):
    tokens: Tokens
    loose: LooseTokens
    opens_sentence: Flags
    alphabet: Alphabet


@inner_kernel
def _has(bloom: Array, value: Key, bits: int) -> bool:
    byte, bit = bloom_position(len(bloom), mix(SEED, value))
    return bool(bloom[byte] & bit << bits)


@inner_kernel
def _note(hits: Ints, count: int, start: int, end: int, value: Key, kind: int) -> int:
    if count < len(hits):
        hits[count, 0], hits[count, 1], hits[count, 2], hits[count, 3] = start, end, value, kind | RESPELT
    return count + 1


@kernel
def _may_have_particles(code: int) -> bool:
    return 0x5D0 <= code < 0x700 or 0xAC00 <= code < 0xD7A4


@inner_kernel
def _particle_size(codes: Array, first: int, beyond: int, particle: Ints, is_before: bool) -> int:
    """Its length if a word has this particle and enough is left for a name; else 0."""
    size = particle[0]
    if beyond - first - size < (2 if codes[first] >= 0xAC00 else 3):
        return 0
    for at in range(size):
        if codes[(first if is_before else beyond - size) + at] != particle[1 + at]:
            return 0
    return int(size)


@kernel
def _find_runs(text: Text, bloom: Array, hits: Ints) -> int:
    """Fill `hits` with (start, end, hash, kind) for runs that pass the filter. The count may overflow it."""
    tokens, (hashes, powers, roles), opens_sentence, alphabet = text
    codes, starts, ends, cases, gaps = tokens.codes, tokens.starts, tokens.ends, tokens.cases, tokens.gaps
    layout, length, count = tokens.layout, len(hashes), 0
    letters = np.empty(ls.LONGEST_TOKEN, np.int64)
    for start in range(length):
        if start + AHEAD + 1 < length:
            soon = start + AHEAD
            prefetch_bloom(bloom, mix(SEED, hashes[soon]))
            prefetch_bloom(bloom, mix(SEED, joined(hashes[soon], hashes[soon + 1], powers[soon + 1])))
        if roles[start] & ls.NO_WORD or gaps[start] == HALF_SPACE or layout[start] == IN_WORD:
            continue
        has_particles = cases[start] == CASELESS and _may_have_particles(codes[starts[start]])
        for reading in range(1 + has_particles * len(_BEFORE)):
            value, before, kind, lead, end = hashes[start], np.int64(0), 0, 0, start + 1
            if reading:
                lead = _particle_size(codes, starts[start], ends[start], _BEFORE[reading - 1], True)
                if not lead:
                    continue
                value = hash_letters(
                    letters, spell(codes, starts[start] + lead, ends[start], alphabet, letters)
                )[0]
                kind = PARTICLE | lead << LEAD_SHIFT
            while True:
                last = end - 1
                if _has(bloom, value, NAME_BITS):
                    count = _note(hits, count, start, end, value, kind)
                for choice in range(3 if roles[last] & ls.ENDS_IN_S else 0):
                    one = singular(value, codes, ends[last], ends[last] - starts[last], choice)
                    if one and _has(bloom, one, NAME_BITS):
                        count = _note(hits, count, start, end, one, PLURAL)
                for particle in range(len(_AFTER) if has_particles else 0):
                    first = starts[last] + (lead if last == start else 0)
                    trail = _particle_size(codes, first, ends[last], _AFTER[particle], False)
                    if trail:
                        part, power = hash_letters(
                            letters, spell(codes, first, ends[last] - trail, alphabet, letters)
                        )
                        stem = joined(before, part, power)
                        if _has(bloom, stem, NAME_BITS):
                            count = _note(
                                hits, count, start, end, stem, kind | PARTICLE | trail << TRAIL_SHIFT
                            )

                # Skip to the next word. Only within a word, or between capitals, may a text cut a name anew.
                is_tight = True
                while (
                    end < length
                    and roles[end] & (ls.JOINER | ls.SILENT | ls.POSSESSIVE)
                    and gaps[end] == GLUED
                ):
                    owned = joined(value, 0x73, ls.BASE)
                    if roles[end] & ls.POSSESSIVE and _has(bloom, owned, NAME_BITS):
                        count = _note(
                            hits, count, start, end + 1, owned, PLURAL if cases[last] == LOWER else 0
                        )
                    end += 1
                if (
                    end == length
                    or gaps[end] == PARAGRAPH
                    or end - start > _LONGEST_RUN
                    or roles[end] & ls.JOINER
                ):
                    break
                if gaps[end] > HALF_SPACE:
                    follows_stop = hashes[end - 1] == 0x2E and ends[last] - starts[last] > 3
                    if (
                        layout[end] == TAB
                        or follows_stop
                        or (opens_sentence[end] and hashes[end - 1] == 0x2E)
                    ):
                        break
                    is_tight = (layout[end] == LINE_BREAK and hashes[end - 1] == 0x2D) or (
                        last == start
                        and cases[last] > LOWER
                        and (cases[end] > LOWER or roles[end] & ls.DIGIT_FIRST > 0)
                    )
                elif roles[end] & ls.PUNCTUATION or (
                    end == last + 1 and cases[end] == CASELESS and gaps[end] == GLUED
                ):
                    is_tight = False
                if not is_tight and not _has(bloom, value, PREFIX_BITS):
                    break
                before, value = value, extended(value, roles[last], hashes[end], powers[end], roles[end])
                end += 1

        if start + 2 < length and hashes[start + 1] == 0x2C and cases[start] > LOWER:  # "Surname, First"
            value = np.int64(0)
            for token in range(start + 2, min(start + 6, length)):
                if gaps[token] == PARAGRAPH or not (cases[token] > LOWER or roles[token] & ls.JOINER):
                    break
                if not roles[token] & ls.JOINER:
                    value = joined(value, hashes[token], powers[token])
                    whole = joined(value, hashes[start], powers[start])
                    if _has(bloom, whole, NAME_BITS):
                        count = _note(hits, count, start, token + 1, whole, INVERTED)
    return count


@kernel
def _is_plausible(own: int, listed: int, kind: int, size: int, last_case: int) -> bool:
    """Whether capitals allow a variant. `own` and `listed` are the flags of the text and of the spelling."""
    is_one_word = not own & vs.SEVERAL_WORDS
    if listed & vs.SINGULAR:  # "William" is no variant of "Williams".
        return not kind & (PLURAL | INVERTED) and (last_case == LOWER or listed & vs.ENDS_LOWER > 0)
    if kind & PLURAL and not (last_case in (LOWER, MIXED) or listed & vs.ENDS_LOWER):
        return False
    if kind & INVERTED:
        return listed & vs.SEVERAL_WORDS > 0 and not listed & (vs.NO_LEGAL_FORM | vs.NO_QUALIFIER)
    if listed & vs.CAPITALISED and not own & vs.CAPITALISED and is_one_word:
        is_changed = listed & (vs.SEVERAL_WORDS | vs.NO_LEGAL_FORM | vs.NO_QUALIFIER) > 0
        if (is_changed and last_case == LOWER and size < 12) or size <= 4 + (kind & PLURAL > 0):
            return False
    if is_one_word and last_case == LOWER and size <= 2:
        return False
    return size > 3 or kind & PLURAL > 0 or (own ^ listed) & vs.ALL_CAPITALS == 0


@kernel
def _look_up_runs(
    text: Text, table: VariantTable, search: Search, removals: Array, version: int, hits: Ints
) -> Ints:
    """Rows of the columns of Matches."""
    tokens, (hashes, _, roles), _, _ = text
    cases, gaps, starts, ends, length = tokens.cases, tokens.gaps, tokens.starts, tokens.ends, len(hashes)
    _, keys, buckets, places, flags = table
    _, exact_keys, _, rows, sources, casings = search
    found, count = np.empty((len(hits) // 4 + 16, 6), np.int64), 0
    firsts = np.empty(len(hits), np.int64)
    for hit in range(len(hits)):
        firsts[hit] = mix(SEED, hits[hit, 2])
    find_each(keys, buckets, firsts, len(hits))
    for hit in range(len(hits)):
        if hit + 2 * AHEAD < len(hits):
            prefetch(places, firsts[hit + 2 * AHEAD])
            prefetch(flags, firsts[hit + 2 * AHEAD])
            if firsts[hit + AHEAD] >= 0:
                prefetch(exact_keys, widen(places[firsts[hit + AHEAD]]))
        start, end, key, kind = hits[hit, 0], hits[hit, 1], mix(SEED, hits[hit, 2]), hits[hit, 3]
        at = firsts[hit]
        if at < 0 or (end < length and tokens.layout[end] == IN_WORD):
            continue
        as_written = SEED
        for token in range(start, end):
            as_written = mix(as_written, tokens.keys[token])
        own, size, last = vs.case_flags(cases, roles, start, end), 0, -1
        for token in range(start, end):
            size += 0 if roles[token] & ls.NO_WORD else ends[token] - starts[token]
        while at < len(keys) and keys[at] == key:
            place, listed = widen(places[at]), widen(flags[at])
            at += 1
            if exact_keys[place] == as_written or 0 < removals[rows[place]] <= version:
                continue
            if last >= 0 and (exact_keys[last], sources[last], casings[last]) == (
                exact_keys[place],
                sources[place],
                casings[place],
            ):
                continue
            if not _is_plausible(own, listed, kind, size, cases[end - 1]):
                continue
            beyond, last = end, place
            if listed & vs.NO_LEGAL_FORM:
                beyond = legal_form_end(hashes, roles, cases, gaps, end)
            elif end - start > 2 and end < length and hashes[end] == hashes[end - 2] == 0x2E:
                beyond += gaps[end] == GLUED and ends[end - 1] - starts[end - 1] == 1  # the last dot of U.K.
            found = grown(found) if count == len(found) else found
            found[count, 0], found[count, 1], found[count, 2] = start, beyond, sources[place]
            found[count, 3], found[count, 4] = (own ^ listed) & (vs.CAPITALISED | vs.ALL_CAPITALS) == 0, place
            is_short = listed & (vs.NO_LEGAL_FORM | vs.NO_QUALIFIER) > 0 and beyond == end
            found[count, 5] = kind | is_short * SHORTENED | (listed & vs.SINGULAR > 0) * PLURAL
            count += 1
    return found[:count]


def find_variants(text: Text, table: VariantTable, search: Search, removals: Array, version: int) -> Ints:
    """The columns of Matches, in order of start. A span may be matched exactly as well."""
    room = len(text.opens_sentence) + 16
    while (count := _find_runs(text, table.bloom, hits := np.empty((room, 4), np.int64))) > room:
        room = count
    return _look_up_runs(text, table, search, removals, version, hits[:count]).T


@kernel
def yielding(found: Ints, hashes: Ints) -> Flags:
    """Which of some sorted matches are variants that give way to exact matches, or repeat another variant.

    That is where an exact match has the same span, or two have the two sides of its "and" or comma, or one
    ends in the surname of "Surname, First".
    """
    starts, ends, places, variants = found[0], found[1], found[4], found[5]
    gives_way = np.zeros(len(starts), np.bool_)
    for match in range(len(starts)):
        if variants[match]:
            other, middle = match - 1, -1
            while other >= 0 and starts[other] == starts[match] and match - other < 200:
                if ends[other] == ends[match]:
                    gives_way[match] |= not variants[other] or places[other] == places[match]
                elif not variants[other] and (hashes[ends[other]] == ls.AND or variants[match] & INVERTED):
                    middle = ends[other] + 1
                other -= 1
            for earlier in range(max(other - 8, 0), other + 1 if variants[match] & INVERTED else 0):
                gives_way[match] |= not variants[earlier] and ends[earlier] > starts[match]
            other = match + 1
            while other < len(starts) and starts[other] <= max(middle, starts[match]) and other - match < 200:
                gives_way[match] |= (
                    starts[other] == starts[match]
                    and places[other] == places[match]
                    and ends[other] > ends[match]
                )
                gives_way[match] |= (
                    starts[other] == middle and ends[other] == ends[match] and not variants[other]
                )
                other += 1
    return gives_way
