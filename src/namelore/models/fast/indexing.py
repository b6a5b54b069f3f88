"""The index arrays that join the network's three parts, for training and tagging alike.

Tokens of many paragraphs lie in one flat run. One more row after them, the edge, stands in for every
neighbour beyond a paragraph, so that no paragraph can see another. Everywhere, `opens` flags each
paragraph's first token.
"""

import numpy as np

from namelore.core.kernels import Array, Flags, Floats, Ints, grown, kernel, prefetch, widen
from namelore.features.bags import Bags
from namelore.features.layout import GAPS, ORDINARY, TOKEN_LAYOUT_ROWS
from namelore.features.matches import ROWS_PER_CHANNEL, MatchFeatures, grade_row, position_row, positions
from namelore.text.tokens import PARAGRAPH, SPACE

EDGE_WORD = 0
"""The word number that stands for the edge of a paragraph."""
GATE_BIAS = -1.0
"""The first number of a token's input, plus this, is the log-odds that the token is in a name."""
MOST_ENDS = 6
WIDTHS = 12
"""Spans of this many tokens or more share an embedding of their width."""
_AHEAD = 96
"""How early the gate prefetches a row, in rows."""


@kernel
def _token_bags(
    words: Ints, layout: Array, matches: MatchFeatures, first_layout_row: int, window: int
) -> tuple[Ints, Ints, Floats]:
    length, first_word_row = len(words), first_layout_row + TOKEN_LAYOUT_ROWS
    covered, free = positions(matches, length, 0), np.zeros(length, np.int64)
    for at in range(len(covered)):
        free[covered[at, 0]] += 2
    rows, offsets = (
        np.empty(length * (window + 3) + 2 * len(covered), np.int64),
        np.zeros(length + 2, np.int64),
    )
    start = end = count = 0
    for token in range(length):
        if token == end:
            start, end = token, token + 1
            while end < length and layout[end, 0] != PARAGRAPH:
                end += 1
        for place in range(window):
            other = token + place - window // 2
            rows[count + place] = (
                first_word_row + (words[other] if start <= other < end else EDGE_WORD) * window + place
            )
        count += window
        before, after = (
            widen(layout[token, 0]),
            widen(layout[token + 1, 0]) if token + 1 < length else PARAGRAPH,
        )
        rows[count] = first_layout_row + before
        count += before != SPACE
        rows[count] = first_layout_row + GAPS + after
        count += after != SPACE
        rows[count] = first_layout_row + 2 * GAPS + widen(layout[token, 1])
        count += layout[token, 1] != ORDINARY
        count, free[token] = count + free[token], count
        offsets[token + 1] = count
    offsets[length + 1] = count
    for at in range(len(covered)):
        token, match = covered[at, 0], covered[at, 1]
        rows[free[token]] = position_row(matches.channels[match], covered[at, 2])
        rows[free[token] + 1] = grade_row(matches.channels[match], matches.grades[match])
        free[token] += 2
    return rows[:count], offsets, np.ones(count, np.float32)


def token_bags(words: Ints, layout: Array, matches: MatchFeatures, channels: int, window: int) -> Bags:
    """Each token's input, and an empty one for the edge: rows for the words of its window, its layout and
    the matches over it.

    The table holds the embeddings of matches and of layout, and then `window` rows for each word: one for
    each place in the window. `layout` is from `describe_layout`.
    """
    return Bags(*_token_bags(words, layout, matches, channels * ROWS_PER_CHANNEL, window))


@kernel
def gate(table: Floats, bags: Bags, opens: Flags, forced: Ints, floor: float) -> Flags:
    """Which tokens the layers work on, and at last the edge, on which they always do.

    Those are the tokens whose log-odds of being in a name reach `floor`, any one or two between such
    tokens, and the tokens of the `forced` spans.
    """
    is_active, last = np.zeros(len(opens) + 1, np.bool_), -9
    for token in range(len(opens)):
        score, last = GATE_BIAS, -9 if opens[token] else last
        for place in range(bags.offsets[token], bags.offsets[token + 1]):
            prefetch(table, bags.rows[min(place + _AHEAD, len(bags.rows) - 1)] * table.shape[1])
            score += table[bags.rows[place], 0]
        if score >= floor:
            for own in range(last + 1 if token - last <= 3 else token, token + 1):
                is_active[own] = True
            last = token
    for span in range(len(forced)):
        for token in range(max(forced[span, 0], 0), min(forced[span, 1], len(opens))):
            is_active[token] = True
    is_active[-1] = True
    return is_active


@kernel
def neighbours(opens: Flags, is_active: Flags, distances: Ints) -> tuple[Ints, Ints, Ints]:
    """Lay out the states that the layers need: the active tokens, the edge, and the other tokens they read.

    Returns the token in each row, the row of each token or -1, and for each distance what each active row
    reads from the states, seen as a table of thirds of rows: the first third of its left neighbour, its
    own second, and the last of its right neighbour.
    """
    edge, active = len(opens), 0
    tokens, rows = np.empty(edge + 2, np.int64), np.full(edge + 1, -1, np.int64)
    for token in range(edge + 1):
        if is_active[token]:
            tokens[active], rows[token] = token, active
            active += 1
    found, count = np.empty((len(distances), 3 * active), np.int64), active + 1
    tokens[active] = edge  # So that there is always a row that is not active.
    start = end = 0
    for token in range(edge + 1):
        if token == end:
            start, end = token, token + 1
            while end < edge and not opens[end]:
                end += 1
        for layer in range(len(distances) if is_active[token] else 0):
            for third in range(3):
                other = token + (third - 1) * distances[layer]
                other = other if start <= other < end else edge
                if rows[other] < 0:
                    tokens[count], rows[other] = other, count
                    count += 1
                found[layer, 3 * rows[token] + third] = 3 * rows[other] + third
    return tokens[:count], rows, found


@kernel
def spread_edges(edges: Floats, tokens: Ints, length: int) -> Floats:
    """The active rows' probabilities of starting, ending and continuing a name, by token. Others get 0."""
    spread = np.zeros((length, 3), np.float32)
    for row in range(len(edges) - 1):
        for kind in range(3):
            spread[tokens[row], kind] = edges[row, kind]
    return spread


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
def discount_unproposed(probabilities: Floats, spans: Ints, edges: Floats, floor: float) -> None:
    """Scale down the probabilities of forced spans, by how far their proposal score is below `floor`.

    The classifier learns almost only from proposed spans, so it is too sure of others.
    """
    for span in range(len(spans)):
        start, end, continuing = spans[span, 0], spans[span, 1], 1.0
        for token in range(start, end - 1):
            continuing = min(continuing, float(edges[token, 2]))
        factor = min(float(edges[start, 0]) * continuing * float(edges[end - 1, 1]) / floor, 1.0)
        for label in range(probabilities.shape[1]):
            probabilities[span, label] *= factor


@kernel
def _span_bags(
    spans: Ints, state_rows: Ints, layout: Array, matches: MatchFeatures, first_width_row: int
) -> tuple[Ints, Ints, Floats, Ints, Ints, Floats]:
    covered = 2 * len(spans)
    for span in range(len(spans)):
        covered += spans[span, 1] - spans[span, 0]
    tokens, shares = np.empty(covered, np.int64), np.empty(covered, np.float32)
    rows = np.empty(covered + 2 * len(matches.starts), np.int64)
    token_offsets, offsets = np.zeros(3 * len(spans) + 1, np.int64), np.zeros(len(spans) + 1, np.int64)
    count = first = 0
    for span in range(len(spans)):
        start, end = spans[span, 0], spans[span, 1]
        at = token_offsets[3 * span]
        for part, (low, high) in enumerate(((start, start + 1), (start, end), (end - 1, end))):
            for token in range(low, high):
                tokens[at], shares[at] = state_rows[token], 1 / (high - low)
                at += 1
            token_offsets[3 * span + part + 1] = at
        rows[count] = first_width_row + min(end - start, WIDTHS) - 1
        count += 1
        for token in range(start, end + 1):
            gap = widen(layout[token, 0]) if token < len(layout) else PARAGRAPH
            if gap != SPACE:
                rows[count] = (
                    first_width_row
                    + WIDTHS
                    + GAPS * (0 if token == start else 1 if token == end else 2)
                    + gap
                )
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


def span_bags(
    spans: Ints, state_rows: Ints, layout: Array, matches: MatchFeatures, channels: int
) -> tuple[Bags, Bags]:
    """For spans in order of start: three bags of states each (first, mean, last), and a bag of embeddings.

    Those are of its exact matches, its width and its layout, in which order their table has them.
    """
    parts = _span_bags(spans, state_rows, layout, matches, channels * ROWS_PER_CHANNEL)
    return Bags(*parts[:3]), Bags(*parts[3:])
