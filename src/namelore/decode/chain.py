"""Inference in a chain of tags, of first or second order, over the allowed transitions only.

Every function takes a batch of sentences laid end to end:

    scores   (token, tag), log-potentials. Minus infinity forbids a tag.
    weights  one log-potential for each row of `chain.grams`.
    bounds   each sentence's first token, and at last the number of tokens.

A sentence begins as though tag 0 came before it, and may end on any tag. In a BIO chain tag 0 is O,
tag 1 + 2 * label is B and the next is I. A sentence's result never depends on the others.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Flags, Floats, Ints, grown, kernel, offsets_of, ranges
from namelore.decode.spans import Spans, span_codes

UNKNOWN = -1
"""In place of a gold tag: the token may have any."""
_LOWEST_LOG_POTENTIAL = -80.0
"""A tag further than this below its token's best is raised to it, so that its exponential is not 0."""


class Chain(NamedTuple):
    """A state is the last tag, or at second order the last two. Indexes are unsigned, which Numba prefers."""

    grams: Ints
    """(transition, order + 1): the tags of each allowed transition, sorted."""
    firsts: Array
    """Each state's first transition, and at last their number."""
    targets: Array
    """The state that each transition leads to."""
    tags: Array
    """Each state's last tag."""
    moves: Ints
    """(state, tag): the transition by which the tag follows the state, or -1."""


class Marginals(NamedTuple):
    """The log-partition, with its gradients by `scores` and by `weights`."""

    log_partitions: Array
    """One for each sentence."""
    tags: Floats
    """(token, tag): the probability of each tag."""
    transitions: Array
    """How often each transition is expected, over the whole batch."""


def make_chain(allowed: Flags, order: int) -> Chain:
    """`allowed[a, b]` says whether tag b may follow tag a. Tag 0 must be allowed after itself."""
    states = np.arange(len(allowed))[:, None] if order == 1 else np.argwhere(allowed)
    sources, following = np.nonzero(allowed[states[:, -1]])
    moves = np.full((len(states), len(allowed)), -1)
    moves[sources, following] = np.arange(len(sources))
    pairs = allowed.cumsum().reshape(allowed.shape) - 1
    targets = following if order == 1 else pairs[states[sources, -1], following]
    indexes = offsets_of(np.bincount(sources, minlength=len(states))), targets, states[:, -1]
    firsts, targets, tags = (each.astype(np.uint64) for each in indexes)
    return Chain(np.ascontiguousarray(np.c_[states[sources], following]), firsts, targets, tags, moves)


@cache
def bio_chain(labels: int, order: int = 1) -> Chain:
    """The chain of 2 * labels + 1 tags in which an I follows only the B or I of its label."""
    tags = np.arange(2 * labels + 1)
    label = (tags - 1) // 2
    return make_chain((tags == 0) | (tags % 2 == 1) | (label[:, None] == label), order)


def tags_of(spans: Spans, length: int, unknown: Flags | None = None) -> Ints:
    """BIO tags for spans that do not overlap, with UNKNOWN for the `unknown` tokens outside them."""
    tags = np.zeros(length, np.int64) if unknown is None else np.where(unknown, UNKNOWN, 0)
    tags[ranges(spans.starts, spans.ends)] = np.repeat(2 * spans.labels + 2, spans.ends - spans.starts)
    tags[spans.starts] -= 1
    return tags


def spans_of(tags: Ints) -> Spans:
    """The spans that a valid run of BIO tags marks."""
    starts = np.flatnonzero(tags & 1)
    breaks = np.r_[np.flatnonzero((tags & 1) | (tags == 0)), len(tags)]
    ends = breaks[breaks.searchsorted(starts, "right")]
    return Spans(starts, ends, tags[starts] // 2, np.ones(len(starts), np.float32))


def marginals(chain: Chain, scores: Array, weights: Array, bounds: Ints) -> Marginals:
    """Forward-backward."""
    potentials, maxima = _potentials(scores)
    return Marginals(*_marginals(chain, potentials, maxima, np.exp(weights, dtype=np.float64), bounds))


def loss(chain: Chain, scores: Array, weights: Array, bounds: Ints, gold: Ints) -> Marginals:
    """Each sentence's negative log-likelihood under a BIO chain, with the gradients of their sum.

    The likelihood sums over the tags of UNKNOWN tokens, which never lengthen a gold span.
    """
    free = marginals(chain, scores, weights, bounds)
    scores = np.ascontiguousarray(scores, np.float32)
    if gold.min(initial=0) != UNKNOWN:
        _subtract_path(chain, scores, weights.astype(np.float64), bounds, gold, *free)
        return free
    return Marginals(
        *map(np.subtract, free, marginals(chain, _constrain_to_gold(scores, gold), weights, bounds))
    )


def viterbi(chain: Chain, scores: Array, weights: Array, bounds: Ints) -> Ints:
    """The tags of each sentence's best path."""
    return _viterbi(chain, np.ascontiguousarray(scores, np.float32), weights.astype(np.float64), bounds)


def span_marginals(
    chain: Chain, scores: Array, weights: Array, bounds: Ints, floor: float, asked: Ints
) -> tuple[Ints, Floats]:
    """Under a BIO chain, the exact probability that a span is a whole name of each label.

    Return rows of (start, end), sorted, and probabilities as (span, label). The spans are those that reach
    the probability `floor`, and the `asked` ones: rows of (start, end), in order of start.
    """
    factors = np.exp(weights, dtype=np.float64)
    rows = _span_marginals(chain, _potentials(scores)[0], factors, bounds, floor, np.ascontiguousarray(asked))
    return rows[:, :2].copy(), rows[:, 2:].view(np.float64).astype(np.float32)


def path_marginals(
    chain: Chain, scores: Array, weights: Array, bounds: Ints, asked: Ints
) -> tuple[Ints, Floats, Flags]:
    """`span_marginals` of the Viterbi path's spans and the `asked` ones, and which (span, label) it has."""
    best = spans_of(viterbi(chain, scores, weights, bounds))
    wanted = np.unique(np.r_[np.c_[best.starts, best.ends], asked], axis=0)
    spans, probabilities = span_marginals(chain, scores, weights, bounds, np.inf, wanted)
    is_best = np.zeros(probabilities.shape, np.bool_)
    is_best[span_codes(*spans.T).searchsorted(span_codes(best.starts, best.ends)), best.labels] = True
    return spans, probabilities, is_best


def _potentials(scores: Array) -> tuple[Floats, Floats]:
    """The exponentials of the scores less each token's best, and that best."""
    lowered, maxima = _subtract_maxima(np.ascontiguousarray(scores, np.float32))
    return np.exp(lowered, out=lowered), maxima


@kernel
def _subtract_maxima(scores: Floats) -> tuple[Floats, Floats]:
    lowered, maxima = np.empty_like(scores), np.empty(len(scores), np.float32)
    for token in range(len(scores)):
        maximum = scores[token, 0]
        for tag in range(scores.shape[1]):
            maximum = max(maximum, scores[token, tag])
        maxima[token] = maximum
        for tag in range(scores.shape[1]):
            lowered[token, tag] = scores[token, tag] - maximum
    flat = lowered.reshape(-1)
    for at in range(len(flat)):
        flat[at] = (
            np.float32(_LOWEST_LOG_POTENTIAL)
            if (flat[at] < _LOWEST_LOG_POTENTIAL) & (flat[at] > -np.inf)
            else flat[at]
        )
    return lowered, maxima


@kernel
def _subtract_path(
    chain: Chain,
    scores: Floats,
    weights: Array,
    bounds: Ints,
    path: Ints,
    logs: Array,
    tags: Floats,
    counts: Array,
) -> None:
    """Subtract the gold path's score and counts from the fields of Marginals, in place."""
    for sentence in range(len(logs)):
        state = np.int64(0)
        for token in range(bounds[sentence], bounds[sentence + 1]):
            move = chain.moves[state, path[token]]
            logs[sentence] -= scores[token, path[token]] + weights[move]
            tags[token, path[token]] -= 1
            counts[move] -= 1
            state = np.int64(chain.targets[move])


@kernel
def _constrain_to_gold(scores: Floats, gold: Ints) -> Floats:
    held = np.full_like(scores, -np.inf)
    for token, tag in enumerate(gold):
        if tag != UNKNOWN:
            held[token, tag] = scores[token, tag]
            continue
        for free in range(scores.shape[1]):
            if free == 0 or free % 2 or gold[token - 1] == UNKNOWN:
                held[token, free] = scores[token, free]
    return held


@kernel
def _longest(bounds: Ints) -> int:
    longest = 0
    for sentence in range(len(bounds) - 1):
        longest = max(longest, bounds[sentence + 1] - bounds[sentence])
    return longest


@kernel
def _forward_backward(
    chain: Chain, potentials: Floats, factors: Array, alpha: Array, beta: Array, scales: Array
) -> None:
    """Scaled forward and backward sums of one sentence. Row t is the state after t tokens.

    alpha * beta is a state's probability, and the scales multiply to the inverse of the partition.
    """
    _, firsts, targets, tags, _ = chain
    length, states = len(potentials), len(tags)
    alpha[: length + 1] = 0
    alpha[0, 0] = 1
    for token in range(length):
        for state in range(states):
            mass = alpha[token, state]
            if mass:
                for move in range(firsts[state], firsts[state + 1]):
                    alpha[token + 1, targets[move]] += mass * factors[move]
        total = 0.0
        for state in range(states):
            alpha[token + 1, state] *= potentials[token, tags[state]]
            total += alpha[token + 1, state]
        scales[token] = scale = 1 / total
        for state in range(states):
            alpha[token + 1, state] *= scale
    beta[length] = 1
    ahead = beta[-1]
    for token in range(length - 1, 0, -1):
        for state in range(states):
            ahead[state] = beta[token + 1, state] * potentials[token, tags[state]] * scales[token]
        for state in range(states):
            total = 0.0
            if alpha[token, state]:
                for move in range(firsts[state], firsts[state + 1]):
                    total += factors[move] * ahead[targets[move]]
            beta[token, state] = total


@kernel
def _buffers(chain: Chain, bounds: Ints) -> tuple[Array, Array, Array]:
    """Alpha, beta and scales for `_forward_backward`, which uses beta's last row as scratch space."""
    shape = _longest(bounds) + 2, len(chain.tags)
    return np.empty(shape), np.empty(shape), np.empty(shape[0])


@kernel
def _marginals(
    chain: Chain, potentials: Floats, maxima: Floats, factors: Array, bounds: Ints
) -> tuple[Array, Floats, Array]:
    _, firsts, targets, tags, _ = chain
    logs, probabilities, counts = np.zeros(len(bounds) - 1), np.zeros_like(potentials), np.zeros(len(factors))
    alpha, beta, scales = _buffers(chain, bounds)
    ahead = np.empty(len(tags))
    for sentence in range(len(logs)):
        first, beyond = bounds[sentence], bounds[sentence + 1]
        _forward_backward(chain, potentials[first:beyond], factors, alpha, beta, scales)
        for at, token in enumerate(range(first, beyond)):
            logs[sentence] += maxima[token] - np.log(scales[at])
            for state in range(len(tags)):
                probabilities[token, tags[state]] += alpha[at + 1, state] * beta[at + 1, state]
                ahead[state] = beta[at + 1, state] * potentials[token, tags[state]] * scales[at]
            for state in range(len(tags)):
                mass = alpha[at, state]
                if mass:
                    for move in range(firsts[state], firsts[state + 1]):
                        counts[move] += mass * ahead[targets[move]]
    for move in range(len(counts)):
        counts[move] *= factors[move]
    return logs, probabilities, counts


@kernel
def _span_marginals(
    chain: Chain, potentials: Floats, factors: Array, bounds: Ints, floor: float, asked: Ints
) -> Ints:
    """Rows of start, end and the bits of each label's probability.

    A name's probability is that of reaching its last token, less that of reaching the next.
    """
    _, _, targets, tags, moves = chain
    labels = potentials.shape[1] // 2
    b_states = np.array([state for state in range(len(tags)) if tags[state] & 1])
    rows = np.empty((len(potentials) // 8 + 2, 2 + labels), np.int64)
    alpha, beta, scales = _buffers(chain, bounds)
    # For each label: the probability of the name so far, and the forward sum and state of its next token.
    reached, mass, place = np.empty(labels), np.empty(labels), np.zeros(labels, np.int64)
    probabilities = np.empty(labels)
    bits = probabilities.view(np.int64)
    count = next_asked = 0
    for sentence in range(len(bounds) - 1):
        first, beyond = bounds[sentence], bounds[sentence + 1]
        if floor > 1 and (next_asked == len(asked) or asked[next_asked, 0] >= beyond):
            continue
        _forward_backward(chain, potentials[first:beyond], factors, alpha, beta, scales)
        for start in range(first, beyond):
            own, furthest, at, alive = next_asked, 0, start - first + 1, 0.0
            while next_asked < len(asked) and asked[next_asked, 0] == start:
                furthest, next_asked = max(furthest, asked[next_asked, 1]), next_asked + 1
            for state in b_states:
                alive += alpha[at, state] * beta[at, state]
            if alive < floor and not furthest:
                continue
            reached[:] = mass[:] = 0
            for state in b_states:
                begun = np.int64(tags[state]) // 2
                move = moves[state, 2 * begun + 2]
                reached[begun] += alpha[at, state] * beta[at, state]
                mass[begun] += alpha[at, state] * factors[move]
                place[begun] = targets[move]
            end = start
            while end < furthest or (alive >= floor and end < beyond):
                end += 1
                alive, is_wanted = 0.0, False
                for label in range(labels):
                    further, inside = 0.0, 2 * label + 2
                    if end < beyond:
                        mass[label] *= potentials[end, inside] * scales[end - first]
                        further = mass[label] * beta[end - first + 1, place[label]]
                        move = moves[place[label], inside]
                        mass[label], place[label] = mass[label] * factors[move], targets[move]
                    probabilities[label], reached[label] = max(reached[label] - further, 0.0), further
                    alive, is_wanted = max(alive, further), is_wanted or probabilities[label] >= floor
                for other in range(own, next_asked):
                    is_wanted |= asked[other, 1] == end
                if is_wanted:
                    if count == len(rows):
                        rows = grown(rows)
                    rows[count, 0], rows[count, 1] = start, end
                    for label in range(labels):
                        rows[count, 2 + label] = bits[label]
                    count += 1
    return rows[:count]


@kernel
def _viterbi(chain: Chain, scores: Floats, weights: Array, bounds: Ints) -> Ints:
    _, firsts, targets, tags, _ = chain
    path = np.empty(len(scores), np.int64)
    back = np.zeros((_longest(bounds), len(tags)), np.int32)
    best, ahead = np.empty(len(tags)), np.empty(len(tags))
    for sentence in range(len(bounds) - 1):
        first, beyond = bounds[sentence], bounds[sentence + 1]
        best[:], best[0] = -np.inf, 0
        for at, token in enumerate(range(first, beyond)):
            ahead[:] = -np.inf
            for state in range(len(tags)):
                for move in range(firsts[state], firsts[state + 1]):
                    if best[state] + weights[move] > ahead[targets[move]]:
                        ahead[targets[move]], back[at, targets[move]] = best[state] + weights[move], state
            for state in range(len(tags)):
                best[state] = ahead[state] + scores[token, tags[state]]
        state = int(best.argmax())
        for token in range(beyond - 1, first - 1, -1):
            path[token], state = tags[state], back[token - first, state]
    return path
