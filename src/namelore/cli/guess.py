"""`namelore names guess`."""

from typing import Annotated

import typer

from namelore.cli import arguments
from namelore.cli.arguments import Several, option
from namelore.cli.reading import LISTS, reads
from namelore.formats.options import ReadOptions


@reads(LISTS)
def guess(
    strings: Annotated[list[str], typer.Argument(metavar="NAME...", help="The strings to classify.")],
    model: Annotated[
        str | None, option("--model -m", "MODEL", "A model folder. By default, the bundled model.")
    ] = None,
    names: Annotated[
        Several, option("--names", "LIST", "In place of a model, lists to train a gazetteer network on now.")
    ] = None,
    raw: arguments.Raw = None,
    *,
    options: ReadOptions,
) -> None:
    """Say which labels each string looks like, without any context."""
    import json
    import sys

    from namelore.api import guessing
    from namelore.core.drawing.terminal import inert
    from namelore.core.errors import NameloreError

    if (names and model not in (None, "lookup")) or (raw and not names):
        raise NameloreError(
            "Give either a model with -m, or lists to learn from with --names and perhaps --raw."
        )
    guessing.checked(strings)
    guesser = guessing.train_guesser(names, raw=raw or (), options=options) if names else model
    for string, scores in zip(strings, guessing.guess(strings, guesser), strict=True):
        if sys.stdout.isatty():
            print(inert(f"{string}: " + ", ".join(f"{label} {score:.2f}" for label, score in scores.items())))
        else:
            print(json.dumps({"name": string, "labels": scores}, ensure_ascii=False))
