"""`namelore tag`."""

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
def tag(
    texts: Annotated[
        Several, typer.Argument(metavar="[TEXT]...", help="Texts to tag.", show_default=False)
    ] = None,
    inputs: Annotated[
        Several, option("--input -i", "FILE", "A file or folder to tag, or - for standard input.")
    ] = None,
    model: arguments.Model = None,
    names: arguments.Names = None,
    output: Annotated[
        str | None, option("--output -o", "FILE", "Where to write, in the format of its suffix.")
    ] = None,
    labels: arguments.Labels = None,
    always: arguments.Always = None,
    never: arguments.Never = None,
    patterns: Annotated[
        Several, option("--pattern", "LABEL=REGEX", "A regular expression whose every match is tagged.")
    ] = None,
    listed_only: Annotated[
        bool, typer.Option("--listed-only", help="Return only names that a list holds.")
    ] = False,
    overlap: arguments.Overlap = None,
    threshold: arguments.Threshold = None,
    match: arguments.Match = None,
    link_threshold: arguments.LinkThreshold = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show what the lists did, and the matches turned down.")
    ] = False,
    workers: arguments.Workers = None,
    cluster: arguments.Cluster = None,
    rejects: arguments.Rejects = None,
    *,
    options: ReadOptions,
) -> None:
    """Find the names in texts or files."""
    texts, inputs = arguments.texts_and_inputs(texts, inputs, "tag", "TEXT")
    if model == "lookup" and not (names or always or patterns):
        raise NameloreError("-m lookup tags by lists alone, and none was given. Add --names LABEL=FILE.")

    lists = [*(names or ()), *(always or ()), *(never or ())]
    if not inputs and run_plainly_if_small(texts, lists, model):
        workers = 1

    from namelore.api.loading import load
    from namelore.bulk.job import Job
    from namelore.bulk.tagging import tag_files, tagged_documents

    job = Job(inputs, options, rejects, cluster, texts)
    job.check(output or "-", [*lists, *filter(None, [model])])
    tagger = load(
        model, names or (), always=always or (), never=never or (), overlap=overlap, threshold=threshold,
        patterns=patterns or (), match=match or "variants", link_threshold=link_threshold,
        labels=labels or (), listed_only=listed_only, explain=explain, workers=workers, options=options,
    )  # fmt: skip
    if output is None and sys.stdout.isatty():
        from namelore.core.drawing.terminal import print_document

        for document in tagged_documents(tagger, job, shows_progress=False):
            print_document(document)
    else:
        tag_files(tagger, job, output or "-")
