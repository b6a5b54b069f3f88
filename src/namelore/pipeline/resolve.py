"""The resolving stage: within each text, an abbreviation that the text defines follows its long form."""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Ints
from namelore.decode.spans import Overlap, Spans, join_spans, span_codes
from namelore.pipeline.decode import settle_overlaps, without_blocked
from namelore.pipeline.match import ListMatches
from namelore.text.abbreviations import abbreviation_uses
from namelore.text.tokens import Tokens


class Resolved(NamedTuple):
    spans: Spans
    """In order of start, end and label."""
    short_forms: Ints
    """Which of `spans` are abbreviations of another name."""
    long_forms: Spans
    """The name that each of those stands for."""


def resolve(tokens: Tokens, spans: Spans, listed: ListMatches, overlap: Overlap) -> Resolved:
    """Give each use of a defined abbreviation its long form's label and score."""
    uses = abbreviation_uses(tokens, spans.starts, spans.ends)
    long_forms = spans.take(uses[:, 2])
    if not len(uses):
        return Resolved(spans, uses[:, 2], long_forms)
    short = long_forms._replace(starts=uses[:, 0].copy(), ends=uses[:, 1].copy())
    short_codes = span_codes(short.starts, short.ends)
    stays = np.isin(span_codes(spans.starts, spans.ends), short_codes, invert=True) | listed.is_always(spans)
    chosen = settle_overlaps(join_spans([spans.take(stays), without_blocked(short, listed)]), overlap)
    codes = span_codes(chosen.starts, chosen.ends)
    use = np.minimum(short_codes.searchsorted(codes), len(uses) - 1)
    short_forms = np.flatnonzero((short_codes[use] == codes) & (short.labels[use] == chosen.labels))
    return Resolved(chosen, short_forms, long_forms.take(use[short_forms]))
