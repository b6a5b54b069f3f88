"""The options that several commands share, defined once."""

import os
import sys
from typing import Annotated, Any, Literal

import typer

from namelore.core.errors import NameloreError


def option(flags: str, metavar: str, help: str, panel: str | None = None) -> Any:
    return typer.Option(*flags.split(), metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


Several = list[str] | None
Model = Annotated[
    str | None, option("--model -m", "MODEL", "A model folder, or lookup. By default, the bundled model.")
]
Names = Annotated[
    Several, option("--names", "LIST", "A list, as LABEL=FILE, a FILE with labels, or an index.")
]
Labels = Annotated[
    str | None,
    option(
        "--labels", "A,B", "The model's labels to tag. The bundled model has more than its default three."
    ),
]
Always = Annotated[Several, option("--always", "LIST", "A list whose every match is tagged.")]
Never = Annotated[Several, option("--never", "LIST", "A list whose names are never tagged.")]
Overlap = Annotated[
    Literal["flat", "nested", "all"] | None,
    option("--overlap", "flat|nested|all", "Which entities may overlap."),
]
Threshold = Annotated[float | None, option("--threshold", "P", "The least score of an entity.")]
Workers = Annotated[int | None, option("--workers", "N", "How many cores to use. By default, all.")]
MoreRaw = Annotated[
    Several, typer.Argument(metavar="[FILE]...", help="More unlabelled text.", show_default=False)
]
Raw = Annotated[Several, option("--raw", "FILE", "Unlabelled text.")]
Cluster = Annotated[
    str | None, option("--cluster", "ADDRESS", "A Dask scheduler to run the job on.", "Large jobs")
]
Rejects = Annotated[
    str | None, option("--rejects", "FILE", "Put malformed records here, instead of stopping.", "Large jobs")
]
Match = Annotated[
    Literal["variants", "exact"] | None,
    option("--match", "variants|exact", "Whether names match in other spellings too, as by default."),
]
LinkThreshold = Annotated[
    float | None, option("--link-threshold", "P", "The least probability of an ID. 0 gives the best guess.")
]


def texts_and_inputs(texts: Several, inputs: Several, verb: str, metavar: str) -> tuple[list[str], list[str]]:
    """The strings and the files that `tag` or `link` is to work on. With neither, that is a pipe."""
    texts, inputs = texts or [], inputs or []
    if texts == ["-"] or not (texts or inputs or sys.stdin.isatty()):
        texts, inputs = [], ["-", *inputs]
    if not texts and not inputs:
        raise NameloreError(f'There is nothing to {verb}. Give a "{metavar}", or a file with -i.')
    for text in filter(os.path.isfile, texts):  # Unlike Path, this takes a text of any length.
        raise NameloreError(f"{text} is a file. To {verb} what it holds, write: -i {text}")
    return texts, inputs
