"""Cutting a document into tokens and sentences, for formats that need them."""

from itertools import chain, pairwise

from namelore.core.document import Document


def _own_tokens(text: str) -> tuple[list[tuple[int, int]], set[int]]:
    """namelore's tokens, with words kept whole across half-spaces, and where its sentences start."""
    import numpy as np

    from namelore.text.sentences import sentence_starts
    from namelore.text.tokens import HALF_SPACE, tokenise

    cut = tokenise([text])
    begins = cut.gaps != HALF_SPACE
    finishes = np.roll(begins, -1)
    tokens = list(zip(cut.starts[begins].tolist(), cut.ends[finishes].tolist(), strict=True))
    return tokens, set(cut.starts[sentence_starts(cut)].tolist())


def segment(document: Document) -> list[list[tuple[int, int]]]:
    """Sentences of (start, end) tokens that cover all but the white space.

    The corpus's own tokens are used where it has them. A token is cut where an entity starts or ends, and no
    sentence ends inside an entity.
    """
    text = document.text
    if document.tokens is None:
        tokens, openings = _own_tokens(text)
    else:
        tokens = document.tokens
        openings = {start for (_, end), (start, _) in pairwise(tokens) if text.count("\n", end, start) > 1}
    reach: dict[int, int] = {}
    for entity in document.entities:
        reach[entity.start] = max(entity.end, reach.get(entity.start, 0))
    ends = (entity.end for entity in document.entities)
    cuts = sorted({0, len(text), *reach, *ends, *chain.from_iterable(tokens)})
    sentences: list[list[tuple[int, int]]] = []
    covered = 0
    for start, end in pairwise(cuts):
        if word := text[start:end].strip():
            if not sentences or (start in openings and start >= covered):
                sentences.append([])
            first = start if len(word) == end - start else text.index(word, start)
            sentences[-1].append((first, first + len(word)))
        if start in reach:
            covered = max(covered, reach[start])
    return sentences
