"""The index arrays that tie the span network's stages together, for training and tagging alike.

Tokens of many paragraphs lie in one flat run. One more row after them, the edge, stands in for every
neighbour beyond a paragraph, so that no paragraph can see another.
"""

import numpy as np

from namelore.core.kernels import Flags, Floats, Ints, grown, kernel
from namelore.runtime.bags import Bags
from namelore.runtime.evidence import ROWS_PER_CHANNEL, Evidence

EDGE_WORD = 0
"""The word number that stands for the edge of a paragraph."""
MOST_ENDS = 6


@kernel
def neighbours(opens: Flags, distances: Ints) -> Ints:
    """For each distance, what each row reads from a table of thirds of rows.

    That is the first third of its left neighbour, its own second, and the last of its right neighbour.
    `opens` flags each paragraph's first token.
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
    words: Ints, opens: Flags, evidence: Evidence, first_word_row: int, taps: int
) -> tuple[Ints, Ints, Floats]:
    length = len(words)
    offsets = np.zeros(length + 2, np.int64)
    for match in range(len(evidence.starts)):
        for token in range(max(evidence.starts[match], 0), min(evidence.ends[match], length)):
            offsets[token + 1] += 2
    for token in range(length):
        offsets[token + 1] += offsets[token] + taps
    offsets[length + 1] = offsets[length]
    rows, weights = np.empty(offsets[length], np.int64), np.empty(offsets[length], np.float32)
    free = np.empty(length, np.int64)
    start = end = 0
    for token in range(length):
        if token == end:
            start, end = token, token + 1
            while end < length and not opens[end]:
                end += 1
        for tap in range(taps):
            other = token + tap - taps // 2
            word = words[other] if start <= other < end else EDGE_WORD
            rows[offsets[token] + tap] = first_word_row + word * taps + tap
        free[token] = offsets[token] + taps
    for match in range(len(evidence.starts)):
        start, end, base = (
            evidence.starts[match],
            evidence.ends[match],
            evidence.channels[match] * ROWS_PER_CHANNEL,
        )
        for token in range(max(start, 0), min(end, length)):
            rows[free[token]] = base + (token == start) * 1 + (token == end - 1) * 2
            rows[free[token] + 1] = base + 4 + evidence.grades[match]
            free[token] += 2
    for place in range(len(weights)):
        weights[place] = 1.0
    return rows, offsets, weights


def token_bags(words: Ints, opens: Flags, evidence: Evidence, channels: int, taps: int) -> Bags:
    """Each token's input: what the words around it say to it, and a mark for each match over it.

    The table holds the channels' rows, then `taps` rows for each word: one for each place in the window.
    """
    return Bags(*_token_bags(words, opens, evidence, channels * ROWS_PER_CHANNEL, taps))


@kernel
def _starts(scores: Floats, forced: Ints, first: int, beyond: int, floor: float) -> Ints:
    """The few tokens at which a span may start."""
    may_start = np.zeros(len(scores), np.bool_)
    for span in range(len(forced)):
        if first <= forced[span, 0] < beyond:
            may_start[forced[span, 0]] = True
    starts, count = np.empty(beyond - first, np.int64), 0
    for token in range(first, beyond):
        starts[count] = token
        count += may_start[token] or scores[token, 0] >= floor
    return starts[:count]


@kernel
def propose(
    scores: Floats, opens: Flags, forced: Ints, first: int, beyond: int, floor: float, longest: int
) -> Ints:
    """The spans worth classifying, as rows of (start, end), for starts from `first` to `beyond`.

    `scores` holds each token's chances to start, end and continue a name. A span's promise is its start's
    times its end's times the least of its continuations. Each start keeps its MOST_ENDS best spans
    above `floor`, and besides those the `forced` ones: rows of (start, end) in order.
    """
    spans = np.empty((64 + len(opens) // 2, 2), np.int64)
    most = MOST_ENDS
    promises, chosen = np.empty(most, np.float32), np.empty(most, np.int64)
    count = due = 0
    for start in _starts(scores, forced, first, beyond, floor):
        kept, link = 0, scores[start, 0]
        for end in range(start + 1, min(start + longest, len(opens)) + 1):
            if link < floor:
                break
            promise = link * scores[end - 1, 1]
            if promise >= floor:
                slot = kept
                if kept == most:
                    slot = 0
                    for other in range(most):
                        slot = other if promises[other] < promises[slot] else slot
                if kept < most or promise > promises[slot]:
                    promises[slot], chosen[slot], kept = promise, end, min(kept + 1, most)
            if end == len(opens) or opens[end]:
                break
            link = min(link, scores[start, 0] * scores[end - 1, 2])
        first_here, taken = count, 0
        while due < len(forced) and forced[due, 0] < start:
            due += 1
        while taken < kept or (due < len(forced) and forced[due, 0] == start):
            if taken < kept:
                end, taken = chosen[taken], taken + 1
            else:
                end, due = forced[due, 1], due + 1
            is_new = True
            for other in range(first_here, count):
                is_new &= spans[other, 1] != end
            if is_new:
                if count == len(spans):
                    spans = grown(spans)
                spans[count, 0], spans[count, 1] = start, end
                count += 1
    return spans[:count]


WIDTHS = 12
"""Spans of this many tokens or more share an embedding of their width."""


@kernel
def _span_bags(
    spans: Ints, evidence: Evidence, first_width_row: int
) -> tuple[Ints, Ints, Floats, Ints, Ints, Floats]:
    covered = 2 * len(spans)
    for span in range(len(spans)):
        covered += spans[span, 1] - spans[span, 0]
    tokens, shares = np.empty(covered, np.int64), np.empty(covered, np.float32)
    rows = np.empty(len(spans) + 2 * len(evidence.starts), np.int64)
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
        while first < len(evidence.starts) and evidence.starts[first] < start:
            first += 1
        for match in range(first, len(evidence.starts)):
            if evidence.starts[match] > start:
                break
            if evidence.ends[match] == end:
                rows[count] = evidence.channels[match] * ROWS_PER_CHANNEL
                rows[count + 1] = rows[count] + 4 + evidence.grades[match]
                count += 2
        offsets[span + 1] = count
    weights = np.empty(count, np.float32)
    for place in range(count):
        weights[place] = 1.0
    return tokens, token_offsets, shares, rows[:count], offsets, weights


def span_bags(spans: Ints, evidence: Evidence, channels: int) -> tuple[Bags, Bags]:
    """For spans in order of start: three bags of tokens each (first, mean, last), and one bag of marks.

    The marks are the span's width and exact matches. Their table holds the channels' rows, then WIDTHS more.
    """
    parts = _span_bags(spans, evidence, channels * ROWS_PER_CHANNEL)
    return Bags(*parts[:3]), Bags(*parts[3:])
