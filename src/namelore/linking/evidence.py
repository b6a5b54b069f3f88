"""What the rest of a document says for each candidate of each mention."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Ints, inner_kernel, kernel, mix, ranges
from namelore.gazetteer.context import value_key
from namelore.linking.candidates import ADDS_WORD, LACKS_WORD, OTHER_NUMBER, SET_APART, WHOLE
from namelore.text import loose as ls
from namelore.text.loose import LooseTokens, joined, loosen
from namelore.text.tokens import CASELESS, INITIALS, LOWER, PARAGRAPH, Tokens

REASONS = (
    *["the document links another name to this ID"] * 3,
    *["its other columns agree with those of the document's other links"] * 3,
    *["its other columns agree with those of the link beside it"] * 2,
    "it is related by ID to another of the document's links",
    *["its other columns agree with the text"] * 5,
    "its other columns agree with what stands beside this name elsewhere in the text",
)
"""For each column of the evidence."""
EVIDENCE = len(REASONS)
_SAME_ID, _AGREES, _BESIDE, _RELATED, IN_TEXT, _REPEATED = 0, 3, 6, 8, 9, 14
_LONGEST_VALUE, _NEAR = 4, 3
"""In tokens."""


class Options(NamedTuple):
    """The candidates of each mention, in order of mention."""

    mentions: Ints
    concepts: Ints
    flags: Ints
    """Those of `candidates.py`."""
    id_keys: Ints
    values: Array
    """(option, column): the entry's context."""
    rarities: Array


class Places(NamedTuple):
    """Where each mention stands."""

    starts: Ints
    ends: Ints
    texts: Ints
    strings: Ints
    """The same number for mentions of one text that are read alike."""


@inner_kernel
def slot_of(keys: Ints, key: np.int64) -> int:
    """In an open-addressed table, the slot that has a key or is free. 0 is no key."""
    slot = (key >> 7) & (len(keys) - 1)
    while keys[slot] and keys[slot] != key:
        slot = (slot + 1) & (len(keys) - 1)
    return int(slot)


@kernel
def _sums(
    groups: Ints, values: Ints, weights: Array, asked_groups: Ints, asked_values: Ints, size: int
) -> Array:
    keys, totals = np.zeros(size, np.int64), np.zeros(size)
    for at in range(len(groups)):
        if values[at]:
            key = mix(mix(values[at], 1), groups[at]) | 1
            slot = slot_of(keys, key)
            keys[slot], totals[slot] = key, totals[slot] + weights[at]
    found = np.zeros(len(asked_groups))
    for at in range(len(found)):
        if asked_values[at]:
            found[at] = totals[slot_of(keys, mix(mix(asked_values[at], 1), asked_groups[at]) | 1)]
    return found


def sums(groups: Ints, values: Ints, weights: Array, asked_groups: Ints, asked_values: Ints) -> Array:
    """For each asked pair of a group and a value, the sum of that pair's weights. A value of 0 has none."""
    return _sums(groups, values, weights, asked_groups, asked_values, 2 << len(groups).bit_length())


def probabilities(mentions: Ints, scores: Array) -> Array:
    """A softmax over each mention's options and a score of 0 for none of them."""
    odds = np.exp(np.minimum(scores, 200))
    shares: Array = odds / (1 + np.bincount(mentions, odds)[mentions])
    return shares


@kernel
def _phrases(tokens: Tokens, loose: LooseTokens) -> Ints:
    """Rows of (token, key) for the runs of words that may be a column's value."""
    (hashes, powers, roles), cases, gaps = loose, tokens.cases, tokens.gaps
    found, count = np.empty((_LONGEST_VALUE * len(hashes), 2), np.int64), 0
    for start in range(len(hashes)):
        if roles[start] & (ls.NO_WORD | ls.DIGIT_FIRST):
            continue
        value, size = np.int64(0), 0
        for token in range(start, min(start + _LONGEST_VALUE, len(hashes))):
            if roles[token] & ls.PUNCTUATION or (token > start and gaps[token] == PARAGRAPH):
                break
            if not roles[token] & ls.NO_WORD:
                value, size = (
                    joined(value, hashes[token], powers[token]),
                    size + tokens.ends[token] - tokens.starts[token],
                )
                # The codes IN and OR are not the words "In" and "or".
                if size > (3 if cases[start] == LOWER else 2) or cases[start] in (INITIALS, CASELESS):
                    found[count, 0], found[count, 1] = start, value_key(value)
                    count += 1
    return found[:count]


def text_evidence(tokens: Tokens, places: Places, options: Options) -> Array:
    """(option, EVIDENCE), with the columns filled that tell whether the text has an entry's values.

    Where the lists have no other columns, it has only the first few, since the rest would stay 0.
    """
    width = options.values.shape[1]
    evidence = np.zeros((len(options.mentions), EVIDENCE if width else _AGREES))
    if not width:
        return evidence
    starts, keys = _phrases(tokens, loosen(tokens)).T
    values = options.values.astype(np.int64).ravel()
    wanted = np.isin(keys, values)
    starts, keys, mentions = starts[wanted], keys[wanted], np.repeat(options.mentions, width)
    firsts, beyonds = tokens.text_firsts[places.texts], tokens.text_firsts[places.texts + 1]

    def rarest(groups: Ints, keys: Ints, asked: Ints) -> Array:
        is_there = sums(groups, keys, np.ones(len(keys)), asked, values).reshape(-1, width) > 0
        return np.asarray((is_there * options.rarities).max(1) / 40)

    def between(lows: Ints, highs: Ints) -> Array:
        lows, highs = starts.searchsorted(lows), starts.searchsorted(highs)
        return rarest(np.repeat(np.arange(len(lows)), highs - lows), keys[ranges(lows, highs)], mentions)

    after = between(places.ends, np.minimum(places.ends + _NEAR, beyonds))
    around = between(np.maximum(places.starts - _NEAR, firsts), places.ends)
    anywhere = rarest(tokens.text_firsts.searchsorted(starts, "right") - 1, keys, places.texts[mentions])
    ending = between(np.maximum(places.ends - _NEAR, places.starts + 1), places.ends)
    whole = options.flags & WHOLE > 0
    evidence[:, IN_TEXT:_REPEATED] = np.stack(
        [
            after * whole + ending * (options.flags & SET_APART > 0),  # "Athens, Ohio" may be one mention.
            around * whole,
            anywhere * whole,
            np.maximum(after, around) * ~whole,
            anywhere * ~whole,
        ],
        1,
    )
    return evidence


def add_link_evidence(evidence: Array, places: Places, options: Options, scores: Array) -> None:
    """Fill in the columns that tell how an entry agrees with the other mentions' options, as now scored."""
    mentions, whole, width = options.mentions, options.flags & WHOLE > 0, options.values.shape[1]
    texts, strings = places.texts[mentions], places.strings[mentions]
    likely = probabilities(mentions, scores)
    repeats = np.bincount(places.strings)
    share = likely / repeats[strings]  # A string counts once in its text, however often it occurs.

    def elsewhere(values: Ints, weights: Array, asked: Ints, times: int = 1) -> Array:
        columns = [np.repeat(column, times) for column in (texts, strings, weights)]
        every, own = (sums(group, values, columns[2], group, asked) for group in columns[:2])
        return np.asarray(np.maximum(every - own, 0))

    # Only a mention that spells a name word for word vouches for it, or two guesses would confirm each other.
    vouches = whole | (options.flags & (LACKS_WORD | ADDS_WORD) == 0)
    same = np.minimum(elsewhere(options.concepts, share * vouches, options.concepts), 1)
    # A name that has all of a mention's words may be its long form. "Nimbus 2" says nothing for "Nimbus 3".
    kinds = np.where(whole, 0, np.where(options.flags & LACKS_WORD, 2, 1))
    evidence[np.arange(len(kinds)), _SAME_ID + kinds] = same * (whole | (options.flags & OTHER_NUMBER == 0))
    if not width:
        return
    plain = options.values.astype(np.int64)
    values = ((plain * width + np.arange(width)) * (plain > 0)).ravel()
    surprise = np.exp(options.rarities / 10) * whole[:, None]
    others = np.bincount(places.texts[np.unique(places.strings, return_index=True)[1]])[texts, None]

    def gain(support: Array) -> Array:
        """Roughly the log-ratio of a value's share of the document to its share of the list."""
        return np.asarray(np.log1p(support.reshape(-1, width) * surprise) / 4)

    agrees = gain(elsewhere(values, share, values, width).reshape(-1, width) / others)
    evidence[:, _AGREES], evidence[:, _AGREES + 1] = (
        agrees.max(1),
        np.minimum(agrees.sum(1) - agrees.max(1), 1),
    )
    # Two small towns of one region vouch for each other, though each has a larger namesake elsewhere.
    flat = (
        probabilities(mentions, scores / 4 + 3) * np.bincount(mentions, likely)[mentions] / repeats[strings]
    )
    evidence[:, _AGREES + 2] = gain(elsewhere(values, flat, values, width).reshape(-1, width) / others).max(1)

    gap = places.starts[1:] - places.ends[:-1]
    touch = (gap >= 0) & (gap <= 1) & (np.diff(places.texts) == 0) & (np.diff(places.strings) != 0)
    owners, weights = np.repeat(mentions, width), np.repeat(likely, width)
    for column, step, has in ((_BESIDE, 1, np.r_[touch, False]), (_BESIDE + 1, -1, np.r_[False, touch])):
        evidence[:, column] = gain(sums(owners, values, weights, owners + step, values * has[owners])).max(1)
    # "Athens, Ohio" also tells what its text means by a bare "Athens".
    qualified = np.maximum(evidence[:, _BESIDE], evidence[:, IN_TEXT])
    repeated = sums(strings, options.concepts, qualified, strings, options.concepts) - qualified
    evidence[:, _REPEATED] = np.clip(repeated, 0, 1) * (np.bincount(mentions, qualified > 0.5)[mentions] == 0)

    ids = np.repeat(options.id_keys, width)
    parent = gain(elsewhere(ids, share / width, plain.ravel(), width)).max(1)
    child = np.minimum(elsewhere(plain.ravel(), share, ids, width)[::width], 1) * whole
    evidence[:, _RELATED] = np.maximum(parent, child)
