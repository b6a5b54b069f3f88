"""Raw text for training: reading it into memory up to a limit, sampling it, and splitting sentences."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from namelore.core.document import Document
from namelore.core.kernels import Ints
from namelore.pipeline.tagger import batched
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import run_keys, tokenise

log = logging.getLogger(__name__)

MOST_CHARACTERS = 60_000_000
# A very long text is cut at a blank line if it can be, else a line end, a space or anywhere.
_PIECE = re.compile(r".{1,5000}(?:\n\s?\n|\Z)|.{1,5000}\n|.{1,5000}\s|.{1,5000}", re.DOTALL)


def distinct_texts(documents: Iterable[Document], seed: int) -> list[str]:
    """The distinct texts of a stream. Past MOST_CHARACTERS, a random sample that is spread over all of it."""
    random = np.random.default_rng(seed)
    priorities: dict[str, float] = {}
    size, cutoff = 0, 1.0
    for document in documents:
        text = document.text
        for piece in _PIECE.findall(text) if len(text) > 100_000 else [text]:
            if piece.strip() and piece not in priorities and (drawn := random.random()) < cutoff:
                priorities[piece], size = drawn, size + len(piece)
            while size > MOST_CHARACTERS and len(priorities) > 1:
                cutoff *= 0.8
                priorities = {text: drawn for text, drawn in priorities.items() if drawn < cutoff} or {
                    piece: 0.0
                }
                size = sum(map(len, priorities))
    if cutoff < 1:
        log.info("Using a random %.0f%% of the raw text: %s characters", 100 * cutoff, f"{size:,}")
    return list(priorities)


def sample(texts: Sequence[str], characters: int, seed: int) -> list[str]:
    """About so many characters of the texts, in their order."""
    order = np.random.default_rng(seed).permutation(len(texts))
    before = np.cumsum([0] + [len(texts[number]) for number in order[:-1]])
    return [texts[number] for number in np.sort(order[before[: len(order)] < characters])]


def sentences(texts: Iterable[str | Document]) -> Iterator[tuple[list[str], Ints]]:
    """The texts' sentences in batches, with a key for each that ignores case and spacing."""
    for batch in batched(texts):
        strings = [item if isinstance(item, str) else item.text for item in batch]
        tokens, whole = tokenise(strings), "".join(strings)
        bounds = np.r_[np.flatnonzero(sentence_starts(tokens)), len(tokens.keys)]
        places = zip(tokens.starts[bounds[:-1]].tolist(), tokens.ends[bounds[1:] - 1].tolist(), strict=True)
        yield [whole[start:end] for start, end in places], run_keys(tokens.keys, bounds[:-1], bounds[1:])


def new_sentences(texts: Sequence[str], known: Sequence[Document]) -> list[str]:
    """The texts' distinct sentences, less those of the known documents."""
    seen = {key for _, keys in sentences(known) for key in keys.tolist()}
    new = []
    for strings, keys in sentences(texts):
        for string, key in zip(strings, keys.tolist(), strict=True):
            if key not in seen:
                seen.add(key)
                new.append(string)
    return new
