"""Entities that something else found, as mentions to link."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from namelore.core.document import Document
from namelore.core.kernels import Ints
from namelore.linking.candidates import ANY_LABEL
from namelore.linking.long_forms import Mentions
from namelore.text.tokens import Tokens, tokenise

NO_LABEL = "*"
"""The label of a bare string, which may stand for an entry of any label."""


class Given(NamedTuple):
    tokens: Tokens
    mentions: Mentions
    entities: Ints
    """Each mention's place among all the documents' entities. Those that cannot link are left out."""


def mentions_of(documents: Sequence[Document], labels: dict[str, int]) -> Given:
    """`labels` numbers those of the lists, in lower case."""
    tokens = tokenise([document.text for document in documents])
    numbers = {NO_LABEL: ANY_LABEL} | labels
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
