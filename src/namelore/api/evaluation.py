"""Scoring a model, or a file of predictions, against gold data."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from namelore.api.records import Records, check_options, read_records
from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, suffix
from namelore.core.progress import counted
from namelore.formats.documents import read_predictions
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.scoring.confidence import THRESHOLDS
from namelore.scoring.gold import Gold
from namelore.scoring.report import Report
from namelore.scoring.scorer import System, score

if TYPE_CHECKING:
    from namelore.decode.spans import Overlap
    from namelore.formats.list_files import Lists
    from namelore.pipeline.policies import Match
    from namelore.pipeline.tagger import Tagger

log = logging.getLogger(__name__)


def evaluate(
    gold: Records,
    model: FilePath | Tagger | None = None,
    *,
    names: Lists = (),
    pred: Records | None = None,
    versus: FilePath | Tagger | None = None,
    versus_pred: Records | None = None,
    labels: Sequence[str] = (),
    train: Records | None = None,
    always: Lists = (),
    never: Lists = (),
    overlap: Overlap | None = None,
    threshold: float | None = None,
    match: Match | None = None,
    link_threshold: float | None = None,
    workers: int | None = None,
    seed: int = 0,
    options: ReadOptions = DEFAULTS,
) -> Report:
    """Score a model (a folder, "lookup", a loaded tagger, or by default the bundled one) or `pred`.

    `versus` is a second model and `versus_pred` a second set of predictions, for a paired comparison.
    `labels` limits scoring to those labels, `train` tells seen names from unseen ones, and `seed` is the
    bootstrap's. The lists, `overlap`, `match`, thresholds and `workers` go to `load`, for each model.
    Beside `pred`, `names` only tells listed names from unlisted ones.
    """
    if model is not None and pred is not None:
        raise NameloreError("Both a model and predictions were given. Score one, and compare with --versus.")
    if versus is not None and versus_pred is not None:
        raise NameloreError("Both --versus and --versus-pred were given. Choose one to compare with.")
    given: dict[str, Any] = {"always": always or None, "never": never or None, "overlap": overlap}
    given |= {"threshold": threshold, "match": match, "link_threshold": link_threshold}
    settings: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if pred is not None and versus is None and settings:
        raise NameloreError(
            f"--{min(settings).replace('_', '-')} sets up a model, and --pred runs none. "
            "Leave it out, or use -m."
        )

    others = [each for each in (pred, versus_pred) if suffix(_name(each, "")) != ".jsonl"]
    check_options(options, [gold, train, *others], names, always, never)
    labels = [labels] if isinstance(labels, str) else labels
    key = Gold(read_records(gold, options), labels, _name(gold, "gold"))

    def open_model(chosen: FilePath | Tagger | None) -> Tagger:
        tagger = _open_model(chosen, names, options, workers, labels, **settings)
        _note_hidden_labels(key, tagger)
        return tagger

    if pred is None:
        system = _run(open_model(model), _name(model, "the model"), key)
    else:
        listed = _open_model("lookup", names, options, workers).names.listed if names else None
        system = System(_read_predictions(pred, options), _name(pred, "predictions"), listed=listed)
    if train is not None:
        system = replace(system, seen=_seen_in(read_records(train, options), _name(train, "train")))

    rival = None
    if versus is not None:
        rival = System(open_model(versus).pipe(_texts(key)), _name(versus, "the second model"))
    elif versus_pred is not None:
        rival = System(_read_predictions(versus_pred, options), _name(versus_pred, "the second predictions"))

    report = score(key, system, rival, seed)
    for note in report.notes:
        log.warning("%s", note)
    return report


def _name(given: object, otherwise: str) -> str:
    return os.fspath(given) if isinstance(given, str | os.PathLike) else otherwise


def _read_predictions(records: Records, options: ReadOptions) -> Iterator[Document]:
    """`tag` writes native JSON Lines whatever it read, so options that describe the gold file do not fit."""
    if suffix(_name(records, "")) == ".jsonl":
        options = replace(options, format=None, encoding=DEFAULTS.encoding, text_column=None)
    return read_records(records, options, read_predictions)


def _open_model(
    model: FilePath | Tagger | None,
    names: Lists,
    options: ReadOptions,
    workers: int | None,
    labels: Sequence[str] = (),
    **settings: Any,
) -> Tagger:
    if model is None or isinstance(model, str | os.PathLike):
        # Imported here because scoring a file needs none of the runtime, which is slow to import.
        from namelore.api.loading import labels_to_load, load

        if model == "lookup" and not (names or settings.get("always")):
            raise NameloreError("lookup tags by lists alone, and none was given. Add --names LABEL=FILE.")
        shown = labels_to_load(model, labels)
        return load(model, names=names, labels=shown, options=options, workers=workers, **settings)
    if names or settings:
        raise NameloreError("A loaded tagger is scored as it is. Give lists and settings to `load` instead.")
    return model


def _note_hidden_labels(gold: Gold, tagger: Tagger) -> None:
    """Labels that a model tags only on request would otherwise score 0 without a reason."""
    hidden = set(map(str.casefold, tagger.channels.hidden)) - set(map(str.casefold, tagger.labels))
    wanted = sorted({extent.label for extent in gold.entities})
    if missed := [label for label in wanted if label.casefold() in hidden]:
        gold.notes.append(
            f"The model tags {', '.join(missed)} only on request, so those entities count as missed. "
            f"Ask for them with --labels {','.join(wanted)}."
        )


def _texts(gold: Gold) -> Iterator[str]:
    """All that a model is shown of the gold data."""
    return counted((document.text for document in gold.documents), "Tagging")


def _run(tagger: Tagger, name: str, gold: Gold) -> System:
    """The score is that at the tagger's own threshold, and the curve that of a run at each other one."""
    from namelore.pipeline.sweep import sweep

    def tag_batch(texts: list[str]) -> list[tuple[Document, Document]]:
        prediction = tagger.predict(texts)
        own = prediction.entities()
        swept = sweep(tagger, prediction, THRESHOLDS.tolist()) if tagger.model else own
        return list(zip(map(Document, texts, own), map(Document, texts, swept), strict=True))

    own, swept = zip(*chain.from_iterable(tagger.map_batches(tag_batch, _texts(gold))), strict=True)
    return System(own, name, swept if tagger.model else None, tagger.names.listed, tagger.seen)


def _seen_in(documents: Iterable[Document], source: str) -> Callable[[list[str]], list[bool]]:
    """A test of whether a string, normalised as the models do, is a name in the documents."""
    from namelore.text.tokens import name_keys

    names = {each.text[entity.start : entity.end] for each in documents for entity in each.entities}
    if not names:
        raise NameloreError(
            f"{source}: holds no entities. Give the labelled data that the model learnt from."
        )
    known = set(name_keys(list(names)).tolist())
    return lambda strings: [key in known for key in name_keys(strings).tolist()]
