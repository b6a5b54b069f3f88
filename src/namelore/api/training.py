"""Training a model."""

import logging
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from namelore.api.loading import load
from namelore.api.records import Records, as_items, check_options, paths_among, read_records
from namelore.core.document import Document
from namelore.core.errors import NameloreError, needs_extra
from namelore.core.files import FilePath, open_input, refuse_overwrite
from namelore.core.folder import BUNDLED, MANIFEST, check_replaceable
from namelore.core.settings import ByLabel, configure
from namelore.formats.documents import read_texts
from namelore.formats.list_files import Lists, parse_lists
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.gazetteer.index import Index
from namelore.gazetteer.lists import open_lists
from namelore.linking.ranker import bundled_ranker
from namelore.models.registry import DEFAULT
from namelore.pipeline.policies import announce, is_looked_up
from namelore.pipeline.tagger import Tagger
from namelore.training.channels import assign_channels
from namelore.training.filters import Filters, apply_filters
from namelore.training.fit import distinct_labels, trainer_for
from namelore.training.inputs import TrainingData, TrainOptions
from namelore.training.ranker import train_ranker
from namelore.training.raw import distinct_texts, sample
from namelore.training.weak import regimes, silver, teacher_cache
from namelore.training.weak.chat.teacher import THRESHOLD, chat_teacher
from namelore.training.weak.rehearsal import with_old_labels

log = logging.getLogger(__name__)


def train(
    data: Records = (),
    *,
    output: FilePath | None = None,
    dev: Records | None = None,
    names: Lists = (),
    raw: Records = (),
    teacher: FilePath | None = None,
    teacher_model: str | None = None,
    describe: ByLabel = (),
    teacher_calls: int | None = None,
    start: FilePath | None = None,
    arch: str = DEFAULT,
    encoder: str | None = None,
    lang: str | None = None,
    seed: int = 0,
    precision: float | None = None,
    drop_whole_names: bool = False,
    drop_sparse: int | None = None,
    config: FilePath | Mapping[str, Any] | None = None,
    options: ReadOptions = DEFAULTS,
) -> Tagger:
    """Train a model on whatever is given, save it at `output` if that is given, and return it.

    `data` is labelled text and `raw` unlabelled. `teacher` labels the raw text: a namelore model, a
    Hugging Face token classifier, or the URL of a chat endpoint. That is asked, in at most `teacher_calls`
    calls to `teacher_model`, for the labels that `describe` puts in words.
    By default `fast` begins with the bundled model's knowledge. `start` is a `fast` model to go on from
    with its labels, "english" for the bundled one, or "none" to begin from nothing.
    The threshold is tuned on `dev`, or else on part of `data`: for the best F1, or for a wanted `precision`.
    The two `drop` options leave out training sentences: those tagged whole as one name, and those of
    `drop_sparse` words or more with fewer than two names.
    `config` is a TOML file, or a dictionary, that changes the settings.
    """
    data, dev, raw = (list(as_items(() if records is None else records)) for records in (data, dev, raw))
    lists, settings = parse_lists(names), dict(_read_config(config))
    _check_numbers(seed, precision)
    check_options(options, [data, dev, raw], lists)
    if not (data or (raw and (lists or teacher))) or (teacher and not raw):
        raise NameloreError("Give labelled text with --data, or --raw text with --names or a --teacher.")
    if output is not None:
        refuse_overwrite(output, [*paths_among(data + dev + raw), *(path for _, path in lists)])
        check_replaceable(output)
    raw_use = configure(regimes.RawUse(), settings.pop("raw", {}), "raw.")
    chat = chat_teacher(teacher, teacher_model, describe, teacher_calls, settings.pop("teacher", {}))
    from_nothing = start is not None and os.fspath(start) == "none" and not Path(start, MANIFEST).exists()
    base = None if start is None or from_nothing else load(_model_folder(start))
    start_model = base.model if base else None
    train_options = TrainOptions(
        arch, seed, lang, encoder, precision, settings, start_model, not from_nothing
    )
    trainer_for(train_options)  # Refuses faulty options before any file is read.
    if not data and not teacher:
        with needs_extra("train", "Learning from lists alone"):
            import_module("torch")

    labelled, labelled_dev = _read_labelled(data, options, "training"), _read_labelled(dev, options, "dev")
    unfiltered = labelled
    labelled = apply_filters(labelled, Filters(drop_whole_names, drop_sparse))
    texts = distinct_texts(read_records(raw, options.for_raw() if data else options, read_texts), seed)
    if raw and not texts:
        raise NameloreError("--raw holds no text.")
    indexes = open_lists(lists, options)
    pool = sample(texts, regimes.SILVER_CHARACTERS, seed) if teacher else []
    if chat:
        by_teacher = chat.label(pool, labelled, indexes, train_options)
    else:
        by_teacher = _label_by_model(os.fspath(teacher), pool) if teacher else []

    defining = [*labelled, *by_teacher] if chat else labelled or by_teacher
    new_labels = [entity.label for document in defining for entity in document.entities]
    if not labelled and not teacher:
        new_labels = [source.label for index in indexes for source in index.sources]
    if not new_labels:
        raise NameloreError(
            "There are no entities to learn from: the labelled text, teacher or lists have none."
        )
    labels = distinct_labels([*(base.channels.shown if base else ()), *new_labels])
    if teacher:
        _check_teacher_agrees(by_teacher, labels)
    if base:
        if labelled:
            labelled, train_options = with_old_labels(base, labelled, train_options)
        indexes = [*_lists_of(base), *indexes]
    training_data = TrainingData(
        labels,
        labelled,
        labelled_dev,
        indexes,
        silver.restricted_to(labels, by_teacher),
        trusts_silver=bool(chat),
    )
    channels = assign_channels(training_data, start_model).channels
    announce((source for index in indexes for source in index.sources), channels)
    tagger = regimes.train_model(training_data, train_options, texts, raw_use, base)
    if chat and not (labelled or labelled_dev or precision):
        tagger.threshold = THRESHOLD
    start_ranker = (base and base.ranker) or bundled_ranker()
    ranker = train_ranker(unfiltered, tagger.names.snapshot(), start_ranker, seed)
    tagger = Tagger(tagger.model, tagger.names, tagger.options, tagger.workers, ranker)
    if output is not None:
        tagger.save(output)
        log.info("Saved %s, with threshold %.3g", output, tagger.threshold)
    return tagger


def _check_numbers(seed: int, precision: float | None) -> None:
    if precision is not None and not 0 < precision < 1:
        raise NameloreError(f"The wanted precision is {precision}. Choose a number between 0 and 1.")
    if not 0 <= seed < 2**32:
        raise NameloreError(f"The seed is {seed}. Choose a number from 0 to {2**32 - 1}.")


def _check_teacher_agrees(by_teacher: Sequence[Document], labels: Sequence[str]) -> None:
    own = distinct_labels(entity.label for document in by_teacher for entity in document.entities)
    if set(map(str.casefold, own)).isdisjoint(map(str.casefold, labels)):
        raise NameloreError(
            f"The teacher found {', '.join(own) or 'nothing'}, "
            f"and the labelled text has {', '.join(labels)}. "
            "Rename the labels to agree, or leave out --teacher."
        )


def _lists_of(base: Tagger) -> list[Index]:
    """A model's lists, for a model that goes on from it. Those that it tags by lookup stay so."""
    return [
        index.with_sources(
            replace(s, policy="always") if is_looked_up(s, base.channels) else s for s in index.sources
        )
        for index in base.names.indexes()
    ]


def _model_folder(model: FilePath) -> FilePath:
    return BUNDLED if os.fspath(model) == "english" and not Path(model).exists() else model


def _label_by_model(teacher: str, texts: Sequence[str]) -> list[Document]:
    folder = _model_folder(teacher)

    def open_teacher() -> teacher_cache.Labeller:
        if Path(folder, MANIFEST).exists():
            tagger = load(folder, threshold=silver.DOUBT)
            return lambda batch: [document.entities for document in tagger.tag_batch(batch)]
        with needs_extra("transformers", "A teacher that is no namelore model"):
            from namelore.training.weak.teacher import Classifier
        return Classifier(teacher)

    return teacher_cache.label_texts(texts, os.fspath(folder), open_teacher)


def _read_labelled(items: list[Document | FilePath], options: ReadOptions, role: str) -> list[Document]:
    documents = list(read_records(items, options))
    labelled = [document for document in documents if document.labelled]
    if items and not labelled:
        place = "" if isinstance(items[0], Document) else f"{items[0]}: "
        raise NameloreError(
            f'{place}no {role} record has "entities". Give labelled text; unlabelled text goes to --raw.'
        )
    if len(labelled) < len(documents):
        log.warning(
            '%s %s records have no "entities" and are left out', f"{len(documents) - len(labelled):,}", role
        )
    return labelled


def _read_config(config: FilePath | Mapping[str, Any] | None) -> Mapping[str, Any]:
    if config is None or isinstance(config, Mapping):
        return config or {}
    with open_input(config) as stream:
        try:
            return tomllib.loads(stream.read().decode("utf-8-sig"))
        except ValueError as error:
            raise NameloreError(f"{config}: not valid TOML ({error}).") from error
