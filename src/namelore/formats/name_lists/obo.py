"""OBO ontologies: each live term's name and exact synonyms, under its ID."""

import re
from collections.abc import Iterator
from itertools import chain

from namelore.formats.inputs.source import Input
from namelore.formats.name_lists.names import NameRow

_ESCAPES = {"n": "\n", "t": "\t", "W": " "}
_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*)"\s*(\w*)')
_VALUE = re.compile(r"(?:[^!\\]|\\.)*")
_MODIFIER = re.compile(r"\s\{[^{}=]*=[^{}]*\}\s*$")


def recognises(source: Input) -> bool:
    return source.suffix == ".obo" or source.head(1).startswith("format-version:")


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)


def _plain(value: str) -> str:
    """A value without its comment and trailing modifier."""
    return _unescape(_MODIFIER.sub("", _VALUE.findall(value)[0])).strip()


def _pairs(source: Input) -> Iterator[tuple[str, str]]:
    """Each line's tag and value. A backslash continues a line."""
    begun = ""
    for line in source.tracked_lines():
        if (len(line) - len(line.rstrip("\\"))) % 2:
            begun += line[:-1]
        else:
            tag, _, value = (begun + line).partition(":")
            begun = ""
            yield tag.strip(), value.strip()


def entries(source: Input) -> Iterator[NameRow]:
    source.notes.took("name", "name")
    source.notes.took("ID", "id")
    source.notes.took("aliases", "EXACT synonyms")
    source.notes.took("left", "other tags")
    stanza, id_, is_obsolete = "", "", False
    names: list[tuple[int, str]] = []
    for tag, value in chain(_pairs(source), [("[End]", "")]):
        if tag.startswith("["):
            if not is_obsolete:
                yield from (NameRow(line, name, id=id_) for line, name in names)
            stanza, id_, is_obsolete, names = tag, "", False, []
            source.note("stanzas that are not terms skipped", tag in ("[Typedef]", "[Instance]"))
        elif stanza != "[Term]":
            continue
        elif tag == "id":
            id_ = _plain(value)
        elif tag == "name":
            names.append((source.line, _plain(value)))
        elif tag == "is_obsolete":
            is_obsolete = _plain(value) == "true"
            source.note("obsolete terms skipped", is_obsolete)
        elif tag == "synonym" or tag.endswith("_synonym"):
            if not (synonym := _SYNONYM.match(value)):
                source.reject("the synonym is not in quotes")
            elif synonym[2] == "EXACT" or tag == "exact_synonym":
                names.append((source.line, _unescape(synonym[1])))
            else:
                source.note("synonyms skipped because they are not EXACT")
