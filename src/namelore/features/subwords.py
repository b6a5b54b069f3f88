"""A vector for any word, seen in training or not: the sum of the pretrained vectors of its subword pieces.

The pieces are those of a SentencePiece unigram model (Kudo 2018), whose log-probabilities also tell how
common a word is. A word is read twice, in lower case and capitalised, so its vector is the same however the
text happens to be cased, and shows whether the word is more at home with a capital.
"""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from namelore.core.arrays import read_arrays
from namelore.core.folder import BUNDLED
from namelore.core.kernels import SEED, Array, Floats, Ints, find, kernel, mix, widen
from namelore.text.languages import FIRST_IDEOGRAPH, LAST_IDEOGRAPH

TABLE = BUNDLED / "subwords.lore"
WIDTH, LONGEST_PIECE = 128, 16
VECTOR_WIDTH = 2 * WIDTH + 4
"""Of a word's vector: its two readings, their log-probabilities and the inverse of their lengths."""
_LONGEST_WORD = 40
_WORD_START = 0x2581
_UNKNOWN_SCORE = -20.0
_STEP = 0.335
"""Between the 16 levels of a stored value, in standard deviations. It is the best for a normal one."""


class SubwordTable(NamedTuple):
    keys: Ints
    """Sorted hashes of the pieces."""
    buckets: Array
    scores: Floats
    """Each piece's log-probability."""
    rows: Array
    """(piece, WIDTH / 2): two values in each byte."""


@cache
def pretrained_table() -> SubwordTable:
    """The table that new models are trained with. Each saves a copy of its own."""
    return SubwordTable(**read_arrays(TABLE, "Install namelore again.")[1])


def pack_rows(vectors: Floats) -> Array:
    levels = np.clip(np.floor(vectors / vectors.std() / _STEP) + 8, 0, 15).astype(np.uint8)
    return np.asarray(levels[:, : WIDTH // 2] << 4 | levels[:, WIDTH // 2 :])


def subword_vectors(words: list[str], table: SubwordTable) -> Floats:
    """(word, VECTOR_WIDTH). A word is one token."""
    vectors: Floats = _vectors(*_readings(words), table)
    return vectors


def _readings(words: list[str]) -> tuple[Array, Ints]:
    """The code points of all words in lower case, title case and upper case, and where each word begins."""
    text = unicodedata.normalize("NFKC", "\n".join(words)).lower()
    spelt = f"\n{text}\n{text.title()}\n{text.upper()}\n".encode("utf-32-le", "surrogatepass")
    codes = np.frombuffer(spelt, np.uint32)
    return codes, np.flatnonzero(codes == ord("\n"))


@kernel
def _segment(codes: Array, before: int, end: int, table: SubwordTable, best: Floats, path: Ints) -> int:
    """Find the likeliest pieces of a word by Viterbi. Returns the word's length with its start mark.

    `before` is the line break before the word, which stands for that mark. For each position, `best` gets
    the log-probability up to there, and `path` the row and the start of the last piece.
    """
    is_unspaced = FIRST_IDEOGRAPH <= codes[before + 1] <= LAST_IDEOGRAPH
    start = before + 1 if is_unspaced else before
    length = min(end - start, _LONGEST_WORD)
    best[0] = 0
    for last in range(1, length + 1):
        best[last] = -np.inf
    for first in range(length):
        if best[first] + _UNKNOWN_SCORE > best[first + 1]:
            best[first + 1], path[first + 1, 0], path[first + 1, 1] = best[first] + _UNKNOWN_SCORE, -1, first
        key = SEED
        for last in range(first + 1, min(first + LONGEST_PIECE, length) + 1):
            code = widen(codes[start + last - 1])
            key = mix(key, _WORD_START if code == 10 else code)
            row = find(table.keys, table.buckets, key)
            if row >= 0 and best[first] + table.scores[row] > best[last]:
                best[last], path[last, 0], path[last, 1] = best[first] + table.scores[row], row, first
    return length


@kernel
def _sum_pieces(rows: Array, path: Ints, length: int, vector: Floats) -> int:
    """Fill `vector` with the sum of a path's pieces over the root of their number. Return that number."""
    half, pieces, position = WIDTH // 2, 0, length
    for column in range(WIDTH):
        vector[column] = 0
    for at in range(length, 0, -1):
        if at == position:
            position, pieces, row = path[at, 1], pieces + 1, rows[path[at, 0]]
            for column in range(half if path[at, 0] >= 0 else 0):
                vector[column] += np.float32(row[column] >> 4) - np.float32(7.5)
                vector[half + column] += np.float32(row[column] & 15) - np.float32(7.5)
    scale = np.float32(_STEP / np.sqrt(max(pieces, 1)))
    for column in range(WIDTH):
        vector[column] *= scale
    return max(pieces, 1)


@kernel
def _vectors(codes: Array, breaks: Ints, table: SubwordTable) -> Floats:
    count = (len(breaks) - 1) // 3
    vectors = np.empty((count, VECTOR_WIDTH), np.float32)
    best, path = np.empty(_LONGEST_WORD + 1, np.float32), np.empty((_LONGEST_WORD + 1, 2), np.int64)
    for word in range(count):
        may_be_acronym = breaks[word + 1] - breaks[word] <= 7
        for reading in range(3 if may_be_acronym else 2):
            at, slot = reading * count + word, min(reading, 1)
            length = _segment(codes, breaks[at], breaks[at + 1], table, best, path)
            score = (max(best[length], -45.0) + 15) / 10
            if reading < 2 or score > vectors[word, 2 * WIDTH + 1]:
                pieces = _sum_pieces(table.rows, path, length, vectors[word, slot * WIDTH :])
                vectors[word, 2 * WIDTH + slot], vectors[word, 2 * WIDTH + 2 + slot] = score, 2 / pieces
    return vectors
