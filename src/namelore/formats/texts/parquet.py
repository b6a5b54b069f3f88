"""Writing native records as Parquet: a row for each record, with its entities as a list of structs."""

import pickle
import tempfile
from collections.abc import Iterable
from itertools import islice
from typing import IO, Any

import msgspec

from namelore.core.document import Document
from namelore.core.errors import needs_extra
from namelore.formats.inputs.notes import Notes
from namelore.formats.texts.native import as_record

_ROWS_AT_ONCE = 5_000


def write(documents: Iterable[Document], stream: IO[bytes], notes: Notes) -> None:
    """A file has one schema, which any record may widen. So the rows wait on disk until it is known."""
    with needs_extra("parquet", "Writing Parquet"):
        import pyarrow as pa
        import pyarrow.parquet as pq
    entity = {"start": pa.int64(), "end": pa.int64(), "text": pa.string(), "label": pa.string()}
    entity |= {"score": pa.float64(), "listed": pa.bool_(), "ids": pa.list_(pa.string())}
    entity["link_score"] = pa.float64()
    types = {"text": pa.string(), "entities": pa.list_(pa.struct(entity))}
    records, batches = map(as_record, documents), 0
    with tempfile.TemporaryFile() as spool:
        while batch := list(islice(records, _ROWS_AT_ONCE)):
            for record in batch:
                record["entities"] = msgspec.to_builtins(record.get("entities"))
            for key in dict.fromkeys(key for record in batch for key in record):
                types[key] = _widened(types.get(key, pa.null()), [record.get(key) for record in batch])
            pickle.dump(batch, spool)
            batches += 1
        for key in (key for key, kind in types.items() if kind is None):
            notes.add(f'fields written as JSON text because no one type holds their values ("{key}")')
        schema = pa.schema({key: pa.string() if kind is None else kind for key, kind in types.items()})
        spool.seek(0)
        with pq.ParquetWriter(stream, schema) as writer:
            for _ in range(batches):
                batch = pickle.load(spool)
                columns = {key: [_cell(row.get(key), kind) for row in batch] for key, kind in types.items()}
                writer.write_table(pa.table(columns, schema))


def _widened(kind: Any, values: list[Any]) -> Any:
    """The Arrow type that holds these values and those of `kind`, or None if Parquet has no such type."""
    import pyarrow as pa

    if kind is None:
        return None
    try:
        schemas = [pa.schema({"value": each}) for each in (kind, pa.array(values).type)]
        widened = pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except (pa.ArrowException, OverflowError):
        return None
    return None if "struct<>" in str(widened) else widened


def _cell(value: Any, kind: Any) -> Any:
    return (
        msgspec.json.encode(value).decode() if kind is None and not isinstance(value, str | None) else value
    )
