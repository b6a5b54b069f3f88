"""`namelore link`."""

import logging
import sys
from typing import Annotated

import typer

from namelore.cli import arguments
from namelore.cli.arguments import Several, option
from namelore.cli.reading import LISTS, TEXT, reads
from namelore.cli.small_jobs import run_plainly_if_small
from namelore.core.errors import NameloreError
from namelore.formats.options import ReadOptions


@reads(TEXT, LISTS)
def link(
    texts: Annotated[
        Several, typer.Argument(metavar="[NAME]...", help="Strings to link.", show_default=False)
    ] = None,
    inputs: Annotated[
        Several, option("--input -i", "FILE", "Records with entities, a table, or a file with a name a line.")
    ] = None,
    model: Annotated[
        str | None, option("--model -m", "MODEL", "A model folder, for its lists and ranker.")
    ] = None,
    names: arguments.Names = None,
    output: Annotated[
        str | None, option("--output -o", "FILE", "Where to write, in the format of its suffix.")
    ] = None,
    link_threshold: arguments.LinkThreshold = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show the best entry, and why it is.")] = False,
    workers: arguments.Workers = None,
    *,
    options: ReadOptions,
) -> None:
    """Give the lists' IDs to strings, or to entities that something else found."""
    texts, inputs = arguments.texts_and_inputs(texts, inputs, "link", "NAME")
    if not (names or model):
        raise NameloreError("There is no list to link to. Add --names LABEL=FILE, or a model with -m.")
    if not inputs and run_plainly_if_small(texts, names or [], model, 10):
        workers = 1

    from namelore.api.linking import link_files
    from namelore.api.loading import load
    from namelore.bulk.job import Job
    from namelore.formats.documents import write_documents

    Job(inputs, options, texts=texts).check(output or "-", [*(names or ()), *filter(None, [model])])
    logging.getLogger("namelore.pipeline.policies").setLevel(logging.WARNING)  # It tells how lists tag.
    tagger = load(
        model or "lookup", names or (), link_threshold=link_threshold, explain=explain, workers=workers,
        options=options,
    )  # fmt: skip
    documents = link_files(tagger, texts, inputs, options)
    if output is None and sys.stdout.isatty():
        from namelore.core.drawing.terminal import print_document

        for document in documents:
            print_document(document)
    else:
        write_documents(documents, output or "-")
