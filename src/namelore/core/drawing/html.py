"""Drawing documents as HTML, for a notebook or a page that needs no other file.

Each entity is underlined in a lane of its own, so nested and crossing entities are drawn alike,
and the text keeps its order and its wrapping in any script.
"""

import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import IO

from namelore.core.document import Document, Entity
from namelore.core.drawing.bidi import FOREIGN_RUN, label_side, line_directions
from namelore.core.drawing.layout import Mark, Palette, cut, evidence, refusal, turned_down

_CITED = re.compile(f'("[^"]*"|{FOREIGN_RUN.pattern})')
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


def as_text(value: object) -> str:
    """A user's value, fit to stand in an element or a quoted attribute."""
    return _UNWRITABLE.sub("\N{REPLACEMENT CHARACTER}", escape(str(value)))


def as_phrase(phrase: str) -> str:
    """An English phrase that cites a user's names, each of which keeps its place and its own direction."""
    parts = _CITED.split(phrase)
    return "".join(
        f"<bdi>{as_text(part)}</bdi>" if at % 2 else as_text(part) for at, part in enumerate(parts)
    )


@cache
def asset(package: str, name: str) -> str:
    """A style sheet or script that ships in a package."""
    return files(package).joinpath(name).read_text(encoding="utf-8")


def draw_text(text: str, entities: Iterable[Entity], palette: Palette, refused: Sequence[Entity] = ()) -> str:
    """One element that holds the text with its entities marked. `refused` ones are dotted and struck out."""
    dotted = set(map(id, refused))

    def element(kind: str, mark: Mark, inside: str, more: str = "") -> str:
        kind += " refused" * (id(mark.entity) in dotted)
        style = f"--hue:{palette.hue(mark.entity.label)};--lane:{mark.lane}"
        return f'<span class="{kind}" style="{style}"{more}>{inside}</span>'

    directions, lanes, at = line_directions(text), 0, 0
    parts, line = [], directions[0]
    for piece in cut(text, [*entities, *refused], directions):
        if at in directions and len(directions) > 1:
            line = directions[at]
            parts.append(f'{"</div>" if at else ""}<div dir="{line}">')
        drawn, at = as_text(piece.text), at + len(piece.text)
        # A label sits on its own entity's line, and on the lines of all that reach past it.
        for mark in reversed(piece.closing):
            entity = mark.entity
            side = label_side(text, entity.start, entity.end, line)
            data = f' data-label="{as_text(entity.label)}" data-side="{side}" data-span="{entity.start},{at}"'
            drawn = element("mark", mark, drawn + element("label", mark, "", data), _tooltip(entity))
        for mark in reversed(piece.marks):
            lanes = max(lanes, mark.lane)
            if mark not in piece.closing:
                drawn = element("mark", mark, drawn, _tooltip(mark.entity))
        parts.append(drawn)
    inside = "".join(parts) + "</div>" * (len(directions) > 1)
    return f'<div class="text" dir="{directions[0]}" style="--lanes:{lanes}">{inside}</div>'


def chip(label: str, palette: Palette) -> str:
    return f'<bdi class="chip" style="--hue:{palette.hue(label)}">{as_text(label)}</bdi>'


def draw_document(document: Document) -> str:
    """A fragment with its own styles, for a notebook."""
    styles = asset("namelore.core.drawing", "text.css")
    return f'<div class="namelore"><style>{styles}</style>{_draw(document, Palette())}</div>'


def page_head(title: str, styles: str = "", script: str = "") -> str:
    """A page up to the start of its body. The page may load nothing, and run no script but the one given."""
    shared = asset("namelore.core.drawing", "page.css") + asset("namelore.core.drawing", "text.css")
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    if script:
        policy += f"; script-src 'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<title>{as_text(title)}</title><style>{shared}{styles}</style></head>\n<body class="namelore">\n'
    )


PAGE_END = "</body></html>\n"


def write_page(documents: Iterable[Document], stream: IO[bytes]) -> None:
    """Write one self-contained UTF-8 page, a document at a time."""
    palette, title, texts, labels = Palette(), "Names found by namelore", 0, Counter[str]()
    stream.write(f'{page_head(title)}<main class="tagged"><h1>{title}</h1>\n'.encode())
    for document in documents:
        name = document.fields.get("id")
        heading = "" if name is None else f'<div class="faint"><bdi>{as_text(name)}</bdi></div>'
        stream.write(f'<article class="card">{heading}{_draw(document, palette)}</article>\n'.encode())
        texts += 1
        labels.update(entity.label for entity in document.entities)
    # The counts are known only now. The style sheet lifts the legend to the top.
    legend = "".join(f"<li>{chip(label, palette)} {count:,}</li>" for label, count in labels.most_common())
    found = f"{labels.total():,} {'entity' if labels.total() == 1 else 'entities'}"
    summary = f'<li class="faint">{found} in {texts:,} {"text" if texts == 1 else "texts"}</li>'
    stream.write(f'<ul class="legend" aria-label="Legend">{legend}{summary}</ul></main>{PAGE_END}'.encode())


def _summary(entity: Entity) -> str:
    score = "" if entity.score is None else f" {entity.score:.2f}"
    return "; ".join([entity.label + score, *evidence(entity)])


def _tooltip(entity: Entity) -> str:
    return f' title="{as_text(_summary(entity))}"'


def _draw(document: Document, palette: Palette) -> str:
    refused = turned_down(document)
    explained = [(entity, "") for entity in document.entities if entity.why]
    explained += [(entity, f" ({as_phrase(refusal(entity))})") for entity in refused]
    items = "".join(
        f"<li><bdi><b>{as_text(entity.text)}</b></bdi>{status}: {as_phrase(_summary(entity))}</li>"
        for entity, status in explained
    )
    notes = f'<ul class="evidence faint">{items}</ul>' if items else ""
    return draw_text(document.text, document.entities, palette, refused) + notes
