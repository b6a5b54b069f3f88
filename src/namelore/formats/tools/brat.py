"""brat standoff: a .txt file, and an .ann file of the same name."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from namelore.core.document import Document
from namelore.core.errors import NameloreError, writing
from namelore.core.files import FilePath, beside, open_output, put_in_place, suffix
from namelore.formats.annotations.losses import note_losses, one_word
from namelore.formats.annotations.offsets import CRLF_AS_ONE, boundaries
from namelore.formats.annotations.spans import DISCONTINUOUS, Span, agrees, check_spans, make_document
from namelore.formats.inputs.notes import Notes
from namelore.formats.inputs.source import Input, Malformed, open_source, quote

_MENTION = re.compile(r"T\S*\t(\S+) (\d{1,18} \d{1,18}(?:; ?\d{1,18} \d{1,18})*) *(?:\t(.*))?", re.DOTALL)
_LINE = re.compile(r"\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?")
_FILE_NAME = re.compile(r"\w[\w .,+=@()-]{0,59}")


class _Mention(NamedTuple):
    line: int
    label: str
    fragments: list[tuple[int, int]]
    quoted: str | None


def partner(path: FilePath, ending: str) -> Path:
    """The .txt of an .ann file, or the .ann of a .txt file."""
    return Path(re.sub(r"(?i)\.\w+?(?=(\.gz)?$)", ending, os.fspath(path), count=1))


def recognises(source: Input) -> bool:
    return source.suffix == ".txt" and source.wants_entities and partner(source.path, ".ann").is_file()


def read(source: Input) -> Iterator[Document]:
    """Read a pair, given either file."""
    is_ann = source.suffix == ".ann"
    other = partner(source.path, ".txt" if is_ann else ".ann")
    if source.suffix not in (".ann", ".txt") or not other.is_file():
        if source.suffix == ".txt" and source.name_in_folder:
            yield make_document(source, source.text(), None, {"id": _name(source)})
            return
        raise source.error("brat needs a .txt and an .ann file of the same name. Put them side by side.")
    with open_source(other, source.options, source.notes) as second:
        ann, txt = (source, second) if is_ann else (second, source)
        ann.wants_entities = source.wants_entities
        document = make_document(ann, txt.text(), [], {"id": _name(source)})
        if source.wants_entities:
            for mention in _placed(list(_mentions(ann)), document.text, txt.has_bom):
                ann.line = mention.line
                try:
                    document.entities += check_spans(ann, document.text, [_span(ann, document.text, mention)])
                except Malformed as cause:
                    ann.reject(cause)
            document.entities.sort(key=lambda entity: (entity.start, -entity.end))
    yield document


def _name(source: Input) -> str:
    return os.fspath(partner(source.name_in_folder or Path(source.path).name, "")).removesuffix(".gz")


def _mentions(ann: Input) -> Iterator[_Mention]:
    for line in ann.tracked_lines():
        if match := _MENTION.fullmatch(line):
            pairs = [(int(start), int(end)) for start, end in re.findall(r"(\d+) (\d+)", match[2])]
            yield _Mention(ann.line, match[1], pairs, match[3] or None)
        elif re.match(r"[REAMN#*]\S*\t", line):
            ann.note("relations, events, attributes and notes left out")
        elif line.strip():
            ann.reject(f'{quote(line)} is not like "T1<TAB>Label 0 4<TAB>text"')


def _found(text: str, mention: _Mention) -> str:
    return " ".join(text[start:end] for start, end in mention.fragments)


def _placed(mentions: list[_Mention], text: str, has_bom: bool) -> list[_Mention]:
    """Convert offsets to code points. The quoted texts show whether brat counted CR and a BOM."""
    readings = []
    for unit in ("code-points", CRLF_AS_ONE) if "\r\n" in text else ("code-points",):
        for lead in ([], [0]) if has_bom else ([],):
            places = [*lead, *boundaries(text, unit)]
            reading = []
            for mention in mentions:
                fits = all(max(fragment) < len(places) for fragment in mention.fragments)
                moved = [(places[a], places[b]) for a, b in mention.fragments] if fits else mention.fragments
                reading.append(mention._replace(fragments=moved))
            readings.append(reading)
    return max(readings, key=lambda reading: sum(agrees(_found(text, m), m.quoted) for m in reading))


def _span(ann: Input, text: str, mention: _Mention) -> Span:
    fragments = sorted(mention.fragments)
    start, end = fragments[0][0], max(end for _, end in fragments)
    if not agrees(_found(text, mention), mention.quoted):
        return Span(start, end, mention.label, mention.quoted)
    ann.note(DISCONTINUOUS, any(text[left[1] : right[0]].strip() for left, right in pairwise(fragments)))
    return Span(start, end, mention.label)


def _annotations(document: Document, notes: Notes) -> bytes:
    """An entity that crosses a line break is written as a fragment for each line."""
    lines = []
    for number, entity in enumerate(document.entities, 1):
        pieces = list(_LINE.finditer(document.text, entity.start, entity.end))
        ranges = ";".join(f"{piece.start()} {piece.end()}" for piece in pieces)
        label = one_word(entity.label, document.place, notes)
        lines.append(f"T{number}\t{label} {ranges}\t{' '.join(piece[0] for piece in pieces)}\n")
    return "".join(lines).encode()


def _write_pair(document: Document, ann: Path, notes: Notes) -> None:
    note_losses(document, notes, holds={"id"})
    with open_output(partner(ann, ".txt")) as text, open_output(ann) as annotations:
        text.write(document.text.encode())
        annotations.write(_annotations(document, notes))


def write(documents: Iterable[Document], path: FilePath, notes: Notes) -> None:
    """Write a new folder of pairs, or one pair where the path ends in .ann."""
    if suffix(path) == ".ann":
        _write_one(iter(documents), Path(path), notes)
        return
    folder = Path(path).resolve()
    if os.fspath(path) == "-" or (folder.exists() and (folder.is_file() or any(folder.iterdir()))):
        raise NameloreError(f"{path}: brat is written to a new or empty folder. Choose one with -o.")
    draft = beside(folder)
    with writing(path):
        draft.mkdir(0o700 if folder.exists() else 0o777)
    try:
        taken = set()
        for number, document in enumerate(documents, 1):
            name = str(document.fields.get("id", ""))
            if not _FILE_NAME.fullmatch(name) or name.casefold() in taken:
                notes.add("records numbered because their ID cannot name a file", document.place, bool(name))
                name = f"{number:06}"
                while name in taken:
                    name += "_"
            taken.add(name.casefold())
            _write_pair(document, draft / f"{name}.ann", notes)
        put_in_place(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write_one(documents: Iterator[Document], ann: Path, notes: Notes) -> None:
    document = next(documents, None)
    if document is None or next(documents, None) is not None:
        raise NameloreError(f"{ann}: an .ann file holds exactly one document. Give a folder, with --to brat.")
    text = partner(ann, ".txt")
    if text.exists() and text.read_bytes() != document.text.encode():
        raise NameloreError(f"{ann}: writing here would replace {text}, which differs. Choose another -o.")
    _write_pair(document, ann, notes)
