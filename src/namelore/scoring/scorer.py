"""Scoring a system's predictions against gold records."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from operator import attrgetter

from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.scoring.bootstrap import Bootstrap
from namelore.scoring.confidence import by_score, calibrate, trace_curve
from namelore.scoring.counts import Counts, count_by
from namelore.scoring.extents import Extent, Found, inner
from namelore.scoring.gold import Gold
from namelore.scoring.linking import has_ids, score_links
from namelore.scoring.mistakes import sort_mistakes
from namelore.scoring.report import Report
from namelore.scoring.words import count_words


@dataclass(frozen=True)
class System:
    """A model's or a file's predictions, a record for each gold record, and what is known of the model."""

    predictions: Iterable[Document]
    name: str = "predictions"
    sweep: Iterable[Document] | None = None
    """A model's entities at any of the curve's thresholds. Bit n of `why["found_at"]` is for threshold n."""
    listed: Callable[[list[str], list[str]], Sequence[bool]] | None = None
    """Whether each string is in a list under its label."""
    seen: Callable[[list[str]], Sequence[bool] | None] | None = None
    """Whether each string was a name in training. None if that is not known."""


def score(gold: Gold, system: System, versus: System | None = None, seed: int = 0) -> Report:
    """Score a system, and compare it with a second. The seed is the bootstrap's."""
    is_linked = has_ids(gold)
    predictions = list(system.predictions) if is_linked else system.predictions
    predicted, notes = gold.line_up(predictions, system.name)
    found_at = by_score(predicted)
    if system.sweep is not None:
        found_at = gold.line_up(system.sweep, system.name, lambda entity: (entity.why or {})["found_at"])[0]
    labels = sorted({extent.label for side in (gold.entities, predicted) for extent in side})
    _refuse_unknown_labels(gold, labels)

    bootstrap = Bootstrap(gold, seed)
    comparison = None
    if versus is not None:
        rival, more = gold.line_up(versus.predictions, versus.name)
        comparison = bootstrap.compare(predicted, rival, versus.name)
        notes += more
    calibration = calibrate(gold.entities, predicted)
    if calibration is None and any(value is not None for value in predicted.values()):
        notes.append(f"{system.name}: not every entity has a score from 0 to 1, so scores are not used.")
    if not gold.entities:
        notes.append(f"{gold.source}: holds no entity to find, so every score is 0.")
    return Report(
        name=system.name,
        gold=gold,
        predicted=predicted,
        labels=count_by(attrgetter("label"), labels, gold.entities, predicted),
        word_labels=count_words(gold.documents, labels, gold.entities, predicted),
        splits=_split(gold, predicted, system),
        intervals=bootstrap.intervals(predicted),
        comparison=comparison,
        mistakes=sort_mistakes(gold.entities, predicted),
        curve=trace_curve(gold.entities, found_at),
        calibration=calibration,
        notes=gold.notes + notes,
        linking=score_links(gold, predictions, predicted) if is_linked else None,
    )


def _refuse_unknown_labels(gold: Gold, used: list[str]) -> None:
    known = {label.casefold() for label in used}
    if unknown := [label for key, label in gold.chosen.items() if key not in known]:
        raise NameloreError(
            f"{gold.source}: no entity is labelled {', '.join(unknown)} "
            f"(found: {', '.join(gold.labels) or 'none'}). Choose among those with --labels."
        )


def _split(gold: Gold, predicted: Found, system: System) -> dict[str, Counts]:
    """Each split places a right prediction with its gold entity, so its two parts add up to the whole."""
    splits: dict[str, Counts] = {}

    def add(yes: str, no: str, members: set[Extent]) -> None:
        splits.update(
            count_by(lambda each: yes if each in members else no, (yes, no), gold.entities, predicted)
        )

    if system.listed or system.seen:
        extents = list(gold.entities | predicted)
        strings = [gold.text_of(extent) for extent in extents]
        if system.listed and any(flags := system.listed(strings, [extent.label for extent in extents])):
            add("listed", "unlisted", set(compress(extents, flags)))
        if system.seen and (known := system.seen(strings)) is not None:
            add("seen", "unseen", set(compress(extents, known)))
    if inside := gold.inner | (inner(predicted) - gold.entities.keys()):
        add("outer", "inner", (gold.entities.keys() | predicted.keys()) - inside)
    return splits
