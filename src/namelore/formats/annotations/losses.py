"""Reporting what is lost when documents are written in a format that cannot hold it."""

import re
from collections.abc import Set

from namelore.core.document import Document, Entity
from namelore.formats.inputs.notes import Notes


def note_losses(document: Document, notes: Notes, holds: Set[str]) -> None:
    """Count what the document has beyond its text and spans, apart from the kinds that the target holds."""
    entities = document.entities
    extras = set(document.fields) - {"token_offsets"} - ({"id"} if "id" in holds else set())
    for kind, what, count in (
        ("fields", "records whose other fields it cannot hold", bool(extras)),
        ("scores", "entities whose score it cannot hold", sum(e.score is not None for e in entities)),
        ("ids", "entities whose IDs it cannot hold", sum(bool(e.ids) for e in entities)),
        ("partial", "partly labelled records that it shows as fully labelled", document.partial),
        (
            "unlabelled",
            "unlabelled records that it shows as having no names",
            not (document.labelled or entities),
        ),
    ):
        if count and kind not in holds:
            notes.add(what, document.place, count)


def one_word(label: str, place: str, notes: Notes) -> str:
    """A label for formats in which a space or a bar would end it."""
    if label.isalnum():
        return label
    word = re.sub(r"[\s|]", "_", label)
    notes.add("entities with _ in place of a space or | in their label", place, word != label)
    return word


def layers(entities: list[Entity]) -> list[list[Entity]]:
    """Sort entities into layers that are each free of overlap, the outermost first."""
    result: list[list[Entity]] = []
    for entity in sorted(entities, key=lambda entity: (entity.start, -entity.end)):
        layer = next((layer for layer in result if layer[-1].end <= entity.start), None)
        if layer is None:
            result.append([entity])
        else:
            layer.append(entity)
    return result
