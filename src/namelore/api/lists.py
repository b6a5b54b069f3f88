"""Indexing and auditing name lists."""

import logging
import os
from pathlib import Path

from namelore.api.records import Records, as_items, paths_among, read_records
from namelore.core.arrays import is_array_file
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, refuse_overwrite
from namelore.formats.documents import read_texts
from namelore.formats.list_files import ListFile, Lists, parse_lists, refuse_shared_options
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.gazetteer import audit, index
from namelore.gazetteer.lists import read_lists

log = logging.getLogger(__name__)


def build_index(lists: Lists, output: FilePath, *, options: ReadOptions = DEFAULTS) -> int:
    """Index lists into one file that opens at once and that processes share. Return its count of entries."""
    files = parse_lists(lists)
    refuse_overwrite(output, (path for _, path in files))
    if os.fspath(output) == "-" or os.fspath(output).lower().endswith(".gz"):
        raise NameloreError(
            f"{output}: an index opens by memory mapping, so it must be a plain file. Choose another -o."
        )
    if Path(output).exists() and not is_array_file(output):
        raise NameloreError(f"{output}: exists and is not an index, so it is left alone. Choose another -o.")
    built = _index(files, options)
    built.save(output)
    for source in built.sources:
        log.info("%s: %s under %s", source.origin, f"{source.count:,}", source.label)
    return len(built)


def audit_lists(
    lists: Lists, *, raw: Records = (), data: Records = (), options: ReadOptions = DEFAULTS
) -> audit.Audit:
    """Find a list's repeats, its ordinary words given `raw` text, and its worth given labelled `data`."""
    files, raw, data = parse_lists(lists), list(as_items(raw)), list(as_items(data))
    refuse_shared_options(options, paths_among([*raw, *data]), files)
    labelled = [document for document in read_records(data, options) if document.labelled]
    if data and not any(document.entities for document in labelled):
        raise NameloreError("--data holds no entities. Give labelled text; unlabelled text goes to --raw.")
    texts = read_records(raw, options.for_raw() if data else options, read_texts) if raw else labelled
    return audit.audit(_index(files, options), texts, labelled)


def _index(files: list[ListFile], options: ReadOptions) -> index.Index:
    return index.build_index(read_lists(files, options))
