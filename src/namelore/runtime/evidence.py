"""List matches as the span network sees them: which list matched, where, and how well."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Flags, Floats, Ints, KeyTable, find, kernel
from namelore.gazetteer.matching import Matches

GRADES = 24
"""How many qualities of match a channel tells apart."""
ROWS_PER_CHANNEL = 4 + GRADES
"""A channel's rows in an embedding table: inside, begin, end, single, and then the grades."""
_FAVOUR = (3.0, 4.0, 4.0, 4.0, 5.5, 6.0)
"""In log-odds, by size: a word of up to 2, 4 or 7 characters, a longer one, two words, more."""


class Evidence(NamedTuple):
    """Matches, in order of start and then end."""

    starts: Ints
    ends: Ints
    channels: Ints
    grades: Ints

    def take(self, which: Ints | Flags | slice) -> "Evidence":
        return Evidence(self.starts[which], self.ends[which], self.channels[which], self.grades[which])

    @property
    def same_case(self) -> Flags:
        agrees: Flags = self.grades & 2 > 0
        return agrees


NO_EVIDENCE = Evidence(*np.empty((4, 0), np.int64))


@kernel
def _merge(one: Evidence, other: Evidence) -> tuple[Ints, Ints, Ints, Ints]:
    merged = np.empty((4, len(one.starts) + len(other.starts)), np.int64)
    taken = 0  # from `one`
    for place in range(merged.shape[1]):
        rival = place - taken
        from_one = rival == len(other.starts) or (
            taken < len(one.starts)
            and (one.starts[taken], one.ends[taken]) <= (other.starts[rival], other.ends[rival])
        )
        for column in range(4):
            merged[column, place] = one[column][taken] if from_one else other[column][rival]
        taken += from_one
    return merged[0], merged[1], merged[2], merged[3]


def merge(one: Evidence, other: Evidence) -> Evidence:
    """Both in one order. For the same span, `one` comes first."""
    return Evidence(*_merge(one, other))


@kernel
def _grade(
    token_starts: Ints, token_ends: Ints, matches: Matches, channel_of: Ints, fallbacks: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    starts, ends, sources, same_case, _ = matches
    graded = np.empty((4, len(starts)), np.int64)
    reach = np.zeros(len(fallbacks), np.int64)
    count = beyond = 0
    while beyond < len(starts):
        first, start = beyond, starts[beyond]
        while beyond < len(starts) and starts[beyond] == start:
            beyond += 1
        for match in range(first, beyond):
            end, channel = ends[match], channel_of[sources[match]]
            if channel < 0:
                continue
            is_inner, agrees, speaks = reach[channel] >= end, same_case[match], True
            for other in range(first, beyond):
                other_channel = channel_of[sources[other]]
                if other_channel == channel:
                    is_inner |= ends[other] > end
                    agrees |= same_case[other] if ends[other] == end else 0
                    speaks &= not (ends[other] == end and other < match)
                elif other_channel >= 0 and ends[other] == end and fallbacks[other_channel] == channel:
                    speaks = False
            if speaks:
                letters = token_ends[start] - token_starts[start]
                size = (
                    min(end - start + 2, 5)
                    if end - start > 1
                    else (letters > 2) * 1 + (letters > 4) * 1 + (letters > 7) * 1
                )
                graded[0, count], graded[1, count], graded[2, count] = start, end, channel
                graded[3, count] = size * 4 + agrees * 2 + is_inner * 1
                count += 1
        for match in range(first, beyond):
            if channel_of[sources[match]] >= 0:
                reach[channel_of[sources[match]]] = max(reach[channel_of[sources[match]]], ends[match])
    return graded[0][:count], graded[1][:count], graded[2][:count], graded[3][:count]


def weigh(
    token_starts: Ints, token_ends: Ints, matches: Matches, channel_of: Ints, fallbacks: Ints
) -> Evidence:
    """One piece of evidence for each span and channel.

    A grade tells the name's size, whether its case agrees, and whether a longer match covers it.
    `channel_of` maps sources to channels, or to -1. `fallbacks` maps the channel of a list from training
    to the channel for names added under its label, which stays silent where that list has the name.
    """
    return Evidence(*_grade(token_starts, token_ends, matches, channel_of, fallbacks))


@kernel
def favour_added(spans: Ints, chances: Floats, evidence: Evidence, forms: Ints, common: KeyTable) -> None:
    """Raise the odds of each span that a name added after training matches, in place.

    Training can only simulate such names, and learns them too timidly. The factor grows with the name's
    size, and is smaller if its case differs. There is none for a word that was `common` in training.
    `spans` are in order of start, and `chances` has a last column for no name.
    """
    first = 0
    for match in range(len(evidence.starts)):
        label, start = evidence.channels[match], evidence.starts[match]
        size, same_case = evidence.grades[match] // 4, evidence.grades[match] // 2 % 2
        if label >= chances.shape[1] - 1:
            continue
        if size < 4 and find(common.keys, common.buckets, forms[start]) >= 0:
            continue
        while first < len(spans) and spans[first, 0] < start:
            first += 1
        for span in range(first, len(spans)):
            if spans[span, 0] > start:
                break
            if spans[span, 1] == evidence.ends[match]:
                gain = np.exp(_FAVOUR[size] * (1 + same_case) / 2) - 1
                total = 1 + gain * np.float64(chances[span, label])
                chances[span, label] *= 1 + gain
                for other in range(chances.shape[1]):
                    chances[span, other] /= total
