"""From a model's scores and the lists' matches to the entities of a batch of texts."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from namelore.core.document import Entity
from namelore.core.kernels import Flags, Ints, grown, kernel
from namelore.decode.spans import NO_SPANS, Overlap, Spans, join_spans, select, span_codes
from namelore.gazetteer.matching import Matches
from namelore.runtime.evidence import Evidence, weigh
from namelore.runtime.model import Candidates, Model, surest
from namelore.runtime.roles import EVERY_LABEL, Roles
from namelore.text.abbreviations import abbreviation_uses
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import LOWER, tokenise

_ENTITIES_AT_ONCE = 20_000
_SCORES = (np.arange(10_001) / 10_000).astype(object)
"""Scores have four decimals, so entities can share them."""
_NO_CHANCES = np.empty((0, 1), np.float32)


@dataclass(frozen=True)
class Choices:
    overlap: Overlap
    threshold: float
    listed_only: bool = False
    explain: bool = False


@kernel
def _first_matches(spans: Spans, matches: Matches, label_of: Ints) -> Ints:
    """For each span, the first match of the same tokens and label, or -1."""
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
def _fellows(matches: Matches, label_of: Ints, firsts: Ints) -> tuple[Ints, Ints]:
    """Runs, and their bounds: for each match or -1, it and the later matches of its tokens and label."""
    starts, ends, sources, _, _ = matches
    fellows, bounds = np.empty((len(firsts) + 1, 1), np.int64), np.zeros(len(firsts) + 1, np.int64)
    count = 0
    for number, first in enumerate(firsts):
        at = first
        while 0 <= at < len(starts) and starts[at] == starts[first] and ends[at] == ends[first]:
            if label_of[sources[at]] == label_of[sources[first]]:
                fellows = grown(fellows) if count == len(fellows) else fellows
                fellows[count, 0] = at
                count += 1
            at += 1
        bounds[number + 1] = count
    return fellows[:count, 0], bounds


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Making thousands of lists sets off one collection after another, each of which finds nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Verdict:
    """The work on one batch. `spans` are the chosen entities, in order of start, end and label."""

    def __init__(self, texts: Sequence[str], model: Model | None, roles: Roles, choices: Choices) -> None:
        self.texts, self.model, self.roles, self.choices = texts, model, roles, choices
        self.tokens = tokenise(texts)
        self.opens_sentence = sentence_starts(self.tokens)
        self.matches = roles.snapshot.match(self.tokens, self.opens_sentence)
        self.candidates = Candidates(NO_SPANS, _NO_CHANCES)
        """Every span that the model scored, before calibration."""
        if model is not None and len(self.tokens.keys):
            self.candidates = self.score(model, self.evidence())
        self.spans, self.matched = self._decide()

    def at(self, threshold: float) -> "Verdict":
        """The verdict at another threshold, without running the model again."""
        other = copy(self)
        other.choices = replace(self.choices, threshold=threshold)
        other.spans, other.matched = other._decide()
        return other

    def _decide(self) -> tuple[Spans, Ints]:
        proposals = [self._looked_up()] if self.roles.looks_up else []
        if self.model is not None:
            proposals.append(surest(self.candidates, self.model.facts.calibration, self.choices.threshold))
        spans = self._without_blocked(join_spans(proposals))
        if self.choices.listed_only:
            spans = spans.take(self.first_matches(spans) >= 0)
        return self._with_abbreviations(self._choose(spans))

    def first_matches(self, spans: Spans) -> Ints:
        return _first_matches(spans, self.matches, self.roles.vouches_for)

    def evidence(self) -> Evidence:
        tokens, roles, model = self.tokens, self.roles, self.model
        evidence = weigh(tokens.starts, tokens.ends, self.matches, roles.channel_of, roles.fallbacks)
        if not (roles.has_additions and model and model.facts.capitalised):
            return evidence
        # Where a label's names have capitals, adding "Turkey" says nothing about "turkey".
        is_plain_word = (evidence.ends - evidence.starts == 1) & (tokens.cases[evidence.starts] == LOWER)
        return evidence.take(
            evidence.same_case | ~is_plain_word | ~np.isin(evidence.channels, model.facts.capitalised)
        )

    def _looked_up(self) -> Spans:
        """Matches that are tagged whatever the context: the longest first, then the heaviest."""
        roles, matches = self.roles, self.matches
        which = np.flatnonzero(roles.looked_up[matches.sources])
        if self.choices.overlap != "all":
            ranks = [matches.starts[which], (matches.starts - matches.ends)[which]]
            if roles.snapshot.has_weights:
                ranks.insert(0, -roles.snapshot.weights(matches.places[which]))
            which = which[np.lexsort(ranks)]
        labels = roles.label_of[matches.sources[which]]
        return Spans(matches.starts[which], matches.ends[which], labels, np.ones(len(which), np.float32))

    def score(self, model: Model, evidence: Evidence) -> Candidates:
        """The spans that the model proposes, and those of names added since its training."""
        asked = NO_SPANS
        if self.roles.has_additions:
            added = evidence.take(evidence.channels < len(model.facts.channels.labels))
            asked = np.stack([added.starts, added.ends], 1)
        return model.candidates(self.tokens, self.opens_sentence, evidence, asked)

    def _without_blocked(self, spans: Spans) -> Spans:
        if not self.roles.blocks:
            return spans
        return spans.take(_first_matches(spans, self.matches, self.roles.blocks_label) < 0)

    def _choose(self, spans: Spans) -> Spans:
        """Settle overlaps in favour of the earlier span, drop repeats, and sort."""
        if self.choices.overlap != "all":
            spans = spans.take(select(spans, np.arange(len(spans.starts)), self.choices.overlap))
        codes = span_codes(spans.starts, spans.ends)
        order = np.lexsort((spans.labels, codes))
        if self.roles.looks_up:
            is_new = np.ones(len(order), np.bool_)
            is_new[1:] = (np.diff(codes[order]) != 0) | (np.diff(spans.labels[order]) != 0)
            order = order[is_new]
        return spans.take(order)

    def _with_abbreviations(self, spans: Spans) -> tuple[Spans, Ints]:
        """Give defined abbreviations their long form's label. Also return the match behind each span."""
        matched = self.first_matches(spans)
        uses = abbreviation_uses(self.tokens, spans.starts, spans.ends)
        if not len(uses):
            return spans, matched
        long_forms = uses[:, 2]
        short = Spans(
            uses[:, 0].copy(), uses[:, 1].copy(), spans.labels[long_forms], spans.scores[long_forms]
        )
        short_codes = span_codes(short.starts, short.ends)
        insisted = np.isin(span_codes(spans.starts, spans.ends), short_codes, invert=True) | self._is_always(
            spans
        )
        chosen = self._choose(join_spans([spans.take(insisted), self._without_blocked(short)]))
        codes = span_codes(chosen.starts, chosen.ends)
        use = np.minimum(short_codes.searchsorted(codes), len(uses) - 1)
        inherits = (
            (short_codes[use] == codes)
            & (short.labels[use] == chosen.labels)
            & (matched[long_forms[use]] >= 0)
        )
        return chosen, np.where(inherits, matched[long_forms[use]], self.first_matches(chosen))

    def _is_always(self, spans: Spans) -> Flags:
        return _first_matches(spans, self.matches, self.roles.insists_on) >= 0

    def places_behind(self, match: int) -> list[int]:
        """Where the entries are that a match and its fellows stand for."""
        fellows, _ = _fellows(self.matches, self.roles.vouches_for, np.array([match]))
        places: list[int] = self.matches.places[fellows].tolist()
        return places

    def _ids(self, matched: Ints) -> list[list[str]]:
        snapshot, places = self.roles.snapshot, self.matches.places
        if not snapshot.has_ids:
            return [[] for _ in range(len(matched))]
        fellows, bounds = _fellows(self.matches, self.roles.vouches_for, matched)
        groups = map(
            tuple(places[fellows].tolist()).__getitem__, map(slice, bounds[:-1].tolist(), bounds[1:].tolist())
        )
        return [snapshot.ids(group).copy() if group else [] for group in groups]

    def entities(self, spans: Spans, matched: Ints) -> list[list[Entity]]:
        """Each text's entities, for spans in order of start."""
        whole, entities = "".join(self.texts), list[Entity]()
        with _collector_paused():
            for first in range(0, len(matched), _ENTITIES_AT_ONCE):
                part = slice(first, first + _ENTITIES_AT_ONCE)
                entities += self._make_entities(whole, spans.take(part), matched[part])
        bounds = spans.starts.searchsorted(self.tokens.text_firsts).tolist()
        return list(map(entities.__getitem__, map(slice, bounds, bounds[1:])))

    def _make_entities(self, whole: str, spans: Spans, matched: Ints) -> Iterator[Entity]:
        tokens = self.tokens
        starts, ends = tokens.starts[spans.starts], tokens.ends[spans.ends - 1]
        bases = tokens.text_starts[tokens.text_starts.searchsorted(starts, "right") - 1]
        return map(
            Entity,
            (starts - bases).tolist(),
            (ends - bases).tolist(),
            map(whole.__getitem__, map(slice, starts.tolist(), ends.tolist())),
            map(self.roles.labels.__getitem__, spans.labels.tolist()),
            _SCORES[np.rint(spans.scores.astype(np.float64) * 10_000).astype(np.int64)].tolist(),
            (matched >= 0).tolist(),
            self._ids(matched),
        )
