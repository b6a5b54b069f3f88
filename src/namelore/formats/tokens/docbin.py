"""spaCy's DocBin, through spaCy. Nested entities live in the span group "sc", which `spancat` trains on."""

from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING

import msgspec

from namelore.core.document import Document
from namelore.core.errors import needs_extra
from namelore.formats.annotations.losses import layers, note_losses
from namelore.formats.annotations.segments import segment
from namelore.formats.annotations.spans import Span, make_document
from namelore.formats.inputs.notes import Notes
from namelore.formats.inputs.source import Input, Malformed

if TYPE_CHECKING:
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

GROUP = "sc"
_WRITTEN = "namelore_spans"
"""What namelore put in `doc.ents` and in the group, which shows what a person has since removed from either.

It is kept in the user data and in the group's attributes, because an edit may lose one of them.
"""


def read(source: Input) -> Iterator[Document]:
    with needs_extra("spacy", "Reading a DocBin"):
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    try:
        docs = DocBin(store_user_data=True).from_bytes(source.stream.read()).get_docs(Vocab())
    except (ValueError, KeyError, TypeError) as error:
        raise source.error("not a DocBin, or a damaged one. Save it again with spaCy.") from error
    for source.line, doc in enumerate(docs, 1):
        try:
            yield _document(source, doc)
        except Malformed as cause:
            source.reject(cause)


def _places(doc: "Doc") -> list[list[tuple[int, int, str]]]:
    return [[(s.start_char, s.end_char, s.label_) for s in spans] for spans in (doc.ents, doc.spans[GROUP])]


def _document(source: Input, doc: "Doc") -> Document:
    wanted = source.options.tag_columns or ("ents", GROUP)
    groups = [name for name in wanted if name in doc.spans]
    has_ents = "ents" in wanted and len(doc) > 0 and doc.has_annotation("ENT_IOB")
    unread = sum(len(group) for name, group in doc.spans.items() if name not in groups)
    source.note(f'spans in groups other than "{GROUP}" left out (--tag-column chooses a group)', unread)
    spans = {
        (span.start_char, span.end_char, span.label_): [span.kb_id_] if span.kb_id_ else None
        for group in ([doc.ents] if has_ents else []) + [doc.spans[name] for name in groups]
        for span in group
    }
    if has_ents and GROUP in groups:
        written = doc.spans[GROUP].attrs.get(_WRITTEN) or doc.user_data.get(_WRITTEN) or ((), ())
        for before, now in zip(written, _places(doc), strict=True):
            for removed in set(map(tuple, before)) - set(now):
                spans.pop(removed, None)
    given = [Span(*key, ids=ids) for key, ids in spans.items()] if has_ents or groups else None
    document = make_document(source, doc.text, given, doc.user_data.get("namelore"))
    is_complete = doc.has_annotation("ENT_IOB", require_complete=True)
    document.partial = document.labelled and has_ents and not is_complete
    document.tokens = [(token.idx, token.idx + len(token)) for token in doc if token.text.strip()]
    return document


def write(documents: Iterable[Document], stream: IO[bytes], notes: Notes) -> None:
    with needs_extra("spacy", "Writing a DocBin"):
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    vocab, docs = Vocab(), DocBin(store_user_data=True)
    for document, starts, ends, _ in segment(documents):
        note_losses(document, notes, holds={"fields", "ids", "partial", "unlabelled"})
        several = sum(len(entity.ids or ()) > 1 for entity in document.entities)
        notes.add("entities of whose IDs it holds only the first", document.place, several)
        docs.add(_doc(document, zip(starts, ends, strict=True), vocab, notes))
    stream.write(docs.to_bytes())


def _doc(document: Document, tokens: Iterable[tuple[int, int]], vocab: "Vocab", notes: Notes) -> "Doc":
    from spacy.tokens import Doc
    from spacy.tokens import Span as SpacySpan

    text = document.text
    words: list[str] = []
    spaces: list[bool] = []
    first, last, at = {}, {}, 0
    for start, end in [*tokens, (len(text),) * 2]:
        if words and text[at:start].startswith(" "):
            spaces[-1], at = True, at + 1
        for word in filter(None, (text[at:start], text[start:end])):
            words.append(word)
            spaces.append(False)
        if start < end:
            first[start], last[end], at = len(words) - 1, len(words), end
    doc = Doc(vocab, words=words, spaces=spaces)
    doc.user_data["namelore"] = msgspec.json.decode(msgspec.json.encode(document.fields))
    if document.labelled or document.entities:
        stacked = [
            [SpacySpan(doc, first[e.start], last[e.end], e.label, kb_id=(e.ids or [""])[0]) for e in layer]
            for layer in layers(document.entities)
        ]
        doc.set_ents(stacked[0] if stacked else [], default="missing" if document.partial else "outside")
        if stacked or not document.partial:
            doc.spans[GROUP] = [span for layer in stacked for span in layer]
            doc.spans[GROUP].attrs[_WRITTEN] = doc.user_data[_WRITTEN] = _places(doc)
        what = f'nested or overlapping entities that are in doc.spans["{GROUP}"] but not in doc.ents'
        notes.add(what, document.place, sum(map(len, stacked[1:])))
    return doc
