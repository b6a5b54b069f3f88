"""The text layer of a PDF. A PDF only places characters, so cells and paragraphs are told from the gaps."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from namelore.core.document import PAGE_OFFSETS, Document
from namelore.core.errors import needs_extra
from namelore.formats.inputs.source import Input, Malformed
from namelore.formats.texts.plain import whole_file

_BREAKING_HYPHEN = "\x02"
"""What PDFium makes of a hyphen at the end of a line."""
_WORD = re.compile(r"[^\s\0\x02]+\x02?")
_BULLET = re.compile(r"[^\w\"'(\[“‘«]|\(?(\d{1,2}|[a-z])[.)]")
# These three are in heights of the type.
_CELL_GAP = 1.0
_WIDEST_LEADING = 2.3
_NARROWEST_COLUMN = 12
_PARAGRAPH_LEADING = 1.25
"""In multiples of the page's usual distance between lines."""


class _Run(NamedTuple):
    """A word or a line, and its box in points from the page's lower left corner."""

    text: str
    left: float
    bottom: float
    right: float
    height: float


@whole_file
def read(source: Input) -> Document:
    with needs_extra("documents", "Reading PDF"):
        import pypdfium2
    pages, scanned = [], 0
    try:
        with pypdfium2.PdfDocument(source.stream.read()) as file:
            for page in file:
                pages.append("\n\n".join(map(_paragraph, _paragraphs(_lines(_words(page.get_textpage()))))))
                scanned += not pages[-1] and next(page.get_objects(), None) is not None
                page.close()
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise Malformed("it is locked with a password: save an unlocked copy") from None
        raise Malformed("it is damaged, or is no PDF") from None
    if not any(pages):
        raise Malformed("it has no text, as a scan has none: run OCR on it, say with ocrmypdf")
    source.note("pages with pictures and no text, which need OCR", scanned)
    offsets = list(accumulate((len(page) + 2 for page in pages[:-1]), initial=0))
    return Document("\n\n".join(pages), fields={PAGE_OFFSETS: offsets})


def _words(page: Any) -> Iterator[_Run]:
    from pypdfium2.raw import FPDFText_GetUnicode

    codes = (FPDFText_GetUnicode(page.raw, at) for at in range(page.count_chars()))
    for word in _WORD.finditer("".join(chr(code if code < 0x110000 else 0xFFFD) for code in codes)):
        first, last = (page.get_charbox(at, loose=True) for at in (word.start(), word.end() - 1))
        text = word[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        yield _Run(text, min(first[0], last[0]), first[1], max(first[2], last[2]), first[3] - first[1])


def _lines(words: Iterator[_Run]) -> list[list[_Run]]:
    lines: list[list[_Run]] = []
    for word in words:
        if lines and abs(word.bottom - lines[-1][-1].bottom) < 0.6 * max(word.height, lines[-1][-1].height):
            lines[-1].append(word)
        else:
            lines.append([word])
    return lines


def _paragraphs(lines: list[list[_Run]]) -> Iterator[list[list[_Run]]]:
    """Lines go together unless the type changes its size, or they lie further apart than is usual."""
    steps = [
        (above[-1].bottom - below[0].bottom) / max(below[0].height, 1) for above, below in pairwise(lines)
    ]
    plausible = sorted(step for step in steps if 0 < step < _WIDEST_LEADING) or [0]
    usual, first = plausible[len(plausible) // 4], 0
    for at, step in enumerate(steps, 1):
        above, below = (max(word.height for word in line) for line in lines[at - 1 : at + 1])
        are_rows = step < 2 * _WIDEST_LEADING and all("\t" in _line(line) for line in lines[at - 1 : at + 1])
        is_near = 0 < step <= usual * _PARAGRAPH_LEADING and abs(above - below) <= 0.25 * above
        if not (is_near or are_rows or lines[at - 1][-1].text.endswith(_BREAKING_HYPHEN)):
            yield lines[first:at]
            first = at
    if lines:
        yield lines[first:]


def _line(words: list[_Run]) -> str:
    """Words with a tab at each wide gap. Justified text has wide gaps too, but many, and all alike."""
    gaps = [max(after.left - before.right, before.left - after.right) for before, after in pairwise(words)]
    is_justified = len(gaps) > 2 and max(gaps) < min(1.1 * min(gaps), 2.5 * words[0].height)
    spaces = ["\t" if gap > _CELL_GAP * words[0].height and not is_justified else " " for gap in gaps]
    if spaces and _BULLET.fullmatch(words[0].text):
        spaces[0] = " "
    return words[0].text + "".join(space + word.text for space, word in zip(spaces, words[1:], strict=True))


def _paragraph(lines: list[list[_Run]]) -> str:
    """A line that broke only because the next word did not fit is joined to the next by a space."""
    left, right = min(w.left for line in lines for w in line), max(w.right for line in lines for w in line)
    texts = list(map(_line, lines))
    for at, (line, (following, *_)) in enumerate(pairwise(lines)):
        room = right - line[-1].right if line[0].left <= line[-1].left else line[-1].left - left
        is_full = room < following.right - following.left + following.height
        is_prose = (
            right - left > _NARROWEST_COLUMN * following.height and "\t" not in texts[at] + texts[at + 1]
        )
        if texts[at].endswith(_BREAKING_HYPHEN):
            texts[at] = texts[at][:-1] + ("" if following.text[0].islower() else "-")
        else:
            texts[at] += " " if is_full and is_prose and not _BULLET.fullmatch(following.text) else "\n"
    return "".join(texts).replace(_BREAKING_HYPHEN, "-")
