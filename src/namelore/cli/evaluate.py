"""`namelore evaluate`."""

from typing import Annotated

import typer

from namelore.cli import arguments
from namelore.cli.arguments import Several, option
from namelore.cli.reading import ANNOTATED, LISTS, reads
from namelore.formats.options import ReadOptions

_Path = str | None


@reads(ANNOTATED, LISTS)
def evaluate(
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="Annotated data, in any format.")],
    model: arguments.Model = None,
    names: arguments.Names = None,
    pred: Annotated[_Path, option("--pred", "FILE", "Score these predictions, not a model.")] = None,
    versus: Annotated[_Path, option("--versus", "MODEL", "A second model to compare with.")] = None,
    versus_pred: Annotated[_Path, option("--versus-pred", "FILE", "Predictions to compare with.")] = None,
    labels: Annotated[Several, option("--labels", "PER,ORG,...", "Score only these labels.")] = None,
    train: Annotated[Several, option("--train", "FILE", "Training data, to tell seen from unseen.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print the report as one JSON object.")] = False,
    html: Annotated[_Path, option("--html", "FILE", "Write a page with charts and the mistakes.")] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The seed of the bootstrap.")] = 0,
    always: arguments.Always = None,
    never: arguments.Never = None,
    overlap: arguments.Overlap = None,
    threshold: arguments.Threshold = None,
    match: arguments.Match = None,
    link_threshold: arguments.LinkThreshold = None,
    workers: arguments.Workers = None,
    *,
    options: ReadOptions,
) -> None:
    """Score a model or a file of predictions against gold data, and show what went wrong."""
    from contextlib import nullcontext
    from json import dumps

    from namelore.api import evaluation
    from namelore.core.errors import NameloreError
    from namelore.core.files import open_output, refuse_overwrite
    from namelore.scoring.page import write_report
    from namelore.scoring.summary import print_report

    if html == "-" and json:
        raise NameloreError("--json and --html - would both write to standard output. Give --html a file.")
    if html:
        from namelore.formats.list_files import parse_lists

        lists = [path for _, path in parse_lists([*(names or ()), *(always or ()), *(never or ())])]
        refuse_overwrite(html, filter(None, [gold, pred, versus_pred, *(train or ()), *lists]))
    # The page is opened first, so that a bad path is reported before the tagging, not after it.
    with open_output(html) if html else nullcontext() as page:
        report = evaluation.evaluate(
            gold,
            model,
            names=names or (),
            pred=pred,
            versus=versus,
            versus_pred=versus_pred,
            labels=[label.strip() for given in labels or () for label in given.split(",") if label.strip()],
            train=train or None,
            seed=seed,
            options=options,
            always=always or (),
            never=never or (),
            overlap=overlap,
            threshold=threshold,
            match=match,
            link_threshold=link_threshold,
            workers=workers,
        )
        if page:
            write_report(report, page)
    if json:
        print(dumps(report.to_dict()))
    elif html != "-":
        print_report(report)
