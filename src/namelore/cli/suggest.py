"""`namelore suggest`."""

from typing import Annotated

from namelore.cli import arguments
from namelore.cli.arguments import Several, option
from namelore.cli.reading import LISTS, TEXT, reads
from namelore.formats.options import ReadOptions


@reads(TEXT, LISTS)
def suggest(
    raw: Annotated[list[str], option("--raw", "FILE", "Unlabelled text to choose from.")],
    more_raw: arguments.MoreRaw = None,
    count: Annotated[int, option("-n", "N", "How many sentences. By default, 100.")] = 100,
    model: arguments.Model = None,
    names: arguments.Names = None,
    data: Annotated[Several, option("--data", "FILE", "Text that is labelled already, to leave out.")] = None,
    output: Annotated[
        str, option("--output -o", "FILE", "Where to write, in the format of its suffix.")
    ] = "-",
    *,
    options: ReadOptions,
) -> None:
    """Pick the sentences most worth labelling next, and pre-label them."""
    from namelore.api import suggesting
    from namelore.core.files import refuse_overwrite
    from namelore.formats.documents import write_documents
    from namelore.formats.list_files import parse_lists

    raw = [*raw, *(more_raw or ())]
    refuse_overwrite(
        output, [*raw, *filter(None, [model]), *(data or ()), *(path for _, path in parse_lists(names or ()))]
    )
    write_documents(
        suggesting.suggest(model, raw, count, names=names or (), data=data or (), options=options), output
    )
