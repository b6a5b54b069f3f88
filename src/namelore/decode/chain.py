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
_FAINTEST = -80.0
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
    """(token, tag): the chance of each tag."""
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
    potentials, peaks = _potentials(scores)
    return Marginals(*_marginals(chain, potentials, peaks, np.exp(weights, dtype=np.float64), bounds))


def loss(chain: Chain, scores: Array, weights: Array, bounds: Ints, gold: Ints) -> Marginals:
    """Each sentence's negative log-likelihood under a BIO chain, with the gradients of their sum.

    The likelihood sums over the tags of UNKNOWN tokens, which never lengthen a gold span.
    """
    free = marginals(chain, scores, weights, bounds)
    scores = np.ascontiguousarray(scores, np.float32)
    if gold.min(initial=0) != UNKNOWN:
        _subtract_path(chain, scores, weights.astype(np.float64), bounds, gold, *free)
        return free
    return Marginals(*map(np.subtract, free, marginals(chain, _held_to(scores, gold), weights, bounds)))


def viterbi(chain: Chain, scores: Array, weights: Array, bounds: Ints) -> Ints:
    """The tags of each sentence's best path."""
    return _viterbi(chain, np.ascontiguousarray(scores, np.float32), weights.astype(np.float64), bounds)


def span_marginals(
    chain: Chain, scores: Array, weights: Array, bounds: Ints, floor: float, asked: Ints
) -> tuple[Ints, Floats]:
    """Under a BIO chain, the exact chance that a span is a whole name of each label.

    Return rows of (start, end), sorted, and chances as (span, label). The spans are those with a chance of
    `floor` or more, and the `asked` ones: rows of (start, end), in order of start.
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
    lowered, peaks = _lowered(np.ascontiguousarray(scores, np.float32))
    return np.exp(lowered, out=lowered), peaks


@kernel
def _lowered(scores: Floats) -> tuple[Floats, Floats]:
    lowered, peaks = np.empty_like(scores), np.empty(len(scores), np.float32)
    for token in range(len(scores)):
        peak = scores[token, 0]
        for tag in range(scores.shape[1]):
            peak = max(peak, scores[token, tag])
        peaks[token] = peak
        for tag in range(scores.shape[1]):
            lowered[token, tag] = scores[token, tag] - peak
    flat = lowered.reshape(-1)
    for at in range(len(flat)):
        flat[at] = np.float32(_FAINTEST) if (flat[at] < _FAINTEST) & (flat[at] > -np.inf) else flat[at]
    return lowered, peaks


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
    """Take from the fields of Marginals what they would be if there were only this path."""
    for sentence in range(len(logs)):
        state = np.int64(0)
        for token in range(bounds[sentence], bounds[sentence + 1]):
            move = chain.moves[state, path[token]]
            logs[sentence] -= scores[token, path[token]] + weights[move]
            tags[token, path[token]] -= 1
            counts[move] -= 1
            state = np.int64(chain.targets[move])


@kernel
def _held_to(scores: Floats, gold: Ints) -> Floats:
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
def _sweep(
    chain: Chain, potentials: Floats, factors: Array, alpha: Array, beta: Array, scales: Array
) -> None:
    """Scaled forward and backward sums of one sentence. Row t is the state after t tokens.

    alpha * beta is a state's chance, and the scales multiply to the inverse of the partition.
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
    """For `_sweep`, which takes the last row of beta for its own use."""
    shape = _longest(bounds) + 2, len(chain.tags)
    return np.empty(shape), np.empty(shape), np.empty(shape[0])


@kernel
def _marginals(
    chain: Chain, potentials: Floats, peaks: Floats, factors: Array, bounds: Ints
) -> tuple[Array, Floats, Array]:
    _, firsts, targets, tags, _ = chain
    logs, chances, counts = np.zeros(len(bounds) - 1), np.zeros_like(potentials), np.zeros(len(factors))
    alpha, beta, scales = _buffers(chain, bounds)
    ahead = np.empty(len(tags))
    for sentence in range(len(logs)):
        first, beyond = bounds[sentence], bounds[sentence + 1]
        _sweep(chain, potentials[first:beyond], factors, alpha, beta, scales)
        for at, token in enumerate(range(first, beyond)):
            logs[sentence] += peaks[token] - np.log(scales[at])
            for state in range(len(tags)):
                chances[token, tags[state]] += alpha[at + 1, state] * beta[at + 1, state]
                ahead[state] = beta[at + 1, state] * potentials[token, tags[state]] * scales[at]
            for state in range(len(tags)):
                mass = alpha[at, state]
                if mass:
                    for move in range(firsts[state], firsts[state + 1]):
                        counts[move] += mass * ahead[targets[move]]
    for move in range(len(counts)):
        counts[move] *= factors[move]
    return logs, chances, counts


@kernel
def _span_marginals(
    chain: Chain, potentials: Floats, factors: Array, bounds: Ints, floor: float, asked: Ints
) -> Ints:
    """Rows of start, end and the bits of each label's chance.

    A name's chance is that of reaching its last token, less that of reaching the next.
    """
    _, _, targets, tags, moves = chain
    labels = potentials.shape[1] // 2
    beginners = np.array([state for state in range(len(tags)) if tags[state] & 1])
    rows = np.empty((len(potentials) // 8 + 2, 2 + labels), np.int64)
    alpha, beta, scales = _buffers(chain, bounds)
    # For each label: the chance of the name so far, and the forward sum and state of its next token.
    reached, mass, place = np.empty(labels), np.empty(labels), np.zeros(labels, np.int64)
    chances = np.empty(labels)
    bits = chances.view(np.int64)
    count = question = 0
    for sentence in range(len(bounds) - 1):
        first, beyond = bounds[sentence], bounds[sentence + 1]
        if floor > 1 and (question == len(asked) or asked[question, 0] >= beyond):
            continue
        _sweep(chain, potentials[first:beyond], factors, alpha, beta, scales)
        for start in range(first, beyond):
            own, furthest, at, alive = question, 0, start - first + 1, 0.0
            while question < len(asked) and asked[question, 0] == start:
                furthest, question = max(furthest, asked[question, 1]), question + 1
            for state in beginners:
                alive += alpha[at, state] * beta[at, state]
            if alive < floor and not furthest:
                continue
            reached[:] = mass[:] = 0
            for state in beginners:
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
                    chances[label], reached[label] = max(reached[label] - further, 0.0), further
                    alive, is_wanted = max(alive, further), is_wanted or chances[label] >= floor
                for other in range(own, question):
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
