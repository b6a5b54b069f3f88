"""The last stage: from spans of tokens to Entity objects with offsets in their own text."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from namelore.core.document import Entity
from namelore.core.kernels import Ints
from namelore.decode.spans import Spans
from namelore.gazetteer.variant_matching import LEAD_SHIFT, TRAIL_SHIFT
from namelore.pipeline.link import ids_of
from namelore.pipeline.match import ListMatches
from namelore.text.tokens import Tokens

_ENTITIES_AT_ONCE = 20_000
_SCORES = (np.arange(10_001) / 10_000).astype(object)
"""Scores have four decimals, so entities can share these objects."""


def build_entities(
    texts: Sequence[str], tokens: Tokens, spans: Spans, links: Ints, listed: ListMatches
) -> list[list[Entity]]:
    """Each text's entities, for spans in order of start."""
    whole, entities = "".join(texts), list[Entity]()
    with _collector_paused():
        for first in range(0, len(links), _ENTITIES_AT_ONCE):
            part = slice(first, first + _ENTITIES_AT_ONCE)
            entities += _entities(whole, tokens, spans.take(part), links[part], listed)
    bounds = spans.starts.searchsorted(tokens.text_firsts).tolist()
    return list(map(entities.__getitem__, map(slice, bounds, bounds[1:])))


def _entities(whole: str, tokens: Tokens, spans: Spans, links: Ints, listed: ListMatches) -> Iterator[Entity]:
    starts, ends = tokens.starts[spans.starts], tokens.ends[spans.ends - 1]
    if len(listed.matches.variants):  # A name's attached particles are no part of it.
        variants = np.where(links >= 0, listed.matches.variants[links], 0)
        variants *= listed.matches.starts[links] == spans.starts
        starts, ends = starts + (variants >> LEAD_SHIFT & 0xFF), ends - (variants >> TRAIL_SHIFT)
    bases = tokens.text_starts[tokens.text_starts.searchsorted(starts, "right") - 1]
    return map(
        Entity,
        (starts - bases).tolist(),
        (ends - bases).tolist(),
        map(whole.__getitem__, map(slice, starts.tolist(), ends.tolist())),
        map(listed.policies.labels.__getitem__, spans.labels.tolist()),
        _SCORES[np.rint(spans.scores.astype(np.float64) * 10_000).astype(np.int64)].tolist(),
        (links >= 0).tolist(),
        ids_of(links, listed),
    )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Making thousands of lists sets off one garbage collection after another, which all find nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
