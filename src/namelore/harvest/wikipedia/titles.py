"""Tables that give titles a type."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.formats.inputs.notes import Notes
from namelore.formats.inputs.rows import WORKBOOKS
from namelore.formats.inputs.source import Input, open_source
from namelore.formats.list_files import parse_lists
from namelore.formats.options import ReadOptions
from namelore.formats.texts.tables import column_key, filled, find_column, read_table, unguard
from namelore.harvest.wikipedia.mapping import Mapping
from namelore.harvest.wikipedia.wikitext import page_title

logger = logging.getLogger(__name__)

_TITLE, _TYPE, _ID = (
    ("title", "page title", "page", "name"),
    ("type", "types", "label", "class"),
    ("id", "qid"),
)
_ITEM = re.compile(r"Q\d+")
_BARS = " ||| "


@dataclass(frozen=True)
class TitleTable:
    """A file of titles, which carries their types unless `label` is the label of them all."""

    path: FilePath
    label: str | None = None

    @classmethod
    def parse(cls, given: FilePath) -> "TitleTable":
        """From `FILE` or `LABEL=FILE`."""
        [(label, path)] = parse_lists(given)
        return cls(path, label)

    def labelled(
        self, mapping: Mapping, capitalise: bool, options: ReadOptions
    ) -> Iterator[tuple[str, str, str | None]]:
        """Yield the title, label and ID of each row whose type the mapping knows."""
        given = self.label and (mapping.by_types([self.label]) or self.label)
        unknown: Counter[str] = Counter()
        known = items = 0
        with Notes(self.path) as notes, open_source(self.path, options, notes) as source:
            for title, types, identifier in self._rows(source):
                if label := given or mapping.by_types(types.split("|")):
                    known += 1
                    items += bool(_ITEM.fullmatch(title))
                    yield page_title(title, capitalise), label, identifier
                elif types in unknown or len(unknown) < 10_000:
                    unknown[types] += 1
        commonest = ", ".join(name or "none" for name, _ in unknown.most_common(5))
        if not known:
            raise NameloreError(
                f"{self.path}: no row has a type that the mapping knows (found: {commonest or 'no rows'}). "
                'Head the columns "title" and "type", map your types with --mapping, or use LABEL=FILE. '
                "Without a header, commas or semicolons part the columns only if the name ends in .csv."
            )
        if items == known:
            raise NameloreError(
                f"{self.path}: the column that was taken for titles holds Wikidata IDs. "
                'Head the columns "title", "type" and "id", or put them in that order.'
            )
        if unknown:
            logger.info("%s: the commonest types without a label: %s.", self.path, commonest)

    def _rows(self, source: Input) -> Iterator[tuple[str, str, str | None]]:
        if source.suffix not in WORKBOOKS and source.head().lstrip().partition("\n")[0].count(_BARS) == 3:
            # Page ID, English title, other title, types: the bilingual tables of Rijhwani et al. 2020.
            fields = (line.split(_BARS) for line in source.lines())
            yield from ((cells[1], cells[-1].strip(), None) for cells in fields if len(cells) > 2)
            return
        table = read_table(source, lambda cells: not set(_TITLE).isdisjoint(map(column_key, cells)), True)
        columns: list[int | None] = [0, 1, 2]
        if table.header:
            columns = [find_column(table.header, None, names) for names in (_TITLE, _TYPE, _ID)]
        elif self.label:
            columns = [0, None, 1]
        for source.line, cells in table.rows:
            title, types, identifier = (
                unguard(cells[at]).strip() if at is not None and at < len(cells) else "" for at in columns
            )
            if table.header and filled(cells[len(table.header) :]):
                raise source.error(
                    "this row is wider than the header. Quote a title that holds the separator."
                )
            if title:
                # Without a header, only its shape says that a cell is an ID.
                yield title, types, identifier if table.header or _ITEM.fullmatch(identifier) else None
