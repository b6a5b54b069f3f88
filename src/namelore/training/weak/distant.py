"""Distant supervision: labelling raw text from lists alone, though they have wrong entries and lack names."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from namelore.core.document import Document, Entity
from namelore.core.folder import BUNDLED
from namelore.core.kernels import Flags, Floats, Ints, ranges
from namelore.decode.spans import Spans
from namelore.features.vectors import WordVectors
from namelore.models.base import Model
from namelore.models.registry import build_model
from namelore.models.saving import read_model
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.tagger import Tagger
from namelore.text.tokens import SPACE, Tokens, tokenise
from namelore.training.gold import UNKNOWN_SHARE, UNSURE, align
from namelore.training.weak.silver import DOUBT, mask_uncertain, outside, tag
from namelore.training.weak.similar_words import name_chances

JOINS, MAY_JOIN, MAY_BE_NAME = 0.45, 0.1, 0.06
"""Of an unlisted word's probability of being a name word. From the first it extends a match beside it, from
the second it makes that match's edge unknown, and from the third it is unknown itself.
"""
_NEGATIVE_POWER = 10
"""A less likely word is taught as no name with the probability that it is none, to this power."""
_RARE = 3
"""Of words with no more uses, some are taught as no name even so, or context would count for nothing."""
_JUNK = 0.1
"""The matches of an entry whose mean score is below this are no names."""
_DOUBTED, _CONFIRMED = 0.1, 0.5
"""Of an entry's mean score by the model without lists."""
_SURE = 0.8
"""A safe entry of this mean score is kept even if the model without lists doubts it."""
_EXTENDS = 0.6
"""The score from which that model's longer name takes the place of a match."""


def _entry(match: Entity) -> tuple[str, str]:
    return match.text if _is_short(match) else match.text.casefold(), match.label.casefold()


def _is_short(match: Entity) -> bool:
    """Such entries of a large list are mostly codes that collide. Bytes measure that for any script."""
    return len(match.text.encode(errors="replace")) < 4 or sum(map(str.isalpha, match.text)) < 2


def _covers(outer: Entity, inner: Entity) -> bool:
    is_inside = outer.start <= inner.start and inner.end <= outer.end
    return is_inside and outer.label.casefold() == inner.label.casefold()


def _weigher() -> Model:
    """The bundled model with every label hidden, so that it weighs all lists and finds nothing else."""
    data = read_model(BUNDLED).data
    assert data
    return build_model(data.showing(()))


class ListLabeller:
    """Labels some texts twice: cautiously, and then with the help of a model of those first labels."""

    def __init__(self, lookup: Tagger, texts: Sequence[str]) -> None:
        self._texts, self._sizes = texts, Counter[str]()
        for source in lookup.names.snapshot().sources:
            self._sizes[source.label.casefold()] += source.count
        self._matched = tag(Tagger(_weigher(), lookup.names, DecodeOptions("flat", 0, True)), texts, 1e-3)
        self._scores = self._mean_scores(self._matched)

    def _mean_scores(self, found: Sequence[Document]) -> dict[tuple[str, str], float]:
        """For each entry, over its matches: the best score of an entity of its label there or around it."""
        scores = defaultdict(list)
        for listed, document in zip(self._matched, found, strict=True):
            for match in listed.entities:
                around = (entity.score or 0 for entity in document.entities if _covers(entity, match))
                scores[_entry(match)].append(max(around, default=0))
        return {entry: fmean(own) for entry, own in scores.items()}

    def _is_safe(self, match: Entity) -> bool:
        """The larger a list, the less its maker looked at each entry, and the higher a score it needs."""
        digits = math.log10(max(self._sizes[match.label.casefold()], 1))
        least = 0.06 * digits**2 if _is_short(match) else min(0.12 * digits, 0.5)
        return self._scores[_entry(match)] >= least

    def cautiously(self, vectors: WordVectors, seed: int) -> list[Document]:
        """Safe matches are names, words that are unlike theirs are not, and the rest is unknown."""
        safe = [Document(each.text, list(filter(self._is_safe, each.entities))) for each in self._matched]
        tokens, labels = tokenise(self._texts), sorted({e.label for each in safe for e in each.entities})
        if not labels:
            return safe
        names = align(safe, tokens, labels, range(0), range(0)).spans
        chances = name_chances(tokens, names, len(labels), vectors)
        best, luck = chances.max(0), np.random.default_rng(seed).random(len(tokens.keys))
        _, words, counts = np.unique(tokens.keys, return_inverse=True, return_counts=True)
        is_unknown = (best >= MAY_BE_NAME) | (luck >= (1 - best) ** _NEGATIVE_POWER)
        unknown = np.flatnonzero(is_unknown & ((counts[words] > _RARE) | (luck >= 1 - UNKNOWN_SHARE)))
        names = _with_sure_edges(tokens, names, chances)
        marked = _entities(tokens, names.starts, names.ends, [labels[label] for label in names.labels])
        documents = []
        for listed, own, unsure in zip(
            self._matched,
            marked,
            _entities(tokens, unknown, unknown + 1, [UNSURE] * len(unknown)),
            strict=True,
        ):
            unsure += [
                Entity(e.start, e.end, "", UNSURE)
                for e in listed.entities
                if self._scores[_entry(e)] >= _JUNK
            ]
            documents.append(Document(listed.text, own + unsure))
        return documents

    def with_findings(self, without_lists: Tagger) -> list[Document]:
        """The matches that either model bears out, and the longer and further names that this one finds."""
        guessed = tag(without_lists, self._texts, 0.02)
        support = self._mean_scores(guessed)

        def is_trusted(match: Entity) -> bool:
            entry = _entry(match)
            is_doubted = support[entry] < _DOUBTED and self._scores[entry] < _SURE
            return support[entry] >= _CONFIRMED or (self._is_safe(match) and not is_doubted)

        documents = []
        for listed, found in zip(self._matched, guessed, strict=True):
            trusted = Document(listed.text, list(filter(is_trusted, listed.entities)))
            longer = [
                e for e in found.entities if (e.score or 0) >= _EXTENDS and _extends(e, trusted.entities)
            ]
            document = Document(listed.text, longer)
            document.entities += outside(document, trusted.entities)
            further = outside(document, [e for e in found.entities if (e.score or 0) >= DOUBT])
            document.entities += map(mask_uncertain, further)
            documents.append(document)
        return documents


def _extends(entity: Entity, matches: Sequence[Entity]) -> bool:
    touched = [match for match in matches if match.start < entity.end and entity.start < match.end]
    return len(touched) == 1 and _covers(entity, touched[0])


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


def _entities(tokens: Tokens, starts: Ints, ends: Ints, labels: Sequence[str]) -> Iterator[list[Entity]]:
    """Each text's, from spans of tokens that are in order of text."""
    texts = tokens.text_firsts.searchsorted(starts, "right") - 1
    bases = tokens.text_starts[texts]
    firsts, beyonds = (tokens.starts[starts] - bases).tolist(), (tokens.ends[ends - 1] - bases).tolist()
    entities = list(map(Entity, firsts, beyonds, [""] * len(labels), labels))
    bounds = texts.searchsorted(np.arange(len(tokens.text_firsts))).tolist()
    return map(entities.__getitem__, map(slice, bounds, bounds[1:]))
