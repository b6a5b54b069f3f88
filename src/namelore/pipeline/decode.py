"""The decoding stage: from scored candidates and list matches to spans that may stand together."""

from dataclasses import dataclass

import numpy as np

from namelore.core.kernels import Floats, Ints, kernel
from namelore.decode.candidates import Calibration, Candidates
from namelore.decode.spans import Overlap, Spans, join_spans, select, span_codes
from namelore.pipeline.match import ListMatches
from namelore.pipeline.patterns import LabelPattern, match_patterns
from namelore.pipeline.policies import Match
from namelore.text.tokens import Tokens


@dataclass(frozen=True)
class DecodeOptions:
    overlap: Overlap
    threshold: float
    listed_only: bool = False
    explain: bool = False
    match: Match = "variants"
    patterns: tuple[LabelPattern, ...] = ()
    link_threshold: float | None = None


def decode(
    tokens: Tokens,
    candidates: Candidates,
    calibration: Calibration,
    listed: ListMatches,
    options: DecodeOptions,
) -> Spans:
    """The spans to tag, in order of start, end and label.

    Matches of patterns go first, then those tagged by lookup, then the candidates that reach the threshold,
    the likeliest first. Blocked spans are dropped, and so is one that clashes with a span already taken.
    """
    proposals = [_looked_up(listed, options)] if listed.policies.has_lookup else []
    if len(candidates.spans):
        proposals.append(_likeliest(candidates, calibration, options.threshold))
    if options.patterns:
        proposals.insert(0, match_patterns(tokens, options.patterns, listed.policies.labels))
    spans = without_blocked(join_spans(proposals), listed)
    if options.listed_only:
        spans = spans.take(listed.first_listing(spans) >= 0)
    return settle_overlaps(spans, options.overlap)


def without_blocked(spans: Spans, listed: ListMatches) -> Spans:
    return spans.take(~listed.is_blocked(spans)) if listed.policies.has_blocks else spans


def settle_overlaps(spans: Spans, overlap: Overlap) -> Spans:
    """Settle each clash in favour of the span that is given first, drop repeats, and sort."""
    if overlap != "all":
        spans = spans.take(select(spans, np.arange(len(spans.starts)), overlap))
    codes = span_codes(spans.starts, spans.ends)
    order = np.lexsort((spans.labels, codes))
    if overlap != "flat":
        is_new = np.ones(len(order), np.bool_)
        is_new[1:] = (np.diff(codes[order]) != 0) | (np.diff(spans.labels[order]) != 0)
        order = order[is_new]
    return spans.take(order)


def _looked_up(listed: ListMatches, options: DecodeOptions) -> Spans:
    """Matches that the lists alone propose, if they reach the threshold.

    The longest come first, then the heaviest, then the likeliest.
    """
    matches, policies, scores = listed
    which = np.flatnonzero(policies.looked_up[matches.sources])
    if scores is not None:
        which = which[scores[which] >= np.float64(options.threshold)]
        which = which[(-scores[which]).argsort(kind="stable")]
    if options.overlap != "all":
        ranks = [matches.starts[which], (matches.starts - matches.ends)[which]]
        if policies.snapshot.has_weights:
            ranks.insert(0, -policies.snapshot.weights(matches.places[which]))
        which = which[np.lexsort(ranks)]
    labels = policies.listed_label[matches.sources[which]]
    return Spans(matches.starts[which], matches.ends[which], labels, listed.scores_of(which))


def _likeliest(candidates: Candidates, calibration: Calibration, threshold: float) -> Spans:
    """The candidates whose best label reaches the threshold, the likeliest first."""
    labels, best = _argmax(np.ascontiguousarray(candidates.probabilities))
    scores = calibration(best)
    kept = np.flatnonzero(scores >= np.float64(threshold))
    kept = kept[(-scores[kept]).argsort(kind="stable")]
    return Spans(candidates.spans[kept, 0], candidates.spans[kept, 1], labels[kept], scores[kept])


@kernel
def _argmax(probabilities: Floats) -> tuple[Ints, Floats]:
    labels, best = np.empty(len(probabilities), np.int64), np.empty(len(probabilities), np.float32)
    for span in range(len(probabilities)):
        label = 0
        for other in range(probabilities.shape[1]):
            label = other if probabilities[span, other] > probabilities[span, label] else label
        labels[span], best[span] = label, probabilities[span, label]
    return labels, best
