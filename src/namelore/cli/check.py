"""`namelore check`."""

import logging
from typing import Annotated

import typer

from namelore.cli.reading import ANNOTATED, reads
from namelore.formats.options import ReadOptions


@reads(ANNOTATED)
def check(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Labelled files, such as your splits.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as one JSON object.")] = False,
    *,
    options: ReadOptions,
) -> None:
    """Count what labelled files hold, and find cut words, conflicting labels and shared sentences."""
    import msgspec

    from namelore.formats.checkup import check_files
    from namelore.formats.checkup_text import describe
    from namelore.formats.inputs import notes

    notes.log.setLevel(logging.DEBUG)  # Name every malformed line, not only the first few.
    checkup = check_files(files, options)
    typer.echo(msgspec.json.encode(checkup) if as_json else describe(checkup))
