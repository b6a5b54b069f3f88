"""Distant supervision: labelling raw text from lists alone, though they have wrong entries and lack names.

A span's *fit* is the probability that the bundled model gives it as a match of a label's list. An *unknown*
word is left out of the loss, so it is taught neither as a name nor as none.
"""

from collections.abc import Sequence

import numpy as np

from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.core.kernels import Flags, Floats, Ints, offsets_of, ranges
from namelore.decode.spans import Spans, join_spans, select
from namelore.features.vectors import WordVectors
from namelore.pipeline.decode import settle_overlaps
from namelore.pipeline.tagger import Tagger
from namelore.text.tokens import SPACE, Tokens, tokenise
from namelore.training.gold import UNKNOWN_SHARE, UNSURE
from namelore.training.weak.proposals import Proposals, Proposer
from namelore.training.weak.repeats import SameStrings, short_forms_of, uses_of
from namelore.training.weak.silver import entities_of
from namelore.training.weak.similar_words import name_chances

JOINS, MAY_JOIN, MAY_BE_NAME = 0.45, 0.1, 0.06
"""Thresholds on the probability that an unlisted word is part of a name. Above the first it extends a match
beside it, above the second that match is unknown, and above the third the word itself is unknown.
"""
_NEGATIVE_POWER = 10
"""A less likely word is taught as no name with the probability that it is none, to this power."""
_RARE = 3
"""Some words with so few uses are taught as no name regardless, or every rare word would seem a name."""
_JUNK = 0.1
"""The matches of an entry whose mean fit is below this are no names."""
_LOOKUP_MARGIN = 0.3
"""How much better a name must fit another list that has it than the one under which lookup tags it."""
_LEAST_MATCH = 0.4
"""A match that neither model gives this probability is no name there."""
_VARIED = 100
"""A label with fewer entries in use may be a closed set, such as units. Its matches are not extended."""
_LONGER, _FURTHER, _DOUBTFUL = 0.6, 0.7, 0.25
"""Thresholds on the probability by the model without lists. Above the first a longer name takes the place of
a match, above the second an unlisted name is taught, and above the third it is unknown.
"""
_FITS, _MAY_FIT, _FITS_CLOSED_SET = 0.8, 0.7, 0.98
"""The fit that an unlisted name needs to be taught, and to be unknown. In a closed set both need the last."""
_CONSISTENT = 0.3
"""An unlisted string is no name if its mean probability over all its uses is lower."""


class ListLabeller:
    """Labels some texts twice: cautiously, and then with the help of a model of those first labels."""

    def __init__(self, lookup: Tagger, labels: Sequence[str], texts: Sequence[str]) -> None:
        self._texts, self._labels, self._tokens = texts, labels, tokenise(texts)
        self._propose = Proposer(lookup, labels)

    def cautiously(self, vectors: WordVectors, seed: int) -> list[Document]:
        """Safe matches are names, words that are unlike theirs are not, and the rest is unknown."""
        tokens, matches = self._tokens, self._propose(self._texts)
        if not len(matches.starts):
            raise NameloreError(
                "No listed name occurs in the raw text, so there is nothing to learn from. "
                "Check the lists against it with `namelore names audit`."
            )
        strings = SameStrings(tokens, matches)
        is_tagged = _best_matches(matches, matches.is_listed)
        fit = strings.mean(matches.fit)
        names = matches.spans().take(is_tagged & self._is_safe(matches, strings))
        chances = name_chances(tokens, names, len(self._labels), vectors)
        best, luck = chances.max(0), np.random.default_rng(seed).random(len(tokens.keys))
        _, words, counts = np.unique(tokens.keys, return_inverse=True, return_counts=True)
        is_unknown = (best >= MAY_BE_NAME) | (luck >= (1 - best) ** _NEGATIVE_POWER)
        is_unknown &= (counts[words] > _RARE) | (luck >= 1 - UNKNOWN_SHARE)
        is_unknown |= _covered(tokens, matches.spans().take(is_tagged & (fit >= _JUNK)))
        return self._documents(_with_sure_edges(tokens, names, chances), is_unknown)

    def with_findings(self, without_lists: Tagger) -> list[Document]:
        """The matches that either model bears out, and the longer and further names that both agree on."""
        tokens, proposals = self._tokens, self._propose(self._texts, without_lists)
        _, _, labels, is_listed, _, fit, found = proposals
        strings, spans = SameStrings(tokens, proposals), proposals.spans()._replace(scores=found)
        is_trusted = self._is_safe(proposals, strings) | (strings.mean(_best_around(spans)) >= 0.5)
        is_match = _best_matches(proposals, is_listed & is_trusted & (np.maximum(fit, found) >= _LEAST_MATCH))
        matches = spans.take(is_match)

        entries = np.bincount(matches.labels, 1 / strings.total(is_match)[is_match], len(self._labels))
        is_varied = entries[labels] >= _VARIED
        is_new = ~is_listed & (strings.total(found) >= _CONSISTENT * uses_of(tokens, spans))
        longer = spans.take(is_new & (found >= _LONGER) & is_varied & _extends(tokens, spans, matches))
        fits, may_fit = (fit >= np.where(is_varied, own, _FITS_CLOSED_SET) for own in (_FITS, _MAY_FIT))
        further = spans.take(is_new & (found >= _FURTHER) & fits)
        names = _flat(longer.likeliest_first(), matches, further.likeliest_first())
        names = _flat(names, short_forms_of(tokens, names))

        doubtful = spans.take(~is_listed & (found >= _DOUBTFUL) & may_fit)
        named = offsets_of(_covered(tokens, names))
        doubtful = doubtful.take(named[doubtful.starts] == named[doubtful.ends])
        return self._documents(names, _covered(tokens, doubtful))

    def _is_safe(self, proposals: Proposals, strings: SameStrings) -> Flags:
        """The larger a list, the less its maker looked at each entry, and the better an entry must fit."""
        digits = np.log10(np.maximum(self._propose.sizes, 1))[proposals.labels]
        least = np.where(strings.is_short, 0.06 * digits**2, np.minimum(0.12 * digits, 0.5))
        return strings.mean(proposals.fit) >= least

    def _documents(self, names: Spans, is_unknown: Flags) -> list[Document]:
        tokens, unknown = self._tokens, np.flatnonzero(is_unknown)
        marked = entities_of(
            tokens, names.starts, names.ends, [self._labels[label] for label in names.labels]
        )
        unsure = entities_of(tokens, unknown, unknown + 1, [UNSURE] * len(unknown))
        return [Document(text, a + b) for text, a, b in zip(self._texts, marked, unsure, strict=True)]


def _best_matches(proposals: Proposals, is_eligible: Flags) -> Flags:
    """Those to tag: the longest first, as lookup does, and then those that fit best."""
    starts, ends, _, _, is_looked_up, fit, _ = proposals
    order = np.lexsort((-fit - _LOOKUP_MARGIN * is_looked_up, starts - ends))
    return select(proposals.spans(), order[is_eligible[order]], "flat")


def _flat(*parts: Spans) -> Spans:
    """Where spans overlap, the one that is given first stays."""
    return settle_overlaps(join_spans(list(parts)), "flat")


def _covered(tokens: Tokens, spans: Spans) -> Flags:
    is_covered = np.zeros(len(tokens.keys), np.bool_)
    is_covered[ranges(spans.starts, spans.ends)] = True
    return is_covered


def _best_around(spans: Spans) -> Floats:
    """For each of some spans in order of start, the best score of its label on it or around it."""
    firsts, beyonds = spans.starts.searchsorted(spans.starts), spans.starts.searchsorted(spans.ends)
    outer, inner = np.repeat(np.arange(len(firsts)), beyonds - firsts), ranges(firsts, beyonds)
    holds = (spans.ends[inner] <= spans.ends[outer]) & (spans.labels[inner] == spans.labels[outer])
    best = spans.scores.copy()
    np.maximum.at(best, inner[holds], spans.scores[outer[holds]])
    return best


def _extends(tokens: Tokens, spans: Spans, matches: Spans) -> Flags:
    """Which spans hold just one of the flat, sorted matches, under its label, and add only name words to it.

    A name word is mostly in names, as "sour" is in recipes, and "film" is not in questions about films.
    """
    first, beyond = matches.ends.searchsorted(spans.starts, "right"), matches.starts.searchsorted(spans.ends)
    extends = beyond - first == 1
    own, inner = spans.take(extends), matches.take(first[extends])
    is_matched, words = _covered(tokens, matches), np.unique(tokens.keys, return_inverse=True)[1]
    is_named = is_matched | _covered(tokens, spans.take(spans.scores >= 0.5))
    may_be_edge = is_matched | (2 * np.bincount(words, is_named) >= np.bincount(words))[words]
    holds = (own.starts <= inner.starts) & (inner.ends <= own.ends) & (own.labels == inner.labels)
    extends[extends] = holds & may_be_edge[own.starts] & may_be_edge[own.ends - 1]
    return np.asarray(extends)


def _with_sure_edges(tokens: Tokens, names: Spans, chances: Floats) -> Spans:
    """The names with the likely name words beside them, less those that may go on further still."""
    count = len(tokens.keys)
    is_spaced, listed = np.r_[tokens.layout == SPACE, False], np.full(count, -1)
    listed[ranges(names.starts, names.ends)] = np.repeat(names.labels, names.ends - names.starts)

    def goes_on(starts: Ints, ends: Ints, least: float) -> tuple[Flags, Flags]:
        beside = np.stack([starts - 1, ends % count])
        fits = (chances[names.labels, beside] >= least) & (tokens.cases[beside] > 0)
        fits &= (listed[beside] < 0) | (listed[beside] == names.labels)
        return fits[0] & is_spaced[starts], fits[1] & is_spaced[ends]

    starts, ends = names.starts, names.ends
    for _ in range(2):
        left, right = goes_on(starts, ends, JOINS)
        starts, ends = starts - left, ends + right
    return names._replace(starts=starts, ends=ends).take(~np.logical_or(*goes_on(starts, ends, MAY_JOIN)))
