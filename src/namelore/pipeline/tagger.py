"""The one Tagger, for every architecture and for lookup."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TypeVar, get_args, overload

from namelore.core.document import LONGEST_TEXT, PAGE_OFFSETS, Document, check_collection, too_long
from namelore.core.drawing.layout import TURNED_DOWN
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.core.workers import ordered_map, usable_cores
from namelore.decode.spans import Overlap
from namelore.features.channels import Channels
from namelore.formats.annotations.spans import spare_key
from namelore.gazetteer.index import ANY_LABEL
from namelore.gazetteer.live import Gazetteer
from namelore.linking.ranker import Ranker, bundled_ranker
from namelore.linking.records import as_entities
from namelore.models.base import Model
from namelore.models.saving import SavedModel, save_model
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.explain import explain
from namelore.pipeline.link import link_documents
from namelore.pipeline.policies import ListPolicies, Match
from namelore.pipeline.prediction import Prediction, predict

log = logging.getLogger(__name__)

Text = TypeVar("Text", bound=str | Document)
Result = TypeVar("Result")

BATCH_CHARACTERS, BATCH_TEXTS = 100_000, 2_000
MOST_THREADS = 8
"""By default. Reading and writing hold the GIL, so more threads add memory and no speed."""


class Tagger:
    """Finds names in text. Make one with `namelore.load`. Any number of threads may share it."""

    def __init__(
        self,
        model: Model | None,
        names: Gazetteer,
        options: DecodeOptions,
        workers: int | None = None,
        ranker: Ranker | None = None,
    ) -> None:
        """Without a `ranker`, IDs are chosen by the bundled one."""
        if options.overlap not in get_args(Overlap):
            raise NameloreError(
                f"{options.overlap!r} is no overlap. Choose one of: {', '.join(get_args(Overlap))}."
            )
        if options.match not in get_args(Match):
            raise NameloreError(f"{options.match!r} is no way to match. Choose variants or exact.")
        if options.link_threshold is not None and not 0 <= options.link_threshold <= 1:
            raise NameloreError(
                f"The link threshold is {options.link_threshold}. Choose a probability from 0 to 1."
            )
        if workers is not None and workers < 1:
            raise NameloreError(f"workers is {workers}. Choose 1 or more.")
        self.model, self.names, self.workers, self.ranker = model, names, workers, ranker
        self.options = options
        self.threshold = options.threshold
        self.channels = model.metadata.channels if model else Channels((), ())
        self._policies: ListPolicies | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Tagger, (self.model, self.names, self.options, self.workers, self.ranker)

    @property
    def threshold(self) -> float:
        """The least score of an entity. Lower it for recall, raise it for precision."""
        return self.options.threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        if not 0 <= value <= 1:
            raise NameloreError(f"The threshold is {value}. Choose a probability from 0 to 1.")
        self.options = replace(self.options, threshold=value)

    @property
    def labels(self) -> list[str]:
        """Every label that an entity can get."""
        policies = self._current_policies()
        looked_up = {policies.labels[number] for number in policies.listed_label[policies.looked_up]}
        return [label for label in policies.labels if label in looked_up or label not in self.channels.hidden]

    def with_options(self, **changes: Any) -> "Tagger":
        """A tagger with the same model and the same live lists, but for another threshold, say."""
        return Tagger(self.model, self.names, replace(self.options, **changes), self.workers, self.ranker)

    def map_batches(self, work: Callable[[list[Text]], Result], texts: Iterable[Text]) -> Iterator[Result]:
        """Work through texts in batches, lazily and in order, on the tagger's threads."""
        return ordered_map(work, batched(texts), self.workers or min(usable_cores(), MOST_THREADS))

    def tag(self, text: str | Document) -> Document:
        """Tag one text."""
        return self.tag_batch([text])[0]

    def pipe(self, texts: Iterable[str | Document]) -> Iterator[Document]:
        """Tag texts lazily, in batches and in order. A Document keeps its other fields."""
        check_collection(texts, "pipe")
        return chain.from_iterable(self.map_batches(self.tag_batch, texts))

    def tag_batch(self, items: Sequence[str | Document]) -> list[Document]:
        """Tag some texts at once, on the calling thread."""
        prediction = self.predict(items)
        found, refused = (
            explain(prediction, self.model, self.options)
            if self.options.explain
            else (prediction.entities(), [])
        )
        documents = [
            Document(item, entities)
            if isinstance(item, str)
            else Document(item.text, entities, True, False, item.fields.copy(), item.tokens, item.place)
            for item, entities in zip(items, found, strict=True)
        ]
        for document in documents:
            if PAGE_OFFSETS in document.fields:
                document.number_pages()
        for document, turned_down in zip(documents, refused, strict=False):
            if TURNED_DOWN in document.fields:
                document.fields[spare_key(document.fields, TURNED_DOWN)] = document.fields[TURNED_DOWN]
            document.fields[TURNED_DOWN] = turned_down
        return documents

    @overload
    def link(self, items: str | Document, label: str | None = None) -> Document: ...  # type: ignore[overload-overlap]
    @overload
    def link(self, items: Iterable[str | Document], label: str | None = None) -> Iterator[Document]: ...
    def link(self, items: Any, label: str | None = None) -> Document | Iterator[Document]:
        """Replace the IDs of a Document's entities, in a copy. Several are linked lazily and in order.

        A string, or a Document that says nothing about entities, is one name: of `label`, or else of any.
        """
        if isinstance(items, str | Document):
            return next(self.link([items], label))
        check_collection(items, "link", "strings or Documents")
        policies = self._current_policies()
        known = {s.label.casefold() for s in policies.snapshot.sources if s.policy != "never"} | {ANY_LABEL}
        if not policies.snapshot.has_ids:
            log.warning("No list has IDs, so nothing is linked. Choose their column with --id-column.")

        def link_batch(batch: list[str | Document]) -> list[Document]:
            documents = [as_entities(item, label) for item in batch]
            for own in {entity.label for document in documents for entity in document.entities}:
                if own.casefold() not in known:
                    known.add(own.casefold())
                    log.warning("No list has the label %s, so its entities get no ID.", own)
            return link_documents(documents, self._current_policies(), self.options.explain)

        return chain.from_iterable(self.map_batches(link_batch, items))

    def predict(self, items: Sequence[str | Document]) -> Prediction:
        """What each stage makes of some texts, as arrays, for code that has no use for Entity objects."""
        return predict(list(map(_text_of, items)), self.model, self._current_policies(), self.options)

    def seen(self, strings: Sequence[str]) -> list[bool] | None:
        """For each string, whether it was a name in the training data. None for lookup."""
        return self.model.label_prior.were_names(strings, len(self.channels.labels)) if self.model else None

    def save(self, folder: FilePath) -> None:
        """Write a complete model folder: the model and ranker, the lists as edited, overlap and threshold."""
        data, options = self.model.data if self.model else None, self.options
        save_model(
            folder,
            SavedModel(
                data,
                self.names.indexes(),
                options.overlap,
                options.threshold,
                self.ranker or bundled_ranker(),
            ),
        )

    def _current_policies(self) -> ListPolicies:
        policies, snapshot = self._policies, self.names.snapshot()
        if policies is None or policies.snapshot is not snapshot:
            knows_variants, options = not self.model or self.model.metadata.variants, self.options
            policies = self._policies = ListPolicies(
                snapshot,
                self.channels,
                options.match,
                knows_variants,
                options.patterns,
                self.ranker,
                options.link_threshold,
            )
        return policies


def _text_of(item: str | Document) -> str:
    text = item.text if isinstance(item, Document) else item
    if not isinstance(text, str):
        raise NameloreError(f"A text must be a string or a Document, not {type(item).__name__}: {item!r:.60}")
    if len(text) > LONGEST_TEXT:
        raise too_long(getattr(item, "place", "") or repr(text[:20]))
    return text


def batched(items: Iterable[Text], characters: int = BATCH_CHARACTERS) -> Iterator[list[Text]]:
    batch: list[Text] = []
    size = 0
    for item in items:
        batch.append(item)
        text = item.text if isinstance(item, Document) else item
        size += len(text if type(text) is str and len(text) <= LONGEST_TEXT else _text_of(item))
        if size >= characters or len(batch) == BATCH_TEXTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
