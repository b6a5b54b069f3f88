"""Reading CoNLL columns: a token a line, and a blank line after each sentence."""

import re
from collections.abc import Iterator

from namelore.core.document import Document
from namelore.formats.inputs.source import Input, Malformed, quote, split_lines, with_lf
from namelore.formats.tokens.conll_layout import DOCSTART, Layout, find_layout, split_fields
from namelore.formats.tokens.sentences import CorpusSentence, group_sentences, join_words, make_sentence
from namelore.formats.tokens.tags import OUTSIDE, TagReader, is_marked

SUFFIXES = (".conll", ".bio", ".iob", ".iob2", ".bioes", ".bmes")
NEW_DOCUMENT = re.compile(r"# *(?:newdoc\b(?: id)?|(?:hipe2022:)?doc(?:ument)?_id) *=? *(.*)")


def has_marks(source: Input) -> bool:
    """Whether the file marks its documents. A mark may come only between them, so this looks ahead."""
    head = "\n" + source.head()
    return f"\n{DOCSTART}" in head or bool(re.search("\n" + NEW_DOCUMENT.pattern, head))


def read(source: Input) -> Iterator[Document]:
    return group_sentences(source, _ConllReader(source).sentences(), has_marks(source))


class _ConllReader:
    """Takes a regular sentence apart in one go, which is several times quicker, and the rest line by line."""

    def __init__(self, source: Input) -> None:
        self.source = source
        self.layout = find_layout(source)
        self.tags = TagReader(source, self.layout.has_roles)
        self.rows: list[list[str]] = []
        self.first_line = 0
        self.document = 0
        self.document_id: str | None = None

    def sentences(self) -> Iterator[CorpusSentence]:
        number = 1
        for block in self.source.blocks():
            *pieces, rest = with_lf(block).split("\n\n")
            for piece in pieces:
                count = piece.count("\n") + 1
                if not self.rows and (columns := self._regular_columns(piece, count)):
                    yield self._sentence(columns, number)
                else:
                    yield from self._by_line([*piece.split("\n"), ""], number)
                number += count + 1
            yield from self._by_line(split_lines(rest), number)
            number += rest.count("\n")
        yield from self._by_line([""], number)

    def _regular_columns(self, piece: str, count: int) -> list[list[str]] | None:
        """The tokens, then each tag column, if all `count` lines are unpadded tokens with known tags."""
        layout, separator = self.layout, self.layout.separator
        step = layout.width + 1
        cells = piece.replace("\n", f"{separator}\n{separator}").split(separator)
        if len(cells) != count * step - 1 or cells[layout.width :: step].count("\n") != count - 1:
            return None
        if not layout.tags or DOCSTART in piece or ("\t" in piece and separator == " "):
            return None
        words = cells[layout.token :: step]
        if not all(words) or (separator == "\t" and " " in piece and words != list(map(str.strip, words))):
            return None
        columns = [words]
        for at in layout.tags:
            columns.append(cells[at::step])
            if not self.tags.known.keys() >= set(columns[-1]):
                return None
        return columns

    def _by_line(self, lines: list[str], first: int) -> Iterator[CorpusSentence]:
        source, layout = self.source, self.layout
        for source.line, line in enumerate(lines, first):
            mark = NEW_DOCUMENT.match(line)
            is_mark = bool(mark) or line.startswith(DOCSTART)
            if is_mark or not line.strip():
                if self.rows:
                    columns = [[row[at] for row in self.rows] for at in (layout.token, *layout.tags)]
                    self.rows = []
                    yield self._sentence(columns, self.first_line)
                if is_mark:
                    self.document, self.document_id = self.document + 1, mark[1].strip() if mark else None
                continue
            row = split_fields(line, layout.separator)
            if row != layout.header and not _is_comment(row, layout, self.tags):
                try:
                    self.rows.append(_checked(source, row, layout, self.tags))
                except Malformed as cause:
                    source.reject(f"{cause}, in {quote(line)}")
                else:
                    self.first_line = source.line if len(self.rows) == 1 else self.first_line

    def _sentence(self, columns: list[list[str]], line: int) -> CorpusSentence:
        self.source.line = line
        words, *layers = columns
        spans = None
        if layers and self.source.wants_entities:
            spans = [span for tags in layers for span in self.tags.spans(tags)]
        sentence = make_sentence(self.source, *join_words(words), spans)
        sentence.document, sentence.document_id = self.document, self.document_id
        return sentence


def _is_comment(row: list[str], layout: Layout, reader: TagReader) -> bool:
    """A line that starts with # is a token if it has tags where tokens have them."""
    if not row[0].startswith("#"):
        return False
    if len(row) != layout.width:
        return layout.separator != "\t" or len(row) == 1 or row[0] == "#" or row[0].startswith("# ")
    tags = [row[at] for at in layout.tags]
    if row[0] != "#" and not row[0].startswith("# ") and layout.separator == "\t" and not layout.token:
        return False
    return not all(tag in reader.known or tag in OUTSIDE or is_marked(tag) for tag in tags)


def _checked(source: Input, row: list[str], layout: Layout, reader: TagReader) -> list[str]:
    extra = len(row) - layout.width
    if extra > 0 and layout.separator == " " and layout.tags and not {"O"} & set(row[1 : extra + 1]):
        at = layout.token
        row = [*row[:at], " ".join(row[at : at + extra + 1]), *row[at + extra + 1 :]]
        source.note("lines with more columns than the rest, read as tokens that hold a space")
    if len(row) != layout.width:
        raise Malformed(f"{layout.width} columns were expected, not {len(row)}")
    if not row[layout.token]:
        raise Malformed("the token is missing")
    if source.wants_entities:
        for at in layout.tags:
            if row[at] not in reader.known:
                reader.learn(row[at])
    return row
