"""Linking what files hold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from namelore.core.document import Document
from namelore.core.files import FilePath, suffix
from namelore.core.progress import counted
from namelore.formats.documents import read_predictions
from namelore.formats.options import ReadOptions
from namelore.pipeline.tagger import Tagger


def link_files(
    tagger: Tagger, strings: Sequence[str], inputs: Sequence[FilePath], options: ReadOptions
) -> Iterator[Document]:
    """Link some strings, and then each file's records. Plain text has a name on each line."""
    files = (
        read_predictions(path, replace(options, lines=options.lines or suffix(path) in (".txt", "")))
        for path in inputs
    )
    records = chain.from_iterable(files)
    return tagger.link(chain[str | Document](strings, counted(records, "Linking") if inputs else ()))
