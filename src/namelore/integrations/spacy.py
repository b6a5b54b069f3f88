"""The spaCy component "namelore". Every spaCy pipeline imports this entry point, so it loads little."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, cast

import msgspec
from spacy.language import Language
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, Span, SpanGroup
from spacy.training import Example
from spacy.util import filter_spans, minibatch

import namelore

if TYPE_CHECKING:
    from namelore import Entity, Tagger

_ANNOTATIONS = ("TAG", "POS", "MORPH", "LEMMA", "DEP", "ENT_IOB")
_DEFAULTS: dict[str, Any] = {
    "model": None, "names": [], "always": [], "never": [], "overlap": None, "threshold": None,
    "spans_key": "sc", "overwrite_ents": False, "match": "variants", "link_threshold": None, "labels": [],
}  # fmt: skip


@Language.factory("namelore", default_config=_DEFAULTS, assigns=["doc.ents", "doc.spans"], retokenizes=True)
def make_component(
    nlp: Language,
    name: str,
    model: str | None,
    names: list[str],
    always: list[str],
    never: list[str],
    overlap: Any,
    threshold: float | None,
    spans_key: str,
    overwrite_ents: bool,
    match: Any,
    link_threshold: float | None,
    labels: list[str],
) -> "Component":
    load = partial(
        _load,
        model,
        names,
        always=always,
        never=never,
        overlap=overlap,
        threshold=threshold,
        match=match,
        link_threshold=link_threshold,
        labels=labels,
    )
    return Component(load, spans_key, overwrite_ents)


def _load(*arguments: Any, **choices: Any) -> "Tagger":
    return namelore.load(*arguments, **choices, workers=1)


class Component:
    """Puts every entity in `doc.spans[spans_key]`, and those that fit beside each other in `doc.ents`."""

    def __init__(self, load: Callable[[], "Tagger"], spans_key: str, overwrite_ents: bool) -> None:
        self._load, self.spans_key, self.overwrite_ents = load, spans_key, overwrite_ents

    @cached_property
    def tagger(self) -> "Tagger":
        """Opened on first use, since a saved pipeline brings its own and the config's paths may be gone."""
        return self._load()

    @property
    def labels(self) -> tuple[str, ...]:
        """Empty until the tagger is open, because spaCy asks even while it loads a saved pipeline."""
        return tuple(self.tagger.labels) if "tagger" in vars(self) else ()

    def __call__(self, doc: Doc) -> Doc:
        return self._annotate(doc, self.tagger.tag(doc.text).entities)

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):  # type: ignore[no-untyped-call]
            for doc, tagged in zip(batch, self.tagger.pipe(doc.text for doc in batch), strict=True):
                yield self._annotate(doc, tagged.entities)

    def _annotate(self, doc: Doc, entities: list["Entity"]) -> Doc:
        if not doc.spans and not any(map(doc.has_annotation, _ANNOTATIONS)):
            _split_tokens(doc, entities)
        spans = [_span(doc, entity) for entity in entities]
        details = {key: [getattr(entity, key) for entity in entities] for key in ("listed", "ids")}
        details["link_scores"] = [entity.link_score for entity in entities]
        details["scores"] = [entity.score for entity in entities]
        doc.spans[self.spans_key] = SpanGroup(doc, name=self.spans_key, spans=spans, attrs=details)
        doc.ents = _beside([] if self.overwrite_ents else list(doc.ents), spans)
        return doc

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        """For `nlp.evaluate`: the scores of `ner`, and those of `spancat`."""
        examples, key = list(examples), self.spans_key
        spans = Scorer.score_spans(
            examples,
            f"spans_{key}",
            getter=lambda doc, _: doc.spans.get(key, []),
            has_annotation=lambda doc: key in doc.spans,
            allow_overlap=True,
        )
        return get_ner_prf(examples) | spans

    def to_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> None:
        self.tagger.save(path)

    def from_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> "Component":
        self.tagger = _load(path)
        return self

    def to_bytes(self, exclude: Iterable[str] = ()) -> bytes:
        with TemporaryDirectory() as folder:
            self.to_disk(model := Path(folder, "model"))
            return msgspec.msgpack.encode({file.name: file.read_bytes() for file in sorted(model.iterdir())})

    def from_bytes(self, data: bytes, exclude: Iterable[str] = ()) -> "Component":
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for name, content in msgspec.msgpack.decode(data, type=dict[str, bytes]).items():
                Path(folder, Path(name).name).write_bytes(content)
            return self.from_disk(folder)


def _span(doc: Doc, entity: "Entity") -> Span:
    """The whole tokens that cover an entity."""
    first_id = entity.ids[0] if entity.ids else ""
    return cast(
        Span, doc.char_span(entity.start, entity.end, entity.label, first_id, alignment_mode="expand")
    )


def _beside(kept: list[Span], spans: list[Span]) -> list[Span]:
    """The kept entities, and the longest of the spans that overlap neither them nor each other."""
    taken = {token for span in kept for token in range(span.start, span.end)}
    return kept + filter_spans(span for span in spans if taken.isdisjoint(range(span.start, span.end)))


def _split_tokens(doc: Doc, entities: list["Entity"]) -> None:
    """Split the tokens inside which an entity starts or ends, as "IL-2" does in "IL-2R"."""
    cuts: defaultdict[int, set[int]] = defaultdict(set)
    for entity in entities:
        if doc.char_span(entity.start, entity.end) is None:
            around = _span(doc, entity)
            for token, at in ((around[0], entity.start), (around[-1], entity.end)):
                if token.idx < at < token.idx + len(token):
                    cuts[token.i].add(at - token.idx)
    if cuts:
        with doc.retokenize() as retokenizer:
            for number, inside in cuts.items():
                token, bounds = doc[number], sorted(inside)
                pieces = [token.text[a:b] for a, b in zip([0, *bounds], [*bounds, None], strict=True)]
                retokenizer.split(token, pieces, heads=[(token, piece) for piece in range(len(pieces))])
