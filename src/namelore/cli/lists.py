"""`namelore names build` and `namelore names audit`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from namelore.cli import arguments
from namelore.cli.arguments import Several, option
from namelore.cli.reading import ANNOTATED, LISTS, reads
from namelore.formats.options import ReadOptions

_Lists = Annotated[list[str], typer.Argument(metavar="LIST...", help="LABEL=FILE, or a FILE with labels.")]


@reads(LISTS)
def build(
    lists: _Lists,
    output: Annotated[str, option("--output -o", "INDEX", "The file to write.")],
    *,
    options: ReadOptions,
) -> None:
    """Index lists into one file that opens at once and that processes share."""
    from namelore.api.lists import build_index

    build_index(lists, output, options=options)


@reads(ANNOTATED, LISTS)
def audit(
    lists: _Lists,
    raw: arguments.Raw = None,
    data: Annotated[Several, option("--data", "FILE", "Labelled text, for coverage and precision.")] = None,
    top: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many findings of each kind to show.")
    ] = 15,
    json: Annotated[bool, typer.Option("--json", help="Print every finding as one JSON object.")] = False,
    *,
    options: ReadOptions,
) -> None:
    """Show what is doubtful in lists before you trust them."""
    import msgspec

    from namelore.api.lists import audit_lists

    found = audit_lists(lists, raw=raw or (), data=data or (), options=options)
    if json:
        print(msgspec.json.encode(found).decode())
        return
    print(f"{found.names:,} entries")
    if raw or data:
        words = [(w.name, w.label, w.list, f"{w.uses:,}", w.reason) for w in found.ordinary_words]
        _show("Ordinary words", ("name", "label", "list", "uses", "why"), words, top)
    for title, repeats in (
        ("Names under several labels", found.several_labels),
        ("Duplicates", found.duplicates),
    ):
        rows = [(r.name, ", ".join(r.labels), ", ".join(r.lists), f"{r.entries:,}") for r in repeats]
        _show(title, ("name", "labels", "lists", "entries"), rows, top)
    if data:
        qualities = [
            (w.list, w.label, f"{w.matches:,}", _percent(w.precision), _percent(w.coverage))
            for w in found.lists
        ]
        header = ("list", "label", "matches", "precision", "coverage")
        _show("Lists against the labelled data", header, qualities, len(qualities))
    for quality in found.lists:
        misses = [(miss.name, f"{miss.wrong:,}", f"{miss.matches:,}") for miss in quality.worst[:top]]
        _show(
            f"Worst entries of {quality.list} as {quality.label}", ("name", "wrong", "matches"), misses, top
        )


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _show(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], top: int) -> None:
    from rich.console import Console
    from rich.table import Table

    from namelore.core.drawing.terminal import inert

    console, table = Console(markup=False, emoji=False, highlight=False), Table(*header, box=None)
    console.print(
        f"\n{inert(title)}: {len(rows):,}" + (f", the first {top}" if len(rows) > top else ""), style="bold"
    )
    for row in rows[:top]:
        table.add_row(*map(inert, row))
    if rows:
        console.print(table)
