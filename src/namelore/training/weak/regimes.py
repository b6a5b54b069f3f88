"""What `train` does with whatever it is given: labelled text, lists, raw text and a teacher's labels."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from namelore.core.document import Document
from namelore.gazetteer.index import Index, Source
from namelore.gazetteer.live import Gazetteer
from namelore.harvest.mining import Mining
from namelore.models.registry import DEFAULT, architecture
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.tagger import Tagger
from namelore.training.calibration import calibrated_to_teacher
from namelore.training.fit import fit, interim
from namelore.training.inputs import TrainingData, TrainOptions
from namelore.training.raw import sample
from namelore.training.vectors import learn_vectors
from namelore.training.weak import silver
from namelore.training.weak.distant import ListLabeller
from namelore.training.weak.mining import with_mined
from namelore.training.weak.rehearsal import with_old_labels
from namelore.training.weak.repeats import with_short_forms

log = logging.getLogger(__name__)

FEW_LABELS = 400_000
"""Below this many labelled characters, raw text serves better for self-training than for mining."""
SILVER_CHARACTERS = 10_000_000
_ONE_ASIDE_IN = 25
_WITHOUT_MEMORISING = {"noise": {"hide_memory": 1.0, "edit": 0.0, "forget": 8.0}}
"""For a model that must recognise a name by its spelling and context, not from memory."""


@dataclass(frozen=True)
class RawUse:
    """What is done with raw text. It is the section `[raw]` of a configuration."""

    vectors: bool = True
    """Learn word vectors, for `fast` and the default `crf`."""
    mine: bool | None = None
    """Mine a list and train again with it. By default, if it sees matches and does not self-train."""
    rounds: Annotated[int, Meta(ge=0, le=20)] | None = None
    """Rounds of self-training. By default, `fast` with few labels has one, or two with `--start none`."""
    mining: Mining = Mining()


def train_model(
    data: TrainingData, options: TrainOptions, raw: Sequence[str], use: RawUse, base: Tagger | None
) -> Tagger:
    """`data.silver` holds the teacher's labels, if there is a teacher. `base` is the tagger to go on from."""
    if not raw:
        return fit(data, options)
    arch = architecture(options.arch)
    reads_words = arch.reads_word_features and options.config.get("features") != "paper"
    if (
        use.vectors
        and reads_words
        and not (options.start and options.start.data.arrays["vectors.values"].size)
    ):
        log.info("Learning word vectors from the raw text")
        texts = [*raw, *(document.text for document in data.train)]
        data = replace(data, vectors=learn_vectors(texts, options.seed))
    if data.silver:
        return _from_teacher(data, options, base)
    if not data.train:
        return _from_lists(data, options, sample(raw, SILVER_CHARACTERS, options.seed), base)

    has_few = sum(len(document.text) for document in data.train) < FEW_LABELS
    usual = (1 if options.pretrained else 2) * (has_few and arch.can_warm_start)
    rounds = usual if use.rounds is None else use.rounds
    if (options.config.get("matches", arch.reads_matches) and not rounds) if use.mine is None else use.mine:
        data = with_mined(data, options, raw, use.mining, reads_words)
    if rounds:
        return _self_trained(data, options, sample(raw, SILVER_CHARACTERS, options.seed), rounds)
    return fit(data, options)


def _self_trained(data: TrainingData, options: TrainOptions, texts: Sequence[str], rounds: int) -> Tagger:
    """Without dev text, some raw text is set aside to calibrate on."""
    aside = texts[::_ONE_ASIDE_IN] if not data.dev and len(texts) >= _ONE_ASIDE_IN else []
    if aside:
        texts = [text for number, text in enumerate(texts) if number % _ONE_ASIDE_IN]
    teachers = []
    for number in range(rounds):
        log.info("Self-training, round %d of %d", number + 1, rounds)
        # Each model has its own seed, so that it does not just make its teacher's mistakes again.
        teachers.append(fit(data, replace(interim(options), seed=options.seed + rounds - number)))
        data = replace(data, silver=with_short_forms(silver.by_model(teachers[-1], texts), data.labels))
    if not aside:
        return fit(data, options)
    student = fit(data, replace(options, precision=None))
    return calibrated_to_teacher(student, teachers[0], aside, options.precision)


def _from_teacher(data: TrainingData, options: TrainOptions, base: Tagger | None) -> Tagger:
    if not data.train:
        return _from_silver(data, options, base)
    if _labels_in(data.train) - _labels_in(data.silver):
        log.info("The teacher lacks some labels, so a model of the labelled text marks those")
        base = fit(replace(data, silver=()), interim(options))
    return fit(replace(data, silver=silver.completed(base, data.silver)) if base else data, options)


def _from_lists(
    data: TrainingData, options: TrainOptions, texts: Sequence[str], base: Tagger | None
) -> Tagger:
    labeller = ListLabeller(lookup_tagger(data.lists, data.labels), data.labels, texts)
    log.info("No labelled text: learning what the listed names look like")
    without_lists = fit(
        replace(data, lists=(), silver=labeller.cautiously(data.vectors, options.seed)),
        replace(interim(options), arch=DEFAULT, config=_WITHOUT_MEMORISING, start=None, encoder=None),
    )
    log.info("Learning from the matches that this confirms, and from the names that it finds")
    labelled = labeller.with_findings(without_lists)
    return _from_silver(replace(data, silver=labelled), options, base)


def _from_silver(data: TrainingData, options: TrainOptions, base: Tagger | None) -> Tagger:
    """With no labelled text. The labels of `base` are marked in the silver text, and rehearsed if rare."""
    if not base:
        return fit(data, options)
    documents, options = with_old_labels(base, data.silver, options)
    return fit(replace(data, silver=documents), options)


def _labels_in(documents: Sequence[Document]) -> set[str]:
    return {entity.label.casefold() for document in documents for entity in document.entities if entity.label}


def lookup_tagger(indexes: Sequence[Index], labels: Sequence[str]) -> Tagger:
    """A tagger by the lists of these labels, and the blocks."""
    known, kept = {label.casefold() for label in labels}, []
    for index in indexes:
        others = [
            number
            for number, source in enumerate(index.sources)
            if source.policy != "never" and source.label.casefold() not in known
        ]
        own = index.without(np.isin(index.row_sources(), others)) if others else index
        kept.append(own.with_sources(map(_as_plain_list, own.sources)))
    return Tagger(None, Gazetteer(kept), DecodeOptions("flat", 0, match="exact"))


def _as_plain_list(source: Source) -> Source:
    """An emptied list becomes a block, so that the tagger does not have its label."""
    is_block = source.policy == "never" or not source.count
    return replace(source, channel=None, policy="never" if is_block else "evidence")
