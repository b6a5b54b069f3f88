"""Percentile bootstrap confidence intervals for one system, and the paired bootstrap for two."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from namelore.scoring.counts import Counts
from namelore.scoring.extents import Extent, Found
from namelore.scoring.gold import Gold

Interval: TypeAlias = tuple[float, float]

RESAMPLES = 2000
_ENOUGH_RECORDS = 20
_FEWEST_UNITS = 5
_LINE = re.compile(r"\S[^\n]*")


@dataclass(frozen=True)
class Intervals:
    """95% intervals, and whether records or lines were resampled for them."""

    precision: Interval
    recall: Interval
    f1: Interval
    unit: str


@dataclass(frozen=True)
class Comparison:
    """A second system on the same text. Too little text gives no interval and no p-value."""

    name: str
    counts: Counts
    difference: float
    """The first system's F1 less this one's."""
    interval: Interval | None = None
    p_value: float | None = None
    """Two-sided: twice the share of resamples in which the difference vanishes or changes sign."""


class Bootstrap:
    """Resamples whole records, as names repeat within one; or lines, where there are only a few records."""

    def __init__(self, gold: Gold, seed: int) -> None:
        self._gold = gold
        self._seed = seed
        self._origins = np.cumsum([0, *(len(document.text) + 1 for document in gold.documents)])
        self._unit = "records" if gold.records >= _ENOUGH_RECORDS else "lines"
        starts = []
        for origin, document in zip(self._origins.tolist(), gold.documents, strict=False):
            if document.labelled:
                later = list(_LINE.finditer(document.text))[1:] if self._unit == "lines" else []
                starts += [origin, *(origin + line.start() for line in later)]
        self._starts = np.array(starts)

    def intervals(self, predicted: Found) -> Intervals | None:
        if len(self._starts) < _FEWEST_UNITS:
            return None
        gold, found, correct = self._resample(predicted)
        precision, recall = _share(correct, found), _share(correct, gold)
        return Intervals(
            _interval_95(precision), _interval_95(recall), _interval_95(_f1(gold, found, correct)), self._unit
        )

    def compare(self, first: Found, second: Found, name: str) -> Comparison:
        """Score both systems on the same resamples, so that what is hard for both cancels out."""
        marked = self._gold.entities.keys()
        ours, theirs = (Counts(len(marked), len(side), len(marked & side.keys())) for side in (first, second))
        if len(self._starts) < _FEWEST_UNITS:
            return Comparison(name, theirs, ours.f1 - theirs.f1)
        gold, *columns = self._resample(first, second)
        differences = _f1(gold, *columns[:2]) - _f1(gold, *columns[2:])
        against = int(min((differences <= 0).sum(), (differences >= 0).sum()))
        p_value = min(1.0, 2 * (against + 1) / (RESAMPLES + 1))
        return Comparison(name, theirs, ours.f1 - theirs.f1, _interval_95(differences), p_value)

    def _resample(self, *systems: Found) -> NDArray[np.int64]:
        """Totals of shape (column, resample): gold, then predicted and correct for each system.

        Units with equal counts are interchangeable, so drawing units is one multinomial draw over
        the distinct rows of counts, and costs next to nothing for a large corpus.
        """
        marked = self._gold.entities
        columns = [self._tally(marked)]
        for found in systems:
            columns += [self._tally(found), self._tally([extent for extent in found if extent in marked])]
        rows = Counter(zip(*columns, strict=True))
        units = len(self._starts)
        shares = np.array(list(rows.values())) / units
        draws = np.random.default_rng(self._seed).multinomial(units, shares, RESAMPLES)
        totals: NDArray[np.int64] = draws @ np.array(list(rows))
        return totals.T

    def _tally(self, extents: Collection[Extent]) -> list[int]:
        positions = self._origins[[extent.record for extent in extents]] + [
            extent.start for extent in extents
        ]
        units = np.searchsorted(self._starts, positions, side="right") - 1
        counts: list[int] = np.bincount(units, minlength=len(self._starts)).tolist()
        return counts


def _share(part: NDArray[np.int64], whole: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.divide(part, np.maximum(whole, 1))


def _f1(
    gold: NDArray[np.int64], predicted: NDArray[np.int64], correct: NDArray[np.int64]
) -> NDArray[np.float64]:
    return _share(2 * correct, gold + predicted)


def _interval_95(samples: NDArray[np.float64]) -> Interval:
    low, high = np.quantile(samples, [0.025, 0.975])
    return float(low), float(high)
