"""Mending a teacher's slips: each part of its answers is checked by a model that learnt from the others."""

import logging
from collections.abc import Callable, Sequence

from namelore.core.document import Document, Entity
from namelore.pipeline.tagger import Tagger

log = logging.getLogger(__name__)

FOLDS = 5
FEWEST_ENTITIES = 200
"""With fewer, the models know too little to contradict the teacher."""
MISSED, WRONG = 0.55, 0.8
"""The score from which a model's entity is taken: where the teacher has none, and in place of one."""


def cross_checked(documents: Sequence[Document], train: Callable[[list[Document]], Tagger]) -> list[Document]:
    """The documents, mended where the teacher's other answers speak strongly against it."""
    checked = list(documents)
    if sum(len(document.entities) for document in documents) < FEWEST_ENTITIES:
        return checked
    for fold in range(FOLDS):
        tagger = train([document for number, document in enumerate(documents) if number % FOLDS != fold])
        own = documents[fold::FOLDS]
        checked[fold::FOLDS] = map(_mended, own, tagger.with_options(threshold=MISSED).pipe(own))
    changed = sum(before != after for before, after in zip(documents, checked, strict=True))
    log.info(f"{changed:,} answers were mended, because the teacher's other answers contradict them")
    return checked


def _mended(taught: Document, predicted: Document) -> Document:
    entities = list(taught.entities)
    for found in predicted.entities:
        rivals = [entity for entity in entities if entity.start < found.end and found.start < entity.end]
        if not rivals or (len(rivals) == 1 and (found.score or 0) >= WRONG):
            entities = [entity for entity in entities if entity not in rivals]
            entities.append(Entity(found.start, found.end, found.text, found.label, 1.0))
    return Document(taught.text, sorted(entities, key=lambda entity: entity.start))
