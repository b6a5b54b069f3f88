"""Cutting documents into passages, each of which is one call."""

from collections.abc import Iterator, Sequence

import numpy as np

from namelore.core.document import Document, Entity
from namelore.pipeline.tagger import batched
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import tokenise

LONGEST_PASSAGE = 800
"""In characters. An LLM misses more names in a longer text, and a call about a shorter one teaches less."""


def passages(documents: Sequence[Document]) -> Iterator[Document]:
    """Runs of whole sentences, with the entities inside them. Too long a sentence is cut at a token."""
    for batch in batched(documents):
        tokens = tokenise([document.text for document in batch])
        openings = np.flatnonzero(sentence_starts(tokens))
        for number, document in enumerate(batch):
            first, last = tokens.text_firsts[number : number + 2]
            while first < last:
                fitting = tokens.ends.searchsorted(tokens.starts[first] + LONGEST_PASSAGE, "right")
                beyond = min(max(fitting, first + 1), last)
                if (
                    beyond < last
                    and (opening := openings[openings.searchsorted(beyond, "right") - 1]) > first
                ):
                    beyond = opening
                base = tokens.text_starts[number]
                start, end = int(tokens.starts[first] - base), int(tokens.ends[beyond - 1] - base)
                inside = [
                    Entity(entity.start - start, entity.end - start, entity.text, entity.label)
                    for entity in document.entities
                    if start <= entity.start and entity.end <= end
                ]
                if end - start <= LONGEST_PASSAGE:
                    yield Document(document.text[start:end], inside)
                first = beyond
