"""spaCy's entity ruler patterns, as far as they are literal names."""

import re
from collections.abc import Iterator

from namelore.formats.inputs.records import is_json, read_records
from namelore.formats.inputs.rows import cell_text
from namelore.formats.inputs.source import Input
from namelore.formats.name_lists.names import NameRow

_LITERAL = ("TEXT", "ORTH", "LOWER")


def recognises(source: Input) -> bool:
    return is_json(source) and bool(re.match(r'[^}]*?"pattern"\s*:', source.head()))


def _word(token: object) -> str | None:
    if isinstance(token, dict) and len(token) == 1:
        [(key, value)] = token.items()
        if key.upper() in _LITERAL and isinstance(value, str):
            return value
    return None


def entries(source: Input) -> Iterator[NameRow]:
    """Tokens are joined by a space, which matching does not mind."""
    source.notes.took("name", "'pattern'")
    source.notes.took("ID", "any 'id'")
    for record in read_records(source):
        pattern = record.get("pattern")
        if not isinstance(pattern, str | list):
            source.reject('the record has no "pattern"')
            continue
        words = [pattern] if isinstance(pattern, str) else list(map(_word, pattern))
        if None in words:
            source.note("patterns skipped because they are not literal names (LEMMA, REGEX, OP and the like)")
        else:
            name = " ".join(filter(None, words))
            yield NameRow(source.line, name, cell_text(record.get("label")), cell_text(record.get("id")))
