"""`namelore annotate`."""

from typing import Annotated

import typer

from namelore.cli import arguments
from namelore.cli.arguments import Several, option
from namelore.cli.reading import ANNOTATED, LISTS, reads
from namelore.formats.options import ReadOptions


@reads(ANNOTATED, LISTS)
def annotate(
    raw: Annotated[list[str], option("--raw", "FILE", "Unlabelled text to choose from.")],
    output: Annotated[
        str, option("--output -o", "LABELS.jsonl", "Where the labels are kept. If it exists, work goes on.")
    ],
    more_raw: arguments.MoreRaw = None,
    model: Annotated[
        str | None, option("--model -m", "MODEL", "A model to mark the first passages and to go on from.")
    ] = None,
    names: arguments.Names = None,
    labels: Annotated[
        str | None,
        option("--labels", "A,B", "The labels. By default, those of the model, lists and earlier labels."),
    ] = None,
    data: Annotated[Several, option("--data", "FILE", "More labelled text, to learn from as it is.")] = None,
    arch: Annotated[
        str | None, option("--arch", "NAME", "What to train. By default fast, or crf without PyTorch.")
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", help="The port, or 0 for any free one.")] = 8080,
    *,
    options: ReadOptions,
) -> None:
    """Label text in the browser, while a model learns from it and marks what comes next."""
    from namelore.annotate.inputs import AnnotationInputs
    from namelore.annotate.serving import serve

    wanted = [label.strip() for label in (labels or "").split(",") if label.strip()]
    raw = [*raw, *(more_raw or ())]
    serve(AnnotationInputs(raw, output, model, names or (), wanted, data or (), arch, options), port)
