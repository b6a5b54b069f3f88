"""The longer way in which a document spells a mention: an abbreviation's definition, or a full name."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import SEED, Array, Flags, Ints, Key, inner_kernel, kernel, mix, offsets_of, ranges
from namelore.linking.evidence import slot_of
from namelore.text import languages
from namelore.text.definitions import MOST_TOKENS, bracketed, find_definitions, is_short_form, letter_at
from namelore.text.loose import ALPHABET, Alphabet
from namelore.text.tokens import GLUED, LOWER, Tokens

LONGEST_MENTION = 2000
"""In characters. Only so many are compared."""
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


@inner_kernel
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
def _appositions(tokens: Tokens, mentions: Mentions, alphabet: Alphabet) -> Ints:
    """As definitions, the pairs of mentions of one label like "amrubicin (SM-5887)", in either order."""
    (starts, ends, firsts, beyonds, labels), codes = mentions, tokens.codes
    found, count = np.empty((len(starts), 5), np.int64), 0
    for one in range(len(starts) - 1):
        other, opening = one + 1, ends[one]
        if not 0 < starts[other] - opening <= 2 or labels[one] != labels[other]:
            continue
        if codes[tokens.starts[opening]] not in languages.OPENS_ANY_ABBREVIATION:
            continue
        is_first = beyonds[one] - firsts[one] < beyonds[other] - firsts[other]
        short, long = (one, other) if is_first else (other, one)
        is_closed = (  # A chemical's name may have brackets of its own.
            starts[other] == opening + 1
            and ends[other] < len(tokens.starts)
            and codes[tokens.starts[ends[other]]] in languages.ENDS_ANY_ABBREVIATION
        )
        if (is_closed or bracketed(tokens, opening) == (starts[other], ends[other])) and ends[short] - starts[
            short
        ] <= MOST_TOKENS:
            is_code = is_short_form(tokens, starts[short], ends[short])
            begins_alike = letter_at(codes, firsts[short], alphabet) == letter_at(
                codes, firsts[long], alphabet
            )
            is_chemical = (
                not letter_at(codes, beyonds[short] - 1, alphabet) or tokens.cases[ends[long] - 1] == LOWER
            )
            if (is_code and (begins_alike or is_chemical)) or (
                begins_alike and beyonds[short] - firsts[short] < 6
            ):
                found[count, 0], found[count, 1], found[count, 4] = starts[short], ends[short], 1
                found[count, 2], found[count, 3] = starts[long], ends[long]
                count += 1
    return found[:count]


@inner_kernel
def _short_key(tokens: Tokens, start: int, end: int, text: int) -> Key:
    """The same for an abbreviation and its plural."""
    codes, first, beyond = tokens.codes, tokens.starts[start], tokens.ends[end - 1]
    is_plural = beyond - first > 2 and codes[beyond - 1] == 0x73 and codes[beyond - 2] < 0x5B
    return _hash(codes, first, beyond - is_plural, mix(SEED, text))


@kernel
def _expansions(
    tokens: Tokens, definitions: Ints, mentions: Mentions, texts: Ints, keys: Ints, size: int
) -> Ints:
    cases, firsts, text = tokens.cases, tokens.text_firsts, len(tokens.text_firsts) - 2
    slots, defined = np.zeros(size, np.int64), np.zeros(size, np.int64)
    own_slots, has_any = np.empty(len(definitions), np.int64), np.zeros(len(firsts), np.bool_)
    for number in range(len(definitions) - 1, -1, -1):
        while firsts[text] > definitions[number, 0]:
            text -= 1
        key = _short_key(tokens, definitions[number, 0], definitions[number, 1], text)
        slot = own_slots[number] = slot_of(slots, key)
        slots[slot], defined[slot], has_any[text] = key, number, True
    found, count, due = np.empty((len(keys), 7), np.int64), 0, 0
    for mention in range(len(keys)):
        start, end, before = mentions.starts[mention], mentions.ends[mention], count
        while due < len(definitions) and definitions[due, 0] <= start:
            defined[own_slots[due]] = due
            due += 1
        for token in range(start, min(end, start + _LONGEST_NAME) if has_any[texts[mention]] else start):
            is_word = cases[token] == LOWER and tokens.ends[token] - tokens.starts[token] > 5
            for beyond in range(
                min(token + MOST_TOKENS, end), end if is_word or count > before else token, -1
            ):
                slot = slot_of(slots, _short_key(tokens, token, beyond, texts[mention]))
                low, high = definitions[defined[slot], 2], definitions[defined[slot], 3]
                if slots[slot] and (high <= start or low >= end):
                    own = found[count]
                    own[0], own[1] = (
                        mention,
                        _hash(tokens.codes, tokens.starts[low], tokens.ends[high - 1], keys[mention]),
                    )
                    own[2], own[3], own[4], own[5], own[6] = (
                        token,
                        beyond,
                        low,
                        high,
                        definitions[defined[slot], 4],
                    )
                    count += 1
                    break
    return found[:count]


def expansions(tokens: Tokens, mentions: Mentions, texts: Ints, keys: Ints) -> Ints:
    """The mentions that hold a defined abbreviation. Its last definition so far counts, or else its first.

    A row has the mention, its key when expanded, the abbreviation's start and end, those of the long form,
    and whether the two only stand side by side, without sharing their letters.
    """
    spelt, apposed = find_definitions(tokens), _appositions(tokens, mentions, ALPHABET)
    apposed[:, 4] = spelt[:, 0].searchsorted(apposed[:, 0]) == spelt[:, 0].searchsorted(
        apposed[:, 0], "right"
    )
    every = np.zeros((len(apposed) + len(spelt), 5), np.int64)
    every[: len(apposed)], every[len(apposed) :, :4] = apposed, spelt
    definitions = every[np.unique(every[:, 0], return_index=True)[1]]
    return _expansions(tokens, definitions, mentions, texts, keys, 4 << len(definitions).bit_length())


def spell_readings(tokens: Tokens, mentions: Mentions, expanded: Ints, which: Ints) -> list[str]:
    """Some mentions or, for numbers beyond theirs, rows of `expansions` with the long form put in."""
    is_expanded, owners = which >= len(mentions.starts), which.copy()
    rows = expanded[which[is_expanded] - len(mentions.starts)]
    owners[is_expanded] = rows[:, 0]
    cuts = np.repeat(mentions.beyonds[owners, None], 6, axis=1)  # Three ranges: before, long form and after.
    cuts[:, 0] = mentions.firsts[owners]
    cuts[is_expanded, 1:3], cuts[is_expanded, 3:5] = (
        tokens.starts[rows[:, [2, 4]]],
        tokens.ends[rows[:, [5, 3]] - 1],
    )
    lows = cuts[:, ::2].ravel()
    highs = np.clip(cuts[:, 1::2].ravel(), lows, lows + LONGEST_MENTION)
    whole = tokens.codes[ranges(lows, highs)].tobytes().decode("utf-32-le", "surrogatepass")
    ends = offsets_of(highs - lows)[::3].tolist()
    return list(map(whole.__getitem__, map(slice, ends, ends[1:])))


@kernel
def _seed(text: int, label: int) -> Key:
    return mix(mix(SEED, text), label)


@kernel
def full_names(
    tokens: Tokens,
    mentions: Mentions,
    texts: Ints,
    concepts: Ints,
    is_open: Flags,
    size: int,
    alphabet: Alphabet,
) -> Ints:
    """For each open mention, a longer one of its text and label, or -1.

    That begins or ends with its words, or has it as initials.
    So "Brandt" finds "Ida Brandt", unless a "Leo Brandt" has another of the `concepts`.
    """
    keys, cases, (starts, ends, _, _, labels) = tokens.keys, tokens.cases, mentions
    slots, owners = np.zeros(size, np.int64), np.full(size, -1, np.int64)
    found = np.full(len(starts), -1, np.int64)
    for mention in range(len(starts)):
        if is_open[mention]:
            key = _hash(keys, starts[mention], ends[mention], _seed(texts[mention], labels[mention]))
            found[mention] = slot_of(slots, key)
            slots[found[mention]] = key
    for mention in range(len(starts)):
        start, end, seed = starts[mention], ends[mention], _seed(texts[mention], labels[mention])
        is_name = end - start <= _LONGEST_NAME and cases[start] > LOWER and cases[end - 1] != LOWER
        initials = SEED
        for cut in range(start, end if is_name and end > start + 1 else 0):
            if cases[cut] > LOWER:
                initials = mix(initials, letter_at(tokens.codes, tokens.starts[cut], alphabet))
            is_between = cut > start and tokens.gaps[cut] != GLUED
            for way in range(3):
                if way == 0 and is_between:
                    key = _hash(keys, start, cut, seed)
                elif way == 1 and is_between and cases[cut - 1] != LOWER:  # "America" is no Bank of America.
                    key = _hash(keys, cut, end, seed)
                elif way == 2 and cut == end - 1 > start + 1:
                    key = mix(seed, initials) | 1
                else:
                    continue
                slot = slot_of(slots, key)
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
