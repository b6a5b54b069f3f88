"""A list's other columns, such as a country or a parent, as the hashes that linking compares with a text."""

import re
from collections.abc import Sequence

import numpy as np

from namelore.core.kernels import SEED, Array, Ints, Key, kernel, mix
from namelore.text import loose as ls
from namelore.text.loose import LooseTokens, joined, loosen
from namelore.text.tokens import tokenise

MOST_VALUES = 12
"""For a row. A cell such as "Austin, Texas" has two."""
_USELESS = re.compile(
    r"-?\d*[.,]\d+|\d|\d+[-/]\d+[-/]\d+.*|.{61,}|\S+@\S+|\w+://.*|(?i:true|false|yes|no)", re.DOTALL
)
"""Measurements, flags, dates, descriptions and addresses of mail or pages."""


@kernel
def value_key(loose_hash: Key) -> Key:
    """31 bits, of which 0 is kept for no value."""
    return (mix(SEED, loose_hash) >> 8 & 0x7FFFFFFF) | 1


@kernel
def _keys(firsts: Ints, loose: LooseTokens) -> Ints:
    keys = np.zeros(len(firsts) - 1, np.int64)
    for text in range(len(keys)):
        value = np.int64(0)
        for token in range(firsts[text], firsts[text + 1]):
            if not loose.roles[token] & ls.NO_WORD:
                value = joined(value, loose.hashes[token], loose.powers[token])
        keys[text] = value_key(value) if value else 0
    return keys


def value_keys(values: Sequence[str]) -> Ints:
    tokens = tokenise(values)
    return _keys(tokens.text_firsts, loosen(tokens))


def hash_context(columns: Sequence[Sequence[str]], rows: int) -> Array:
    """(row, 2 for each column): the last part of each cell, and the first if it has several."""
    hashed = np.zeros((rows, 2 * len(columns)), np.uint32)
    for at, cells in enumerate(columns):
        numbers = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
        parts = [[""] if _USELESS.fullmatch(cell) else re.split("[,;|]", cell) for cell in numbers]
        values = [value for own in parts for value in (own[-1], own[0] if len(own) > 1 else "")]
        if any(values):
            which = np.fromiter(map(numbers.__getitem__, cells), np.int64, rows)
            hashed[:, 2 * at : 2 * at + 2] = value_keys(values).reshape(-1, 2)[which]
    return hashed


def join_context(parts: list[Array]) -> Array:
    """The rows of several chunks, without the columns that are empty throughout."""
    used = np.zeros(max((part.shape[1] for part in parts), default=0), np.bool_)
    for part in parts:
        used[: part.shape[1]] |= part.any(0)
    kept = np.flatnonzero(used)[:MOST_VALUES]
    whole, at = np.zeros((sum(map(len, parts)), len(kept)), np.uint32), 0
    for part in parts:
        own = kept[kept < part.shape[1]]
        whole[at : at + len(part), : len(own)] = part[:, own]
        at += len(part)
    return whole
