"""What the page shows for a text: the text with its entities marked, and a table of them."""

from collections.abc import Iterable

from namelore.core.document import Document, Entity
from namelore.core.drawing.html import as_phrase, as_text, chip, draw_text
from namelore.core.drawing.layout import Palette, evidence, refusal, turned_down

MOST_ROWS = 500
_HEADER = "<tr><th>Name</th><th>Label</th><th>Score</th><th>IDs</th><th>Why</th></tr>"


def draw(document: Document, labels: Iterable[str]) -> str:
    """`labels` take their colours first, so that no colour changes with the text."""
    palette = Palette(labels)
    refused = turned_down(document)
    rows = [(entity, False) for entity in document.entities] + [(entity, True) for entity in refused]
    rows.sort(key=lambda row: (row[1], row[0].start, -row[0].end))
    table = "".join(_row(entity, is_refused, palette) for entity, is_refused in rows[:MOST_ROWS])
    note = f"{len(rows) - MOST_ROWS:,} more are not in the table." if len(rows) > MOST_ROWS else ""
    return (
        draw_text(document.text, document.entities, palette, refused)
        + (f"<table><thead>{_HEADER}</thead><tbody>{table}</tbody></table>" if rows else "")
        + f'<p class="faint">{note if document.entities else "No names found."}</p>'
    )


def _row(entity: Entity, is_refused: bool, palette: Palette) -> str:
    reasons = list(
        map(as_phrase, evidence(Entity(entity.start, entity.end, entity.text, entity.label, why=entity.why)))
    )
    if not entity.listed:
        reasons.insert(0, "in no list")
    if is_refused:
        reasons.insert(0, f"<b>{as_phrase(refusal(entity))}</b>")
    cells = (
        f'<button class="link" title="Edit this name"><bdi>{as_text(entity.text)}</bdi></button>',
        chip(entity.label, palette),
        f"{entity.score:.2f}",
        ", ".join(f"<bdi>{as_text(each)}</bdi>" for each in entity.ids or ()),
        "; ".join(reasons),
    )
    return f'<tr class="{"refused" if is_refused else "found"}"><td>{"</td><td>".join(cells)}</td></tr>'
