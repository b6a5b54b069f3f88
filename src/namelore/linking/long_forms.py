"""The longer way in which a document spells a mention: an abbreviation's definition, or a full name."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import SEED, Array, Flags, Ints, Key, grown, kernel, mix
from namelore.linking.evidence import slot_of
from namelore.text.definitions import MOST_TOKENS
from namelore.text.tokens import CASELESS, GLUED, LOWER, Tokens

_LONGEST_NAME = 8
"""In tokens, of a name whose short forms are looked for."""


class Mentions(NamedTuple):
    """Spans to link, in order of start."""

    starts: Ints
    ends: Ints
    firsts: Ints
    """The first code point, which may lie inside the first token."""
    beyonds: Ints
    labels: Ints


@kernel
def _hash(values: Array, first: int, beyond: int, key: Key) -> Key:
    for at in range(first, beyond):
        key = mix(key, np.int64(values[at]))
    return key | 1


@kernel
def string_keys(codes: Array, mentions: Mentions) -> Ints:
    """One key for each mention's label and characters."""
    keys = np.empty(len(mentions.starts), np.int64)
    for at in range(len(keys)):
        keys[at] = _hash(codes, mentions.firsts[at], mentions.beyonds[at], mix(SEED, mentions.labels[at]))
    return keys


@kernel
def expansions(
    tokens: Tokens, definitions: Ints, mentions: Mentions, texts: Ints, keys: Ints, size: int
) -> Ints:
    """Rows of (mention, its key when expanded, the abbreviation's start and end, the long form's).

    The last definition before a mention counts, or else its text's first. `size` is that of a hash table.
    """
    forms, cases, firsts = tokens.forms, tokens.cases, tokens.text_firsts
    slots, defined, own_keys = (
        np.zeros(size, np.int64),
        np.zeros(size, np.int64),
        np.empty(len(definitions), np.int64),
    )
    text = len(firsts) - 2
    for number in range(len(definitions) - 1, -1, -1):
        while firsts[text] > definitions[number, 0]:
            text -= 1
        own_keys[number] = _hash(forms, definitions[number, 0], definitions[number, 1], np.int64(text))
        slot = slot_of(slots, own_keys[number])
        slots[slot], defined[slot] = own_keys[number], number
    found, count, due = np.empty((16, 6), np.int64), 0, 0
    for mention in range(len(keys)):
        start, end = mentions.starts[mention], mentions.ends[mention]
        while due < len(definitions) and definitions[due, 0] <= start:
            defined[slot_of(slots, own_keys[due])] = due
            due += 1
        before = count
        for token in range(start, min(end, start + _LONGEST_NAME)):
            has_capitals = (
                cases[token] > LOWER
                or (token + 2 < end and cases[token + 2] > LOWER)
                or cases[token] == CASELESS
            )
            for beyond in range(
                min(token + MOST_TOKENS, end), token if has_capitals and count == before else end, -1
            ):
                slot = slot_of(slots, _hash(forms, token, beyond, np.int64(texts[mention])))
                low, high = definitions[defined[slot], 2], definitions[defined[slot], 3]
                if slots[slot] and (high <= start or low >= end):
                    found = grown(found) if count == len(found) else found
                    found[count, 0], found[count, 1] = mention, _hash(forms, low, high, keys[mention])
                    found[count, 2], found[count, 3], found[count, 4], found[count, 5] = (
                        token,
                        beyond,
                        low,
                        high,
                    )
                    count += 1
                    break
    return found[:count]


@kernel
def full_names(
    tokens: Tokens, mentions: Mentions, texts: Ints, concepts: Ints, is_open: Flags, size: int
) -> Ints:
    """For each open mention, one of its text and label that begins or ends with its words, or -1.

    So "Brandt" finds "Ida Brandt", unless a "Leo Brandt" has another of the `concepts`.
    """
    keys, cases, (starts, ends, _, _, labels) = tokens.keys, tokens.cases, mentions
    slots, owners = np.zeros(size, np.int64), np.full(size, -1, np.int64)
    found = np.full(len(starts), -1, np.int64)
    for mention in range(len(starts)):
        if is_open[mention]:
            key = _hash(keys, starts[mention], ends[mention], mix(np.int64(texts[mention]), labels[mention]))
            found[mention] = slot_of(slots, key)
            slots[found[mention]] = key
    for mention in range(len(starts)):
        start, end, seed = starts[mention], ends[mention], mix(np.int64(texts[mention]), labels[mention])
        is_name = end - start <= _LONGEST_NAME and cases[start] > LOWER and cases[end - 1] != LOWER
        for cut in range(start + 1, end if is_name else 0):
            for is_end in range(2 if tokens.gaps[cut] != GLUED else 0):
                if is_end and cases[cut - 1] == LOWER:  # "America" is not the Bank of America.
                    continue
                slot = slot_of(slots, _hash(keys, cut if is_end else start, end if is_end else cut, seed))
                if slots[slot] and owners[slot] != -2:
                    is_rival = owners[slot] >= 0 and concepts[owners[slot]] != concepts[mention]
                    owners[slot] = -2 if is_rival else mention
    for mention in range(len(starts)):
        found[mention] = max(owners[found[mention]], -1) if found[mention] >= 0 else -1
    return found


def is_spelt_out_otherwise(short: str, long: str, names: Iterable[str]) -> bool:
    """Whether an entry has names that an abbreviation is short for, and none shares words with `long`."""
    letters = [letter for letter in short.casefold() if letter.isalpha()]
    stems = {word[:5] for word in re.findall(r"\w{4,}", long.casefold())}
    is_other = False
    for name in map(str.casefold, names):
        if 2 * len(stems & {word[:5] for word in re.findall(r"\w{4,}", name)}) > len(stems):
            return False
        rest = iter(name)
        is_other |= len(name) > len(short) + 4 and all(letter in rest for letter in letters)
    return is_other
