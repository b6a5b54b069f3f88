"""The index arrays that join the network's three parts, for training and tagging alike.

Tokens of many paragraphs lie in one flat run. One more row after them, the edge, stands in for every
neighbour beyond a paragraph, so that no paragraph can see another. Everywhere, `opens` flags each
paragraph's first token.
"""

import numpy as np

from namelore.core.kernels import Flags, Floats, Ints, grown, kernel
from namelore.features.bags import Bags
from namelore.features.matches import ROWS_PER_CHANNEL, MatchFeatures, grade_row, position_row, positions

EDGE_WORD = 0
"""The word number that stands for the edge of a paragraph."""
MOST_ENDS = 6
WIDTHS = 12
"""Spans of this many tokens or more share an embedding of their width."""


@kernel
def neighbours(opens: Flags, distances: Ints) -> Ints:
    """For each distance, what each token reads from the states, seen as a table of thirds of rows.

    That is the first third of its left neighbour, its own second, and the last of its right neighbour.
    """
    edge = len(opens)
    found = np.empty((len(distances), 3 * (edge + 1)), np.int64)
    start = end = 0
    for token in range(edge + 1):
        if token == end:
            start, end = token, token + 1
            while end < edge and not opens[end]:
                end += 1
        for layer, distance in enumerate(distances):
            found[layer, 3 * token] = 3 * (token - distance if token - distance >= start else edge)
            found[layer, 3 * token + 1] = 3 * token + 1
            found[layer, 3 * token + 2] = 3 * (token + distance if token + distance < end else edge) + 2
    return found


@kernel
def _token_bags(
    words: Ints, opens: Flags, matches: MatchFeatures, first_word_row: int, window: int
) -> tuple[Ints, Ints, Floats]:
    length = len(words)
    covered, offsets = positions(matches, length, 0), np.zeros(length + 2, np.int64)
    for at in range(len(covered)):
        offsets[covered[at, 0] + 1] += 2
    for token in range(length):
        offsets[token + 1] += offsets[token] + window
    offsets[length + 1] = offsets[length]
    rows, free = np.empty(offsets[length], np.int64), np.empty(length, np.int64)
    start = end = 0
    for token in range(length):
        if token == end:
            start, end = token, token + 1
            while end < length and not opens[end]:
                end += 1
        for place in range(window):
            other = token + place - window // 2
            word = words[other] if start <= other < end else EDGE_WORD
            rows[offsets[token] + place] = first_word_row + word * window + place
        free[token] = offsets[token] + window
    for at in range(len(covered)):
        token, match = covered[at, 0], covered[at, 1]
        rows[free[token]] = position_row(matches.channels[match], covered[at, 2])
        rows[free[token] + 1] = grade_row(matches.channels[match], matches.grades[match])
        free[token] += 2
    return rows, offsets, np.ones(len(rows), np.float32)


def token_bags(words: Ints, opens: Flags, matches: MatchFeatures, channels: int, window: int) -> Bags:
    """Each token's input: a row for each word in the window around it, and two for each match over it.

    The table holds the match embeddings, then `window` rows for each word: one for each place in the window.
    """
    return Bags(*_token_bags(words, opens, matches, channels * ROWS_PER_CHANNEL, window))


@kernel
def _starts(edges: Floats, forced: Ints, first: int, beyond: int, floor: float) -> Ints:
    """The few tokens at which a span may start."""
    may_start = np.zeros(len(edges), np.bool_)
    for span in range(len(forced)):
        if first <= forced[span, 0] < beyond:
            may_start[forced[span, 0]] = True
    starts, count = np.empty(beyond - first, np.int64), 0
    for token in range(first, beyond):
        starts[count] = token
        count += may_start[token] or edges[token, 0] >= floor
    return starts[:count]


@kernel
def propose(
    edges: Floats, opens: Flags, forced: Ints, first: int, beyond: int, floor: float, longest: int
) -> Ints:
    """The spans worth classifying, as rows of (start, end), for starts from `first` to `beyond`.

    `edges` holds each token's probabilities of starting, ending and continuing a name. A span's proposal
    score is its start's times its end's times the least of its continuations. Each start keeps its
    MOST_ENDS best spans above `floor`, and besides those the `forced` ones: rows of (start, end) in order.
    """
    spans = np.empty((64 + len(opens) // 2, 2), np.int64)
    most = MOST_ENDS
    scores, chosen = np.empty(most, np.float32), np.empty(most, np.int64)
    count = next_forced = 0
    for start in _starts(edges, forced, first, beyond, floor):
        kept, so_far = 0, edges[start, 0]
        for end in range(start + 1, min(start + longest, len(opens)) + 1):
            if so_far < floor:
                break
            score = so_far * edges[end - 1, 1]
            if score >= floor:
                slot = kept
                if kept == most:
                    slot = 0
                    for other in range(most):
                        slot = other if scores[other] < scores[slot] else slot
                if kept < most or score > scores[slot]:
                    scores[slot], chosen[slot], kept = score, end, min(kept + 1, most)
            if end == len(opens) or opens[end]:
                break
            so_far = min(so_far, edges[start, 0] * edges[end - 1, 2])
        first_here, taken = count, 0
        while next_forced < len(forced) and forced[next_forced, 0] < start:
            next_forced += 1
        while taken < kept or (next_forced < len(forced) and forced[next_forced, 0] == start):
            if taken < kept:
                end, taken = chosen[taken], taken + 1
            else:
                end, next_forced = forced[next_forced, 1], next_forced + 1
            is_new = True
            for other in range(first_here, count):
                is_new &= spans[other, 1] != end
            if is_new:
                if count == len(spans):
                    spans = grown(spans)
                spans[count, 0], spans[count, 1] = start, end
                count += 1
    return spans[:count]


@kernel
def _span_bags(
    spans: Ints, matches: MatchFeatures, first_width_row: int
) -> tuple[Ints, Ints, Floats, Ints, Ints, Floats]:
    covered = 2 * len(spans)
    for span in range(len(spans)):
        covered += spans[span, 1] - spans[span, 0]
    tokens, shares = np.empty(covered, np.int64), np.empty(covered, np.float32)
    rows = np.empty(len(spans) + 2 * len(matches.starts), np.int64)
    token_offsets, offsets = np.zeros(3 * len(spans) + 1, np.int64), np.zeros(len(spans) + 1, np.int64)
    count = first = 0
    for span in range(len(spans)):
        start, end = spans[span, 0], spans[span, 1]
        at = token_offsets[3 * span]
        for part, (low, high) in enumerate(((start, start + 1), (start, end), (end - 1, end))):
            for token in range(low, high):
                tokens[at], shares[at] = token, 1 / (high - low)
                at += 1
            token_offsets[3 * span + part + 1] = at
        rows[count] = first_width_row + min(end - start, WIDTHS) - 1
        count += 1
        while first < len(matches.starts) and matches.starts[first] < start:
            first += 1
        for match in range(first, len(matches.starts)):
            if matches.starts[match] > start:
                break
            if matches.ends[match] == end:
                rows[count] = position_row(matches.channels[match], 0)  # Here it stands for the channel.
                rows[count + 1] = grade_row(matches.channels[match], matches.grades[match])
                count += 2
        offsets[span + 1] = count
    return tokens, token_offsets, shares, rows[:count], offsets, np.ones(count, np.float32)


def span_bags(spans: Ints, matches: MatchFeatures, channels: int) -> tuple[Bags, Bags]:
    """For spans in order of start: three bags of tokens each (first, mean, last), and a bag of embeddings.

    Those are of the span's width and exact matches. Their table holds the match embeddings, then WIDTHS more.
    """
    parts = _span_bags(spans, matches, channels * ROWS_PER_CHANNEL)
    return Bags(*parts[:3]), Bags(*parts[3:])
