"""Tags such as B-PER, in any of the usual schemes, and the token ranges that they mark."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

from namelore.formats.inputs.source import Input, Malformed, quote

TokenSpan: TypeAlias = tuple[int, int, str]
"""First token, the token after the last, and label."""

UNTYPED = "ENTITY"
"""The label of tags that have none, as in `O B I`."""
OUTSIDE = frozenset({"O", "o", "_", "-"})
_MOST_LAYERS = 100
_PREFIXED = re.compile(r"([BIESLUM])(?:[-_](\S.*))?|([bieslu])[-_](\S.*)")
_SUFFIXED = re.compile(r"(\w+)-([BIES])")
_NO_LABEL = re.compile(r"(?:-\d+)?")  # Datasets use negative numbers for tags that are unknown.
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}

_Part: TypeAlias = tuple[str, str] | None
"""A role (B, I, E, S, or "" for a bare label) and a label, or None outside any entity."""


@lru_cache(4096)
def _parse_part(tag: str) -> _Part:
    tag = tag.strip()
    if tag in OUTSIDE:
        return None
    if match := _PREFIXED.fullmatch(tag):
        return _ROLES[(match[1] or match[3]).upper()], match[2] or match[4] or UNTYPED
    if match := _SUFFIXED.fullmatch(tag):
        return match[2], match[1]
    return "", tag


@lru_cache(4096)
def is_marked(tag: str) -> bool:
    """Whether a string is a tag with a role, such as B-PER, or several joined by `|`."""
    parts = [part for part in map(_parse_part, tag.split("|")) if part]
    return bool(parts) and all(role for role, _ in parts)


class TagReader:
    """Reads one file's tags: IO, IOB1, IOB2, BIOES or BILOU, with nested layers joined by `|`.

    Reading is lenient, as in conlleval: an I- after O or after another label opens an entity. Bare labels
    (`PER PER O`) are accepted unless the file has shown tags with roles.
    """

    def __init__(self, source: Input, has_roles: bool = False) -> None:
        self._source = source
        self._has_roles = has_roles
        self.known: dict[str, tuple[_Part, ...]] = {"O": (None,)}
        self._depth = 1

    def learn(self, tag: str) -> tuple[_Part, ...]:
        """Check a tag that is not yet in `known`."""
        is_number = tag.isdecimal() and (self._source.options.tag_names or not self._has_roles)
        name = self._name(tag) if is_number else tag
        marked = is_marked(name)
        parts = tuple(map(_parse_part, name.split("|")))
        if len(parts) > _MOST_LAYERS:
            raise Malformed(f"a tag has {len(parts):,} layers joined by |, over the limit of {_MOST_LAYERS}")
        is_odd = any(part and _NO_LABEL.fullmatch(part[1]) for part in parts)
        if not name or is_odd or (self._has_roles and not marked and any(parts)):
            raise Malformed(f"{quote(tag)} is not a tag like O, B-PER or I-PER")
        self._has_roles |= marked
        self.known[tag] = parts
        self._depth = max(self._depth, len(parts))
        return parts

    def _name(self, number: str) -> str:
        names = self._source.options.tag_names
        if not names:
            raise self._source.error(
                "the tags are integers, and the file does not say what they stand for. "
                "List their names in order, as in --tag-names O,B-PER,I-PER."
            )
        if len(number) > 18 or int(number) >= len(names):
            raise self._source.error(
                f"tag {number[:20]} has no name: --tag-names gives {len(names)}. List them all."
            )
        return names[int(number)]

    def spans(self, tags: Sequence[str]) -> list[TokenSpan]:
        """The entities of one sentence."""
        marked = [(at, self.known.get(tag) or self.learn(tag)) for at, tag in enumerate(tags) if tag != "O"]
        return [span for layer in range(self._depth) for span in self._layer(marked, layer)] if marked else []

    def _layer(self, marked: list[tuple[int, tuple[_Part, ...]]], layer: int) -> list[TokenSpan]:
        spans: list[TokenSpan] = []
        open_at = -1
        for at, parts in marked:
            if layer >= len(parts) or not (part := parts[layer]):
                continue
            role, label = part
            if at == open_at and role not in ("B", "S") and label == spans[-1][2]:
                spans[-1] = spans[-1][0], at + 1, label
            else:
                spans.append((at, at + 1, label))
                if role in ("I", "E"):
                    self._source.note("entities read leniently, as in IOB1, because no B- tag opens them")
            open_at = -1 if role in ("E", "S") else at + 1
        return spans
