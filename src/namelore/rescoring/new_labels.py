"""Weighing the matches of lists whose label the model does not output.

The model cannot say that a span has such a label. But it can say whether the span is used as a name, and of
what kind, and the list's profile tells whether its names are of that kind. No feature depends on the label,
so what each is worth was learnt once, from many labels that were treated as new.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Flags, Floats, Ints, find, kernel, offsets_of
from namelore.decode.candidates import Candidates
from namelore.decode.spans import span_codes
from namelore.features.layout import ALL_LOWER, describe_layout
from namelore.features.word_frequencies import WordFrequencies
from namelore.gazetteer.sampling import Sample
from namelore.rescoring.added_names import TEXT_FEATURES, AddedMatches, describe_text
from namelore.rescoring.adjustment import Adjuster, Evidence, adjust, likeliest, log_odds
from namelore.rescoring.list_profile import (
    AFTER,
    BEFORE,
    SUMMARY,
    TRAITS,
    Profile,
    WordKnowledge,
    describe_strings,
    profile_of,
    ranks_in,
    similarities,
    word_vectors,
)
from namelore.rescoring.namesakes import Score
from namelore.text.tokens import CASELESS, GLUED, LOWER, PARAGRAPH, TITLE, Tokens, run_keys, tokenise

PREFIX = "new_labels."
_SCORES, _MATCH, _NEIGHBOURS, _COMPANY = 8, 9, 13, 4
FEATURES = _SCORES + _MATCH + TEXT_FEATURES + _NEIGHBOURS + _COMPANY + 2 * TRAITS + SUMMARY
_FIRST_TRAIT = FEATURES - SUMMARY - 2 * TRAITS
SAME_CASE, SIMILARITIES = _SCORES, _FIRST_TRAIT + np.r_[:3, TRAITS : TRAITS + 3]
"""The features that tell whether a match is cased as its entry, and how like the list's names it is."""
_SIDES = np.array([-3, -2, -1, 0, 1, 2])
"""The neighbours of a span: three before its start, and three from its end."""
_NEARBY = 12
"""In tokens: how far another match of the list may be, and still be company."""


class NewLabelWeights(NamedTuple):
    probes: Floats
    """As in `WordKnowledge`."""
    hidden: Floats
    output: Floats
    """Those two are an `Adjuster`."""

    def to_arrays(self) -> dict[str, Array]:
        return {PREFIX + name: array for name, array in self._asdict().items()}


class NewLabelWeigher:
    def __init__(self, weights: NewLabelWeights, knowledge: WordKnowledge, score: Score) -> None:
        self.weights, self.knowledge, self.score = weights, knowledge, score
        self.profile = lru_cache(64)(self._profile)  # Most edits leave most samples as they were.

    def _profile(self, sample: Sample) -> Profile:
        names = tokenise([" ".join(name.split()) for name in sample.names])
        whole = np.c_[names.text_firsts[:-1], names.text_firsts[1:]]
        alone = self.score(names, names.gaps == PARAGRAPH, whole).of_spans(whole)
        return profile_of(names, alone, sample.size, self.knowledge)

    def fits(
        self,
        tokens: Tokens,
        opens_sentence: Flags,
        candidates: Candidates,
        added: AddedMatches,
        profile_of_label: Callable[[int], Profile],
    ) -> Floats:
        """The probability that each match is a name of its label, with the arguments of `describe_matches`.

        It leaves two things to the caller: a longer match around this one, and namesakes (`namesakes.py`).
        """
        features = describe_matches(
            tokens, opens_sentence, candidates, added, profile_of_label, self.knowledge
        )
        rows = np.arange(len(features))
        even = Candidates(added.spans(), np.full((len(rows), 1), 0.5, np.float32))
        adjusted = adjust(Evidence(even, rows, 0 * rows, features), Adjuster(*self.weights[1:]))
        return adjusted.probabilities[:, 0]


def new_label_weights_in(arrays: Mapping[str, Array]) -> NewLabelWeights | None:
    if f"{PREFIX}probes" not in arrays:
        return None
    return NewLabelWeights(*(arrays[PREFIX + name] for name in NewLabelWeights._fields))


def describe_matches(
    tokens: Tokens,
    opens_sentence: Flags,
    candidates: Candidates,
    added: AddedMatches,
    profile_of_label: Callable[[int], Profile],
    knowledge: WordKnowledge,
) -> Floats:
    """(match, FEATURES). The candidates are calibrated, have all the model's labels, and hold every match."""
    starts, ends, count = added.starts, added.ends, len(added.starts)
    layout = describe_layout(tokens.layout, tokens.ends - tokens.starts, tokens.cases)
    features = np.zeros((count, FEATURES), np.float32)
    widths = [_SCORES, _MATCH, TEXT_FEATURES, _NEIGHBOURS, _COMPANY, TRAITS, TRAITS]
    scores, match, text, neighbours, company, traits, ranks, summary = np.split(
        features, offsets_of(widths)[1:], 1
    )
    describe_text(
        text, np.arange(count)[:, None], added.spans(), tokens, opens_sentence, layout, knowledge.frequencies
    )
    match[:, 0], match[:, 1] = added.same_case, added.is_variant
    match[:, 2] = layout[starts, 1] == ALL_LOWER
    lacks_capital = ~added.same_case & (tokens.cases[starts] == LOWER)
    match[:, 3] = lacks_capital & (layout[starts, 1] != ALL_LOWER)
    paragraphs = np.cumsum(tokens.gaps == PARAGRAPH)
    capitals = np.bincount(paragraphs, (tokens.cases == TITLE) & ~opens_sentence)
    match[:, 4] = lacks_capital & (capitals[paragraphs[starts]] > 0)

    _, firsts, strings = np.unique(run_keys(tokens.forms, starts, ends), True, True)
    vectors, own_traits = describe_strings(tokens, starts[firsts], ends[firsts], knowledge)
    traits[:] = own_traits[strings]
    near, is_near = _neighbours(paragraphs, starts, ends)
    words, rows = word_vectors(tokens, near.ravel(), knowledge.subwords)
    rows, probed = rows.reshape(near.shape), words @ knowledge.probes
    _describe_neighbours(neighbours, tokens, near, is_near, knowledge.frequencies)
    neighbours[:, 8] = probed[rows[:, 2], BEFORE] * is_near[:, 2]
    neighbours[:, 9] = probed[rows[:, 3], AFTER] * is_near[:, 3]

    kinds = np.empty((count, candidates.probabilities.shape[1]), np.float32)
    for label in np.unique(added.labels).tolist():
        profile, own = profile_of_label(label), np.flatnonzero(added.labels == label)
        distinct, which = np.unique(strings[own], return_inverse=True)
        traits[own, :3] = similarities(vectors[distinct], profile.vectors)[which]
        ranks[own], summary[own], kinds[own] = ranks_in(profile, traits[own]), profile.summary, profile.labels
        distinct, which = np.unique(rows[own].ravel(), return_inverse=True)
        fits = 4 * (words[distinct] @ profile.centroid)[which].reshape(len(own), -1) * is_near[own]
        neighbours[own, 10:] = np.c_[fits[:, 2:4], fits.max(1)]
    _describe_scores(scores, added, kinds, *candidates, *likeliest(candidates.probabilities)[1:])
    _describe_other_labels(match[:, 5:], span_codes(starts, ends), np.c_[traits[:, 1:3], scores[:, 1]])
    texts = tokens.text_firsts.searchsorted(starts, "right")
    _describe_company(company, added, texts, strings, np.clip(1.5 - traits[:, 3], 0, 1))
    return features


def _neighbours(paragraphs: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Flags]:
    """The tokens at the _SIDES of each span, and whether they are in its paragraph."""
    wanted = np.where(_SIDES < 0, starts[:, None], ends[:, None]) + _SIDES
    near = np.clip(wanted, 0, len(paragraphs) - 1)
    return near, (near == wanted) & (paragraphs[near] == paragraphs[starts, None])


@kernel
def _describe_neighbours(
    features: Floats, tokens: Tokens, near: Ints, is_near: Flags, frequencies: WordFrequencies
) -> None:
    """Of the token before and the token after: is it missing, no word, how common, and not spaced?"""
    for match in range(len(near)):
        for side in range(2):
            token, own = near[match, 2 + side], features[match, 4 * side :]
            if is_near[match, 2 + side]:
                row = find(frequencies.keys, frequencies.buckets, tokens.keys[token])
                own[1] = tokens.cases[token] == CASELESS
                own[2] = frequencies.levels[row, 0] / 64 if row >= 0 else 0
                own[3] = tokens.gaps[token + 1 - side] == GLUED and tokens.cases[token] != CASELESS
            else:
                own[0] = 1


@kernel
def _describe_scores(
    features: Floats,
    added: AddedMatches,
    kinds: Floats,
    spans: Ints,
    probabilities: Floats,
    best: Floats,
    totals: Floats,
) -> None:
    """Whether the model takes the span for a name of the list's kind, or prefers one that overlaps it."""
    first = 0
    for match in range(len(kinds)):
        start, end, own = added.starts[match], added.ends[match], features[match]
        while spans[first, 1] <= start:
            first += 1
        for row in range(first, len(spans)):
            low, high, total = spans[row, 0], spans[row, 1], float(totals[row])
            if low >= end:
                break
            if high <= start:
                continue
            agreement = 0.0  # The Bhattacharyya coefficient.
            for label in range(kinds.shape[1]):
                agreement += np.sqrt(float(probabilities[row, label]) * kinds[match, label] / (total + 1e-6))
            if low == start and high == end:
                own[0], own[1], own[2] = (
                    log_odds(total),
                    (4 * agreement - 3) * total**0.5,
                    2 * total * agreement**2,
                )
                own[3] = 2 * best[row]
            elif low <= start and high >= end:
                own[4], own[5] = max(own[4], 2 * total), max(own[5], 2 * total * agreement**2)
            else:
                slot = 6 if low >= start and high <= end else 7
                own[slot] = max(own[slot], 2 * total)


@kernel
def _describe_other_labels(features: Floats, codes: Ints, fits: Floats) -> None:
    """Where a span is listed under several labels: how much worse it fits this list than the best one."""
    first = 0
    for match in range(len(codes)):
        first = first if codes[first] == codes[match] else match
        for other in range(first, match):
            for one, two in ((match, other), (other, match)):
                features[one, 0] = 1
                for fit in range(fits.shape[1]):
                    features[one, 1 + fit] = max(
                        features[one, 1 + fit], 2 * (fits[two, fit] - fits[one, fit])
                    )


@kernel
def _describe_company(
    features: Floats, added: AddedMatches, texts: Ints, strings: Ints, rarities: Floats
) -> None:
    """The other names of the list nearby, the rare ones above all: are they next to it, and better cased?"""
    for match in range(len(texts)):
        for other in range(match + 1, len(texts)):
            gap = added.starts[other] - added.ends[match]
            if gap > _NEARBY or texts[other] != texts[match]:
                break
            if gap >= 0 and added.labels[other] == added.labels[match] and strings[other] != strings[match]:
                for one, two in ((match, other), (other, match)):
                    features[one, 0] = min(features[one, 0] + rarities[two] / 2, 2)
                    features[one, 1] = max(features[one, 1], rarities[two] * (1 <= gap <= 2))
                    features[one, 2] = max(features[one, 2], 1.0 * (gap == 0))
                    is_cased = added.same_case[two] and not added.same_case[one]
                    features[one, 3] = max(features[one, 3], 1.0 * is_cased)
