"""From the lists that users name, `LABEL=FILE`, `FILE` or `INDEX`, to indexes."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from namelore.core.arrays import is_array_file
from namelore.core.errors import NameloreError
from namelore.core.files import is_stream
from namelore.core.progress import progress
from namelore.formats.list_files import ListFile, Lists, parse_lists, refuse_shared_options
from namelore.formats.lists import Names, read_names
from namelore.formats.options import ReadOptions
from namelore.gazetteer.index import ANY_LABEL, Index, Policy, build_index, chunks_of, open_index


def _carries_labels(path: str, options: ReadOptions) -> bool:
    try:
        return not is_stream(path) and next(read_names(path, None, options), None) is not None
    except NameloreError:  # Any other fault in the file is met again when it is read.
        return False


def read_lists(
    files: list[ListFile], options: ReadOptions, policy: Policy = "evidence"
) -> Iterator[tuple[str, Names]]:
    """Chunks of entries, each with its file's name."""
    refuse_shared_options(options, (), files)
    with progress("Reading names") as advance:
        for label, path in files:
            if is_array_file(path):
                entries = open_index(path).entries()
                yield from chunks_of(entry._replace(label=label or entry.label) for entry in entries)
                continue
            if policy == "never" and label is None and not _carries_labels(path, options):
                label = ANY_LABEL
            for chunk in read_names(path, label, options):
                yield Path(path).name.removesuffix(".gz"), chunk
                advance(len(chunk.names))


def open_lists(lists: Lists, options: ReadOptions, policy: Policy = "evidence") -> list[Index]:
    """One index of all the files among `lists`, then each that is an index already."""
    files, indexes = [], []
    for label, path in parse_lists(lists):
        if is_array_file(path) or path.endswith(".lore"):
            index = open_index(path)
            indexes.append(index.with_sources(replace(s, label=label or s.label) for s in index.sources))
        else:
            files.append(ListFile(label, path))
    if files:
        indexes.insert(0, build_index(read_lists(files, options, policy)))
    return [i.with_sources(replace(s, policy=policy, channel=None) for s in i.sources) for i in indexes]
