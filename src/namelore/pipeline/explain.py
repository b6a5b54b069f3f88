"""Why a batch got its entities: the entries behind each, and what the lists did to its score."""

from itertools import chain
from typing import Any

import numpy as np

from namelore.core.document import Entity
from namelore.core.kernels import Flags, Floats
from namelore.decode.candidates import Candidates
from namelore.decode.spans import Spans, join_spans, span_codes
from namelore.gazetteer.matching import Matches
from namelore.models.base import Model
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.entities import build_entities
from namelore.pipeline.match import ListMatches
from namelore.pipeline.prediction import Prediction
from namelore.pipeline.refusals import ORDINARY_WORD, Refusal, reasons
from namelore.pipeline.score import score_spans


def explain(
    prediction: Prediction, model: Model | None, options: DecodeOptions
) -> tuple[list[list[Entity]], list[list[Entity]]]:
    """Each text's entities and its list matches that were turned down, all with `why` filled in."""
    texts, tokens, opens_sentence, listed, candidates, chosen, links = prediction
    matches, policies, _ = listed
    offered, is_refused = _offered(listed)
    taken = listed.first_listing(chosen)
    is_refused[taken[taken >= 0]] = False
    refused, refused_links = offered.take(is_refused), np.flatnonzero(is_refused)

    both, unaided = join_spans([chosen, refused]), candidates
    if len(both.starts):
        nothing = listed._replace(matches=Matches(*(column[:0] for column in matches)))
        unaided = score_spans(model, tokens, opens_sentence, nothing)
    is_looked_up = policies.looked_up[matches.sources[refused_links]]
    scores = np.where(is_looked_up, listed.scores_of(refused_links), _scores(model, refused, candidates))
    refused = refused._replace(scores=np.nan_to_num(scores, nan=1.0))
    groups = prediction.entities(True), build_entities(texts, tokens, refused, refused_links, listed)
    places, without = listed.entry_places(np.r_[links, refused_links]), _scores(model, both, unaided).tolist()
    for entity, own, score in zip(chain(*groups[0], *groups[1]), places, without, strict=True):
        entity.why = _why(listed, own, score) | (entity.why or {})
    for entity, reason in zip(
        chain(*groups[1]), reasons(refused, refused_links, prediction, options), strict=True
    ):
        _turn_down(entity, reason)
    if policies.checks_words.any():
        for own_refused, words in zip(groups[1], _ordinary_words(prediction), strict=True):
            own_refused[:] = sorted([*own_refused, *words], key=lambda entity: entity.start)
    return groups


def _offered(listed: ListMatches) -> tuple[Spans, Flags]:
    """Each match as a span, and whether it is the first that lists its tokens under its label."""
    matches, labels = listed.matches, listed.policies.listed_label[listed.matches.sources]
    spans = Spans(matches.starts, matches.ends, labels, np.zeros(len(labels), np.float32))
    return spans, (listed.first_listing(spans) == np.arange(len(labels))) & (labels >= 0)


def _why(listed: ListMatches, places: tuple[int, ...], score_without_lists: float) -> dict[str, Any]:
    entries = [
        {"name": entry.name, "label": entry.label, "list": entry.origin, "id": entry.id or None}
        for place in places
        for entry in listed.policies.snapshot.entries(place)
    ]
    score = None if np.isnan(score_without_lists) else round(score_without_lists, 4)
    return {"entries": entries, "score_without_lists": score}


def _turn_down(entity: Entity, reason: Refusal) -> None:
    entity.why = (entity.why or {}) | reason._asdict()
    entity.ids = list(dict.fromkeys(entry["id"] for entry in entity.why["entries"] if entry["id"]))


def _ordinary_words(prediction: Prediction) -> list[list[Entity]]:
    """Each text's matches that lookup passed over, which the later stages never saw."""
    tokens, policies = prediction.tokens, prediction.listed.policies
    matches = policies.snapshot.match(tokens, prediction.opens_sentence, variants=policies.varies)
    every = ListMatches(matches, policies)
    offered, is_first = _offered(every)
    links = np.flatnonzero(is_first & (prediction.listed.first_listing(offered) < 0))
    groups = build_entities(prediction.texts, tokens, offered.take(links), links, every)
    for entity, places in zip(chain(*groups), every.entry_places(links), strict=True):
        entity.why = _why(every, places, np.nan)
        _turn_down(entity, ORDINARY_WORD)
    return groups


def _scores(model: Model | None, spans: Spans, candidates: Candidates) -> Floats:
    """The score of each span's label: 0 if the model did not propose the span, NaN if it lacks the label."""
    scores = np.full(len(spans.starts), np.nan, np.float32)
    if model is not None:
        rows = {code: row for row, code in enumerate(span_codes(*candidates.spans.T).tolist())}
        codes = span_codes(spans.starts, spans.ends).tolist()
        shown = [model.labels.index(label) for label in model.metadata.channels.shown]
        for span in np.flatnonzero(np.isin(spans.labels, shown)):
            row = rows.get(codes[span])
            scores[span] = 0 if row is None else candidates.probabilities[row, spans.labels[span]]
        scores = model.metadata.calibration(scores)
    return scores
