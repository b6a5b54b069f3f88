"""The match stage: every place where a listed name occurs, and ways to ask which spans are matched."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Flags, Floats, Ints, grown, kernel
from namelore.decode.spans import Spans, span_codes
from namelore.gazetteer.matching import Matches
from namelore.gazetteer.variant_matching import RESPELT
from namelore.pipeline.lookup import without_ordinary_words
from namelore.pipeline.policies import EVERY_LABEL, ListPolicies
from namelore.text.loose import LooseTokens, legal_form_end, loosen
from namelore.text.tokens import LOWER, Tokens


class ListMatches(NamedTuple):
    """A batch's matches, with the policies of the lists that they come from."""

    matches: Matches
    policies: ListPolicies
    scores: Floats | None = None
    """Once matches under new labels have been weighed: their probabilities, and 1 for the other matches."""

    def scores_of(self, which: Ints) -> Floats:
        return np.ones(len(which), np.float32) if self.scores is None else self.scores[which]

    def first_listing(self, spans: Spans) -> Ints:
        """For each span, the first match that lists its tokens under its label, or -1."""
        return _first_matches(spans, self.matches, self.policies.listed_label)

    def is_blocked(self, spans: Spans) -> Flags:
        return _first_matches(spans, self.matches, self.policies.blocked_label) >= 0

    def is_always(self, spans: Spans) -> Flags:
        return _first_matches(spans, self.matches, self.policies.always_label) >= 0

    def entry_places(self, firsts: Ints) -> list[tuple[int, ...]]:
        """For each result of `first_listing`, where the snapshot has the entries of that span and label."""
        members, bounds = _group(self.matches, self.policies.listed_label, firsts)
        places = tuple(self.matches.places[members].tolist())
        return list(map(places.__getitem__, map(slice, bounds[:-1].tolist(), bounds[1:].tolist())))


def match(tokens: Tokens, opens_sentence: Flags, policies: ListPolicies) -> ListMatches:
    matches = policies.snapshot.match(tokens, opens_sentence, variants=policies.varies)
    if policies.checks_words.any():
        matches = without_ordinary_words(tokens, opens_sentence, matches, policies)
    if policies.has_additions:
        is_added_evidence = (policies.added_label >= 0) & ~policies.looked_up
        matches = _with_legal_forms(tokens, matches, is_added_evidence & policies.varies)
    return ListMatches(matches, policies)


def _with_legal_forms(tokens: Tokens, matches: Matches, is_wanted: Flags) -> Matches:
    """Add "Orvane Corp" as a variant of a listed `Orvane`, or a model would take the match for a fragment.

    `is_wanted` is by source.
    """
    own = matches.take(is_wanted[matches.sources] & (tokens.cases[matches.starts] > LOWER))
    if not len(own.starts):
        return matches
    ends = _legal_form_ends(tokens, loosen(tokens), own.ends)
    longer = own._replace(ends=ends, variants=own.variants | RESPELT).take(ends > own.ends)
    codes = span_codes(longer.starts, longer.ends) * len(is_wanted) + longer.sources
    known = span_codes(matches.starts, matches.ends) * len(is_wanted) + matches.sources
    longer = longer.take(np.isin(codes, known, invert=True))
    every = Matches(*map(np.concatenate, zip(matches, longer, strict=True)))
    return every.take(np.lexsort((every.ends, every.starts)))


@kernel
def _legal_form_ends(tokens: Tokens, loose: LooseTokens, ends: Ints) -> Ints:
    found = np.empty(len(ends), np.int64)
    for at in range(len(ends)):
        found[at] = legal_form_end(loose.hashes, loose.roles, tokens.cases, tokens.gaps, ends[at])
    return found


@kernel
def _first_matches(spans: Spans, matches: Matches, label_of: Ints) -> Ints:
    """For each span, the first match of the same tokens and label, or -1. `label_of` is by source."""
    found = np.empty(len(spans.starts), np.int64)
    starts, ends, sources = matches.starts, matches.ends, matches.sources
    for span in range(len(found)):
        low, high = 0, len(starts)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if starts[middle] < spans.starts[span] else (low, middle)
        found[span] = -1
        while low < len(starts) and starts[low] == spans.starts[span] and found[span] < 0:
            label = label_of[sources[low]]
            if ends[low] == spans.ends[span] and (label == spans.labels[span] or label == EVERY_LABEL):
                found[span] = low
            low += 1
    return found


@kernel
def _group(matches: Matches, label_of: Ints, firsts: Ints) -> tuple[Ints, Ints]:
    """Group matches by span and label, given each group's first match.

    Returns the match numbers and each group's offset into them. A first match of -1 gives an empty group.
    """
    starts, ends, sources = matches.starts, matches.ends, matches.sources
    members, bounds = np.empty((len(firsts) + 1, 1), np.int64), np.zeros(len(firsts) + 1, np.int64)
    count = 0
    for number, first in enumerate(firsts):
        at = first
        while 0 <= at < len(starts) and starts[at] == starts[first] and ends[at] == ends[first]:
            if label_of[sources[at]] == label_of[sources[first]]:
                members = grown(members) if count == len(members) else members
                members[count, 0] = at
                count += 1
            at += 1
        bounds[number + 1] = count
    return members[:count, 0], bounds
