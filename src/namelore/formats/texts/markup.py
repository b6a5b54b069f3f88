"""Text out of markup, laid out as a model expects it, and the HTML reader that is built on that."""

import io
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple, cast

from namelore.core.document import Document
from namelore.core.errors import needs_extra
from namelore.formats.inputs.source import Input
from namelore.formats.options import DEFAULTS
from namelore.formats.texts.plain import whole_file

_SEPARATORS = ("", " ", "\t", "\n", "\n\n")
_NOTHING, _SPACE, _CELL, _LINE, _PARAGRAPH = range(len(_SEPARATORS))
_SEPARATED = {
    _SPACE: "button label img input",
    _CELL: "td th",
    _LINE: "li tr dt dd option div caption legend summary",
    _PARAGRAPH: """p h1 h2 h3 h4 h5 h6 title pre blockquote hr table ul ol dl menu select textarea address
        article aside center details dialog fieldset figcaption figure footer form header main nav section""",
}
_SEPARATOR_OF = {tag: separator for separator, tags in _SEPARATED.items() for tag in tags.split()}
_ITEMS = {"li", "td", "th", "dt", "dd"}
_UNSEEN = {"script", "style", "template", "noscript", "svg", "iframe", "noframes", "noembed", "rt", "rp"}
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_SPACES = re.compile(r"[ \t\r\n\f]+")
_DECLARED_WITHIN = 4096


class _Element(NamedTuple):
    separator: int
    is_unseen: bool
    is_verbatim: bool
    is_in_list: bool


class TextLayout:
    """Joins the text of HTML elements. It has the interface of a target of lxml's parser.

    Paragraphs are parted by a blank line, list items and table rows by a line break, and cells by a tab.
    """

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._open = [_Element(_NOTHING, False, False, False)]
        self._outer = self._inner = _NOTHING
        """The separator that is due: from outside the current item, and from the blocks inside it."""
        self._opens_item = False
        self._link: str | None = None
        """Where the latest link leads, until text outside a link follows it."""
        self._is_in_link = False

    def start(self, tag: str, attributes: Mapping[str, str] = {}) -> None:
        _, is_unseen, is_verbatim, is_in_list = self._open[-1]
        is_hidden = "hidden" in attributes or _NOT_DISPLAYED.search(attributes.get("style", ""))
        is_unseen |= tag in _UNSEEN or bool(is_hidden and tag not in ("html", "body"))
        separator = _NOTHING if is_unseen else _SEPARATOR_OF.get(tag, _NOTHING)
        separator = min(separator, _LINE) if is_in_list else separator
        if tag == "br" and not is_unseen:
            self._inner = _PARAGRAPH if self._inner >= _LINE else _LINE
        elif separator and (tag in _ITEMS or tag == "tr"):
            self._outer, self._opens_item = max(self._outer, self._inner, separator), True
        elif not self._opens_item:
            self._inner = max(self._inner, separator)
        if tag == "a" and "href" in attributes and not is_unseen:
            # Links that touch are items of a menu or of a row of tags, which only a style sheet parts.
            touches_other = self._link not in (None, attributes["href"]) and not self._inner
            self._inner = _CELL if touches_other and not self._opens_item else self._inner
            self._link, self._is_in_link = attributes["href"], True
        is_verbatim |= tag in ("pre", "textarea")
        self._open.append(_Element(separator, is_unseen, is_verbatim, is_in_list or tag == "li"))

    def end(self, tag: str) -> None:
        self._is_in_link &= tag != "a"
        separator = self._open.pop().separator if len(self._open) > 1 else _NOTHING
        if separator and tag in _ITEMS:  # The paragraph that ends an item adds nothing to the item's own end.
            self._outer, self._inner, self._opens_item = max(self._outer, separator), _NOTHING, False
        elif not self._opens_item:
            self._inner = max(self._inner, separator)

    def data(self, text: str, is_verbatim: bool = False) -> None:
        element = self._open[-1]
        if element.is_unseen:
            return
        is_verbatim |= element.is_verbatim
        text = text if is_verbatim else _SPACES.sub(" ", text)
        if bare := text if is_verbatim else text.strip(" \xa0"):
            due = max(self._outer, self._inner, not text.startswith(bare))
            self._pieces += _SEPARATORS[due], bare
            self._link = self._link if self._is_in_link else None
            self._outer, self._inner, self._opens_item = _NOTHING, int(not text.endswith(bare)), False
        elif text:
            self._inner = max(self._inner, _SPACE)

    def close(self) -> str:
        return "".join(self._pieces).strip()


def html_text(markup: str) -> str:
    """What a page shows, after its title."""
    with needs_extra("documents", "Reading HTML"):
        from lxml import etree
    # The page's own declaration no longer holds once it is decoded.
    parser = etree.HTMLParser(target=TextLayout(), encoding="utf-8", huge_tree=True)
    return str(etree.fromstring(markup.encode(), parser)) if markup.strip() else ""


@whole_file
def read_html(source: Input) -> Document:
    with needs_extra("documents", "Reading HTML"):
        from w3lib.encoding import html_body_declared_encoding
    opening = cast(io.BufferedReader, source.stream).peek(_DECLARED_WITHIN)
    if source.options.encoding == DEFAULTS.encoding and (declared := html_body_declared_encoding(opening)):
        # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
        source.options = replace(source.options, encoding="utf-8" if "utf-16" in declared else declared)
    return Document(html_text(source.text()))
