"""WebAnno TSV 3, which INCEpTION also writes: a token a line, with a column for each feature of a layer."""

import re
from collections.abc import Iterator

from namelore.core.document import Document
from namelore.formats.annotations.offsets import boundaries
from namelore.formats.annotations.spans import Span, make_document
from namelore.formats.inputs.source import Input, Malformed, quote
from namelore.formats.tokens.sentences import SENTENCE_BREAK
from namelore.formats.tokens.tags import UNTYPED

_TOKEN = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d{1,18})-(\d{1,18})\t([^\t]*)\t?(.*)", re.DOTALL)
_VALUE = re.compile(r"((?:\\.|[^\\|\[])+)(?:\[(\d+)\])?")
"""One of a cell's stacked values. The tokens of one annotation share the number in brackets."""
_ESCAPES = {"t": "\t", "n": "\n", "r": "\r"}


def recognises(source: Input) -> bool:
    return source.head(1).lstrip().startswith("#FORMAT=WebAnno TSV")


def _unescape(value: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), value)


def _label_columns(source: Input) -> list[tuple[int, int | None]]:
    """The columns that hold labels, each with its layer's column of IDs. They count from after the token."""
    columns: list[str] = []
    for line in source.sample():
        if line.startswith("#T_SP="):
            layer, *features = line.removeprefix("#T_SP=").strip().split("|")
            columns += [f"{layer.rpartition('.')[2]}.{feature}" for feature in features or [""]]
    if not columns:
        return []
    wanted = source.options.tag_columns or (columns if len(columns) == 1 else ["NamedEntity.value"])
    chosen = []
    for name in wanted:
        found = [at for at, c in enumerate(columns) if name.lower() in (c.lower(), *c.lower().split("."))]
        if len(found) != 1:
            raise source.error(
                f"it is unclear which WebAnno feature holds the labels (found: {', '.join(columns)}). "
                "Choose one with --tag-column."
            )
        ids = columns[found[0]].partition(".")[0] + ".identifier"
        chosen.append((found[0], columns.index(ids) if ids in columns else None))
    return chosen


def read(source: Input) -> Iterator[Document]:
    """One document, whose text is rebuilt from the tokens and the gaps between their offsets."""
    columns = _label_columns(source) if source.wants_entities else []
    pieces: list[str] = []
    tokens: list[tuple[int, int]] = []
    spans: dict[object, Span] = {}
    sentence, word, word_start, word_end = "", "", 0, 0
    for line in source.tracked_lines():
        if not line.strip() or line.startswith("#"):
            continue
        try:
            if not (row := _TOKEN.fullmatch(line)):
                raise Malformed(f'{quote(line)} is not like "1-1<TAB>0-4<TAB>token", as in WebAnno TSV 3')
            start, end, cells = int(row[3]), int(row[4]), row[6].split("\t")
            if any(max(label, ids or 0) >= len(cells) for label, ids in columns):
                raise Malformed("the line has fewer columns than the header declares")
            if row[2]:  # A part of the token above, in UTF-16 units.
                places = boundaries(word, "utf-16")
                if not (tokens and word_start <= start <= end < word_start + len(places)):
                    raise Malformed("this part lies outside the token above it")
                start, end = (tokens[-1][0] + places[at - word_start] for at in (start, end))
            else:
                gap = "" if not tokens else SENTENCE_BREAK if row[1] != sentence else " " * (start > word_end)
                # A token is escaped only if it is longer than its offsets say.
                word = row[5] if len(row[5]) == end - start else _unescape(row[5])
                sentence, word_start, word_end = row[1], start, end
                start = (tokens[-1][1] if tokens else 0) + len(gap)
                end = start + len(word)
                pieces += gap, word
                tokens.append((start, end))
            for column, id_column in columns:
                ids = _VALUE.findall(cells[id_column]) if id_column is not None else []
                for at, (label, number) in enumerate(_VALUE.findall(cells[column].strip())):
                    if label != "_":
                        named = [_unescape(value) for value, _ in ids[at : at + 1] if value not in ("*", "_")]
                        label = UNTYPED if label == "*" else _unescape(label)
                        span = Span(start, end, label, ids=named or None)
                        span = spans.setdefault((column, number or (source.line, at)), span)
                        span.end = end
        except Malformed as cause:
            source.reject(cause)
    source.line = 0
    given = [span for span in spans.values() if span.start < span.end]
    source.note("annotations of no text left out", len(spans) - len(given))
    name = source.name_in_folder
    document = make_document(
        source, "".join(pieces), given if columns else None, {"id": name} if name else {}
    )
    document.tokens = tokens
    yield document
