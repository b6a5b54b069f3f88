"""Mining a list of names from raw text."""

from collections.abc import Iterator

from namelore.api.loading import load
from namelore.api.records import Records, as_items, check_options, paths_among, read_records
from namelore.core.files import FilePath, refuse_overwrite
from namelore.core.progress import counted
from namelore.formats.documents import read_texts
from namelore.formats.list_files import Lists, parse_lists
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.formats.texts.tables import write_table
from namelore.gazetteer.lists import open_lists
from namelore.harvest import mining
from namelore.harvest.mining import DEFAULT_MINING, Mining, Row


def mine(
    raw: Records,
    model: FilePath | None = None,
    *,
    output: FilePath | None = None,
    names: Lists = (),
    rejected: Lists = (),
    settings: Mining = DEFAULT_MINING,
    workers: int | None = None,
    options: ReadOptions = DEFAULTS,
) -> list[Row]:
    """The names that a model is sure of in raw text, ranked, and written to `output` if that is given.

    `names` add to the model's lists. A name in a `rejected` list is left out: under its label if it has
    one there, and otherwise under all.
    """
    raw = as_items(raw)
    if output is not None:
        files = paths_among(raw) if isinstance(raw, list | tuple) else []
        refuse_overwrite(output, [*files, *(path for _, path in parse_lists(names) + parse_lists(rejected))])
    check_options(options, [raw], names, rejected)
    barred = open_lists(rejected, options, "never")
    tagger = load(model, names, workers=workers, options=options)
    rows: list[Row] = []

    def found() -> Iterator[Row]:
        tally = mining.mine(tagger, counted(read_records(raw, options, read_texts), "Mining"), settings)
        rows.extend(mining.reported(tally, settings, barred))
        yield from rows

    if output is None:
        return list(found())
    # The table is opened before the text is read, so that a bad path is refused at once.
    write_table(output, Row._fields, found())
    return rows
