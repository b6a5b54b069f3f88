"""Mining raw text for the next model, without leaking the training labels into what is mined.

A model finds the names that it was taught more readily than new ones, so the next model would trust its
lists too much. Instead a model of each half of the training text mines lists for the other half, and the
finished model gets what both found.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from namelore.core.document import Document
from namelore.core.progress import counted
from namelore.decode.spans import Spans, join_spans
from namelore.gazetteer.index import Index, build_index
from namelore.harvest.mining import Mining, Tally, as_names, tally_of
from namelore.learning.gold import align
from namelore.learning.job import Job
from namelore.runtime.tagger import Tagger
from namelore.text.tokens import tokenise
from namelore.training import fitting
from namelore.training.architectures import DEFAULT, QUICKEST, as_configured
from namelore.training.raw import new_sentences
from namelore.training.usage import MOST_LABELS, Usage

log = logging.getLogger(__name__)

FAINTEST = 0.1
"""The least score of a span that counts towards a word's usage."""
FIRST, SECOND, BOTH = "mined from raw text, 1 of 2", "mined from raw text, 2 of 2", "mined from raw text"


class Mined(NamedTuple):
    halves: tuple[list[Document], list[Document]]
    apart: list[Index]
    """Each miner's lists."""
    joined: list[Index]

    def fit(self, job: Job, indexes: Sequence[Index]) -> Tagger:
        """The first half sees only the second miner's lists. The second half and dev see only the first's."""
        first, second = self.halves
        leaks = {
            FIRST: range(-len(job.silver), len(first)),
            SECOND: range(len(first), len(first) + len(second) + len(job.dev)),
        }
        return fitting.fit(replace(job, train=first + second, leaks=leaks), indexes, self.apart, self.joined)


def mine_halves(job: Job, indexes: Sequence[Index], raw: Sequence[str], settings: Mining) -> Mined | None:
    halves, texts = _halves(job.train), new_sentences(raw, job.train)
    if not all(any(document.entities for document in half) for half in halves):
        log.warning("Mining needs labelled text in two or more records, so it is left out")
        return None
    if not texts:
        log.warning("The raw text has no sentence that the labelled text lacks, so mining is left out")
        return None
    labels = job.channels.labels
    has_few_labels = len(labels) <= MOST_LABELS
    usage = Usage(texts) if as_configured(job).is_rich and not job.start and has_few_labels else None
    if job.arch != QUICKEST and not job.start:
        # A CRF mines in a fraction of the time, and makes other mistakes than the model that learns from it.
        miner = QUICKEST if has_few_labels and _is_flat(job) else DEFAULT
        job = job if miner == job.arch else replace(job, arch=miner, config={}, encoder=None)
    names, uses = [], []
    for number, half in enumerate(halves, 1):
        log.info("Mining the raw text with a model of half the labelled text, %d of 2", number)
        tally, spans = _read(fitting.fit(replace(fitting.interim(job), train=half), indexes), texts, settings)
        names.append(tally.rows(settings.min_count))
        if usage:
            uses.append(usage.tally(spans.take(spans.labels < len(labels)), len(labels)))
    names.append(list({(row.name, row.label): row for rows in names for row in rows}.values()))
    log.info("Mined %s names", f"{len(names[-1]):,}")

    lists = [
        [build_index([(o, as_names(rows))])] for o, rows in zip((FIRST, SECOND, BOTH), names, strict=True)
    ]
    if usage:
        for own, origin, use in zip(
            lists, (FIRST, SECOND, BOTH), [*uses, (uses[0] + uses[1]) / 2], strict=True
        ):
            own.append(usage.index(origin, use, labels))
    first, second, both = (list(map(_as_mined, own)) for own in lists)
    return Mined(halves, first + second, both)


def _as_mined(index: Index) -> Index:
    return index.with_sources(replace(source, mined=True) for source in index.sources)


def _is_flat(job: Job) -> bool:
    tokens = tokenise([document.text for document in job.train])
    return align(job.train, tokens, job.channels.labels, range(len(job.train)), range(0)).overlap == "flat"


def _read(miner: Tagger, texts: Sequence[str], settings: Mining) -> tuple[Tally, Spans]:
    """The names that the miner is sure of, and all its spans, counting tokens from the first text."""
    least = min(miner.threshold, settings.word_confidence)
    miner = miner.with_choices(threshold=min(least, FAINTEST))

    def read(batch: list[str]) -> tuple[Tally, Spans, int]:
        verdict = miner.judge(batch)
        spans = verdict.spans
        return tally_of(verdict, spans.take(spans.scores >= least), settings), spans, len(verdict.tokens.keys)

    whole, parts, first = Tally(), [], 0
    for tally, spans, length in miner.map_batches(read, counted(texts, "Mining")):
        whole.absorb(tally)
        parts.append(spans._replace(starts=spans.starts + first, ends=spans.ends + first))
        first += length
    return whole, join_spans(parts)


def _halves(documents: Sequence[Document]) -> tuple[list[Document], list[Document]]:
    """Deal out runs of documents: each half gets every part of the text, and neighbours stay together."""
    halves: tuple[list[Document], list[Document]] = ([], [])
    runs = min(len(documents), 20)
    for number, document in enumerate(documents):
        halves[number * runs // len(documents) % 2].append(document)
    return halves
