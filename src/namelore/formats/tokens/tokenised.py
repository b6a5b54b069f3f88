"""Records that hold a list of tokens: Hugging Face, GLiNER, spaCy 2, and research code's ACE and GENIA."""

from itertools import chain
from typing import Any

import msgspec

from namelore.core.document import Document
from namelore.formats.annotations.spans import DISCONTINUOUS, others
from namelore.formats.inputs.records import TAG_KEYS, Record
from namelore.formats.inputs.source import Input, Malformed
from namelore.formats.tokens.sentences import CorpusSentence, join_sentences, join_words, make_sentence
from namelore.formats.tokens.tags import TagReader, TokenSpan, is_marked

_TOKEN_KEYS = ("tokens", "words")
_UNKNOWN = ("-100", "-1", "-")
"""Tags that say nothing: a position to ignore, a withheld label, and spaCy's missing value."""


def _field(record: Record, key: str, kind: Any) -> Any:
    try:
        return msgspec.convert(record.get(key), kind)
    except msgspec.ValidationError as error:
        raise Malformed(f'"{key}" is missing or has the wrong shape ({error})') from None


def _align(words: list[str], text: object) -> tuple[str, list[tuple[int, int]]] | None:
    """The words' places in the original text, if they spell it."""
    if not isinstance(text, str) or "".join(text.split()) != "".join("".join(words).split()):
        return None
    tokens, at = [], 0
    for word in words:
        start = text.find(word, at)
        if start < 0:
            return None
        at = start + len(word)
        tokens.append((start, at))
    return text, tokens


def _document(
    source: Input, record: Record, words: list[str], spans: list[TokenSpan] | None, *used: str
) -> Document:
    aligned = _align(words, record.get("text"))
    sentence = make_sentence(source, *(aligned or join_words(words)), spans)
    return join_sentences(source, [sentence], others(record, *used, *(["text"] if aligned else [])))


def _read_tags(source: Input, words: list[str], tags: list[str]) -> list[TokenSpan] | None:
    if not source.wants_entities:
        return None
    if len(words) != len(tags):
        raise Malformed(f"there are {len(words)} tokens but {len(tags)} tags")
    tags = ["O" if tag in _UNKNOWN else tag for tag in tags]
    return TagReader(source, any(map(is_marked, tags))).spans(tags)


def _flat(values: list[Any]) -> list[Any]:
    """A list of sentences as one list."""
    return list(chain.from_iterable(value if isinstance(value, list) else [value] for value in values))


def is_hugging_face(record: Record) -> bool:
    has_tokens = any(isinstance(record.get(key), list) for key in _TOKEN_KEYS)
    return has_tokens and ("text" not in record or any(isinstance(record.get(key), list) for key in TAG_KEYS))


def read_hugging_face(record: Record, source: Input) -> Document:
    token_key = next((key for key in _TOKEN_KEYS if key in record), "tokens")
    words = _flat(_field(record, token_key, list[str | list[str]]))
    tag_keys = source.options.tag_columns or [key for key in TAG_KEYS if record.get(key) is not None][:1]
    if not tag_keys or not source.wants_entities:
        if source.wants_entities:
            source.note("records left unlabelled because no key has a usual name for tags (see --tag-column)")
        return _document(source, record, words, None, token_key, *tag_keys)
    columns = [
        list(map(str, _flat(_field(record, key, list[str | int | list[str | int]])))) for key in tag_keys
    ]
    spans = [span for tags in columns for span in _read_tags(source, words, tags) or ()]
    unknown = {tag in _UNKNOWN for tags in columns for tag in tags}
    source.note("records left unlabelled because all their tags are unknown", unknown == {True})
    document = _document(source, record, words, None if unknown == {True} else spans, token_key, *tag_keys)
    document.partial = unknown == {True, False}
    return document


def read_gliner(record: Record, source: Input) -> Document:
    """Both ends are included."""
    triples = _field(record, "ner", list[tuple[int, int, str]] | None)
    spans = triples and [(first, last + 1, label) for first, last, label in triples]
    return _document(
        source, record, _field(record, "tokenized_text", list[str]), spans, "tokenized_text", "ner"
    )


def read_dygie(record: Record, source: Input) -> Document:
    """Offsets count tokens through the whole document, and both ends are included."""
    words = _flat(_field(record, "sentences", list[list[str]]))
    triples = _field(record, "ner", list[list[tuple[int, int, str]]] | None)
    spans = triples and [(first, last + 1, label) for first, last, label in chain(*triples)]
    return _document(source, record, words, spans, "sentences", "ner")


class _OneIeMention(msgspec.Struct):
    start: int
    end: int
    entity_type: str


def read_oneie(record: Record, source: Input) -> Document:
    spans = [(m.start, m.end, m.entity_type) for m in _field(record, "entity_mentions", list[_OneIeMention])]
    words = _field(record, "tokens", list[str])
    return _document(source, record, words, spans, "tokens", "entity_mentions", "sentence")


class _SpertMention(msgspec.Struct):
    start: int
    end: int
    type: str


def is_spert(record: Record) -> bool:
    return isinstance(record.get("tokens"), list) and isinstance(record.get("entities"), list)


def read_spert(record: Record, source: Input) -> Document:
    spans = [(m.start, m.end, m.type) for m in _field(record, "entities", list[_SpertMention])]
    return _document(source, record, _field(record, "tokens", list[str]), spans, "tokens", "entities")


class _W2nerMention(msgspec.Struct):
    index: list[int]
    type: str


def read_w2ner(record: Record, source: Input) -> Document:
    spans = []
    for mention in _field(record, "ner", list[_W2nerMention]):
        first, end = min(mention.index, default=0), max(mention.index, default=-1) + 1
        source.note(DISCONTINUOUS, len(set(mention.index)) < end - first)
        spans.append((first, end, mention.type))
    return _document(source, record, _field(record, "sentence", list[str]), spans, "sentence", "ner")


class _SpacyToken(msgspec.Struct):
    orth: str
    ner: str = "-"


class _SpacySentence(msgspec.Struct):
    tokens: list[_SpacyToken]


class _SpacyParagraph(msgspec.Struct):
    sentences: list[_SpacySentence]


def read_spacy_json(record: Record, source: Input) -> Document:
    """The training format of spaCy 2, in which "-" marks a token whose tag is unknown."""
    sentences: list[CorpusSentence] = []
    unknown = set()
    for paragraph in _field(record, "paragraphs", list[_SpacyParagraph]):
        for sentence in paragraph.sentences:
            words, tags = [token.orth for token in sentence.tokens], [token.ner for token in sentence.tokens]
            sentences.append(make_sentence(source, *join_words(words), _read_tags(source, words, tags)))
            unknown |= {tag in _UNKNOWN for tag in tags}
    document = join_sentences(source, sentences, others(record, "paragraphs"))
    document.labelled &= False in unknown
    document.partial = document.labelled and True in unknown
    return document
