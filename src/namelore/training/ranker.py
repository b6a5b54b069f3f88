"""Fitting the ranker to labelled mentions that have IDs. It needs NumPy alone."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from namelore.core.document import Document, Entity
from namelore.core.kernels import Array, Flags, Floats, Ints, offsets_of, ranges
from namelore.gazetteer.index import Entry, Index, build_index, chunks_of
from namelore.gazetteer.snapshot import Segment, Snapshot
from namelore.gazetteer.word_table import concept_keys
from namelore.linking.evidence import EVIDENCE, probabilities
from namelore.linking.linker import CONCEPT, Linker
from namelore.linking.long_forms import LONGEST_MENTION
from namelore.linking.ranker import Ranker
from namelore.linking.records import mentions_of
from namelore.linking.strings import best_pairs, bounds_of

log = logging.getLogger(__name__)

_FOLDS, _MOST_MENTIONS = 5, 50_000


@dataclass(frozen=True)
class RankerTraining:
    steps: int = 1500
    batch: int = 128
    learning_rate: float = 0.003
    decay: float = 0.02
    """Towards the weights that training began with, in a way that counts for less the more data there is."""
    absent_weight: float = 0.5
    """Of the second copy of the data, in which a third of the IDs are taken out of the lists."""
    weight_decay: float = 0.0
    """Towards zero, as in AdamW. It helps on kinds of list that training has not seen."""


class RankerExamples(NamedTuple):
    """Mentions with their pairs. `bounds` are into the arrays after `weights`, which are by pair."""

    bounds: Ints
    weights: Array
    features: Floats
    evidence: Floats
    concepts: Ints
    is_right: Flags


def join_examples(parts: Sequence[RankerExamples]) -> RankerExamples:
    bounds = offsets_of(np.concatenate([np.diff(part.bounds) for part in parts]))
    return RankerExamples(bounds, *map(np.concatenate, list(zip(*parts, strict=True))[1:]))


def examples_of(documents: Sequence[Document], linker: Linker, weight: float = 1.0) -> RankerExamples:
    """One example for each distinct mention whose `ids` are given. With none, the right answer is none."""
    tokens, mentions, places = mentions_of(documents, linker.strings.labels)
    every = [
        (number, entity.ids) for number, document in enumerate(documents) for entity in document.entities
    ]
    readings, links = linker.read(tokens, mentions), linker.link(tokens, mentions)
    has_context = bool(linker.strings.context_width)
    repeats: Counter[tuple[object, ...]] = Counter()
    firsts: dict[tuple[object, ...], int] = {}
    for mention, (place, string) in enumerate(zip(places.tolist(), readings.strings.tolist(), strict=True)):
        number, ids = every[place]
        if ids is not None:
            key = (mention if has_context else number, string, *ids)
            repeats[key] += 1
            firsts.setdefault(key, mention)
    chosen = np.array(list(firsts.values()), np.int64)
    strings, examples, which = np.unique(readings.strings[chosen], return_index=True, return_inverse=True)
    pairs = linker.strings.pairs(readings.spell(strings), mentions.labels[chosen[examples]])
    bounds = bounds_of(pairs.strings, len(strings))
    sizes, taken = np.diff(bounds)[which], ranges(bounds[which], bounds[which + 1])
    owners, concepts = np.repeat(chosen, sizes), pairs.concepts[taken]
    ids = np.array(linker.strings.ids(pairs.rows), object)[taken].tolist()
    is_right = [
        id_ in (every[place][1] or ()) for id_, place in zip(ids, places[owners].tolist(), strict=True)
    ]
    options = np.repeat(np.arange(len(places)), np.diff(links.bounds)).tolist()
    option_of = {
        key: at for at, key in enumerate(zip(options, links.candidates[:, CONCEPT].tolist(), strict=True))
    }
    found = [option_of.get(key, -1) for key in zip(owners.tolist(), concepts.tolist(), strict=True)]
    evidence = np.pad(links.evidence, ((0, 1), (0, EVIDENCE - links.evidence.shape[1])))[found].astype(
        np.float32
    )
    weights = weight * np.sqrt(list(repeats.values()))
    return RankerExamples(
        offsets_of(sizes[sizes > 0]), weights[sizes > 0], pairs.features[taken], evidence, concepts,
        np.array(is_right, np.bool_),
    )  # fmt: skip


def without_some(snapshot: Snapshot, random: np.random.Generator, one_in: int = 3) -> Snapshot:
    """The lists less all the names of some of their IDs, from which the ranker learns to abstain."""
    salt, segments = random.integers(1 << 30), []
    for index, removals in snapshot.segments:
        is_gone = ((concept_keys(index.text, index.text_offsets) >> 20) ^ salt) % one_in == 0
        segments.append(Segment(index, (is_gone | (removals > 0)).astype(np.int32)))
    return Snapshot(tuple(segments), 1)


def fit(
    ranker: Ranker, examples: RankerExamples, settings: RankerTraining, random: np.random.Generator
) -> Ranker:
    """Go on from a ranker's weights, with Adam, to raise the likelihood of the right IDs or of none."""
    count = len(examples.weights)
    start = [ranker.hidden, ranker.biases, ranker.output, ranker.evidence]
    weights = [array.astype(np.float64) for array in start]
    means, squares = ([np.zeros_like(array) for array in weights] for _ in range(2))
    ranker = replace(ranker, hidden=weights[0], biases=weights[1], output=weights[2], evidence=weights[3])
    chances, steps = np.cumsum(examples.weights), min(settings.steps, count // 2 + 1)
    for step in range(1, steps + 1):
        chosen = chances.searchsorted(random.random(settings.batch) * chances[-1])
        rate = settings.learning_rate * min(step / 50, 1, 2 * (1 - step / (steps + 1)))
        for at, gradient in enumerate(_gradients(ranker, examples, chosen)):
            gradient = gradient + settings.decay * 100 / count * (weights[at] - start[at])
            means[at] += 0.1 * (gradient - means[at])
            squares[at] += 0.01 * (gradient**2 - squares[at])
            scale = np.sqrt(squares[at] / (1 - 0.99**step)) + 1e-6
            weights[at] -= rate * (3 if at == 3 else 1) * means[at] / scale
        for at in (0, 2):
            weights[at] *= 1 - rate * settings.weight_decay
        np.maximum(weights[3], 0, out=weights[3])  # Agreement never counts against a candidate.
    return ranker


def _gradients(ranker: Ranker, examples: RankerExamples, chosen: Ints) -> list[Array]:
    lows, highs = examples.bounds[chosen], examples.bounds[chosen + 1]
    rows, owners = ranges(lows, highs), np.repeat(np.arange(len(chosen)), highs - lows)
    units = ranker.units(examples.features[rows])
    scores = units @ ranker.output
    kept = best_pairs(owners, examples.concepts[rows], scores) == np.arange(len(rows))
    rows, owners, units = rows[kept], owners[kept], units[kept]
    likely = probabilities(owners, scores[kept] + examples.evidence[rows] @ ranker.evidence)
    right = likely * examples.is_right[rows]
    errors = (likely - right / (np.bincount(owners, right)[owners] + 1e-300)) / len(chosen)
    is_active = units > 0
    is_active[:, -1] = True
    below = errors[:, None] * ranker.output * is_active
    return [examples.features[rows].T @ below, below.sum(0), errors @ units, errors @ examples.evidence[rows]]


def alias_index(documents: Sequence[Document]) -> Index | None:
    """The mentions under each of their IDs, weighted by the number of documents that use each."""
    counts = Counter(
        alias
        for document in documents
        for alias in dict.fromkeys(
            (document.text[entity.start : entity.end].strip(), entity.label, id_)
            for entity in document.entities
            for id_ in entity.ids or ()
        )
        if 0 < len(alias[0]) <= LONGEST_MENTION and alias[2]
    )
    entries = (Entry(*alias, count, "training data") for alias, count in counts.most_common())
    return build_index(chunks_of(entries)) if counts else None


def _folds(documents: Sequence[Document]) -> Iterator[tuple[Sequence[Document], list[Document]]]:
    """Runs of documents, each with all the others. Runs keep related documents together."""
    cuts = [len(documents) * fold // _FOLDS for fold in range(_FOLDS + 1)]
    for first, beyond in pairwise(cuts):
        if beyond > first:
            yield documents[first:beyond], [*documents[:first], *documents[beyond:]]


def train_ranker(
    documents: Sequence[Document],
    snapshot: Snapshot,
    start: Ranker,
    seed: int = 0,
    settings: RankerTraining = RankerTraining(),
) -> Ranker:
    """Fit `start` to the mentions that have `ids`, and keep those as aliases. Without any, return it."""
    wanted = Counter(
        (id_, e.label) for document in documents for e in document.entities for id_ in e.ids or ()
    )
    if not wanted:
        return start
    earlier = start.aliases.entries() if start.aliases else []
    known = [Document(e.name, [Entity(0, len(e.name), e.name, e.label, ids=[e.id])]) for e in earlier]
    aliases = alias_index([*documents, *known])
    missing = list(wanted)
    if snapshot.has_ids and aliases:
        unlisted = {
            (entry.id, entry.label)
            for entry in Linker(snapshot, start.with_aliases(aliases)).strings.unlisted()
        }
        missing = [key for key in wanted if key in unlisted]
    if missing:
        log.warning(
            "%s of the training data's %s IDs, in %s mentions, are in no list under their label "
            "(such as %s). They are given only once a list has them.",
            *(f"{n:,}" for n in (len(missing), len(wanted), sum(map(wanted.__getitem__, missing)))),
            ", ".join(id_ for id_, _ in missing[:3]),
        )
    if len(missing) == len(wanted):
        return start.with_aliases(aliases)
    random, ranker, documents = np.random.default_rng(seed), start, _with_unknown_ids(documents)
    folds = [(own, alias_index([*others, *known])) for own, others in _folds(documents)]
    every = max(wanted.total() // _MOST_MENTIONS, 1)
    has_context = any(index.context.shape[1] for index, _ in snapshot.segments)
    for _ in range(2 if has_context else 1):  # The evidence of other links depends on the ranker itself.
        parts = [
            examples_of(own[::every], Linker(lists, ranker.with_aliases(others)), weight)
            for own, others in folds
            for lists, weight in ((snapshot, 1.0), (without_some(snapshot, random), settings.absent_weight))
        ]
        ranker = fit(start, join_examples(parts), settings, random)
    log.info("Fitted the ranker to %s mentions with IDs", f"{wanted.total():,}")
    return ranker.with_aliases(aliases)


def _with_unknown_ids(documents: Sequence[Document]) -> list[Document]:
    """An empty `ids` means "no entry" only under a label of which some mentions have IDs."""
    linked = {entity.label for document in documents for entity in document.entities if entity.ids}
    return [
        Document(
            d.text, [e if e.label in linked else Entity(e.start, e.end, e.text, e.label) for e in d.entities]
        )
        for d in documents
    ]
