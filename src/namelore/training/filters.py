"""The two corpus filters of Zafarian and Asghari (2019), which drop sentences from labelled text."""

import logging
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np

from namelore.core.document import Document, Entity
from namelore.core.errors import NameloreError
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import tokenise

log = logging.getLogger(__name__)

_WORD = re.compile(r"\S+")
_LETTER = re.compile(r"\w")


@dataclass(frozen=True)
class Filters:
    whole_names: bool = False
    """Drop a sentence of several words that is tagged whole as one name (section 3.1)."""
    sparse_from: int | None = None
    """Drop a sentence of this many words or more that has fewer than two names (section 5)."""

    def __post_init__(self) -> None:
        if self.sparse_from is not None and self.sparse_from < 1:
            raise NameloreError(f"A long sentence cannot have {self.sparse_from} words. Choose 1 or more.")


PAPER_FILTERS = Filters(whole_names=True, sparse_from=10)
"""The paper does not say what is long. Ten words gives its corpus size."""


class Sentence(NamedTuple):
    """A range of code points, with the white space after it. No entity crosses from one to the next."""

    start: int
    end: int
    entities: list[Entity]
    words: int
    """How many words it has, split at white space."""
    tagged: int
    """The words that an entity touches."""


def apply_filters(documents: Sequence[Document], filters: Filters) -> list[Document]:
    """The documents without the sentences that the filters drop. Those left empty are dropped too."""
    if filters == Filters():
        return list(documents)
    result, dropped = [], 0
    for document in documents:
        every = list(sentences(document))
        kept = [sentence for sentence in every if not _is_dropped(document, sentence, filters)]
        dropped += len(every) - len(kept)
        if kept:
            result.append(document if len(kept) == len(every) else _rejoined(document, kept))
    log.info("The filters dropped %s sentences", f"{dropped:,}")
    return result


def sentences(document: Document) -> Iterator[Sentence]:
    text, tokens = document.text, tokenise([document.text])
    entities = sorted(document.entities, key=lambda entity: entity.start)
    is_tagged, is_inside = np.zeros((2, len(text)), np.bool_)
    for entity in entities:
        is_tagged[entity.start : entity.end] = is_inside[entity.start + 1 : entity.end] = True
    cuts = tokens.starts[sentence_starts(tokens)][1:]
    bounds = [0, *cuts[~is_inside[cuts]].tolist(), len(text)]
    firsts = [bisect_left(entities, bound, key=lambda entity: entity.start) for bound in bounds]
    flags = is_tagged.tobytes()
    for start, end, first, beyond in zip(bounds, bounds[1:], firsts, firsts[1:], strict=False):
        words = [word.span() for word in _WORD.finditer(text, start, end)]
        tagged = sum(1 in flags[left:right] for left, right in words)
        yield Sentence(start, end, entities[first:beyond], len(words), tagged)


def _is_dropped(document: Document, sentence: Sentence, filters: Filters) -> bool:
    if (
        filters.sparse_from is not None
        and sentence.words >= filters.sparse_from
        and len(sentence.entities) < 2
    ):
        return True
    text = document.text
    return (
        filters.whole_names
        and sentence.tagged > 1
        and any(
            not _LETTER.search(text, sentence.start, entity.start)
            and not _LETTER.search(text, entity.end, sentence.end)
            for entity in sentence.entities
        )
    )


def _rejoined(document: Document, kept: list[Sentence]) -> Document:
    """A blank line stands for what was dropped, so that its neighbours do not run together."""
    pieces, entities, length, reached = [], [], 0, kept[0].start
    for start, end, own, _, _ in kept:
        pieces.append("\n\n" * (start > reached) + document.text[start:end])
        length, reached = length + len(pieces[-1]), end
        shift = length - end
        entities += [
            msgspec.structs.replace(each, start=each.start + shift, end=each.end + shift) for each in own
        ]
    return msgspec.structs.replace(document, text="".join(pieces), entities=entities, tokens=None)
