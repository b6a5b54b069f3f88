"""One run of `annotate`: it shows passages, keeps the decisions on them, and takes in each new model."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import compress, count
from pathlib import Path

from msgspec.structs import replace

from namelore.annotate import messages
from namelore.annotate.curve import Answers, LearningCurve, spans_of
from namelore.annotate.inputs import AnnotationInputs, first_tagger, read_raw
from namelore.annotate.ordering import PassageQueue, set_aside
from namelore.annotate.retraining import (
    SELF_TRAINING_CHARACTERS,
    Retrained,
    Retrainer,
    TrainingSetup,
    choose_architecture,
    with_own_lists,
)
from namelore.annotate.showing import surroundings, token_offsets
from namelore.annotate.store import HELD_OUT, SKIPPED, LabelStore, revision_of
from namelore.core.document import Document, Entity
from namelore.core.drawing.html import draw_text
from namelore.core.drawing.layout import Palette
from namelore.core.errors import NameloreError
from namelore.pipeline.explain import explain
from namelore.pipeline.tagger import Tagger
from namelore.server.edits import Edits
from namelore.training.raw import sample

FEWEST_PASSAGES = 3
"""Before a model is trained."""


class ChangedElsewhere(NameloreError):
    """A decision was made on a passage as it no longer is."""


class AnnotationSession:
    """Once it is made, use it only on its `thread`, where the new models arrive too."""

    def __init__(self, inputs: AnnotationInputs) -> None:
        self._inputs = inputs
        self.arch, self.notes = choose_architecture(inputs.arch)
        self.store, data = LabelStore(Path(inputs.output)), inputs.read_data()
        earlier = [*data, *self.store.records.values()]
        self.tagger, self.labels = first_tagger(inputs, earlier)
        self.palette = Palette(self.labels)
        self._spellings = {label.casefold(): label for label in self.labels}
        self._passages, self._sources = read_raw(inputs)
        is_free = ~self._passages.found_in([record.text for record in earlier])
        is_free[set_aside(self._passages)] = False
        raw = sample(list(compress(self._passages.strings(), is_free)), SELF_TRAINING_CHARACTERS, 0)
        self._setup = TrainingSetup(inputs, self.arch, data, self._passages, raw)
        self._first, selector = with_own_lists(self.tagger), self._setup.selector(self.tagger)
        self._queue = PassageQueue(self._passages, selector, [each.text for each in earlier])
        self._queue.use(selector, self.store.records)
        self._reserved = {key: self._passages.string(number) for key, number in self._queue.reserved.items()}
        self._reserved |= {key: record.text for key, record in self._labelled(held_out=True).items()}
        learnt_from = len(data) + len(self._labelled(held_out=False))
        path = inputs.beside_output(".curve.json")
        self._curve = LearningCurve(path, self._answers(self.tagger), learnt_from)
        self.edits = Edits(inputs.beside_output(".edits.sqlite"), self.tagger.names)
        self._newest: Retrained | None = None
        self._failure: str | None = None
        self._saved: Path | None = None
        self._is_suggesting, self._is_saved, self._save_until = False, False, 0
        self.thread = ThreadPoolExecutor(1, "namelore-annotate")
        self._retrainer = Retrainer(self._setup, self._receive)
        self._retrain()

    def close(self) -> None:
        self._retrainer.close()
        self.thread.shutdown()
        self.edits.close()

    def show(self, key: str | None) -> messages.ShownPassage | None:
        """The passage of a key. Without one that is known, the next."""
        records = self.store.records
        if key not in records and key not in self._queue.numbers:
            key = self._queue.next(records)
        if key is None:
            return None
        self._queue.hand_out(key)
        record, stored, number = self._record(key), records.get(key), self._queue.numbers.get(key)
        entities, turned_down = (record.entities, []) if record.labelled else self._suggest(record.text)
        return messages.ShownPassage(
            entities, draw_text(record.text, entities, self.palette), key, revision_of(stored),
            "new" if stored is None else "accepted" if stored.labelled else "skipped",
            record.text, token_offsets(record.text), *surroundings(self._passages, number),
            str(record.fields.get("source", "")), HELD_OUT in record.fields, turned_down,
        )  # fmt: skip

    def mark(self, marking: messages.Marking) -> messages.Marked:
        """Draw a passage with the user's marks, and give the new ones their IDs."""
        text = self._record(marking.key).text
        entities = self._entities(text, marking.entities)
        return messages.Marked(entities, draw_text(text, entities, self.palette))

    def decide(self, decision: messages.Decision) -> messages.NextPassage:
        self.store.refresh()
        record, stored = self._record(decision.key), self.store.records.get(decision.key)
        fields = {name: value for name, value in record.fields.items() if name != SKIPPED}
        decided = None
        if decision.action == "accept":
            entities = self._entities(record.text, decision.entities)
            decided = replace(record, entities=entities, labelled=True, fields=fields)
        elif decision.action == "skip":
            decided = replace(record, entities=[], labelled=False, fields=fields | {SKIPPED: True})
        # A request that is sent again, because its answer was lost, has nothing left to do.
        if revision_of(decided) != revision_of(stored):
            if decision.revision != revision_of(stored):
                raise ChangedElsewhere("This passage was decided in another tab meanwhile.")
            self.store.put(decision.key, decided)
            if HELD_OUT not in fields and any(each and each.labelled for each in (decided, stored)):
                self._retrain()
        return messages.NextPassage(self.show(decision.then), revision_of(decided))

    def progress(self) -> messages.LabellingProgress:
        records, held_out = self.store.records.values(), self._labelled(held_out=True)
        counts = Counter(entity.label for record in records for entity in record.entities)
        accepted = sum(record.labelled for record in records)
        return messages.LabellingProgress(
            [messages.LabelCount(label, self.palette.hue(label), counts[label]) for label in self.labels],
            accepted, len(records) - accepted, len(held_out), self._curve.score(held_out), self.arch,
            self._newest and self._newest.passages, self._retrainer.is_busy,
            self._is_suggesting, str(self._saved.absolute()) if self._saved else None,
            self._is_saved, [*self.notes, *filter(None, [self._failure])], self.store.path.name,
        )  # fmt: skip

    def save(self) -> None:
        """Save the newest model, and those that follow until one has learnt from all the labels so far."""
        self._save_newest()
        self._save_until = self._retrainer.requests

    def _save_newest(self) -> None:
        if self._newest is None:
            raise NameloreError("No model is trained yet. Label a few passages first.")
        # A folder from before this run may be a model that is in use.
        paths = (self._inputs.beside_output(f"-model{f'-{n}' * (n > 1)}") for n in count(1))
        path = self._saved or next(path for path in paths if not path.exists())
        newest = self._newest.tagger
        if newest is not self.tagger:  # Only the tagger in use has the edits.
            newest = with_own_lists(newest)
            for edit in self.tagger.names.edits():
                newest.names.replay(edit)
        newest.save(path)
        self._saved, self._is_saved = path, True

    def _record(self, key: str) -> Document:
        """A passage's stored record, or else an unlabelled one."""
        if key in self.store.records:
            return self.store.records[key]
        if (number := self._queue.numbers.get(key)) is None:
            raise NameloreError("The server has no such passage. Reload the page.")
        source = self._sources.get(hash(self._passages.texts[self._passages.owners[number]]))
        fields = {"source": source, HELD_OUT: key in self._reserved}
        return Document(
            self._passages.string(number), [], False, fields={k: v for k, v in fields.items() if v}
        )

    def _entities(self, text: str, spans: list[messages.MarkedSpan]) -> list[Entity]:
        entities = {}
        for span in sorted(spans, key=lambda span: (span.start, -span.end, span.label)):
            name = text[span.start : span.end]
            if not 0 <= span.start < span.end <= len(text) or name != name.strip():
                raise NameloreError(f"{span.start}-{span.end} is no span of this passage's words.")
            if (label := self._spellings.get(span.label.casefold())) is None:
                raise NameloreError(f'"{span.label}" is no label here. Start again with it in --labels.')
            ids = self._listed_ids(name, label) if span.ids is None else list(map(str, span.ids))
            entity = Entity(span.start, span.end, name, label, ids=ids or None)
            entities[span.start, span.end, label] = entity
        return list(entities.values())

    def _listed_ids(self, name: str, label: str) -> list[str]:
        entries = sorted(self.tagger.names.entries(name), key=lambda entry: -entry.weight)
        return [entry.id for entry in entries if entry.id and entry.label.casefold() == label.casefold()][:1]

    def _suggest(self, text: str) -> tuple[list[Entity], list[Entity]]:
        """A text's entities, and the list matches that were turned down."""
        (found,), (refused,) = explain(self.tagger.predict([text]), self.tagger.model, self.tagger.options)
        return self._in_use(found), self._in_use(refused)

    def _in_use(self, entities: list[Entity]) -> list[Entity]:
        """Those whose label is in use, in its spelling, and each with its best ID."""
        return [
            replace(entity, label=label, ids=(entity.ids or [])[:1])
            for entity in entities
            if (label := self._spellings.get(entity.label.casefold()))
        ]

    def _answers(self, tagger: Tagger) -> Answers:
        documents = tagger.tag_batch(list(self._reserved.values()))
        spans = (spans_of(self._in_use(document.entities)) for document in documents)
        return dict(zip(self._reserved, spans, strict=True))

    def _labelled(self, held_out: bool) -> dict[str, Document]:
        records = self.store.records.items()
        return {key: own for key, own in records if own.labelled and (HELD_OUT in own.fields) == held_out}

    def _retrain(self) -> None:
        documents = list(self._labelled(held_out=False).values())
        every = [*documents, *self._setup.data]
        if len(every) >= FEWEST_PASSAGES and any(document.entities for document in every):
            self._retrainer.request(documents)

    def _receive(self, result: Retrained | str) -> None:
        """On the retrainer's thread, so that no request waits while a new model loads and is scored."""
        if isinstance(result, str):
            self._failure = result
        else:
            self.thread.submit(self._take_over, result, self._answers(result.tagger)).result()

    def _take_over(self, model: Retrained, answers: Answers) -> None:
        must_save = (self._newest.request if self._newest else 0) < self._save_until
        self._newest, self._failure, self._is_saved = model, None, False
        self._curve.add(model.passages, answers)
        points = self._curve.score(self._labelled(held_out=True))
        # A model of a few passages may be worse than the model or the lists that the user brought.
        self._is_suggesting = points[-1].f1 > points[0].f1 if points else not self._first.channels.shown
        self.tagger = model.tagger if self._is_suggesting else with_own_lists(self._first)
        self.edits.move_to(self.tagger.names)
        self._queue.use(model.selector, self.store.records)
        if must_save:
            try:
                self._save_newest()
            except NameloreError as error:
                self._failure = str(error)
