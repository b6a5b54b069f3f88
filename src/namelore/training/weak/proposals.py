"""The spans of some raw text that may be names of the lists' labels, and what speaks for each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Flags, Floats, Ints
from namelore.core.progress import counted
from namelore.decode.spans import Spans, join_spans, span_codes
from namelore.models.bundled import bundled_weigher
from namelore.pipeline.policies import ListPolicies
from namelore.pipeline.prediction import Prediction
from namelore.pipeline.score import profiles_of
from namelore.pipeline.tagger import Tagger, batched
from namelore.rescoring.added_names import AddedMatches, added_matches

_LEAST_FOUND = 0.03
_NO_MATCHES = AddedMatches._make(np.empty(0, kind) for kind in (int, int, int, bool, bool, int))


class Proposals(NamedTuple):
    """One for each span and label, in order of start and end. They may overlap."""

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
    """Makes the `Proposals` of some texts."""

    def __init__(self, lookup: Tagger, labels: Sequence[str]) -> None:
        """`lookup` has the lists, of which none is `always`. Proposals have places in `labels`."""
        self._lookup, self._labels = lookup.with_options(match="variants"), [*map(str.casefold, labels)]
        self._policies = policies = ListPolicies(lookup.names.snapshot(), lookup.channels, "variants")
        self._place_of = self._places(policies.labels)
        """For each label of the lists. Within this class, labels are numbered as the lists' are."""
        lists = policies.new_label >= 0
        self.sizes = np.bincount(
            self._place_of[policies.new_label[lists]], policies.sizes[lists], len(labels)
        )
        """For each of `labels`, the number of its entries."""

    def __call__(self, texts: Sequence[str], model: Tagger | None = None) -> Proposals:
        """Every match, and whatever `model` finds. Tokens are counted from the first text."""
        parts, first = [], 0
        for batch in batched(counted(texts, "Labelling raw text")):
            lookup = self._lookup.predict(batch)
            part = self._of_batch(lookup, self._findings(model, batch) if model else join_spans([]))
            parts.append(part._replace(starts=part.starts + first, ends=part.ends + first))
            first += len(lookup.tokens.keys)
        return Proposals(*map(np.concatenate, zip(*parts, strict=True)))

    def _places(self, labels: Sequence[str]) -> Ints:
        return np.array([self._labels.index(label.casefold()) for label in labels], np.int64)

    def _findings(self, model: Tagger, texts: Sequence[str]) -> Spans:
        """Of the labels that have a list."""
        spans, probabilities = model.predict(texts).candidates
        columns = self._places(model.channels.labels).argsort()[self._place_of]
        rows, labels = np.nonzero(probabilities[:, columns] >= _LEAST_FOUND)
        return Spans(spans[rows, 0], spans[rows, 1], labels, probabilities[rows, columns[labels]])

    def _of_batch(self, lookup: Prediction, found: Spans) -> Proposals:
        tokens, opens_sentence, policies = lookup.tokens, lookup.opens_sentence, self._policies
        matches = added_matches(lookup.listed.matches, policies.new_label, policies.sizes) or _NO_MATCHES

        def coded(spans: Spans | AddedMatches) -> Ints:
            return span_codes(spans.starts, spans.ends) * len(policies.labels) + spans.labels

        # What the model finds is weighed as if a list had it, spelt as in the text.
        count = len(found.starts)
        as_listed = AddedMatches(
            *found[:3], np.ones(count, np.bool_), np.zeros(count, np.bool_), 0 * found.labels
        )
        codes, firsts = np.unique(np.r_[coded(matches), coded(found)], return_index=True)
        new = AddedMatches(
            *(np.r_[own, other][firsts] for own, other in zip(matches, as_listed, strict=True))
        )
        fit, probabilities = np.zeros((2, len(codes)), np.float32)
        probabilities[codes.searchsorted(coded(found))] = found.scores
        if len(codes):
            weigher = bundled_weigher()
            scored = weigher.score(tokens, opens_sentence, new.spans())
            fit = weigher.fits(tokens, opens_sentence, scored, new, profiles_of(policies, weigher))
        is_listed, is_looked_up = firsts < len(matches.starts), np.isin(codes, coded(lookup.spans))
        labels = self._place_of[new.labels]
        return Proposals(new.starts, new.ends, labels, is_listed, is_looked_up, fit, probabilities)
