"""The resolving stage: within each text, an abbreviation that the text defines follows its long form."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Ints, kernel
from namelore.decode.spans import Overlap, Spans, join_spans, span_codes
from namelore.pipeline.decode import settle_overlaps, without_blocked
from namelore.pipeline.match import ListMatches
from namelore.text import languages
from namelore.text.abbreviations import abbreviation_uses, method_definitions
from namelore.text.tokens import Tokens, tokenise

_AND = tokenise(["and"]).keys[0]


class Resolved(NamedTuple):
    spans: Spans
    """In order of start, end and label."""
    short_forms: Ints
    """Which of `spans` are abbreviations of another name."""
    long_forms: Spans
    """The name that each of those stands for."""


def resolve(tokens: Tokens, spans: Spans, listed: ListMatches, overlap: Overlap) -> Resolved:
    """Give each use of a defined abbreviation its long form's label and score.

    One that is defined as a method or a measure, as in "principal component analysis (PCA)", is no name.
    """
    policies = listed.policies
    if policies.knows_variants and len(listed.matches.starts):
        spans = _parted(tokens, spans, listed, overlap)
    methods = method_definitions(tokens, spans.starts, spans.ends)
    uses = abbreviation_uses(tokens, spans.starts, spans.ends, policies.knows_variants, methods)
    if len(methods):
        is_method = np.isin(span_codes(spans.starts, spans.ends), span_codes(*uses[uses[:, 2] < 0, :2].T))
        is_kept = (
            ~is_method
            | listed.is_always(spans)
            | policies.labels_among(languages.METHOD_LABELS)[spans.labels]
        )
        uses = uses[uses[:, 2] >= 0]
    else:
        is_kept = np.ones(len(spans.starts), np.bool_)
    long_forms = spans.take(uses[:, 2])
    if not len(uses):
        return Resolved(spans.take(is_kept), uses[:, 2], long_forms)
    short = long_forms._replace(starts=uses[:, 0].copy(), ends=uses[:, 1].copy())
    codes, short_codes = span_codes(spans.starts, spans.ends), span_codes(short.starts, short.ends)

    # A person's initials and a word's code are not defined by it, so another entry for them still holds.
    own = np.minimum(codes.searchsorted(short_codes), len(codes) - 1)
    is_weak = (long_forms.ends - long_forms.starts == 1) | policies.labels_among(languages.PERSON_LABELS)[
        short.labels
    ]
    is_other = is_weak & (codes[own] == short_codes) & (spans.labels[own] != short.labels)
    is_other[is_other] = listed.first_listing(spans.take(own[is_other])) >= 0
    short, long_forms, short_codes = short.take(~is_other), long_forms.take(~is_other), short_codes[~is_other]

    stays = is_kept & np.isin(codes, short_codes, invert=True) | listed.is_always(spans)
    chosen = settle_overlaps(join_spans([spans.take(stays), without_blocked(short, listed)]), overlap)
    codes = span_codes(chosen.starts, chosen.ends)
    use = short_codes.searchsorted(codes)
    short_forms = np.flatnonzero(
        (np.r_[short_codes, -1][use] == codes) & (np.r_[short.labels, -1][use] == chosen.labels)
    )
    return Resolved(chosen, short_forms, long_forms.take(use[short_forms]))


@kernel
def _conjunctions(keys: Ints, spans: Spans, wanted: np.int64) -> Ints:
    """For each span, its first inner token that has a key, or 0."""
    found = np.zeros(len(spans.starts), np.int64)
    for span in range(len(found)):
        for token in range(spans.ends[span] - 2, spans.starts[span], -1):
            found[span] = token if keys[token] == wanted else found[span]
    return found


def _parted(tokens: Tokens, spans: Spans, listed: ListMatches, overlap: Overlap) -> Spans:
    """Cut a span that no list has in two, where it is two listed names joined by "and"."""
    cuts = _conjunctions(tokens.keys, spans, _AND)
    if not cuts.any():
        return spans
    left, right = spans._replace(ends=cuts), spans._replace(starts=cuts + 1)
    is_pair = (
        (cuts > 0)
        & (listed.first_listing(spans) < 0)
        & (listed.first_listing(left) >= 0)
        & (listed.first_listing(right) >= 0)
    )
    parts = without_blocked(join_spans([left.take(is_pair), right.take(is_pair)]), listed)
    return settle_overlaps(join_spans([spans.take(~is_pair), parts]), overlap) if is_pair.any() else spans
