"""List matches as every model is shown them: which channel matched, where, and how well."""

from typing import NamedTuple, TypeVar

import numpy as np

from namelore.core.kernels import Flags, Ints, kernel
from namelore.gazetteer.matching import Matches

Numbers = TypeVar("Numbers", int, Ints)

GRADES = 24
"""How many qualities of match a channel tells apart. See `grade`."""
IS_INNER, SAME_CASE, SIZE = 1, 2, 4
"""A list match's grade is the sum of the first two where they hold, and SIZE times its size class."""
INSIDE, BEGIN, END, SINGLE, BEFORE, AFTER = range(6)
"""Where a token lies in or beside a match."""
ROWS_PER_CHANNEL = SINGLE + 1 + GRADES
"""A channel's rows in a table of match embeddings: one for each position in a match, then the grades."""


class MatchFeatures(NamedTuple):
    """Matches as ranges of tokens, in order of start and then end."""

    starts: Ints
    ends: Ints
    channels: Ints
    grades: Ints

    def take(self, which: Ints | Flags | slice) -> "MatchFeatures":
        return MatchFeatures(self.starts[which], self.ends[which], self.channels[which], self.grades[which])

    @property
    def same_case(self) -> Flags:
        agrees: Flags = self.grades & SAME_CASE > 0
        return agrees


def ungraded(matches: Matches, channel_of: Ints) -> MatchFeatures:
    """Matches under the channels of their sources, ready for `grade`. So far a grade tells only the case.

    A variant counts as a match whose case differs.
    """
    grades = matches.same_case * (matches.variants == 0) * SAME_CASE
    return MatchFeatures(matches.starts, matches.ends, channel_of[matches.sources], grades)


@kernel
def _merge(one: MatchFeatures, other: MatchFeatures) -> tuple[Ints, Ints, Ints, Ints]:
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


def merge(one: MatchFeatures, other: MatchFeatures) -> MatchFeatures:
    """Both in one order. For the same span, `one` comes first."""
    return MatchFeatures(*_merge(one, other))


@kernel
def _grade(
    token_starts: Ints, token_ends: Ints, matches: MatchFeatures, added_channels: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    starts, ends, channels, grades = matches
    graded = np.empty((4, len(starts)), np.int64)
    furthest_end = np.zeros(len(added_channels), np.int64)
    count = beyond = 0
    while beyond < len(starts):
        first, start = beyond, starts[beyond]
        while beyond < len(starts) and starts[beyond] == start:
            beyond += 1
        for match in range(first, beyond):
            end, channel = ends[match], channels[match]
            if channel < 0:
                continue
            is_inner, same_case, is_kept = furthest_end[channel] >= end, grades[match] & SAME_CASE, True
            for other in range(first, beyond):
                if channels[other] == channel:
                    is_inner |= ends[other] > end
                    same_case |= grades[other] & SAME_CASE if ends[other] == end else 0
                    is_kept &= not (ends[other] == end and other < match)
                elif (
                    channels[other] >= 0 and ends[other] == end and added_channels[channels[other]] == channel
                ):
                    is_kept = False
            if is_kept:
                letters = token_ends[start] - token_starts[start]
                size = (
                    min(end - start + 2, 5)
                    if end - start > 1
                    else (letters > 2) * 1 + (letters > 4) * 1 + (letters > 7) * 1
                )
                graded[0, count], graded[1, count], graded[2, count] = start, end, channel
                graded[3, count] = size * SIZE + same_case + is_inner * IS_INNER
                count += 1
        for match in range(first, beyond):
            if channels[match] >= 0:
                furthest_end[channels[match]] = max(furthest_end[channels[match]], ends[match])
    return graded[0][:count], graded[1][:count], graded[2][:count], graded[3][:count]


def grade(
    token_starts: Ints, token_ends: Ints, matches: MatchFeatures, added_channels: Ints
) -> MatchFeatures:
    """Keep one match for each span and channel, and give it its grade. Matches of channel -1 are dropped.

    A grade tells whether a longer match of the channel covers this one, whether its case agrees with the
    entry's, and its size class: a word of up to 2, 4 or 7 characters, a longer word, two words, or more.
    A name added after training is dropped where a training list of its label has it too, for which
    `added_channels` is `Channels.added_channels()`.
    """
    return MatchFeatures(*_grade(token_starts, token_ends, matches, added_channels))


@kernel
def positions(matches: MatchFeatures, length: int, margin: int) -> Ints:
    """Rows of (token, match, position) for the tokens of each match, and `margin` more on each side.

    A match may reach beyond the `length` tokens that there are.
    """
    starts, ends = matches.starts, matches.ends
    size = 0
    for match in range(len(starts)):
        size += ends[match] - starts[match] + 2 * margin
    found, count = np.empty((size, 3), np.int64), 0
    for match in range(len(starts)):
        start, end = starts[match], ends[match]
        for token in range(max(start - margin, 0), min(end + margin, length)):
            within = (token == start) * BEGIN + (token == end - 1) * END
            found[count, 0], found[count, 1] = token, match
            found[count, 2] = BEFORE if token < start else AFTER if token >= end else within
            count += 1
    return found[:count]


@kernel
def position_row(channel: Numbers, position: Numbers) -> Numbers:
    """The row of a table of match embeddings for a token's position in a match."""
    return channel * ROWS_PER_CHANNEL + position


@kernel
def grade_row(channel: Numbers, grade: Numbers) -> Numbers:
    """The row of a table of match embeddings for a match's grade."""
    return channel * ROWS_PER_CHANNEL + SINGLE + 1 + grade
