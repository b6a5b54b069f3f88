"""Everything that scoring found out."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from namelore.scoring.bootstrap import RESAMPLES, Comparison, Intervals
from namelore.scoring.confidence import Reliability
from namelore.scoring.counts import Counts, total
from namelore.scoring.extents import Found
from namelore.scoring.gold import Gold
from namelore.scoring.linking import LinkScores
from namelore.scoring.mistakes import KINDS, Confusion, Mistake, confuse


@dataclass(frozen=True, repr=False)
class Report:
    """Scores from 0 to 1. `precision`, `recall` and `f1` are micro averages over exact span and label."""

    name: str
    """The model or file that was scored."""
    gold: Gold
    predicted: Found
    labels: dict[str, Counts]
    """By label, the counts of exact spans."""
    word_labels: dict[str, Counts]
    """By label, the counts of words."""
    splits: dict[str, Counts]
    """Whichever are known of listed and unlisted, seen and unseen, outer and inner."""
    intervals: Intervals | None
    """Bootstrap confidence intervals."""
    comparison: Comparison | None
    """With `versus`: the paired comparison."""
    mistakes: list[Mistake]
    curve: dict[float, Counts]
    """By threshold, rising."""
    calibration: Reliability | None
    """How well the scores agree with how often they are right."""
    notes: list[str]
    """What was merged, left out or read in another way."""
    linking: LinkScores | None = None
    """If the gold data has IDs."""

    @property
    def counts(self) -> Counts:
        return total(self.labels.values())

    @property
    def precision(self) -> float:
        return self.counts.precision

    @property
    def recall(self) -> float:
        return self.counts.recall

    @property
    def f1(self) -> float:
        return self.counts.f1

    @property
    def words(self) -> Counts:
        return total(self.word_labels.values())

    @property
    def mistake_counts(self) -> dict[str, int]:
        counts = Counter(mistake.kind for mistake in self.mistakes)
        return {kind: counts[kind] for kind in KINDS}

    @property
    def confusion(self) -> Confusion:
        return confuse({label: counts.correct for label, counts in self.labels.items()}, self.mistakes)

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --json` prints. Every key is always there; what is not known is None or empty."""
        return {
            **self.counts.to_dict(),
            "records": self.gold.records,
            "tags": "lenient",
            "intervals": self.intervals and {**_listed(asdict(self.intervals)), "resamples": RESAMPLES},
            "labels": _each(self.labels),
            "words": {**self.words.to_dict(), "labels": _each(self.word_labels)},
            "linking": self.linking and self.linking.to_dict(),
            "splits": _each(self.splits),
            "comparison": self.comparison and _flatten(self.comparison),
            "mistakes": self.mistake_counts,
            "confusion": [
                {"gold": marked, "predicted": found, "count": count}
                for (marked, found), count in self.confusion.most_common()
            ],
            "calibration": self.calibration and asdict(self.calibration),
            "curve": [{"threshold": at, **counts.to_dict()} for at, counts in self.curve.items()],
            "notes": self.notes,
        }

    def __repr__(self) -> str:
        return f"Report(precision={self.precision:.4f}, recall={self.recall:.4f}, f1={self.f1:.4f})"


def _each(groups: dict[str, Counts]) -> dict[str, dict[str, float]]:
    return {name: counts.to_dict() for name, counts in groups.items()}


def _listed(values: dict[str, Any]) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}


def _flatten(comparison: Comparison) -> dict[str, Any]:
    values = _listed(asdict(comparison))
    del values["counts"]
    return {**values, **comparison.counts.to_dict()}
