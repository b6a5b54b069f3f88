"""`namelore convert`."""

from typing import Annotated

import typer

from namelore.cli.reading import ANNOTATED, reads
from namelore.formats.options import ReadOptions

TO_HELP = (
    "jsonl, json, parquet, conll, conll-nested, brat, docbin, label-studio, csv, tsv or html. "
    "By default, what the output's suffix names."
)


@reads(ANNOTATED)
def convert(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Files or folders, or - to read a pipe.")
    ],
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="Where to write.")] = "-",
    to: Annotated[str | None, typer.Option("--to", metavar="FORMAT", help=TO_HELP)] = None,
    *,
    options: ReadOptions,
) -> None:
    """Convert annotated data or text to another format, and say what the target cannot hold."""
    from namelore.core.files import refuse_overwrite
    from namelore.formats.documents import files_of, read_together, write_documents
    from namelore.formats.inputs.notes import HeldNotes

    refuse_overwrite(output, [*files, *(f for path in files for f in files_of(path, options, HeldNotes()))])
    write_documents(read_together(files, options), output, to)
