"""Raw text labelled by a model, for another model to learn from."""

from collections.abc import Iterator, Sequence

import numpy as np

from namelore.core.document import Document, Entity
from namelore.core.kernels import Ints
from namelore.core.progress import counted
from namelore.pipeline.tagger import Tagger
from namelore.text.tokens import Tokens
from namelore.training.gold import UNSURE

DOUBT, CONFIDENT = 0.2, 0.7
"""An entity that scores between these is uncertain, and is left out of the loss."""


def tag(tagger: Tagger, texts: Sequence[str], threshold: float) -> list[Document]:
    return list(counted(tagger.with_options(threshold=threshold).pipe(texts), "Labelling raw text"))


def mask_uncertain(entity: Entity) -> Entity:
    return (
        entity if (entity.score or 0) >= CONFIDENT else Entity(entity.start, entity.end, entity.text, UNSURE)
    )


def by_model(tagger: Tagger, texts: Sequence[str]) -> list[Document]:
    return [
        Document(each.text, list(map(mask_uncertain, each.entities))) for each in tag(tagger, texts, DOUBT)
    ]


def restricted_to(labels: Sequence[str], documents: Sequence[Document]) -> list[Document]:
    """A teacher's documents, with only the entities of these labels."""
    known = {label.casefold() for label in labels}
    return [
        Document(d.text, [mask_uncertain(e) for e in d.entities if e.label.casefold() in known])
        for d in documents
    ]


def completed(base: Tagger, documents: Sequence[Document]) -> list[Document]:
    """Add a model's entities of the labels that the documents never use, so that those are not forgotten."""
    marked = {entity.label.casefold() for document in documents for entity in document.entities}
    unmarked = {label.casefold() for label in base.channels.shown} - marked
    if not unmarked:
        return list(documents)
    merged = []
    for document, found in zip(
        documents, tag(base, [document.text for document in documents], DOUBT), strict=True
    ):
        old = [
            mask_uncertain(entity)
            for entity in outside(document, found.entities)
            if entity.label.casefold() in unmarked
        ]
        merged.append(Document(document.text, document.entities + old, partial=document.partial))
    return merged


def outside(document: Document, entities: list[Entity]) -> list[Entity]:
    """Those of the entities that touch none of the document's own."""
    taken = np.zeros(len(document.text), np.bool_)
    for own in document.entities:
        taken[own.start : own.end] = True
    return [entity for entity in entities if not taken[entity.start : entity.end].any()]


def entities_of(tokens: Tokens, starts: Ints, ends: Ints, labels: Sequence[str]) -> Iterator[list[Entity]]:
    """Each text's entities, from spans of tokens that are in order of text."""
    texts = tokens.text_firsts.searchsorted(starts, "right") - 1
    bases = tokens.text_starts[texts]
    firsts, beyonds = (tokens.starts[starts] - bases).tolist(), (tokens.ends[ends - 1] - bases).tolist()
    entities = list(map(Entity, firsts, beyonds, [""] * len(labels), labels))
    bounds = texts.searchsorted(np.arange(len(tokens.text_firsts))).tolist()
    return map(entities.__getitem__, map(slice, bounds, bounds[1:]))
