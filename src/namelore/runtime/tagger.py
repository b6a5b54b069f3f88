"""The one Tagger, for every architecture and for lookup."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from itertools import chain
from typing import Any, TypeVar, get_args

from namelore.core.document import LONGEST_TEXT, Document, check_collection, too_long
from namelore.core.drawing.layout import TURNED_DOWN
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.core.folder import write_folder
from namelore.core.workers import ordered_map, usable_cores
from namelore.decode.spans import Overlap
from namelore.gazetteer.live import Gazetteer
from namelore.runtime.channels import Channels
from namelore.runtime.explain import explain
from namelore.runtime.model import Model
from namelore.runtime.roles import Roles
from namelore.runtime.verdict import Choices, Verdict
from namelore.text.characters import RULES_VERSION

Text = TypeVar("Text", bound=str | Document)
Result = TypeVar("Result")

BATCH_CHARACTERS, BATCH_TEXTS = 100_000, 2_000
MOST_THREADS = 8
"""By default. Reading and writing hold the GIL, so more threads add memory and no speed."""


class Tagger:
    """Finds names in text. Make one with `namelore.load`. Any number of threads may share it."""

    def __init__(
        self, model: Model | None, names: Gazetteer, choices: Choices, workers: int | None = None
    ) -> None:
        if choices.overlap not in get_args(Overlap):
            raise NameloreError(
                f"{choices.overlap!r} is no overlap. Choose one of: {', '.join(get_args(Overlap))}."
            )
        if workers is not None and workers < 1:
            raise NameloreError(f"workers is {workers}. Choose 1 or more.")
        self.model, self.names, self.workers = model, names, workers
        self.choices = choices
        self.threshold = choices.threshold
        self.channels = model.facts.channels if model else Channels((), ())
        self._roles = Roles(names.snapshot(), self.channels)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tagger, (self.model, self.names, self.choices, self.workers)

    @property
    def threshold(self) -> float:
        """The least score of an entity. Lower it for recall, raise it for precision."""
        return self.choices.threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        if not 0 <= value <= 1:
            raise NameloreError(f"The threshold is {value}. Choose a probability from 0 to 1.")
        self.choices = replace(self.choices, threshold=value)

    @property
    def labels(self) -> list[str]:
        """Every label that an entity can get."""
        return list(self._current_roles().labels)

    def with_choices(self, **changes: Any) -> "Tagger":
        """A tagger with the same model and the same live lists, but for another threshold, say."""
        return Tagger(self.model, self.names, replace(self.choices, **changes), self.workers)

    def map_batches(self, work: Callable[[list[Text]], Result], texts: Iterable[Text]) -> Iterator[Result]:
        """Work through texts in batches, lazily and in order, on the tagger's threads."""
        return ordered_map(work, batched(texts), self.workers or min(usable_cores(), MOST_THREADS))

    def tag(self, text: str | Document) -> Document:
        return self.tag_batch([text])[0]

    def pipe(self, texts: Iterable[str | Document]) -> Iterator[Document]:
        """Tag texts lazily, in batches and in order. A Document keeps its other fields."""
        check_collection(texts, "pipe")
        return self._spread(self.tag_batch, texts)

    def pipe_at(self, texts: Iterable[str], thresholds: Sequence[float]) -> Iterator[tuple[Document, ...]]:
        """As `pipe`, but each text gets a result for each threshold, from one run of the model."""

        def tag_batch(batch: list[str]) -> list[tuple[Document, ...]]:
            verdict = self.judge(batch)
            return list(zip(*(_documents(batch, verdict.at(each)) for each in thresholds), strict=True))

        return self._spread(tag_batch, texts)

    def tag_batch(self, items: Sequence[str | Document]) -> list[Document]:
        """Tag some texts at once, on the calling thread."""
        return _documents(items, self.judge(items))

    def judge(self, items: Sequence[str | Document]) -> Verdict:
        """The result for some texts as arrays, for code that has no use for Entity objects."""
        return Verdict(list(map(_text_of, items)), self.model, self._current_roles(), self.choices)

    def seen(self, strings: Sequence[str]) -> list[bool] | None:
        """For each string, whether it was a name in the training data. None for lookup."""
        return self.model.memory.were_names(strings, len(self.channels.labels)) if self.model else None

    def save(self, folder: FilePath) -> None:
        """Write a complete model folder: the model, its lists as edited, its overlap and threshold."""
        indexes = self.names.indexes()
        manifest = asdict(self.model.facts) if self.model else {"arch": "lookup"}
        manifest |= {"overlap": self.choices.overlap, "threshold": self.threshold}
        with write_folder(folder, manifest | {"text_rules": RULES_VERSION, "indexes": len(indexes)}) as draft:
            if self.model:
                self.model.save(draft)
                self.model.memory.index.save(draft / "memory.lore")
            for number, index in enumerate(indexes):
                index.save(draft / f"names-{number}.lore")

    def _spread(self, work: Callable[[list[Text]], list[Result]], texts: Iterable[Text]) -> Iterator[Result]:
        return chain.from_iterable(self.map_batches(work, texts))

    def _current_roles(self) -> Roles:
        roles, snapshot = self._roles, self.names.snapshot()
        if roles.snapshot is not snapshot:
            roles = self._roles = Roles(snapshot, self.channels)
        return roles


def _documents(items: Sequence[str | Document], verdict: Verdict) -> list[Document]:
    found, refused = (
        explain(verdict)
        if verdict.choices.explain
        else (verdict.entities(verdict.spans, verdict.matched), [])
    )
    documents = [
        Document(item, entities)
        if isinstance(item, str)
        else Document(item.text, entities, True, False, item.fields.copy(), item.tokens, item.place)
        for item, entities in zip(items, found, strict=True)
    ]
    for document, turned_down in zip(documents, refused, strict=False):
        document.fields[TURNED_DOWN] = turned_down
    return documents


def _text_of(item: str | Document) -> str:
    text = item.text if isinstance(item, Document) else item
    if not isinstance(text, str):
        raise NameloreError(f"A text must be a string or a Document, not {type(item).__name__}: {item!r:.60}")
    if len(text) > LONGEST_TEXT:
        raise too_long(getattr(item, "place", "") or repr(text[:20]))
    return text


def batched(items: Iterable[Text]) -> Iterator[list[Text]]:
    batch: list[Text] = []
    size = 0
    for item in items:
        batch.append(item)
        size += len(_text_of(item))
        if size >= BATCH_CHARACTERS or len(batch) == BATCH_TEXTS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
