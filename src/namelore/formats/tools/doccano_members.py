"""doccano's export of a project with several members: a file for each, which holds every text.

A text that a member never opened is exported with an empty list of spans, just like one without names.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, suffix
from namelore.formats.inputs.notes import HeldNotes, Notes
from namelore.formats.inputs.records import JSON_SUFFIXES, read_records
from namelore.formats.inputs.source import open_source
from namelore.formats.options import ReadOptions
from namelore.formats.tools import doccano
from namelore.formats.tools.annotators import Authorship, merge_annotators


def member_files(files: Sequence[FilePath], options: ReadOptions) -> list[FilePath]:
    """The doccano files that share a text, under the same ID, with another."""
    candidates = {Path(f).resolve(): f for f in files if suffix(f) in JSON_SUFFIXES and Path(f).is_file()}
    if len(candidates) < 2 or options.format not in (None, "doccano", "jsonl"):
        return []
    tasks = {file: _tasks(file, options) for file in candidates.values()}
    counts = Counter(task for own in tasks.values() for task in own)
    return [file for file, own in tasks.items() if any(counts[task] > 1 for task in own)]


def _tasks(file: FilePath, options: ReadOptions) -> set[int]:
    """A hash of each record's ID and text, or nothing if the file is not doccano's."""
    tasks = set()
    with open_source(file, options, HeldNotes()) as source:
        for record in read_records(source):
            if not doccano.is_exported(record):
                return set()
            tasks.add(hash((str(record["id"]), record.get("text", record.get("data")))))
    return tasks


def merge_members(
    files: Sequence[FilePath],
    read: Callable[[FilePath, Notes], Iterable[Document]],
    wanted: str | None,
    notes: Notes,
) -> Iterator[Document]:
    """Each text once, with the spans of the members who marked any. A member is named by their file."""
    names = [Path(str(file).removesuffix(".gz")).stem for file in files]
    if len(set(names)) < len(names):
        names = list(map(str, files))
    if wanted and wanted not in names:
        raise NameloreError(
            f'{Path(files[0]).parent}: no member is named "{wanted}" (found: {", ".join(names)}). '
            "Check --annotator."
        )

    def copies() -> Iterator[tuple[Document, Authorship]]:
        for file, name in zip(files, names, strict=True):
            held = HeldNotes()
            for document in read(file, held):
                document.labelled = bool(document.entities)
                yield document, Authorship(str(document.fields["id"]), name)
            for note in held.take():
                if note.what != doccano.NO_SPANS:
                    note.pass_to(notes)

    for document in merge_annotators(copies(), wanted, notes):
        if not (document.labelled or wanted):
            notes.add("texts left unlabelled because no member marked a name in them", document.place)
        yield document
