"""Training one model: build its dataset, hand that to the architecture, and make a Tagger of the result."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from namelore.core.errors import NameloreError, needs_extra
from namelore.core.kernels import Array
from namelore.gazetteer.live import Gazetteer
from namelore.models.base import Model, ModelData, ModelMetadata
from namelore.models.registry import architecture
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.tagger import Tagger
from namelore.training.augmentation import substitute_names
from namelore.training.calibration import Tuned
from namelore.training.dataset import FOLDS, Dataset, build_dataset
from namelore.training.inputs import TrainingData, TrainOptions
from namelore.training.made_up import make_up
from namelore.training.weak.other_names import other_names

log = logging.getLogger(__name__)


def distinct_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """Sorted, each in the first spelling met."""
    spellings: dict[str, str] = {}
    for label in labels:
        spellings.setdefault(label.casefold(), label)
    return tuple(sorted(spellings.values()))


def trainer_for(options: TrainOptions) -> Callable[[Dataset], Model]:
    """The function that trains such a model. Any fault in the options shows here, before any work."""
    row = architecture(options.arch)
    if options.start is not None and not row.can_warm_start:
        raise NameloreError(
            f"--arch {options.arch} cannot start from a model. Give that model as --teacher instead."
        )
    if options.encoder is not None and not row.takes_encoder:
        raise NameloreError(f"--arch {options.arch} takes no --encoder. Choose --arch transformer.")
    with needs_extra("train", f"Training --arch {options.arch}"):
        module = import_module(f"namelore.{row.training}")
    settings = module.settings_of(options)
    return lambda dataset: module.fit(dataset, options, settings)


def fit(data: TrainingData, options: TrainOptions) -> Tagger:
    row = architecture(options.arch)
    if row.can_warm_start and options.start is None:
        data = replace(data, silver=[*other_names([*data.silver, *data.train], options.seed), *data.silver])
    substitutes = substitute_names(data, options.seed) if row.is_neural else []
    made_up = make_up([*data.silver, *data.train], FOLDS, options.seed) if row.reads_layout else []
    dataset = build_dataset(data, options.start, substitutes, made_up)
    if options.is_final:
        _log_unlearnable(dataset)
    _refuse_without_entities(dataset)
    if options.is_final:
        _log_sizes(dataset)
    model = trainer_for(options)(dataset)
    return Tagger(
        model, Gazetteer(dataset.lists), DecodeOptions(model.metadata.overlap, model.metadata.threshold)
    )


def interim(options: TrainOptions) -> TrainOptions:
    """The options for a model that only labels text for the next one."""
    return replace(options, precision=None, is_final=False)


def model_data(
    dataset: Dataset,
    options: TrainOptions,
    tuned: Tuned,
    record: dict[str, Any],
    config: dict[str, Any],
    arrays: dict[str, Array],
) -> ModelData:
    """An architecture's own `config` and `arrays`, with what all models have. `record` is for people."""
    common = {"seed": options.seed, "lang": options.lang, "tokens": dataset.train_end, "dev_f1": tuned.f1}
    metadata = ModelMetadata(
        options.arch, dataset.channels, dataset.gold.overlap, tuned.threshold, tuned.calibration,
        tuple(np.flatnonzero(dataset.capital_shares() > 2 / 3).tolist()), variants=True,
        training=common | record,
    )  # fmt: skip
    return ModelData(metadata, dataset.label_prior, tuple(dataset.mined), config, arrays)


def _entities_before(dataset: Dataset, token: int) -> int:
    return int(dataset.gold.spans.starts.searchsorted(token))


def _refuse_without_entities(dataset: Dataset) -> None:
    in_training = _entities_before(dataset, dataset.train_end)
    if not in_training:
        raise NameloreError(
            "There is no entity to learn from. Check the labelled data with `namelore check`, "
            "or that the lists match the raw text with `namelore names audit`."
        )
    if dataset.dev_end > dataset.train_end and _entities_before(dataset, dataset.dev_end) == in_training:
        raise NameloreError(
            f"--dev has no entity of the labels {', '.join(dataset.channels.labels)}, so no threshold can be "
            "tuned on it. Give labelled text, or leave it out to hold out part of the training text."
        )


def _log_unlearnable(dataset: Dataset) -> None:
    for remark, count in dataset.gold.remarks.items():
        log.warning("%s gold %s %s", f"{count:,}", "entity" if count == 1 else "entities", remark)


def _log_sizes(dataset: Dataset) -> None:
    parts = {"model-labelled": (0, dataset.silver_end), "labelled": (dataset.silver_end, dataset.train_end)}
    for kind, (first, beyond) in parts.items():
        if entities := _entities_before(dataset, beyond) - _entities_before(dataset, first):
            counts = f"{beyond - first:,} {kind} tokens with {entities:,} {dataset.gold.overlap}"
            log.info("Learning from %s entities", counts)
