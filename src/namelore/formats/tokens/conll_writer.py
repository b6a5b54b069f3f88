"""Writing CoNLL: a token, a tab and an IOB2 tag on each line."""

from bisect import bisect_left
from collections.abc import Iterable
from itertools import chain, islice
from typing import IO

from namelore.core.document import Document
from namelore.formats.annotations.losses import layers, note_losses, one_word
from namelore.formats.annotations.segments import segment
from namelore.formats.inputs.notes import Notes
from namelore.formats.tokens.conll_layout import DOCSTART
from namelore.formats.tokens.sentences import join_words

_LOOK_AHEAD = 1000


def write(documents: Iterable[Document], stream: IO[bytes], notes: Notes, nested: bool = False) -> None:
    """Documents are marked if any of the first has several sentences. Nested tags are joined by `|`."""
    segmented = ((document, segment(document)) for document in documents)
    head = list(islice(segmented, _LOOK_AHEAD))
    has_marks = any(len(sentences) > 1 for _, sentences in head)
    for document, sentences in chain(head, segmented):
        if not sentences:
            notes.add("records with no words left out", document.place)
            continue
        note_losses(document, notes, holds=set())
        tags = iter(
            _tags(document, [start for sentence in sentences for start, _ in sentence], notes, nested)
        )
        blocks = [f"{DOCSTART}\tO\n\n"] if has_marks else []
        rebuilt = []
        for sentence in sentences if has_marks else [list(chain(*sentences))]:
            words = [" ".join(document.text[start:end].split()) for start, end in sentence]
            blocks += [f"{word}\t{next(tags)}\n" for word in words] + ["\n"]
            rebuilt.append(join_words(words)[0])
        notes.add(
            "records whose spacing it cannot hold", document.place, "\n\n".join(rebuilt) != document.text
        )
        stream.write("".join(blocks).encode())


def _tags(document: Document, starts: list[int], notes: Notes, nested: bool) -> list[str]:
    stacked = layers(document.entities)
    if not nested:
        what = "nested or overlapping entities left out (--to conll-nested keeps them)"
        notes.add(what, document.place, sum(map(len, stacked[1:])))
        stacked = stacked[:1]
    tags: list[list[str]] = [[] for _ in starts]
    for depth, layer in enumerate(stacked):
        for entity in layer:
            label = one_word(entity.label, document.place, notes)
            first = bisect_left(starts, entity.start)
            for at in range(first, bisect_left(starts, entity.end)):
                tags[at] += ["O"] * (depth - len(tags[at])) + [f"{'B' if at == first else 'I'}-{label}"]
    return ["|".join(stack) or "O" for stack in tags]
