"""Rebuilding text from a corpus's own tokens."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from operator import add
from typing import Any

from namelore.core.document import Document, Entity
from namelore.formats.annotations.spans import Span, check_spans, make_document
from namelore.formats.inputs.source import Input, Malformed
from namelore.formats.tokens.tags import TokenSpan
from namelore.text.languages import JOINED_WORDS

SENTENCE_BREAK = "\n\n"
_UNSPACED = re.compile(f"[{JOINED_WORDS}]")


@dataclass(slots=True)
class CorpusSentence:
    """A sentence's text, with its tokens and entities as offsets into that text."""

    text: str
    tokens: list[tuple[int, int]]
    entities: list[Entity] | None
    line: int
    document: int = 0
    """How many document marks came before it."""
    document_id: str | None = None


def _is_spaced(text: str, word_count: int) -> bool:
    return text.isascii() or 2 * len(_UNSPACED.findall(text)) <= len(text) - word_count + 1


def joined_text(words: Sequence[str]) -> str:
    """The text of `join_words`, without the cost of its offsets."""
    text = " ".join(words)
    return text if _is_spaced(text, len(words)) else join_words(words)[0]


def join_words(words: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """Join by a space, except around the characters of a sentence that is mostly Chinese or Japanese."""
    text = " ".join(words)
    if _is_spaced(text, len(words)):
        end = -1
        return text, [(end + 1, end := end + 1 + len(word)) for word in words]
    gaps = ["" if _UNSPACED.search(left[-1:] + right[:1]) else " " for left, right in pairwise(words)]
    pieces = list(map(add, words, [*gaps, ""]))
    starts = accumulate(map(len, pieces), initial=0)
    return "".join(pieces), [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]


def make_sentence(
    source: Input, text: str, tokens: list[tuple[int, int]], spans: list[TokenSpan] | None
) -> CorpusSentence:
    """Place spans of tokens in the text. No spans means unlabelled."""
    if spans is None or not source.wants_entities:
        return CorpusSentence(text, tokens, None, source.line)
    if not spans:
        return CorpusSentence(text, tokens, [], source.line)
    placed = []
    for first, end, label in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not 0 <= first < end <= len(tokens):
            raise Malformed(
                f"a {label} entity from token {first} up to token {end} is empty or lies outside its "
                f"{len(tokens)} tokens"
            )
        placed.append(Span(tokens[first][0], tokens[end - 1][1], label))
    return CorpusSentence(text, tokens, check_spans(source, text, placed), source.line)


def _alone(source: Input, sentence: CorpusSentence) -> Document:
    entities, place = sentence.entities, f"{source.path}:{sentence.line}"
    return Document(sentence.text, entities or [], entities is not None, tokens=sentence.tokens, place=place)


def join_sentences(source: Input, sentences: Sequence[CorpusSentence], fields: dict[str, Any]) -> Document:
    """One document, with a blank line between its sentences."""
    document = make_document(
        source, SENTENCE_BREAK.join(sentence.text for sentence in sentences), None, fields
    )
    document.tokens = []
    if sentences:
        document.place = f"{source.path}:{sentences[0].line}"
    shift = 0
    for sentence in sentences:
        document.tokens += [(start + shift, end + shift) for start, end in sentence.tokens]
        document.labelled |= sentence.entities is not None
        for entity in sentence.entities or ():
            entity.start += shift
            entity.end += shift
            document.entities.append(entity)
        shift += len(sentence.text) + len(SENTENCE_BREAK)
    return document


def group_sentences(
    source: Input, sentences: Iterable[CorpusSentence], has_marks: bool
) -> Iterator[Document]:
    """A record is a document where the file marks them, or is one of a folder, and otherwise a sentence."""
    whole_file = source.name_in_folder is not None and not has_marks
    for number, group in groupby(sentences, key=lambda sentence: sentence.document):
        if has_marks or whole_file or number:
            members = list(group)
            name = source.name_in_folder if whole_file else members[0].document_id
            yield join_sentences(source, members, {"id": name} if name else {})
        else:
            for sentence in group:
                yield _alone(source, sentence)
