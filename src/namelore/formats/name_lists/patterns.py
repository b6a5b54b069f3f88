"""spaCy's entity ruler patterns: literal ones as names, and those with REGEX as regular expressions."""

import re
from collections.abc import Iterator

from namelore.formats.inputs.records import is_json, read_records
from namelore.formats.inputs.rows import cell_text
from namelore.formats.inputs.source import Input
from namelore.formats.name_lists.names import NameRow

_LITERAL = ("TEXT", "ORTH", "LOWER")
_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\(\?.|.", re.DOTALL)
"""Of a regular expression: an escape, a set, the opening of a special group, or a character."""
_LOOKS_OUTSIDE = re.compile(r"\(\?[^:]|\[\^|(?<!\\)\\[WD1-9]")
"""Pieces that would mean something else in running text than in one token."""
_NO_WORD_BEFORE, _NO_WORD_AFTER = r"(?<!\w)", r"(?!\w)"
_IN_TOKEN = r"(?:\w|[^\w\s](?=\w))"
_IN_TEXT = {
    **dict.fromkeys(("^", r"\A"), _NO_WORD_BEFORE),
    **dict.fromkeys(("$", r"\Z"), _NO_WORD_AFTER),
    **dict.fromkeys((".", r"\S"), _IN_TOKEN),
}
_REPEAT = re.compile(r"[?*+]?|\{\d*,?\d+\}|\{\d+,\}")


def recognises(source: Input) -> bool:
    return is_json(source) and bool(re.match(r'[^}]*?"pattern"\s*:', source.head()))


def _word(token: object) -> str | None:
    if isinstance(token, dict) and len(token) == 1:
        [(key, value)] = token.items()
        if key.upper() in _LITERAL and isinstance(value, str):
            return value
    return None


def _searched(expression: str) -> str | None:
    """For running text, what finds the tokens in which spaCy's search for this expression would succeed."""
    try:
        re.compile(expression)
    except re.error:
        return None
    pieces = _PIECE.findall(expression.removeprefix("(?i)"))
    if any(map(_LOOKS_OUTSIDE.search, pieces)):
        return None
    flag = "i" if expression.startswith("(?i)") else ""
    return rf"\w*?(?{flag}:{''.join(_IN_TEXT.get(piece, piece) for piece in pieces)})\w*"


def _token_regex(token: object) -> str | None:
    """One token of a pattern, with the white space before it."""
    tests = {key.upper(): value for key, value in token.items()} if isinstance(token, dict) else {}
    repeat = tests.pop("OP", "")
    if len(tests) != 1 or not _REPEAT.fullmatch(str(repeat)):
        return None
    [(key, value)] = tests.items()
    body = r"\d+" if (key, value) == ("IS_DIGIT", True) else None
    if key in _LITERAL and isinstance(value, str):
        body = re.escape(value)
    elif key in _LITERAL and isinstance(value, dict) and [name.upper() for name in value] == ["REGEX"]:
        body = _searched(str(*value.values()))
    edge = r"(?!(?<=\w)\w)"
    return body and f"(?: ?{edge}(?{'i' if key == 'LOWER' else ''}:{body}){edge}){repeat}"


def _regex(pattern: object) -> str | None:
    """A pattern that uses REGEX, as a regular expression for running text, if there is such a one."""
    if not isinstance(pattern, list) or "'REGEX':" not in str(pattern).upper():
        return None
    tokens = list(map(_token_regex, pattern))
    return None if None in tokens else "".join(map(str, tokens))


def regexes(source: Input) -> Iterator[tuple[str, str]]:
    """The label and the regular expression of each pattern that `entries` leaves to be matched that way."""
    for record in read_records(source):
        if expression := _regex(record.get("pattern")):
            yield cell_text(record.get("label")).strip(), expression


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
        if None not in words:
            name = " ".join(filter(None, words))
            yield NameRow(source.line, name, cell_text(record.get("label")), cell_text(record.get("id")))
        elif _regex(pattern):
            source.note("REGEX patterns, which count only when tagging, give no ID, and are never saved")
        else:
            source.note(
                "patterns skipped because they are not literal names or plain REGEX (LEMMA and the like)"
            )
