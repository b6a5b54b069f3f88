"""Why a batch got its entities: the entries behind each, and what the lists did to its score."""

from typing import Any

import numpy as np

from namelore.core.document import Entity
from namelore.core.kernels import Floats
from namelore.decode.spans import Spans, join_spans, span_codes
from namelore.runtime.evidence import NO_EVIDENCE
from namelore.runtime.model import Candidates, Model
from namelore.runtime.verdict import Verdict


def explain(verdict: Verdict) -> tuple[list[list[Entity]], list[list[Entity]]]:
    """Each text's entities and its list matches that were turned down, all with `why` filled in."""
    matches, roles, chosen = verdict.matches, verdict.roles, verdict.spans
    offered = Spans(
        matches.starts,
        matches.ends,
        roles.vouches_for[matches.sources],
        np.zeros(len(matches.starts), np.float32),
    )
    is_first = (verdict.first_matches(offered) == np.arange(len(offered.starts))) & (offered.labels >= 0)
    taken = verdict.first_matches(chosen)
    is_first[taken[taken >= 0]] = False
    refused = offered.take(is_first)

    both = join_spans([chosen, refused])
    model, blind = verdict.model, verdict.candidates
    if model is not None and len(both.starts):
        blind = verdict.score(model, NO_EVIDENCE)
    with_lists, without = _scores(model, both, verdict.candidates), _scores(model, both, blind)
    refused = refused._replace(scores=np.nan_to_num(with_lists[len(chosen.starts) :], nan=1.0))
    matched = np.r_[verdict.matched, np.flatnonzero(is_first)]
    groups = verdict.entities(chosen, verdict.matched), verdict.entities(refused, np.flatnonzero(is_first))
    flat = (entity for group in groups for entities in group for entity in entities)
    for entity, match, score in zip(flat, matched.tolist(), without.tolist(), strict=True):
        entity.why = {
            "entries": _entries(verdict, match),
            "score_without_lists": None if np.isnan(score) else round(score, 4),
        }
    return groups


def _entries(verdict: Verdict, match: int) -> list[dict[str, Any]]:
    places = verdict.places_behind(match)
    entries = (entry for place in places for entry in verdict.roles.snapshot.entries(place))
    return [{"name": e.name, "label": e.label, "list": e.origin, "id": e.id or None} for e in entries]


def _scores(model: Model | None, spans: Spans, candidates: Candidates) -> Floats:
    """The chance of each span's label: 0 if the model did not propose the span, NaN if it lacks the label."""
    scores = np.full(len(spans.starts), np.nan, np.float32)
    if model is not None:
        rows = {code: row for row, code in enumerate(span_codes(*candidates.spans.T).tolist())}
        codes = span_codes(spans.starts, spans.ends).tolist()
        for span in np.flatnonzero(spans.labels < len(model.facts.channels.labels)):
            scores[span] = (
                candidates.chances[rows[codes[span]], spans.labels[span]] if codes[span] in rows else 0
            )
        scores = model.facts.calibration(scores)
    return scores
