"""What `train` does with whatever it is given: labelled text, lists, raw text and a teacher's labels."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from namelore.core.document import Document
from namelore.gazetteer.index import Index
from namelore.gazetteer.live import Gazetteer
from namelore.harvest.mining import Mining
from namelore.learning.job import Job
from namelore.runtime.tagger import Tagger
from namelore.runtime.verdict import Choices
from namelore.training import silver
from namelore.training.architectures import DEFAULT, as_configured
from namelore.training.fitting import fit, interim
from namelore.training.mined import mine_halves
from namelore.training.raw import sample
from namelore.training.vectors import learn_vectors

log = logging.getLogger(__name__)

FEW_LABELS = 400_000
"""Below this many labelled characters, raw text serves better for self-training than for mining."""
SILVER_CHARACTERS = 10_000_000
_BLIND = {"noise": {"hide_memory": 1.0, "edit": 0.0, "forget": 8.0}}
"""For a model that must judge a name by its looks and context, not by having met it."""


@dataclass(frozen=True)
class RawUse:
    """What is done with raw text. It is the section `[raw]` of a configuration."""

    vectors: bool = True
    """Learn word vectors, for `fast` and the default `crf`."""
    mine: bool | None = None
    """Mine a list and train again with it. By default, if it sees matches and does not self-train."""
    rounds: Annotated[int, Meta(ge=0, le=20)] | None = None
    """Rounds of self-training. By default two for `fast` with few labels, and otherwise none."""
    mining: Mining = Mining()


def run(job: Job, indexes: Sequence[Index], raw: Sequence[str], use: RawUse, base: Tagger | None) -> Tagger:
    """`job.silver` holds the teacher's labels, if there is a teacher. `base` is the tagger to go on from."""
    if not raw:
        return fit(job, indexes)
    arch = as_configured(job)
    if use.vectors and arch.is_rich and not job.vectors.values.size and job.start is None:
        log.info("Learning word vectors from the raw text")
        job = replace(
            job, vectors=learn_vectors([*raw, *(document.text for document in job.train)], job.seed)
        )
    if job.silver:
        if job.train and _labels_in(job.train) - _labels_in(job.silver):
            log.info("The teacher lacks some labels, so a model of the labelled text marks those")
            base = fit(replace(interim(job), silver=()), indexes)
        return fit(replace(job, silver=silver.completed(base, job.silver)) if base else job, indexes)
    if not job.train:
        return _from_lists(job, indexes, sample(raw, SILVER_CHARACTERS, job.seed), base)

    has_few = sum(len(document.text) for document in job.train) < FEW_LABELS
    rounds = 2 * (has_few and arch.goes_on) if use.rounds is None else use.rounds
    mines = arch.reads_matches and not rounds if use.mine is None else use.mine
    mined = mine_halves(job, indexes, raw, use.mining) if mines else None
    learn = mined.fit if mined else fit
    texts = sample(raw, SILVER_CHARACTERS, job.seed) if rounds else []
    for number in range(rounds):
        log.info("Self-training, round %d of %d", number + 1, rounds)
        # Each model has its own seed, so that it does not just make its teacher's mistakes again.
        teacher = learn(replace(interim(job), seed=job.seed + rounds - number), indexes)
        job = replace(job, silver=silver.by_model(teacher, texts))
    return learn(job, indexes)


def _labels_in(documents: Sequence[Document]) -> set[str]:
    return {entity.label.casefold() for document in documents for entity in document.entities if entity.label}


def _lookup(indexes: Sequence[Index], labels: Sequence[str]) -> Tagger:
    """A tagger by the lists that vouch for these labels. An earlier model's lists may be mere evidence."""
    known, kept = {label.casefold() for label in labels}, []
    for index in indexes:
        mute = [
            number
            for number, source in enumerate(index.sources)
            if source.mined or (source.vouches and source.label.casefold() not in known)
        ]
        own = index.without(np.isin(index.row_sources(), mute)) if mute else index
        kept.append(own.with_sources(replace(source, channel=None) for source in own.sources))
    return Tagger(None, Gazetteer(kept), Choices("flat", 0))


def _from_lists(job: Job, indexes: Sequence[Index], texts: Sequence[str], base: Tagger | None) -> Tagger:
    lookup = _lookup(indexes, job.channels.labels)
    log.info("No labelled text: learning what the listed names look like")
    first = replace(
        interim(job),
        arch=DEFAULT,
        config=_BLIND,
        start=None,
        encoder=None,
        silver=silver.by_lists(lookup, texts, job.seed),
    )
    blind = fit(first, ())
    log.info("Learning from the matches that this bears out, and from the names that it finds")
    lessons = silver.by_lists_and_model(lookup, blind, texts)
    return fit(replace(job, silver=silver.completed(base, lessons) if base else lessons), indexes)
