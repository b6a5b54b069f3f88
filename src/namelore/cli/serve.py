"""`namelore serve`."""

from typing import Annotated

import typer

from namelore.cli import arguments
from namelore.cli.arguments import Several, option
from namelore.cli.reading import LISTS, reads
from namelore.formats.options import ReadOptions


@reads(LISTS)
def serve(
    model: arguments.Model = None,
    names: arguments.Names = None,
    labels: arguments.Labels = None,
    always: arguments.Always = None,
    never: arguments.Never = None,
    overlap: arguments.Overlap = None,
    threshold: arguments.Threshold = None,
    match: arguments.Match = None,
    link_threshold: arguments.LinkThreshold = None,
    port: Annotated[int, typer.Option(metavar="N", help="The port, or 0 for any free one.")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    allowed_hosts: Annotated[
        Several, option("--allow-host", "NAME", "A name under which a proxy or others reach the server.")
    ] = None,
    edits: Annotated[
        str, typer.Option(metavar="FILE", help="Where edits to the names are kept.")
    ] = "namelore-edits.sqlite",
    max_body: Annotated[int, typer.Option(metavar="BYTES", min=1, help="The largest request.")] = 5_000_000,
    *,
    options: ReadOptions,
) -> None:
    """Tag and edit names over HTTP, with a page to try it on."""
    from namelore.api.loading import load
    from namelore.server import serving

    tagger = load(
        model, names or (), always=always or (), never=never or (), overlap=overlap, threshold=threshold,
        match=match or "variants", link_threshold=link_threshold, labels=labels or (), options=options,
    )  # fmt: skip
    serving.serve(tagger, edits, host, port, allowed_hosts or (), max_body)
