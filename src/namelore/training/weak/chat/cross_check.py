"""Mending a teacher's slips: each part of its answers is checked by a model that learnt from the others.

The teacher is taken for a noisy channel. Its rate of each kind of slip is estimated on the entities that the
models are surest of. Bayes' rule then chooses between each name as given and the readings that one slip would
explain. So a careful teacher is seldom overruled, and a careless one more often.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from namelore.core.document import Document, Entity
from namelore.pipeline.tagger import Tagger, batched

log = logging.getLogger(__name__)

FOLDS = 3
FEWEST_ENTITIES = 200
"""With fewer, the models know too little to contradict the teacher."""
SUREST = 0.3
"""How many predictions the rates are estimated on, as a share of the number of the teacher's entities."""
UNFORESEEN = 0.01
"""Added to the probability of a name as the teacher gave it, since the models overlook many true names."""
SLIP_WEIGHT = 2.0
"""Multiplies each rate of slips. The models learn the slips too, and so understate their evidence."""
_WRONG_EDGES = 4
"""The usual ways to get an edge wrong: a word more or fewer, at either end."""


class Mention(NamedTuple):
    """A labelled range of a passage's characters."""

    start: int
    end: int
    label: str

    def among(self, others: Iterable["Mention"]) -> list["Mention"]:
        """Those of the others that overlap it."""
        return [other for other in others if other.start < self.end and self.start < other.end]


Outcome: TypeAlias = Literal["kept", "left out", "relabelled", "moved"]
"""What the teacher made of a name."""
Predicted: TypeAlias = Mapping[Mention, float]


def cross_checked(documents: Sequence[Document], train: Callable[[list[Document]], Tagger]) -> list[Document]:
    """The documents, mended where a slip is likelier than the teacher's answer."""
    if sum(len(document.entities) for document in documents) < FEWEST_ENTITIES:
        return list(documents)
    log.info("Checking each part of the teacher's answers with a model of the others")
    predictions: list[Predicted] = [{}] * len(documents)
    for fold in range(FOLDS):
        tagger = train([document for number, document in enumerate(documents) if number % FOLDS != fold])
        predictions[fold::FOLDS] = _predict(tagger, documents[fold::FOLDS])
    return mend(documents, predictions)


def mend(documents: Sequence[Document], predictions: Sequence[Predicted]) -> list[Document]:
    """`predictions` has each document's probabilities, from a model that did not learn from it."""
    answers = [[Mention(e.start, e.end, e.label) for e in document.entities] for document in documents]
    rates = _estimate_rates(answers, predictions)
    other_labels = max(len({mention.label for answer in answers for mention in answer}) - 1, 1)
    likelihoods: dict[Outcome, float] = {
        "kept": rates["kept"],
        "left out": SLIP_WEIGHT * rates["left out"],
        "relabelled": SLIP_WEIGHT * rates["relabelled"] / other_labels,
        "moved": SLIP_WEIGHT * rates["moved"] / _WRONG_EDGES,
    }
    mended, changes = [], 0
    for document, answer, predicted in zip(documents, answers, predictions, strict=True):
        mentions = _with_missed(_corrected(answer, predicted, likelihoods), predicted, rates, likelihoods)
        changes += len(set(mentions) - set(answer))
        entities = [
            Entity(start, end, document.text[start:end], label, 1.0) for start, end, label in mentions
        ]
        mended.append(Document(document.text, entities))
    log.info(
        f"The teacher seems to leave out {rates['left out']:.0%} of names, mislabel "
        f"{rates['relabelled']:.0%} and misplace an edge of {rates['moved']:.0%}. "
        f"Names mended or added: {changes:,}"
    )
    return mended


def _predict(tagger: Tagger, documents: Sequence[Document]) -> Iterator[Predicted]:
    """Every reading of each document that the model gives a chance."""
    for batch in batched(documents):
        prediction = tagger.predict(batch)
        tokens, (spans, probabilities) = prediction.tokens, prediction.candidates
        owners = tokens.text_firsts.searchsorted(spans[:, 0], "right") - 1
        starts = (tokens.starts[spans[:, 0]] - tokens.text_starts[owners]).tolist()
        ends = (tokens.ends[spans[:, 1] - 1] - tokens.text_starts[owners]).tolist()
        found: list[dict[Mention, float]] = [{} for _ in batch]
        for row, label in np.argwhere(probabilities > UNFORESEEN / 10).tolist():
            mention = Mention(starts[row], ends[row], tagger.channels.labels[label])
            found[owners[row]][mention] = float(probabilities[row, label])
        yield from found


def _outcome(name: Mention, answer: Sequence[Mention]) -> Outcome:
    if not (given := name.among(answer)):
        return "left out"
    return "kept" if given == [name] else "relabelled" if given[0][:2] == name[:2] else "moved"


def _estimate_rates(
    answers: Sequence[Sequence[Mention]], predictions: Sequence[Predicted]
) -> dict[Outcome, float]:
    """How often the teacher does what with a name, taking the surest predictions for true names."""
    likely = [
        (probability, _outcome(name, answer))
        for answer, predicted in zip(answers, predictions, strict=True)
        for name, probability in predicted.items()
        if probability > 0.5
    ]
    surest = sorted(likely, reverse=True)[: round(SUREST * sum(map(len, answers)))]
    counts = Counter[Outcome](["kept", *(outcome for _, outcome in surest)])
    return {outcome: counts[outcome] / counts.total() for outcome in get_args(Outcome)}


def _corrected(
    answer: Sequence[Mention], predicted: Predicted, likelihoods: Mapping[Outcome, float]
) -> list[Mention]:
    """Each name as given, or with another label or other edges if that is likelier than all else together."""
    mentions = list(answer)
    for place, given in enumerate(answer):
        posterior = {given: UNFORESEEN * likelihoods["kept"]}
        for reading in given.among(predicted):
            is_one_slip = reading[:2] == given[:2] or reading.label == given.label
            if is_one_slip and reading.among(mentions) == [given]:
                weight = predicted[reading] * likelihoods[_outcome(reading, [given])]
                posterior[reading] = posterior.get(reading, 0) + weight
        half = sum(posterior.values()) / 2
        mentions[place] = next((reading for reading, weight in posterior.items() if weight > half), given)
    return mentions


def _with_missed(
    mentions: Sequence[Mention],
    predicted: Predicted,
    rates: Mapping[Outcome, float],
    likelihoods: Mapping[Outcome, float],
) -> list[Mention]:
    """Add the predictions that are likelier a name that was left out than no name."""
    completed, any_label = list(mentions), defaultdict[tuple[int, int], float](float)
    for name, probability in predicted.items():
        # The models learnt to leave out names as often as the teacher does.
        any_label[name[:2]] += probability / max(1 - rates["left out"], 0.5)
    for name in sorted(predicted, key=predicted.__getitem__, reverse=True):
        is_name = any_label[name[:2]]
        if is_name * likelihoods["left out"] > 1 - is_name and not name.among(completed):
            completed.append(name)
    return sorted(completed)
