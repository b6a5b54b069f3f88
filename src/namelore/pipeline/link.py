"""The linking stage: which list entries each span stands for."""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from namelore.core.document import Document
from namelore.core.kernels import Array, Ints
from namelore.decode.spans import Spans
from namelore.gazetteer.index import ANY_LABEL
from namelore.gazetteer.snapshot import Snapshot
from namelore.gazetteer.variant_matching import LEAD_SHIFT, TRAIL_SHIFT
from namelore.linking.candidates import LABEL_SHIFT
from namelore.linking.linker import FLAGS, Linker
from namelore.linking.long_forms import Mentions
from namelore.linking.reasons import explain_links
from namelore.linking.records import mentions_of
from namelore.pipeline.match import ListMatches
from namelore.pipeline.policies import ListPolicies
from namelore.pipeline.resolve import Resolved
from namelore.text.tokens import Tokens

_linkers: WeakKeyDictionary[Snapshot, Linker] = WeakKeyDictionary()
"""So that taggers which differ only in their options share what has been linked."""


class Linked(NamedTuple):
    """For each span: its IDs, the probability of the first or NaN, and if asked for, the reasons."""

    ids: list[list[str]]
    scores: Array
    reasons: list[dict[str, Any] | None]
    labels: Ints
    """Of the entry with the first ID, as a place among those of the linker, or -1."""


def listings(resolved: Resolved, listed: ListMatches) -> Ints:
    """For each span, the first match that lists it, or -1. An abbreviation takes its listed long form's."""
    links = listed.first_listing(resolved.spans)
    if len(resolved.short_forms):
        inherited = listed.first_listing(resolved.long_forms)
        links[resolved.short_forms[inherited >= 0]] = inherited[inherited >= 0]
    return links


def characters_of(tokens: Tokens, spans: Spans, links: Ints, listed: ListMatches) -> tuple[Ints, Ints]:
    """Each span's range of code points, less any particles that are attached to the name that lists it."""
    firsts, beyonds, matches = tokens.starts[spans.starts], tokens.ends[spans.ends - 1], listed.matches
    if matches.variants.max(initial=0) >> LEAD_SHIFT:
        variants = matches.variants[links] * ((links >= 0) & (matches.starts[links] == spans.starts))
        return firsts + (variants >> LEAD_SHIFT & 0xFF), beyonds - (variants >> TRAIL_SHIFT)
    return firsts, beyonds


def link(
    tokens: Tokens, spans: Spans, links: Ints, listed: ListMatches, explains: bool = False
) -> Linked | None:
    """None if no list has IDs."""
    policies = listed.policies
    if not policies.snapshot.has_ids or not len(links):
        return None
    linker = _linker_of(policies)
    numbers = np.array([linker.strings.labels.get(label.casefold(), -1) for label in policies.labels])
    labels = numbers[spans.labels]
    mentions = Mentions(spans.starts, spans.ends, *characters_of(tokens, spans, links, listed), labels)
    which = np.flatnonzero(labels >= 0)
    return _linked(
        tokens, Mentions(*(column[which] for column in mentions)), which, len(links), policies, explains
    )


def link_documents(documents: Sequence[Document], policies: ListPolicies, explains: bool) -> list[Document]:
    """Copies of the documents, in which each entity has new IDs. One of any label takes its entry's."""
    count = sum(len(document.entities) for document in documents)
    strings = _linker_of(policies).strings
    linked = _linked(*mentions_of(documents, strings.labels), count, policies, explains)
    scores = [None if isnan(score) else score for score in linked.scores.round(4).tolist()]
    names = [*strings.label_names, strings.label_names[0] if len(strings.labels) == 1 else ANY_LABEL]
    found = zip(linked.ids, scores, linked.labels.tolist(), linked.reasons or [None] * count, strict=True)

    def entities(document: Document) -> Iterator[Any]:
        for entity, (ids, score, label, reason) in zip(document.entities, found, strict=False):
            why = entity.why and {key: value for key, value in entity.why.items() if key != "link"}
            why = (why or {}) | {"link": reason} if reason else why or None
            yield msgspec.structs.replace(
                entity,
                label=names[label] if entity.label == ANY_LABEL else entity.label,
                ids=ids,
                link_score=score,
                why=why,
            )

    return [
        msgspec.structs.replace(each, entities=list(entities(each)), fields=each.fields.copy())
        for each in documents
    ]


def _linker_of(policies: ListPolicies) -> Linker:
    linker = _linkers.get(policies.snapshot)
    if linker is None or linker.ranker is not policies.ranker:
        linker = _linkers[policies.snapshot] = Linker(policies.snapshot, policies.ranker)
    return linker


def _linked(
    tokens: Tokens, mentions: Mentions, places: Ints, count: int, policies: ListPolicies, explains: bool
) -> Linked:
    """`places` has each mention's among `count` spans. The others get no ID."""
    scores, reasons = np.full(count, np.nan), list[dict[str, Any] | None]([None] * count * explains)
    labels = np.full(count, -1)
    if not (len(places) and policies.snapshot.has_ids):
        return Linked([[] for _ in range(count)], scores, reasons, labels)
    linker = _linker_of(policies)
    links = linker.link(tokens, mentions)
    ids, ends, scores[places] = linker.ids(links, policies.link_threshold)
    is_given = np.diff(ends) > 0
    labels[places[is_given]] = links.candidates[links.bounds[:-1][is_given], FLAGS] >> LABEL_SHIFT
    lows, highs = np.zeros((2, count), np.int64)
    lows[places], highs[places] = ends[:-1], ends[1:]
    for place, reason in zip(places, explain_links(linker, tokens, links), strict=True) if explains else ():
        reasons[place] = reason
    return Linked(
        list(map(ids.__getitem__, map(slice, lows.tolist(), highs.tolist()))), scores, reasons, labels
    )
