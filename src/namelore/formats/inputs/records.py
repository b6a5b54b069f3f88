"""Records as dictionaries, from JSON Lines, JSON or Parquet."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import msgspec

from namelore.core.errors import needs_extra
from namelore.formats.inputs.source import Input, quote

Record: TypeAlias = dict[str, Any]

JSON_SUFFIXES = (".jsonl", ".json", ".ndjson")
_OPENING = re.compile(r'\s*(\[\s*)?\{\s*"[^\n]*"\s*:')
_SPREAD = re.compile(r"\s*(\[|\{\s*\n|[^\n]*[\[{,]\s*\n\s+\S)")
_BETWEEN = re.compile(r"[\s,]*")
_ESCAPE = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)", re.IGNORECASE)
"""A pair of surrogates, a lone one (the group), or any other escape."""
_NO_NUMBER = re.compile(r"\b(?:NaN|Infinity)(?=\s*[,\]}])")
_decode = msgspec.json.Decoder(Record).decode


def is_json(source: Input) -> bool:
    head = source.head(1)
    if head.lstrip()[:1] not in ("{", "["):
        return False
    return bool(_OPENING.match(head) or _OPENING.match(source.head()))


def is_one_a_line(source: Input) -> bool:
    return source.suffix != ".parquet" and not _SPREAD.match(source.head(1))


def read_records(source: Input) -> Iterator[Record]:
    """Each record, with `source.line` kept at its line or row."""
    if source.suffix == ".parquet":
        yield from _parquet(source)
        return
    pieces = source.numbered_lines() if is_one_a_line(source) else _spread(source)
    for source.line, piece in pieces:
        try:
            record = _decode(piece)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            if piece.strip():
                source.reject(_fault(piece, error))
        else:
            yield record


def _fault(piece: str, error: Exception) -> str:
    lone = next((match[1] for match in _ESCAPE.finditer(piece) if match[1]), None)
    if lone and piece.rstrip().endswith("}"):
        return f"\\{lone} is a lone surrogate: half of a character, as when a text is cut inside an emoji"
    if number := _NO_NUMBER.search(re.sub(r'"[^"]*"', "", _ESCAPE.sub("", piece))):
        return f"{number[0]} is no JSON value (a missing one is written null)"
    return f"not a JSON object ({error}): {quote(piece)}"


def _spread(source: Input) -> Iterator[tuple[int, str]]:
    """The members of an array, or objects that each run over several lines."""
    text = source.text().rstrip()
    at, line, counted = len(text) - len(text.lstrip()), 1, 0
    stop = len(text)
    if text[at] == "[":
        if text[-1] != "]":
            source.line = text.count("\n") + 1
            raise source.error("the JSON array never closes. If the file was cut short, export it again.")
        at, stop = at + 1, stop - 1
    find_end = json.JSONDecoder().raw_decode
    while (gap := _BETWEEN.match(text, at)) and (at := gap.end()) < stop:
        line, counted = line + text.count("\n", counted, at), at
        try:
            _, end = find_end(text, at)
        except (ValueError, RecursionError) as error:
            source.line = getattr(error, "lineno", line)
            raise source.error(f"not valid JSON ({error}). Mend it, or export it again.") from None
        yield line, text[at:end]
        at = end


def _parquet(source: Input) -> Iterator[Record]:
    with needs_extra("parquet", "Reading Parquet"):
        import pyarrow
        import pyarrow.parquet
    seekable = isinstance(source.stream, io.BufferedReader) and source.stream.seekable()
    try:
        file = pyarrow.parquet.ParquetFile(source.stream if seekable else io.BytesIO(source.stream.read()))
        tag_names = _stored_tag_names(source, file.schema_arrow.metadata or {})
        for batch in file.iter_batches(batch_size=256, use_threads=False):
            for record in batch.to_pylist():
                source.line += 1
                for key in tag_names.keys() & record.keys():
                    record[key] = _named(record[key], tag_names[key])
                yield record
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise source.error(f"cannot be read as Parquet ({error}). Export it again.") from None


TAG_KEYS = ("ner_tags", "ner", "tags", "labels")


def _stored_tag_names(source: Input, metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    """The names of each tag column's integers, which Hugging Face's `datasets` stores in its files.

    `--tag-names` can rename the tags of one column. If it only has them in another order, it is meant for
    another file.
    """
    features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    keys = source.options.tag_columns or [key for key in TAG_KEYS if key in features][:1]
    stored = {}
    for key in keys if source.wants_entities else ():
        feature = features.get(key, {})
        while isinstance(feature, list) or "feature" in feature:
            feature = feature[0] if isinstance(feature, list) else feature["feature"]
        names, given = feature.get("names", []), source.options.tag_names
        if given and len(keys) == 1 and not set(names) <= set(given):
            source.note(f"files whose own tag names ({quote(','.join(names))}) gave way to --tag-names")
        elif names:
            stored[key] = names
    return stored


def _named(tags: Any, names: list[str]) -> Any:
    if isinstance(tags, list):
        return [_named(tag, names) for tag in tags]
    if isinstance(tags, int) and tags >= len(names):
        raise ValueError(f"tag {tags} has no name: the file stores {len(names)}")
    return names[tags] if isinstance(tags, int) and tags >= 0 else tags
