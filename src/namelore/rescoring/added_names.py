"""What the names that a user added after training say about the candidates on and around their matches."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Flags, Floats, Ints, grown, kernel
from namelore.decode.candidates import Candidates
from namelore.decode.spans import span_codes
from namelore.features.layout import ORDINARY
from namelore.features.matches import MatchFeatures
from namelore.features.word_frequencies import WordFrequencies, commonness
from namelore.gazetteer.matching import Matches
from namelore.rescoring.adjustment import Evidence, likeliest, log_odds
from namelore.text.tokens import CASELESS, LOWER, SPACE, TITLE, Tokens

FEATURES, TEXT_FEATURES = 26, 11
_RIVAL_FLOOR = 0.03
"""An unlisted candidate below this is not worth weighing against a match."""


class AddedMatches(NamedTuple):
    """In order of start and then end, with one for each span and label."""

    starts: Ints
    ends: Ints
    labels: Ints
    same_case: Flags
    is_variant: Flags
    """Whether the text spells the name in another way than its entry."""
    list_sizes: Ints
    """Of the smallest list that has the name. A match in a huge list is less of a surprise."""

    def spans(self) -> Ints:
        return np.stack([self.starts, self.ends], 1)


def added_matches(
    matches: Matches, labels: Ints, sizes: Ints, known: MatchFeatures | None = None
) -> AddedMatches | None:
    """The matches of the sources that have a label, if there are any. `labels` and `sizes` are by source.

    A match says nothing new where a list from training has it under that label. Those are the `known` ones,
    each with the number of its label, or -1, for a channel.
    """
    own = np.flatnonzero(labels[matches.sources] >= 0)
    count = int(max(labels.max(initial=0), known.channels.max(initial=0) if known else 0)) + 2
    codes = span_codes(matches.starts[own], matches.ends[own]) * count + labels[matches.sources[own]]
    if known and len(known.starts):
        is_new = np.isin(codes, span_codes(known.starts, known.ends) * count + known.channels, invert=True)
        own, codes = own[is_new], codes[is_new]
    if not len(own):
        return None
    order = np.lexsort(
        (sizes[matches.sources[own]], -matches.same_case[own], matches.variants[own] > 0, codes)
    )
    own = own[order[np.diff(codes[order], prepend=-1) > 0]]
    sources = matches.sources[own]
    is_variant = matches.variants[own] > 0
    return AddedMatches(
        matches.starts[own],
        matches.ends[own],
        labels[sources],
        matches.same_case[own] > 0,
        is_variant,
        sizes[sources],
    )


def list_evidence(
    tokens: Tokens,
    opens_sentence: Flags,
    layout: Array,
    candidates: Candidates,
    added: AddedMatches,
    is_shown: Flags | None,
    frequencies: WordFrequencies,
    capital_shares: Floats,
) -> Evidence:
    """The pairs are each match with its label, and each candidate that overlaps a match with its likeliest.

    Every match must be among the candidates. `layout` is from `describe_layout`, and `capital_shares` has
    the share of each label's training names that began with a capital. A label that is not shown is in no
    pair, but it still tells that a span is used as a name.
    """
    _, best, total = likeliest(candidates.probabilities)
    spans, probabilities = candidates = candidates.restricted(is_shown)
    pairs = _pairs(spans, *likeliest(probabilities)[:2], added)
    features = np.empty((len(pairs), FEATURES), np.float32)
    _describe_scores(features, pairs, spans, probabilities, best, total, capital_shares)
    _describe_matches(features[:, 6:], pairs, spans, added)
    describe_text(features[:, -TEXT_FEATURES:], pairs, spans, tokens, opens_sentence, layout, frequencies)
    return Evidence(candidates, pairs[:, 0].copy(), pairs[:, 1].copy(), features)


@kernel
def _pairs(spans: Ints, labels: Ints, best: Floats, added: AddedMatches) -> Ints:
    """Rows of (candidate, label, first, beyond): the matches that overlap the candidate lie in that range."""
    pairs, count, first = np.empty((2 * len(added.starts) + 2, 4), np.int64), 0, 0
    for row in range(len(spans)):
        start, end = spans[row, 0], spans[row, 1]
        while first < len(added.starts) and added.ends[first] <= start:
            first += 1
        beyond = first
        while beyond < len(added.starts) and added.starts[beyond] < end:
            beyond += 1
        wants_own = beyond > first and best[row] >= _RIVAL_FLOOR
        for match in range(first, beyond + 1):
            is_listed = match < beyond and added.starts[match] == start and added.ends[match] == end
            if is_listed or (match == beyond and wants_own):
                label = added.labels[match] if is_listed else labels[row]
                wants_own = wants_own and label != labels[row]
                pairs = grown(pairs) if count == len(pairs) else pairs
                pairs[count, 0], pairs[count, 1], pairs[count, 2], pairs[count, 3] = row, label, first, beyond
                count += 1
    return pairs[:count]


@kernel
def _describe_scores(
    features: Floats,
    pairs: Ints,
    spans: Ints,
    probabilities: Floats,
    best: Floats,
    total: Floats,
    shares: Floats,
) -> None:
    """What the network made of the span, and of the best candidates around, inside and across it."""
    first = 0
    for pair in range(len(pairs)):
        row, label, own = pairs[pair, 0], pairs[pair, 1], features[pair]
        start, end = spans[row, 0], spans[row, 1]
        own[0], own[1], own[2] = log_odds(probabilities[row, label]), log_odds(total[row]), shares[label]
        own[3] = own[4] = own[5] = 0
        while spans[first, 1] <= start:
            first += 1
        for other in range(first, len(spans)):
            low, high = spans[other, 0], spans[other, 1]
            if low >= end:
                break
            if other != row and high > start:
                slot = 3 if low <= start and high >= end else 4 if low >= start and high <= end else 5
                own[slot] = max(own[slot], 2 * best[other])


@kernel
def _describe_matches(features: Floats, pairs: Ints, spans: Ints, added: AddedMatches) -> None:
    """Whether and how the pair is listed, and which other matches it meets."""
    for pair in range(len(pairs)):
        label, own = pairs[pair, 1], features[pair]
        start, end = spans[pairs[pair, 0], 0], spans[pairs[pair, 0], 1]
        for slot in range(9):
            own[slot] = 0
        size = 1e7
        for match in range(pairs[pair, 2], pairs[pair, 3]):
            low, high, same_label = added.starts[match], added.ends[match], added.labels[match] == label
            if low == start and high == end and same_label:
                own[0], own[1], own[2] = 1, added.same_case[match], added.is_variant[match]
                size = float(added.list_sizes[match])
            elif high > start:
                size = size if own[0] else min(size, float(added.list_sizes[match]))
                is_around, is_inside = low <= start and high >= end, low >= start and high <= end
                slot = 3 if is_around and is_inside else 4 if is_around else 5 if is_inside else 6
                own[slot] = max(own[slot], 1.0 if added.same_case[match] else 0.5)
                own[7] = 1 if same_label else own[7]
        own[8] = np.log10(min(max(size, 100.0), 1e6)) - 4


@kernel
def describe_text(
    features: Floats,
    pairs: Ints,
    spans: Ints,
    tokens: Tokens,
    opens_sentence: Flags,
    layout: Array,
    frequencies: WordFrequencies,
) -> None:
    """The span's size, how common its words are, and what its capitals are worth where it stands."""
    cases = tokens.cases
    for pair in range(len(pairs)):
        start, end, own = spans[pairs[pair, 0], 0], spans[pairs[pair, 0], 1], features[pair]
        own[0], own[1] = min(end - start, 4) - 1, np.log(tokens.ends[end - 1] - tokens.starts[start]) - 2
        own[2], own[3], own[4] = commonness(tokens.keys, start, end, frequencies)
        own[5], own[6] = cases[start] == LOWER, cases[start] > TITLE
        own[7] = cases[end - 1] == LOWER or (cases[start] == CASELESS and end == start + 1)
        own[8], own[9] = opens_sentence[start], layout[start, 1] != ORDINARY
        follows_capital = (
            layout[start, 0] == SPACE and cases[start - 1] > LOWER and not opens_sentence[start - 1]
        )
        precedes_capital = end < len(cases) and layout[end, 0] == SPACE and cases[end] > LOWER
        own[10] = follows_capital * 1 + precedes_capital * 1
