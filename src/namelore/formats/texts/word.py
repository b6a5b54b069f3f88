"""Word documents: their headers, body, notes and footers, with tracked changes accepted."""

import io
import zipfile
import zlib
from typing import Any

from namelore.core.document import Document
from namelore.core.errors import needs_extra
from namelore.formats.inputs.source import Input, Malformed
from namelore.formats.texts.markup import TextLayout
from namelore.formats.texts.plain import whole_file

LARGEST_UNPACKED = 1_000_000_000
"""In bytes."""
_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_AS_HTML = {"p": "p", "tbl": "table", "tr": "tr", "tc": "td", "br": "br", "cr": "br", "txbxContent": "aside"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rt"}
"""Deleted text, the second copy of a text box, tab stops, and pronunciation guides."""
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


@whole_file
def read(source: Input) -> Document:
    with needs_extra("documents", "Reading DOCX"):
        import docx
        from docx.oxml.parser import parse_xml
    data = source.stream.read()
    if data.startswith(_COMPOUND_FILE):
        raise Malformed("it is locked with a password, or is an old .doc file: save an unlocked .docx copy")
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > LARGEST_UNPACKED:
            raise Malformed(f"it unpacks to over the limit of {LARGEST_UNPACKED:,} bytes")
        document = docx.Document(io.BytesIO(data))
        lists = set(document.styles.element.xpath("w:style[w:pPr/w:numPr]/@w:styleId"))
        texts = []
        for kind in ("header", "body", "footnotes", "endnotes", "footer"):
            parts = [
                own.target_part for own in document.part.rels.values() if own.reltype.endswith(f"/{kind}")
            ]
            for root in [document.element] if kind == "body" else [parse_xml(part.blob) for part in parts]:
                layout = TextLayout()
                _lay_out(root, layout, lists)
                texts.append(layout.close())
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        ValueError,
        SyntaxError,
        RuntimeError,
    ) as error:
        raise Malformed(f"it is damaged, or is no Word document ({error})") from None
    text = "\n\n".join(dict.fromkeys(filter(None, texts)))
    if not text and document.inline_shapes:
        raise Malformed("it has pictures and no text, as a scan has: run OCR on it")
    return Document(text)


def _lay_out(element: Any, layout: TextLayout, lists: set[str]) -> None:
    """Show each element to the layout as its HTML counterpart. `lists` are the styles of list items."""
    name = str(element.tag).rpartition("}")[2]
    if name == "t" or name in _CHARACTERS:
        layout.data(_CHARACTERS.get(name) or element.text or "", is_verbatim=name != "t")
    elif name not in _UNSEEN:
        tag = "li" if name == "p" and _is_list_item(element, lists) else _AS_HTML.get(name, "span")
        layout.start(tag)
        for child in element:
            _lay_out(child, layout, lists)
        layout.end(tag)


def _is_list_item(paragraph: Any, lists: set[str]) -> bool:
    style, number = (paragraph.find(f"{_W}pPr/{_W}{path}") for path in ("pStyle", f"numPr/{_W}numId"))
    if number is not None:
        return bool(number.get(f"{_W}val") != "0")
    return style is not None and style.get(f"{_W}val") in lists
