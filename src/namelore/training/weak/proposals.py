"""The spans of some raw text that may be names of the lists' labels, and what speaks for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from namelore.core.folder import BUNDLED
from namelore.core.kernels import Flags, Floats, Ints
from namelore.core.progress import counted
from namelore.decode.spans import Spans, span_codes
from namelore.models.registry import build_model
from namelore.models.saving import read_model
from namelore.pipeline.match import match
from namelore.pipeline.policies import ListPolicies
from namelore.pipeline.score import describe_new_labels
from namelore.pipeline.tagger import Tagger, batched
from namelore.rescoring.added_names import AddedMatches, added_matches

_LEAST_FOUND = 0.03


class Proposals(NamedTuple):
    """One for each span and label, in order of start, end and label. They may overlap."""

    starts: Ints
    ends: Ints
    labels: Ints
    is_listed: Flags
    is_looked_up: Flags
    """Whether plain lookup tags it."""
    fit: Floats
    """The probability that the bundled model gives it as a match of the label's list, listed or not."""
    found: Floats
    """The probability by a model that has learnt the labels, if there is one."""

    def spans(self) -> Spans:
        return Spans(self.starts, self.ends, self.labels, self.fit)


class Proposer:
    def __init__(self, lookup: Tagger, labels: Sequence[str]) -> None:
        """`lookup` has the lists, of which none is `always`. Proposals have places in `labels`."""
        data = read_model(BUNDLED).data
        assert data
        self._lookup, self._labels = lookup.with_options(match="variants"), [*map(str.casefold, labels)]
        self._weigher = build_model(data.showing(()))
        self._policies = ListPolicies(lookup.names.snapshot(), self._weigher.metadata.channels, "variants")
        is_new = self._policies.checks_words
        self._label_of = np.where(is_new, self._places(self._policies.labels)[self._policies.new_label], -1)
        """For each source."""
        self._policy_label = np.full(len(labels), -1)
        """For each label, its place among the policies' labels, or -1 if it has no list."""
        self._policy_label[self._label_of[is_new]] = self._policies.new_label[is_new]
        self.sizes = np.bincount(self._label_of[is_new], self._policies.sizes[is_new], len(labels))
        """For each label, the number of its entries."""

    def __call__(self, texts: Sequence[str], model: Tagger | None = None) -> Proposals:
        """Every match, and whatever `model` finds. Tokens are counted from the first text."""
        parts, first = [], 0
        for batch in batched(counted(texts, "Labelling raw text")):
            part, count = self._of_batch(batch, model)
            parts.append(part._replace(starts=part.starts + first, ends=part.ends + first))
            first += count
        return Proposals(*map(np.concatenate, zip(*parts, strict=True)))

    def _places(self, labels: Sequence[str]) -> Ints:
        places = {label: place for place, label in enumerate(self._labels)}
        return np.array([places.get(label.casefold(), -1) for label in labels])

    def _of_batch(self, texts: Sequence[str], model: Tagger | None) -> tuple[Proposals, int]:
        """The proposals, and the number of tokens."""
        _, tokens, opens_sentence, by_lookup, _, looked_up, _ = self._lookup.predict(texts)
        listed, count = match(tokens, opens_sentence, self._policies), len(self._labels)
        matches = added_matches(listed.matches, self._label_of, self._policies.sizes)
        matches = matches or AddedMatches(*np.empty((len(AddedMatches._fields), 0), np.int64))
        found = self._findings(model, texts) if model else looked_up.take(slice(0))
        looked_up = looked_up._replace(labels=self._places(by_lookup.policies.labels)[looked_up.labels])

        def coded(spans: Spans | AddedMatches) -> Ints:
            return span_codes(spans.starts, spans.ends) * count + spans.labels

        codes, firsts = np.unique(np.r_[coded(matches), coded(found)], return_index=True)
        starts, ends, labels = np.hstack([matches[:3], found[:3]]).take(firsts, 1)
        is_listed, probabilities = firsts < len(matches.starts), np.zeros(len(codes), np.float32)
        probabilities[codes.searchsorted(coded(found))] = found.scores
        same_case, is_variant = np.ones(len(codes), np.bool_), np.zeros(len(codes), np.bool_)
        same_case[is_listed], is_variant[is_listed] = matches.same_case, matches.is_variant

        fit, sizes = np.zeros(len(codes), np.float32), self.sizes[labels].astype(np.int64)
        if len(codes):
            new = AddedMatches(starts, ends, self._policy_label[labels], same_case, is_variant, sizes)
            _, features = describe_new_labels(self._weigher, tokens, opens_sentence, listed, new)
            assert self._weigher.new_labels
            fit = self._weigher.new_labels.probabilities(new, features)
        is_looked_up = np.isin(codes, coded(looked_up))
        return Proposals(starts, ends, labels, is_listed, is_looked_up, fit, probabilities), len(tokens.keys)

    def _findings(self, model: Tagger, texts: Sequence[str]) -> Spans:
        spans, probabilities = model.predict(texts).candidates
        rows, labels = np.nonzero(probabilities >= _LEAST_FOUND)
        found = Spans(
            spans[rows, 0],
            spans[rows, 1],
            self._places(model.channels.labels)[labels],
            probabilities[rows, labels],
        )
        return found.take(self._policy_label[found.labels] >= 0)
