"""Entities that something else found, as mentions to link."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from namelore.core.document import Document, Entity
from namelore.core.kernels import Ints
from namelore.gazetteer.index import ANY_LABEL
from namelore.linking import candidates as cs
from namelore.linking.long_forms import Mentions
from namelore.text.tokens import Tokens, tokenise


class Given(NamedTuple):
    tokens: Tokens
    mentions: Mentions
    entities: Ints
    """Each mention's place among all the documents' entities. Those that cannot link are left out."""


def as_entities(item: str | Document, label: str | None) -> Document:
    """A bare string as a document with one entity, whose label may be ANY_LABEL."""
    if isinstance(item, Document) and (item.entities or item.labelled):
        return item
    document = Document(item) if isinstance(item, str) else item
    name = document.text.strip()
    start = document.text.index(name)
    entities = [Entity(start, start + len(name), name, label or ANY_LABEL)] if name else []
    return msgspec.structs.replace(document, entities=entities, labelled=True)


def mentions_of(documents: Sequence[Document], labels: dict[str, int]) -> Given:
    """`labels` numbers those of the lists, in lower case."""
    tokens = tokenise([document.text for document in documents])
    numbers = {ANY_LABEL: cs.ANY_LABEL} | labels
    rows = [
        (
            base + max(entity.start, 0),
            base + min(entity.end, len(document.text)),
            numbers.get(entity.label.casefold(), -1),
        )
        for base, document in zip(tokens.text_starts.tolist(), documents, strict=False)
        for entity in document.entities
    ]
    firsts, beyonds, own = np.array(rows, np.int64).reshape(-1, 3).T
    starts, ends = tokens.ends.searchsorted(firsts, "right"), tokens.starts.searchsorted(beyonds)
    kept = np.flatnonzero((own != -1) & (starts < ends) & (firsts < beyonds))
    kept = kept[starts[kept].argsort(kind="stable")]
    return Given(tokens, Mentions(starts[kept], ends[kept], firsts[kept], beyonds[kept], own[kept]), kept)
