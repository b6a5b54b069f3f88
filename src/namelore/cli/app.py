"""The `namelore` command. Each command's module imports its machinery only when it runs."""

import atexit
import gc
import logging
import os
import sys
from copy import copy
from typing import Annotated

import typer

from namelore.cli import (
    annotate,
    check,
    convert,
    crawl,
    evaluate,
    guess,
    link,
    lists,
    mine,
    serve,
    suggest,
    tag,
    train,
    wikipedia,
)
from namelore.core.errors import NameloreError

app = typer.Typer(
    help="Find names in text, using the name lists that you already have.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
names = typer.Typer(help="Make, index and check name lists.", no_args_is_help=True)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"namelore {version('namelore')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command()(tag.tag)
app.command()(link.link)
app.command()(train.train)
app.command()(suggest.suggest)
app.command()(annotate.annotate)
app.command()(evaluate.evaluate)
app.command()(convert.convert)
app.command()(check.check)
app.command()(crawl.crawl)
app.command()(serve.serve)
app.add_typer(names, name="names")
names.command()(lists.build)
names.command()(lists.audit)
names.command()(mine.mine)
names.command()(guess.guess)
names.command()(wikipedia.wikipedia)


def _narrowed(first_argument: list[str]) -> typer.Typer:
    """The app with only the command that is named, since Typer is slow to build the options of all."""
    narrow = copy(app)
    narrow.registered_groups = []
    narrow.registered_commands = [
        each for each in app.registered_commands if each.callback and each.callback.__name__ in first_argument
    ]
    return narrow if narrow.registered_commands else app


def main() -> None:
    """Run a command, with notes on standard error and a user's mistake as one line."""
    # The work is spread by our own workers. NumPy's threads would only take cores that were not granted.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A run makes many lasting objects and few cycles. Collecting at the usual pace, and once more at exit,
    # would take a third of the start-up.
    gc.set_threshold(200_000)
    # Triton, which PyTorch may load, prints pages of warnings if the last collection is skipped.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())
    notes = logging.getLogger("namelore")
    notes.addHandler(logging.StreamHandler())
    notes.setLevel(logging.INFO)
    notes.propagate = False
    try:
        _narrowed(sys.argv[1:2])(prog_name="namelore")
    except NameloreError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        sys.exit(f"error: {place}{error.strerror or error}.")
