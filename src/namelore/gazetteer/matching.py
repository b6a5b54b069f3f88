"""Finding every entry of an index in a batch of tokens."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import (
    SEED,
    Array,
    Flags,
    Ints,
    find_each,
    grown,
    inner_kernel,
    kernel,
    mix,
    prefetch,
    widen,
)
from namelore.gazetteer.bloom import AHEAD, NAME_BITS, PREFIX_BITS, bloom_position, prefetch_bloom
from namelore.gazetteer.index import ACRONYM, Search, casing_of
from namelore.text.tokens import GLUED, HALF_SPACE, LOWER, PARAGRAPH, TITLE, Tokens


class Matches(NamedTuple):
    """Spans that entries match. One match stands for a source's entries of one key and casing."""

    starts: Ints
    ends: Ints
    sources: Ints
    same_case: Ints
    places: Ints
    """The position of the first of those entries in the index's sorted arrays."""
    variants: Ints
    """0 for an exact match. Else how the text differs, as `variant_matching.py` defines."""

    def take(self, which: Ints | Flags) -> "Matches":
        return Matches(*(column[which] for column in self))


@inner_kernel
def _find_candidates(tokens: Tokens, bloom: Array, hits: Ints, start: int) -> tuple[int, int]:
    """Fill `hits` with (start, end, key) for runs that pass the filter. Return (count, next start).

    Where a half-space is met, the run is read twice: with the word split there, and with it joined.
    """
    keys, joined_keys, gaps = tokens.keys, tokens.joined_keys, tokens.gaps
    length, count = len(keys), 0
    while start < length:
        if start + AHEAD + 1 < length:
            key = mix(SEED, keys[start + AHEAD])
            prefetch_bloom(bloom, key)
            prefetch_bloom(bloom, mix(key, keys[start + AHEAD + 1]))
        first_here = count
        # No name starts inside a word.
        meets_half_space, readings = False, 0 if gaps[start] == HALF_SPACE else 2
        for joining in range(readings):
            key, end, is_joined = SEED, start, False
            while True:
                end += 1
                tied = end < length and gaps[end] == HALF_SPACE
                meets_half_space |= tied
                if joining and tied:
                    is_joined = True
                    continue
                key = mix(key, joined_keys[end - 1] if joining else keys[end - 1])
                byte, bit = bloom_position(len(bloom), key)
                if bloom[byte] & bit << NAME_BITS and (is_joined or not joining):
                    if count == len(hits):
                        return first_here, start
                    hits[count, 0], hits[count, 1], hits[count, 2] = start, end, key
                    count += 1
                if not bloom[byte] & bit << PREFIX_BITS or end == length or gaps[end] == PARAGRAPH:
                    break
            if not meets_half_space:
                break
        for inserted in range(first_here + 1, count if meets_half_space else 0):
            for hit in range(inserted, first_here, -1):
                if hits[hit - 1, 1] > hits[hit, 1]:
                    hits[hit - 1, 1], hits[hit, 1] = hits[hit, 1], hits[hit - 1, 1]
                    hits[hit - 1, 2], hits[hit, 2] = hits[hit, 2], hits[hit - 1, 2]
        start += 1
    return count, start


@kernel
def _look_up_candidates(
    tokens: Tokens,
    opens_sentence: Flags,
    search: Search,
    removals: Array,
    version: int,
    hits: Ints,
    found: Ints,
) -> int:
    """Fill the columns of `found` with the entries behind the hits. Return their count, or -1 if full."""
    _, keys, buckets, rows, sources, casings = search
    cases, count, places = tokens.cases, 0, hits[:, 2].copy()
    find_each(keys, buckets, places, len(places))
    for hit in range(len(hits)):
        start, end, key, place = hits[hit, 0], hits[hit, 1], hits[hit, 2], places[hit]
        soon = places[min(hit + AHEAD, len(hits) - 1)]
        prefetch(rows, soon)
        prefetch(sources, soon)
        prefetch(casings, soon)
        # The dot of .NET is never a sentence's full stop.
        if place < 0 or (
            end - start > 1 and tokens.codes[tokens.starts[start]] == 0x2E and tokens.gaps[start + 1] != GLUED
        ):
            continue
        casing = casing_of(cases, start, end)
        is_plain_word = cases[start] == LOWER or (cases[start] == TITLE and opens_sentence[start])
        first_here = count
        while place < len(keys) and keys[place] == key:
            is_new = not 0 < removals[rows[place]] <= version and not (
                is_plain_word and casings[place] == ACRONYM
            )
            if count > first_here:
                last = found[4, count - 1]
                is_new &= sources[last] != sources[place] or casings[last] != casings[place]
            # A name with a half-space is met under both readings of a text that has it too.
            for earlier in range(first_here - 1, -1, -1):
                if found[0, earlier] != start or found[1, earlier] != end:
                    break
                is_new &= rows[found[4, earlier]] != rows[place]
            if is_new:
                if count == found.shape[1]:
                    return -1
                found[0, count], found[1, count], found[2, count] = start, end, sources[place]
                found[3, count], found[4, count] = casings[place] == casing, place
                count += 1
            place += 1
    return count


@kernel
def find_matches(
    tokens: Tokens, opens_sentence: Flags, search: Search, removals: Array, version: int
) -> Ints:
    """Return the columns of Matches, in order of start and then end.

    `removals` holds, for each row of the index, the version that removed it, or 0.
    """
    hits, count, start = np.empty((len(tokens.keys) + 16, 3), np.int64), 0, widen(0)
    while start < len(tokens.keys):
        more, start = _find_candidates(tokens, search.bloom, hits[count:], start)
        count += more
        hits = grown(hits) if start < len(tokens.keys) else hits
    room = count + 16
    while True:
        found = np.zeros((6, room), np.int64)
        matches = _look_up_candidates(tokens, opens_sentence, search, removals, version, hits[:count], found)
        if matches >= 0:
            return found[:, :matches]
        room *= 4
