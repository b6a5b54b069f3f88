"""The last stage: from spans of tokens to Entity objects with offsets in their own text."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any, cast

import numpy as np

from namelore.core.document import Entity
from namelore.core.kernels import Array, Ints
from namelore.decode.spans import Spans
from namelore.pipeline.link import Linked, characters_of
from namelore.pipeline.match import ListMatches
from namelore.text.tokens import Tokens

_ENTITIES_AT_ONCE = 20_000
_SCORES = np.array([*(np.arange(10_001) / 10_000).tolist(), None], object)
"""Scores have four decimals, so entities can share these objects."""


def build_entities(
    texts: Sequence[str],
    tokens: Tokens,
    spans: Spans,
    links: Ints,
    listed: ListMatches,
    linked: Linked | None = None,
) -> list[list[Entity]]:
    """Each text's entities, for spans in order of start. Without `linked`, they have no IDs."""
    whole, entities = "".join(texts), list[Entity]()
    with _collector_paused():
        for first in range(0, len(links), _ENTITIES_AT_ONCE):
            part = slice(first, first + _ENTITIES_AT_ONCE)
            columns = _columns(whole, tokens, spans.take(part), links[part], listed)
            if linked:
                whys = [reason and {"link": reason} for reason in linked.reasons[part]] or repeat(None)
                entities += map(
                    Entity, *columns, linked.ids[part], whys, repeat(None), _rounded(linked.scores[part])
                )
            else:
                entities += map(Entity, *columns, [[] for _ in columns[0]])
    bounds = spans.starts.searchsorted(tokens.text_firsts).tolist()
    return list(map(entities.__getitem__, map(slice, bounds, bounds[1:])))


def _columns(
    whole: str, tokens: Tokens, spans: Spans, links: Ints, listed: ListMatches
) -> list[Iterable[Any]]:
    """The fields of Entity up to its IDs."""
    starts, ends = characters_of(tokens, spans, links, listed)
    bases = tokens.text_starts[tokens.text_starts.searchsorted(starts, "right") - 1]
    return [
        (starts - bases).tolist(),
        (ends - bases).tolist(),
        map(whole.__getitem__, map(slice, starts.tolist(), ends.tolist())),
        map(listed.policies.labels.__getitem__, spans.labels.tolist()),
        _rounded(spans.scores.astype(np.float64)),
        (links >= 0).tolist(),
    ]


def _rounded(scores: Array) -> Iterable[Any]:
    """With None for NaN."""
    return cast(list[Any], _SCORES[np.rint(np.fmin(scores * 10_000, 10_001)).astype(np.int64)].tolist())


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
