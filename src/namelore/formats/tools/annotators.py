"""Choosing among several people's annotations of one text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from namelore.core.document import Document, Entity
from namelore.core.errors import NameloreError
from namelore.formats.annotations.spans import Span
from namelore.formats.inputs.notes import Notes


class Authorship(NamedTuple):
    """Who annotated which task, in an export that gives each annotator a record of their own."""

    task: str
    annotator: str
    replaces_earlier: bool = True
    """False if a person's several records of a task may each cover other labels."""


def choose_annotator(
    by_annotator: Mapping[str, Sequence[Span | Entity]], wanted: str | None, place: str, notes: Notes
) -> str | None:
    """The wanted annotator, or any if all agree. None if there is no annotation to be had."""
    if wanted:
        what = f"records left unlabelled because {wanted} did not annotate them"
        notes.add(what, place, wanted not in by_annotator)
        return wanted if wanted in by_annotator else None
    readings = {frozenset((s.start, s.end, s.label) for s in spans) for spans in by_annotator.values()}
    if len(readings) > 1:
        raise NameloreError(
            f"{place}: the annotators of this text disagree ({', '.join(by_annotator)}). "
            "Choose one with --annotator."
        )
    return next(iter(by_annotator), None)


def merge_annotators(
    records: Iterable[tuple[Document, Authorship | None]], wanted: str | None, notes: Notes
) -> Iterator[Document]:
    """One document for each task. From the first record with an author on, records are held in memory."""
    tasks: dict[object, list[tuple[Document, Authorship | None]]] = {}
    for number, (document, author) in enumerate(records):
        if author or tasks:
            tasks.setdefault((author.task, document.text) if author else number, []).append(
                (document, author)
            )
        else:
            yield document
    for copies in tasks.values():
        first, author = copies[0]
        if author is None:
            yield first
            continue
        by_annotator: dict[str, list[Document]] = {}
        for document, by in copies:
            if by and document.labelled:
                earlier = by_annotator.get(by.annotator, [])
                if earlier and by.replaces_earlier:
                    notes.add(
                        "annotations passed over for a later one by the same person", earlier.pop().place
                    )
                by_annotator[by.annotator] = [*earlier, document]
        entities = {name: [e for d in own for e in d.entities] for name, own in by_annotator.items()}
        chosen = choose_annotator(entities, wanted, first.place, notes)
        if chosen is None:
            yield Document(first.text, labelled=False, fields=first.fields, place=first.place)
        else:
            yield from by_annotator[chosen]
