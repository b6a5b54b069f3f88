"""Mining raw text for the next model, without leaking the training labels into what is mined.

A model finds the names that it was taught more readily than new ones, so the next model would trust its
lists too much. Instead a model of each half of the training text mines lists for the other half, and the
finished model gets what both found.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

from namelore.core.document import Document
from namelore.core.progress import counted
from namelore.decode.spans import Spans, join_spans
from namelore.gazetteer.index import build_index
from namelore.harvest.mining import Mining, Tally, as_names, tally_of
from namelore.models.registry import DEFAULT, QUICKEST
from namelore.pipeline.tagger import Tagger
from namelore.text.tokens import tokenise
from namelore.training.fit import fit, interim
from namelore.training.gold import align
from namelore.training.inputs import MinedFold, TrainingData, TrainOptions
from namelore.training.raw import new_sentences
from namelore.training.weak.usage import MOST_LABELS, Usage

log = logging.getLogger(__name__)

LEAST_USAGE_SCORE = 0.1
"""The least score of a span that counts towards a word's usage."""
ORIGIN = "mined from raw text"


def with_mined(
    data: TrainingData, options: TrainOptions, raw: Sequence[str], settings: Mining, with_usage: bool
) -> TrainingData:
    """The data with whole names mined from `raw`, and if wanted and possible the usage of words too."""
    halves, texts = _halves(data.train), new_sentences(raw, data.train)
    if not all(any(document.entities for document in half) for half in halves):
        log.warning("Mining needs labelled text in two or more records, so it is left out")
        return data
    if not texts:
        log.warning("The raw text has no sentence that the labelled text lacks, so mining is left out")
        return data
    labels, has_few_labels = data.labels, len(data.labels) <= MOST_LABELS
    usage = Usage(texts) if with_usage and not options.start and has_few_labels else None
    if options.arch != QUICKEST and not options.start:
        # A CRF mines in a fraction of the time, and makes other mistakes than the model that learns from it.
        miner = QUICKEST if has_few_labels and _is_flat(data) else DEFAULT
        options = options if miner == options.arch else replace(options, arch=miner, config={}, encoder=None)
    names, uses = [], []
    for number, half in enumerate(halves, 1):
        log.info("Mining the raw text with a model of half the labelled text, %d of 2", number)
        tally, spans = _mine(fit(replace(data, train=half), interim(options)), texts, settings)
        names.append(tally.rows(settings.min_count))
        if usage:
            uses.append(usage.tally(spans.take(spans.labels < len(labels)), len(labels)))
    names.append(list({(row.name, row.label): row for rows in names for row in rows}.values()))
    log.info("Mined %s names", f"{len(names[-1]):,}")

    first, second, both = mined = [[build_index([(ORIGIN, as_names(rows))]).without_text()] for rows in names]
    if usage:
        for own, use in zip(mined, [*uses, (uses[0] + uses[1]) / 2], strict=True):
            own.append(usage.index(ORIGIN, use, labels))
    # Silver text and the first half see only the second miner's lists, and the rest only the first's.
    middle, end = len(halves[0]), len(data.train) + len(data.dev)
    folds = [MinedFold(first, slice(None, middle)), MinedFold(second, slice(middle, end))]
    return replace(data, train=halves[0] + halves[1], mined_folds=folds, mined=both)


def _is_flat(data: TrainingData) -> bool:
    tokens = tokenise([document.text for document in data.train])
    return align(data.train, tokens, data.labels, range(len(data.train)), range(0)).overlap == "flat"


def _mine(miner: Tagger, texts: Sequence[str], settings: Mining) -> tuple[Tally, Spans]:
    """The names that the miner is sure of, and all its spans, counting tokens from the first text."""
    least = min(miner.threshold, settings.word_confidence)
    miner = miner.with_options(threshold=min(least, LEAST_USAGE_SCORE))

    def read(batch: list[str]) -> tuple[Tally, Spans, int]:
        prediction = miner.predict(batch)
        spans = prediction.spans
        tally = tally_of(prediction, spans.take(spans.scores >= least), settings)
        return tally, spans, len(prediction.tokens.keys)

    whole, parts, first = Tally(), [], 0
    for tally, spans, length in miner.map_batches(read, counted(texts, "Mining")):
        whole.absorb(tally)
        parts.append(spans._replace(starts=spans.starts + first, ends=spans.ends + first))
        first += length
    return whole, join_spans(parts)


def _halves(documents: Sequence[Document]) -> tuple[list[Document], list[Document]]:
    """Split into halves by alternating blocks, so both span the corpus and neighbours stay together."""
    halves: tuple[list[Document], list[Document]] = ([], [])
    runs = min(len(documents), 20)
    for number, document in enumerate(documents):
        halves[number * runs // len(documents) % 2].append(document)
    return halves
