"""Layouts with a sentence on a line: `word|tag` pairs, or a line of token ranges beneath it."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from namelore.core.document import Document
from namelore.formats.inputs.source import Input, Malformed, quote
from namelore.formats.tokens.sentences import CorpusSentence, group_sentences, join_words, make_sentence
from namelore.formats.tokens.tags import TagReader, TokenSpan, is_marked

_RANGE = re.compile(r"(\d{1,18}),(\d{1,18})(?:,\d+,\d+)? ([^\s|]+)")
_RANGES = re.compile(rf"{_RANGE.pattern}(?:\|{_RANGE.pattern})*\s*")


def is_word_tags(source: Input) -> bool:
    items = [item.rpartition("|") for line in source.sample(20) for item in line.split()]
    return bool(items) and all(word and (tag == "O" or is_marked(tag)) for word, _, tag in items)


def read_word_tags(source: Input) -> Iterator[Document]:
    """`word|tag` or `word|POS|tag`, as spaCy's converter takes them."""
    return group_sentences(source, _word_tags(source), has_marks=False)


def _word_tags(source: Input) -> Iterator[CorpusSentence]:
    reader = TagReader(source, has_roles=True)
    for line in source.tracked_lines():
        if items := line.split():
            bars = min(2, *(item.count("|") for item in items))
            try:
                if not bars:
                    raise Malformed("a word has no tag after a |")
                words = [item.rsplit("|", bars)[0] for item in items]
                spans = reader.spans([item.rpartition("|")[2] for item in items])
                yield make_sentence(source, *join_words(words), spans)
            except Malformed as cause:
                source.reject(cause)


def _block_size(source: Input) -> int | None:
    """Four lines where there is a line of POS tags, three where there is not."""
    lines = source.sample()
    for size in (4, 3):
        ranges = [line for line in lines[size - 2 :: size] if line.strip()]
        is_spaced = not any(map(str.strip, lines[size - 1 :: size][:20]))
        if is_spaced and 2 * sum(bool(_RANGES.fullmatch(line)) for line in ranges) > len(ranges):
            return size
    return None


def is_span_lines(source: Input) -> bool:
    """Two or three lines of prose can look like this by chance: "1,200 people"."""
    if not (size := _block_size(source)):
        return False
    lines = source.sample(size)
    length = len(lines[0].split())
    return all(int(end) <= length for _, end, _ in _RANGE.findall(lines[size - 2]))


def read_span_lines(source: Input, includes_end: bool = False) -> Iterator[Document]:
    """Blocks of tokens, optional POS tags, `start,end LABEL|...` and a blank line (Lu and Roth 2015)."""
    return group_sentences(source, _span_lines(source, includes_end), has_marks=False)


def _span_lines(source: Input, includes_end: bool) -> Iterator[CorpusSentence]:
    size = _block_size(source)
    if size is None:
        raise source.error(
            'the file is not blocks of tokens, "start,end LABEL" and a blank line. Check --from.'
        )
    lines = chain(source.lines(), [""] * (size - 1))
    first = 1
    while len(block := list(islice(lines, size))) == size:
        source.line, first = first, first + size
        if block[-1].strip():
            raise source.error(f"this block does not end in a blank line after {size - 1} lines. Mend it.")
        try:
            if block[0].strip():
                spans = _ranges(source, block[-2], includes_end)
                yield make_sentence(source, *join_words(block[0].split()), spans)
        except Malformed as cause:
            source.reject(cause)


def _ranges(source: Input, line: str, includes_end: bool) -> list[TokenSpan]:
    if line.strip() and not _RANGES.fullmatch(line):
        raise Malformed(f'{quote(line)} is not a list like "0,2 PER|5,6 LOC"')
    spans = [(int(start), int(end) + includes_end, label) for start, end, label in _RANGE.findall(line)]
    if any(start == end for start, end, _ in spans):
        raise source.error(
            "a range starts where it ends. If ends are included, use --from span-lines-inclusive."
        )
    return spans
