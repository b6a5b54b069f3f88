"""Raw text labelled by a model or by lists, for another model to learn from."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from namelore.core.document import Document, Entity
from namelore.core.progress import counted
from namelore.pipeline.tagger import Tagger
from namelore.text.tokens import tokenise
from namelore.training.gold import UNSURE, is_unclear

DOUBT, CONFIDENT = 0.2, 0.7
"""An entity that scores between these is uncertain, and is left out of the loss."""
COMMON_SHARE = 5e-5
"""A listed word with this share of the text may be an ordinary word, so the loss ignores its matches."""


def _tag(tagger: Tagger, texts: Sequence[str], threshold: float) -> list[Document]:
    return list(counted(tagger.with_options(threshold=threshold).pipe(texts), "Labelling raw text"))


def _mask_uncertain(entity: Entity) -> Entity:
    return (
        entity if (entity.score or 0) >= CONFIDENT else Entity(entity.start, entity.end, entity.text, UNSURE)
    )


def by_model(tagger: Tagger, texts: Sequence[str]) -> list[Document]:
    return [
        Document(each.text, list(map(_mask_uncertain, each.entities))) for each in _tag(tagger, texts, DOUBT)
    ]


def _is_substantial(match: Entity) -> bool:
    """Very short entries are mostly codes that collide with words. Bytes measure that for any script."""
    return len(match.text.encode(errors="replace")) >= 4 and sum(map(str.isalpha, match.text)) >= 2


def _name(match: Entity) -> tuple[str, str]:
    return match.text.casefold(), match.label


def by_lists(lookup: Tagger, texts: Sequence[str], seed: int) -> list[Document]:
    """Labels from lists alone: safe matches are names, common words are not, and the rest is unknown."""
    documents, tokens = _tag(lookup, texts, 0), tokenise(texts)
    length = len(tokens.keys)
    uses = Counter(
        _name(match) for document in documents for match in document.entities if _is_substantial(match)
    )
    too_common = {
        name
        for name, count in uses.most_common(len(uses) // 10)
        if count > COMMON_SHARE * length and " " not in name[0]
    }

    is_unknown = is_unclear(tokens.keys, seed)
    for number, document in enumerate(documents):
        own = np.arange(*tokens.text_firsts[number : number + 2])
        own, base = own[is_unknown[own]], tokens.text_starts[number]
        matches = [match for match in document.entities if _is_substantial(match)]
        for match in matches:
            match.label = UNSURE if _name(match) in too_common else match.label
        places = zip((tokens.starts[own] - base).tolist(), (tokens.ends[own] - base).tolist(), strict=True)
        document.entities = matches + [Entity(start, end, "", UNSURE) for start, end in places]
    return documents


def by_lists_and_model(lookup: Tagger, without_lists: Tagger, texts: Sequence[str]) -> list[Document]:
    """The matches of entries that a model without lists also takes for names, and what it finds besides."""
    matched, guessed = _tag(lookup, texts, 0), _tag(without_lists, texts, 0.02)
    uses: Counter[tuple[str, str]] = Counter()
    support: defaultdict[tuple[str, str], float] = defaultdict(float)
    for listed, found in zip(matched, guessed, strict=True):
        scores = {(entity.start, entity.end, entity.label): entity.score or 0 for entity in found.entities}
        for match in listed.entities:
            uses[_name(match)] += 1
            support[_name(match)] += scores.get((match.start, match.end, match.label), 0)

    def is_trusted(match: Entity) -> bool:
        prior, least = (0.5, 0.1) if _is_substantial(match) else (0, 0.5)
        mean_score = (support[_name(match)] + prior) / (uses[_name(match)] + 1)
        return mean_score >= least or (prior > 0 and " " in match.text)

    documents = []
    for listed, found in zip(matched, guessed, strict=True):
        trusted = Document(listed.text, list(filter(is_trusted, listed.entities)))
        trusted.entities += [
            _mask_uncertain(e) for e in outside(trusted, found.entities) if (e.score or 0) >= DOUBT
        ]
        documents.append(trusted)
    return documents


def under(labels: Sequence[str], documents: Sequence[Document]) -> list[Document]:
    """A teacher's documents, with only the entities of these labels."""
    known = {label.casefold() for label in labels}
    return [
        Document(d.text, [_mask_uncertain(e) for e in d.entities if e.label.casefold() in known])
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
        documents, _tag(base, [document.text for document in documents], DOUBT), strict=True
    ):
        old = [
            _mask_uncertain(entity)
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
