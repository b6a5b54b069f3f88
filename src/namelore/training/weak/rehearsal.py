"""Text on which a model's old labels are rehearsed, while it learns from text that has none of them."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from namelore.core.document import Document
from namelore.pipeline.tagger import Tagger
from namelore.training.inputs import TrainOptions
from namelore.training.weak import silver
from namelore.training.weak.general_text import general_sentences

_LISTED_NAMES = 600
_FEWEST = 30
"""A label with this many entities in the new text needs no rehearsal."""


def with_old_labels(
    base: Tagger, documents: Sequence[Document], options: TrainOptions
) -> tuple[list[Document], TrainOptions]:
    """The documents with the labels of `base` marked, and rehearsed if rare, and the options to match."""
    completed = silver.completed(base, documents)
    rehearsed = _rehearsal(base, completed, options.seed)
    return completed + rehearsed, replace(options, rehearses=bool(rehearsed))


def _rehearsal(base: Tagger, documents: Sequence[Document], seed: int) -> list[Document]:
    """General sentences, and the same with names from the model's lists put in, as the model labels them."""
    labels = [entity.label.casefold() for document in documents for entity in document.entities]
    rare = {label.casefold() for label in base.channels.shown if labels.count(label.casefold()) < _FEWEST}
    if not rare:
        return []
    random, sentences = Random(seed), [each.text for each in general_sentences()]
    names: list[str] = []
    for index in base.names.indexes():
        own = [n for n, source in enumerate(index.sources) if source.label.casefold() in rare]
        rows = np.flatnonzero(np.isin(index.row_sources(), own))
        names += index.names(np.random.default_rng(seed).permutation(rows)[: 10 * _LISTED_NAMES])
    for name in sorted(names, key=lambda name: random.random() * len(name))[:_LISTED_NAMES]:
        words = random.choice(sentences).split(" ")
        words[random.randrange(len(words))] = name
        sentences.append(" ".join(words))
    return silver.by_model(base, sentences)
