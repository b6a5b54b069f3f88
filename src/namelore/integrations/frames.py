"""A pandas or Polars column in, and a table of entities out. Neither library is imported until it is met."""

from collections.abc import Iterator
from typing import Any

from namelore.core.document import Entity
from namelore.core.errors import NameloreError
from namelore.pipeline.tagger import Tagger

_COLUMNS: dict[str, tuple[str, Any, str]] = {
    "start": ("start", int, "Int64"),
    "end": ("end", int, "Int64"),
    "entity": ("text", str, "string"),
    "label": ("label", str, "string"),
    "score": ("score", float, "Float64"),
    "listed": ("listed", bool, "boolean"),
    "ids": ("ids", list[str], "object"),
    "link_score": ("link_score", float, "Float64"),
}
"""Each column's field of Entity, its type for Polars, and its type for pandas."""


def tag_column(tagger: Tagger, column: Any) -> Any:
    """The entities of a pandas or Polars Series of texts, as a DataFrame of the same library.

    It has a row for each entity, and one of nulls for a cell that is null or has no entity. The column `row`
    holds the cell's position, from 0. A pandas result also repeats the index of the Series.
    """
    library = next((name for name in ("pandas", "polars") if _is_series_of(name, column)), None)
    if library is None:
        raise NameloreError(
            f'tag_column takes a pandas or Polars Series, like frame["text"], not a {type(column).__name__}.'
        )
    is_null = column.isna() if library == "pandas" else column.is_null()
    rows, entities = list[int](), list[Entity | None]()
    for row, document in enumerate(tagger.pipe(_texts(column.to_list(), is_null.to_list()))):
        rows += [row] * max(len(document.entities), 1)
        entities += document.entities or [None]
    cells = {name: [e and getattr(e, field) for e in entities] for name, (field, _, _) in _COLUMNS.items()}
    if library == "polars":
        import polars

        schema = {"row": int} | {name: kind for name, (_, kind, _) in _COLUMNS.items()}
        return polars.DataFrame({"row": rows} | cells, schema)
    import pandas

    table = pandas.DataFrame({"row": rows} | cells, column.index.take(rows), dtype=object)
    return table.astype({"row": "int64"} | {name: kind for name, (_, _, kind) in _COLUMNS.items()})


def _is_series_of(library: str, column: object) -> bool:
    return any(
        kind.__name__ == "Series" and kind.__module__.startswith(library) for kind in type(column).__mro__
    )


def _texts(cells: list[Any], is_null: list[bool]) -> Iterator[str]:
    for row, (cell, is_empty) in enumerate(zip(cells, is_null, strict=True)):
        if not (is_empty or isinstance(cell, str)):
            raise NameloreError(
                f"Row {row} holds {cell!r:.60}, which is no text. Cast the column to strings."
            )
        yield "" if is_empty else cell
