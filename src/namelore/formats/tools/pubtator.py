"""PubTator: a title, an abstract, and a line for each mention."""

import re
from collections.abc import Iterator
from itertools import chain

from namelore.core.document import Document
from namelore.formats.annotations.spans import Span, check_spans, make_document
from namelore.formats.inputs.source import Input, Malformed, quote

_PASSAGE = re.compile(r"([^\s|]+)\|([ta])\|(.*)", re.DOTALL)
_VARIANT = re.compile(r"(?:^|[:;,])[a-z]?\|[A-Za-z]|\b(?:SUB|DEL|INS|INDEL|DELINS|DUP|FS)\|")
"""tmVar writes one variant as fields between bars: `c|SUB|G|860|C`."""


def recognises(source: Input) -> bool:
    return bool(re.match(r"\s*[^\s|]+\|t\|", source.head(1)))


def read(source: Input) -> Iterator[Document]:
    document = None
    for line in chain(source.tracked_lines(), ["end|t|"]):
        passage = _PASSAGE.match(line)
        if passage and passage[2] == "t":
            if document is not None:
                document.entities.sort(key=lambda entity: (entity.start, -entity.end))
                yield document
            document = make_document(source, passage[3], [], {"id": passage[1]})
        elif line.strip():
            try:
                if document is None or re.split(r"[|\t]", line, maxsplit=1)[0] != document.fields["id"]:
                    raise Malformed(f"{quote(line)} does not start with the ID of a title above it")
                if passage:
                    document.text += f" {passage[3]}" if passage[3] else ""
                elif source.wants_entities:
                    document.entities += check_spans(source, document.text, _mention(source, line))
            except Malformed as cause:
                source.reject(cause)


def _mention(source: Input, line: str) -> list[Span]:
    cells = line.split("\t")
    if len(cells) >= 4 and not cells[1].isdecimal():
        source.note("relations left out")
        return []
    if len(cells) < 5 or not cells[2].isdecimal() or len(cells[1] + cells[2]) > 36:
        raise Malformed("a mention needs an ID, start, end, text and type, with tabs between them")
    ids = concept_ids(cells[5]) if len(cells) > 5 else None
    return [Span(int(cells[1]), int(cells[2]), cells[4].strip(), cells[3], ids=ids)]


def concept_ids(cell: str) -> list[str] | None:
    """The IDs of a mention. A bar separates the concepts of a composite mention."""
    concepts = map(str.strip, [cell] if _VARIANT.search(cell) else cell.split("|"))
    return [concept for concept in concepts if concept not in ("", "-", "-1")] or None
