"""Writing CoNLL: a token, a tab and an IOB2 tag on each line."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import chain, islice, pairwise
from operator import add
from typing import IO

from namelore.core.document import Document
from namelore.formats.annotations.losses import layers, note_losses, one_word
from namelore.formats.annotations.segments import segment
from namelore.formats.inputs.notes import Notes
from namelore.formats.tokens.conll_layout import DOCSTART
from namelore.formats.tokens.sentences import SENTENCE_BREAK, joined_text

_LOOK_AHEAD = 1000


def write(documents: Iterable[Document], stream: IO[bytes], notes: Notes, nested: bool = False) -> None:
    """Documents are marked if any of the first has several sentences. Nested tags are joined by `|`."""
    segmented = segment(documents)
    head = list(islice(segmented, _LOOK_AHEAD))
    has_marks = any(len(each.bounds) > 2 for each in head)
    mark = f"{DOCSTART}\tO\n\n" if has_marks else ""
    for document, starts, ends, bounds in chain(head, segmented):
        if not starts:
            notes.add("records with no words left out", document.place)
            continue
        note_losses(document, notes, holds=set())
        text = document.text
        words = [text[start:end] for start, end in zip(starts, ends, strict=True)]
        if len("".join(words).split(maxsplit=1)) > 1:
            words = [" ".join(word.split()) for word in words]
        line_ends = ["\tO\n"] * len(words)
        for at, stack in _tags(document, starts, notes, nested).items():
            line_ends[at] = f"\t{'|'.join(stack)}\n"
        rebuilt = []
        for first, beyond in pairwise(bounds if has_marks else [0, len(words)]):
            line_ends[beyond - 1] += "\n"
            rebuilt.append(joined_text(words[first:beyond]))
        notes.add(
            "records whose spacing it cannot hold", document.place, SENTENCE_BREAK.join(rebuilt) != text
        )
        stream.write((mark + "".join(map(add, words, line_ends))).encode())


def _tags(document: Document, starts: list[int], notes: Notes, nested: bool) -> dict[int, list[str]]:
    """For each token in an entity, its tag in each layer."""
    stacked = layers(document.entities)
    if not nested and len(stacked) > 1:
        what = "nested or overlapping entities left out (--to conll-nested keeps them)"
        notes.add(what, document.place, sum(map(len, stacked[1:])))
        stacked = stacked[:1]
    tags: dict[int, list[str]] = {}
    for depth, layer in enumerate(stacked):
        for entity in layer:
            label = one_word(entity.label, document.place, notes)
            first = bisect_left(starts, entity.start)
            for at in range(first, bisect_left(starts, entity.end)):
                stack = tags.setdefault(at, [])
                stack += ["O"] * (depth - len(stack)) + [f"{'B' if at == first else 'I'}-{label}"]
    return tags
