"""What labelling starts from, and what is made of it: the passages, the labels and the first tagger."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from namelore.api.loading import labels_to_load, load
from namelore.api.records import check_options, read_records
from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.core.files import is_stream, refuse_overwrite
from namelore.formats.documents import read_texts
from namelore.formats.list_files import parse_lists
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.models.registry import build_model
from namelore.models.saving import LOOKUP
from namelore.pipeline.tagger import Tagger
from namelore.training.passages import Passages, cut_passages
from namelore.training.raw import distinct_texts, sample

MOST_CHARACTERS = 12_000_000
"""Of more raw text, a random part is used, since each new model tags all of it."""


@dataclass(frozen=True)
class AnnotationInputs:
    raw: Sequence[str]
    output: str
    model: str | None = None
    names: Sequence[str] = ()
    labels: Sequence[str] = ()
    data: Sequence[str] = ()
    arch: str | None = None
    options: ReadOptions = DEFAULTS

    def check(self) -> None:
        if is_stream(self.output) or Path(self.output).suffix.lower() != ".jsonl":
            raise NameloreError(f"{self.output}: labels are kept as JSON Lines. Choose a file named *.jsonl.")
        lists = [path for _, path in parse_lists(self.names)]
        if streams := [path for path in lists if is_stream(path) and not Path(path).is_dir()]:
            raise NameloreError(f"{streams[0]}: a list is read again for each model. Save it as a file.")
        refuse_overwrite(self.output, [*self.raw, *self.data, *lists])
        check_options(self.options, [self.raw, self.data], self.names)

    def beside_output(self, ending: str) -> Path:
        """The path of a file that goes with the labels: `labels-model` for `labels.jsonl` and `-model`."""
        return Path(self.output).with_name(Path(self.output).stem + ending)

    def read_data(self) -> list[Document]:
        return [document for document in read_records(self.data, self.options) if document.labelled]


class RawText(NamedTuple):
    passages: Passages
    sources: dict[int, str]
    """By the hash of a text, its record's ID or else its file and line."""


def read_raw(inputs: AnnotationInputs) -> RawText:
    sources: dict[int, str] = {}

    def noted(document: Document) -> Document:
        sources.setdefault(hash(document.text), str(document.fields.get("id", Path(document.place).name)))
        return document

    options = inputs.options.for_raw() if inputs.data else inputs.options
    texts = sample(
        distinct_texts(map(noted, read_records(inputs.raw, options, read_texts)), 0), MOST_CHARACTERS, 0
    )
    passages = cut_passages(texts)
    if not len(passages.keys):
        raise NameloreError("--raw holds no text.")
    return RawText(passages, {key: sources[key] for key in map(hash, texts) if key in sources})


def first_tagger(inputs: AnnotationInputs, earlier: Sequence[Document]) -> tuple[Tagger, list[str]]:
    """The tagger that marks passages until one is trained, and the labels in the order of their keys."""
    shown = labels_to_load(inputs.model, inputs.labels)
    tagger = load(inputs.model, inputs.names, labels=shown, options=inputs.options)
    used = [entity.label for document in earlier for entity in document.entities]
    listed = [source.label for source in tagger.names.snapshot().sources if source.policy != "never"]
    wanted = inputs.labels or (tagger.labels if inputs.model or not (used or listed) else listed)
    spellings = {label.casefold(): label for label in reversed([*used, *wanted])}
    labels = list(dict.fromkeys(spellings[label.casefold()] for label in [*wanted, *sorted(set(used))]))
    if not labels:
        raise NameloreError(f"-m {LOOKUP} has no labels. Give --labels A,B or --names LABEL=FILE.")
    are_all_new = spellings.keys().isdisjoint(map(str.casefold, tagger.channels.shown))
    if inputs.model is None and tagger.model and are_all_new:
        # The bundled model only weighs the lists' matches, since its own entities would crowd those out.
        tagger = Tagger(build_model(tagger.model.data.showing(())), tagger.names, tagger.options)
    return tagger, labels
