"""BioC XML: documents made of passages, whose annotations count from the start of the document."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from namelore.core.document import Document
from namelore.formats.annotations.spans import DISCONTINUOUS, Span, agrees, make_document
from namelore.formats.inputs.source import Input, Malformed, quote
from namelore.formats.tools.pubtator import concept_ids

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_OPENING = re.compile(r"\s*(?:<[?!][^>]*>\s*)*<collection[\s>]")
_ID_KEYS = ("identifier", "concept_id", "mesh", "ncbi gene", "id")


def recognises(source: Input) -> bool:
    return source.head(1).lstrip().startswith("<") and bool(_OPENING.match(source.head()))


def read(source: Input) -> Iterator[Document]:
    """The place of a record is its number in the collection."""
    from xml.etree.ElementTree import ParseError, XMLPullParser

    parser: XMLPullParser[Element] = XMLPullParser()
    try:
        for number, block in enumerate(source.blocks()):
            parser.feed(block if number else block.lstrip())
            yield from _finished(source, parser.read_events())
        parser.close()
        yield from _finished(source, parser.read_events())
    except ParseError as error:
        source.line = error.position[0]
        raise source.error(f"not valid XML ({error}). Mend it, or export it again.") from None
    if not source.line:
        raise source.error("the XML holds no BioC <document>. To read its markup as text, add --from text.")


def _finished(source: Input, events: Iterator[tuple[Any, ...]]) -> Iterator[Document]:
    for _, element in events:
        if element.tag == "document":
            source.line += 1
            try:
                yield _document(source, element)
            except Malformed as cause:
                source.reject(cause)
            element.clear()


def _number(value: str | None) -> int:
    if not re.fullmatch(r"\s*\d{1,18}\s*", value or ""):
        raise Malformed(f"the offset or length {quote(value or '')} is not a number")
    return int(value or 0)


def _document(source: Input, element: "Element") -> Document:
    parts = [
        (_number(part.findtext("offset")), text)
        for passage in element.iter("passage")
        for part in ([passage] if passage.findtext("text") else passage.iter("sentence"))
        if (text := part.findtext("text"))
    ]
    parts.sort(key=lambda part: part[0])
    starts = list(accumulate((len(text) + 1 for _, text in parts), initial=0))
    spans = []
    for annotation in element.iter("annotation") if source.wants_entities else ():
        ranges = [
            (_number(at.get("offset")), _number(at.get("length"))) for at in annotation.iter("location")
        ]
        if not ranges:
            source.note("annotations without a location left out")
            continue
        first, last = min(ranges)[0], max(offset + length for offset, length in ranges)
        if (at := bisect_right(parts, first, key=lambda part: part[0]) - 1) < 0:
            raise Malformed(f"the annotation at {first} lies in no passage")
        offset, text = parts[at]
        quoted = annotation.findtext("text") if len(ranges) == 1 else None
        source.note(DISCONTINUOUS, len(ranges) > 1)
        start, end = _in_passage(text, first - offset, last - offset, quoted)
        infons = {infon.get("key", "").lower(): infon.text or "" for infon in annotation.iter("infon")}
        ids = concept_ids(next((infons[key] for key in _ID_KEYS if key in infons), ""))
        spans.append(Span(starts[at] + start, starts[at] + end, infons.get("type", ""), quoted, ids=ids))
    source.note("relations left out", source.wants_entities * sum(1 for _ in element.iter("relation")))
    name = element.findtext("id", "").strip()
    return make_document(source, "\n".join(text for _, text in parts), spans, {"id": name} if name else {})


def _in_passage(text: str, start: int, end: int, quoted: str | None) -> tuple[int, int]:
    """Some files count characters and some count UTF-8 bytes. The quoted text tells which."""
    if not agrees(text[start:end], quoted):
        data = text.encode()
        first, last = (len(data[:at].decode(errors="ignore")) for at in (start, end))
        if agrees(text[first:last], quoted):
            return first, last
    return start, end
