"""Making a model's scores probabilities, and choosing its threshold."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Array, Flags, Floats, offsets_of
from namelore.decode.candidates import Calibration, Candidates, join_candidates
from namelore.gazetteer.live import Gazetteer
from namelore.models.registry import build_model
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.match import match
from namelore.pipeline.policies import ListPolicies
from namelore.pipeline.prediction import choose_spans
from namelore.pipeline.tagger import Tagger
from namelore.training.dataset import Dataset
from namelore.training.gold import label_of
from namelore.training.logistic import fit_logistic

log = logging.getLogger(__name__)

_LOWEST = 0.05
"""The least uncalibrated score of a span that calibration learns from."""
_PULL_TO_IDENTITY = 3.0
_FEWEST_FOUND = 0.1
"""Of the gold entities. The precision of fewer predictions than this is luck, and of no use."""


class Tuned(NamedTuple):
    calibration: Calibration
    threshold: float
    f1: float | None = None
    """On the text that was tuned on, if there was any."""


def tune(
    dataset: Dataset,
    predict: Callable[[int, int], Candidates],
    precision: float | None = None,
    *,
    threshold: float | None = None,
    prefix: str = "",
) -> Tuned:
    """Tune on `dataset.tuning`, and log the F1 after `prefix`.

    `predict(first, beyond)` scores a stretch, counting tokens from `first`. Unless `threshold` is given,
    it is the one for the best F1, or else the lowest that gives the wanted `precision`.
    """
    gold = dataset.gold
    total = gold.dev_missed + int(np.diff(gold.spans.starts.searchsorted(dataset.tuning)).sum())
    outcomes = _outcomes(dataset, predict)
    scores, right = (
        outcomes(Calibration(), _LOWEST) if total else (np.empty(0, np.float32), np.empty(0, bool))
    )
    if not len(scores):
        if precision:
            log.warning("There is too little labelled text to measure precision, so the threshold is a guess")
        return Tuned(Calibration(), threshold or precision or 0.5)
    calibration = _fit_calibration(scores, right)
    scores, hits, taken = calibration(scores), np.cumsum(right), np.arange(1, len(right) + 1)
    if precision:
        threshold = float(scores[_last_for_precision(hits, total, precision)])
    elif threshold is None:
        # With calibrated scores, F1 peaks at a threshold of half its best value (Lipton et al. 2014).
        # That is far steadier on little data than the peak's own place.
        threshold = max(float((hits / (taken + total)).max()), 0.2)

    _, right = outcomes(calibration, threshold)
    found, text = int(right.sum()), "held-out" if dataset.holds_out else "dev"
    f1 = 2 * found / (len(right) + total)
    log.info("%sF1 %.1f on %s %s entities", prefix, 100 * f1, f"{total:,}", text, extra={"f1": f1})
    if precision:
        reached = found / max(len(right), 1)
        result = f"precision {reached:.3f} and recall {found / total:.3f} on {total:,} {text} entities"
        if reached < precision:
            log.warning("A precision of %s cannot be reached. The best threshold gives %s", precision, result)
        else:
            log.info("The threshold gives %s", result)
    return Tuned(calibration, threshold, f1)


def calibrate_candidates(dataset: Dataset, predict: Callable[[int, int], Candidates]) -> Calibration | None:
    """The calibration alone, as `tune` finds it, or None if there is nothing to find it on."""
    scores, right = _outcomes(dataset, predict)(Calibration(), _LOWEST) if len(dataset.tuning) else ((), ())
    return _fit_calibration(np.asarray(scores), np.asarray(right)) if len(scores) else None


def calibrated_to_teacher(
    student: Tagger, teacher: Tagger, texts: Sequence[str], precision: float | None
) -> Tagger:
    """The student, with scores that agree on average with its teacher's on texts that it has not learnt from.

    Text that was held out cannot calibrate a student, who knows its names through the teacher. The student
    tags as before, unless a `precision` is wanted: then it has that precision by the teacher's scores.
    """
    assert student.model
    found = student.with_options(threshold=_LOWEST).predict(texts).spans.likeliest_first()
    if not len(found.starts):
        if precision:
            log.warning("The model finds too little in the raw text to estimate its precision")
        return student.with_options(threshold=precision or student.threshold)
    known = teacher.with_options(threshold=_LOWEST, overlap="all").predict(texts).spans
    scores = {(start, end, label): score for start, end, label, score in zip(*known, strict=True)}
    right = np.array(
        [scores.get((start, end, label), 0) for start, end, label, _ in zip(*found, strict=True)]
    )
    change, data = _fit_calibration(found.scores, right), student.model.data
    hits, threshold = np.cumsum(right), np.array([student.threshold], np.float32)
    if precision:
        last = _last_for_precision(hits, int(hits[-1]), precision)
        threshold = found.scores[[last]]
        log.warning(
            "The threshold gives precision %.3f by the first model's scores on raw text. "
            "That is an estimate, and may be too high: give --dev to measure it",
            hits[last] / (last + 1),
        )
    metadata = replace(
        data.metadata,
        calibration=data.metadata.calibration.then(change),
        threshold=float(change(threshold)[0]),
    )
    options = replace(student.options, threshold=metadata.threshold)
    return Tagger(build_model(replace(data, metadata=metadata)), student.names, options)


def _outcomes(
    dataset: Dataset, predict: Callable[[int, int], Candidates]
) -> Callable[[Calibration, float], tuple[Floats, Flags]]:
    """A function that tags as the pipeline does. It gives the scores, best first, and which are right."""
    tokens, gold, unknown = dataset.tokens, dataset.gold.spans, offsets_of(dataset.gold.unknown)
    no_lists = match(tokens, dataset.opens_sentence, ListPolicies(Gazetteer().snapshot(), dataset.channels))
    scored = [(predict(first, beyond), first) for first, beyond in dataset.tuning.tolist()]
    parts = [each._replace(spans=each.spans + first) for each, first in scored]
    dev_labels = gold.labels[(gold.starts >= dataset.train_end) & (gold.starts < dataset.dev_end)]

    def outcomes(calibration: Calibration, threshold: float) -> tuple[Floats, Flags]:
        options = DecodeOptions(dataset.gold.overlap, threshold)
        found = choose_spans(tokens, join_candidates(parts), calibration, no_lists, options).spans
        counts = dataset.tuning.ravel().searchsorted(found.starts, "right") % 2 == 1
        counts &= unknown[found.ends] == unknown[found.starts]
        if not dataset.holds_out:  # Dev text says nothing of a label that it never uses.
            counts &= np.isin(found.labels, dev_labels)
        found = found.take(counts).likeliest_first()
        return found.scores, label_of(gold, found.starts, found.ends, -1) == found.labels

    return outcomes


def _last_for_precision(hits: Array, total: int, wanted: float) -> int:
    """The last prediction to keep, given the count of right ones up to each, best first.

    That is as many as have the wanted precision, or else as many as have the best that there is.
    """
    fewest = min(int(_FEWEST_FOUND * total), len(hits) - 1)
    precisions = (hits / np.arange(1, len(hits) + 1))[fewest:]
    return fewest + int(np.flatnonzero(precisions >= min(wanted, precisions.max()))[-1])


def _fit_calibration(scores: Array, right: Array) -> Calibration:
    """Logistic regression on the log-odds, regularised towards no change. `right` may hold probabilities."""
    inputs, hits = np.log(scores / (1.000001 - scores.astype(np.float64)))[:, None], right.astype(np.float64)
    slope, shift = fit_logistic(inputs, hits, 1 - hits, _PULL_TO_IDENTITY, np.array([1.0, 0.0])).tolist()
    return Calibration(round(max(slope, 0.1), 4), round(shift, 4))
