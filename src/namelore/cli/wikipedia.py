"""`namelore names wikipedia`"""

from typing import Annotated

from typer import Argument, Option

from namelore.cli.reading import reads
from namelore.formats.options import ReadOptions


@reads(("encoding", "sheet"))
def wikipedia(
    dump: Annotated[str, Argument(metavar="DUMP", help="A pages-articles dump: .xml, .xml.bz2 or .xml.gz.")],
    output: Annotated[str, Option("--output", "-o", metavar="NAMES.tsv", help="The list to write.")] = "-",
    types: Annotated[
        list[str] | None,
        Option(metavar="TABLE", help="A table of titles and types, or LABEL=FILE of titles. Repeatable."),
    ] = None,
    wikidata: Annotated[
        str | None, Option(metavar="FILE", help="A Wikidata JSON dump, for labels and IDs in any language.")
    ] = None,
    site: Annotated[
        str | None, Option(metavar="NAME", help="The wiki, such as enwiki, if the dump does not say.")
    ] = None,
    mapping: Annotated[
        str | None, Option(metavar="FILE.toml", help="Your own labels, in place of the seven of ACE.")
    ] = None,
    titles: Annotated[bool, Option("--titles", help="Count each article's title as a link to it.")] = False,
    min_count: Annotated[int, Option(metavar="N", help="Drop rows with fewer links.")] = 1,
    min_share: Annotated[
        float, Option(metavar="P", help="Drop a row if a smaller share of its anchor's links has its label.")
    ] = 0.0,
    workers: Annotated[int | None, Option(metavar="N", help="Cores to use. Default: all.")] = None,
    *,
    options: ReadOptions,
) -> None:
    """Make a name list from the anchor texts of a Wikipedia dump."""
    from namelore.harvest.wikipedia import WikipediaSettings, write_wikipedia_names

    settings = WikipediaSettings(
        types=types or (),
        wikidata=wikidata,
        site=site,
        mapping=mapping or WikipediaSettings.mapping,
        titles=titles,
        min_count=min_count,
        min_share=min_share,
        workers=workers,
        options=options,
    )
    write_wikipedia_names(dump, output, settings)
