"""From dumps to a list of names."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath, refuse_overwrite
from namelore.core.workers import usable_cores
from namelore.formats.list_files import refuse_shared_options
from namelore.formats.options import DEFAULTS, ReadOptions
from namelore.formats.texts.tables import write_table
from namelore.harvest.wikipedia.links import AnchorName, scratch_database
from namelore.harvest.wikipedia.mapping import ACE, Mapping
from namelore.harvest.wikipedia.pages import PageDump
from namelore.harvest.wikipedia.titles import TitleTable
from namelore.harvest.wikipedia.wikidata import scan_items

logger = logging.getLogger(__name__)

_SMALL_BYTES = 4 << 20
"""Inputs below this are read before a process would have started."""


@dataclass(frozen=True)
class WikipediaSettings:
    """Where labels come from, strongest first, and which anchors to keep."""

    types: Sequence[FilePath] = ()
    """Title tables, each `FILE` or `LABEL=FILE`."""
    wikidata: FilePath | None = None
    """A Wikidata JSON dump, whose classes give the labels."""
    site: str | None = None
    """The wiki's name in Wikidata, such as `enwiki`, where the dump's header lacks it."""
    mapping: FilePath = ACE
    """A TOML file that maps classes, infoboxes and categories to labels."""
    titles: bool = False
    """Count each article's own title as a link to it."""
    min_count: int = 1
    """The fewest links of a name."""
    min_share: float = 0.0
    """The least share of an anchor's links that must point at pages with the row's label."""
    workers: int | None = None
    options: ReadOptions = DEFAULTS
    """The encoding and sheet of the title tables."""

    def __post_init__(self) -> None:
        if not 0 <= self.min_share <= 1:
            raise NameloreError(f"--min-share is {self.min_share}. Give a fraction from 0 to 1.")
        if self.workers is not None and self.workers < 1:
            raise NameloreError(f"--workers is {self.workers}. Choose 1 or more.")
        if isinstance(self.types, str | os.PathLike):
            object.__setattr__(self, "types", [self.types])


_DEFAULTS = WikipediaSettings()


def wikipedia_names(dump: FilePath, settings: WikipediaSettings = _DEFAULTS) -> Iterator[AnchorName]:
    """Yield the names in a pages-articles dump, commonest first. The first comes once all is read."""
    workers = settings.workers or (1 if _are_small(dump, settings.wikidata) else usable_cores())
    mapping = Mapping.load(settings.mapping)
    tables = [TitleTable.parse(table) for table in settings.types]
    refuse_shared_options(settings.options, [table.path for table in tables], [])
    pages = PageDump(dump, workers)
    site = settings.site or pages.site.name
    if settings.wikidata and not site:
        raise NameloreError(f"{dump}: does not say which wiki it is from. Name it, as in --site enwiki.")
    item_scans = scan_items(settings.wikidata, site, workers) if settings.wikidata else None

    with scratch_database(workers) as links:
        for table in tables:
            links.add_titles(table.labelled(mapping, pages.site.capitalises, settings.options))
        unmapped: Counter[str] = Counter()
        for scan in pages.scans(mapping):
            links.add_scan(scan)
            unmapped += scan.unmapped
        if item_scans and not links.add_wikidata(item_scans, mapping):
            logger.warning("%s: gave nothing, as no item has a page on %s.", settings.wikidata, site)
        if settings.titles:
            links.link_titles()
        articles, labelled = links.resolve()
        logger.info("%s: articles: %s; titles with a label: %s.", dump, f"{articles:,}", f"{labelled:,}")
        if unmapped:
            commonest = ", ".join(f"{name} ({count:,})" for name, count in unmapped.most_common(8))
            logger.info("The commonest infoboxes without a label: %s.", commonest)

        names = links.names(settings.min_count, settings.min_share)
        if first := next(names, None):
            yield first
            yield from names
        elif labelled:
            raise NameloreError(
                f"{dump}: no link to a labelled page was kept. Lower --min-count or --min-share if you set "
                "them. In an excerpt, links lead elsewhere: add --titles, --types or --wikidata."
            )
        else:
            raise NameloreError(
                f"{dump}: no page could be labelled. Give --wikidata, which serves any language, "
                "a --types table, or a --mapping that names this wiki's infoboxes."
            )


def write_wikipedia_names(dump: FilePath, output: FilePath, settings: WikipediaSettings = _DEFAULTS) -> int:
    """Write the names as a table of name, label, ID and count, and return how many there are."""
    tables = [TitleTable.parse(table).path for table in settings.types]
    refuse_overwrite(output, filter(None, [dump, settings.wikidata, settings.mapping, *tables]))
    labels: Counter[str] = Counter()

    def counted() -> Iterator[AnchorName]:
        for name in wikipedia_names(dump, settings):
            labels[name.label] += 1
            yield name

    write_table(output, AnchorName._fields, counted())
    shares = ", ".join(f"{count:,} {label}" for label, count in labels.most_common())
    logger.info("%s: names written: %s.", output, shares)
    return labels.total()


def _are_small(*paths: FilePath | None) -> bool:
    return all(Path(path).is_file() and Path(path).stat().st_size < _SMALL_BYTES for path in paths if path)
