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
from namelore.core.kernels import SEED, Array, Floats, Ints, find_each, kernel, mix, prefetch, widen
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
_FILTER_BITS = 1 << 22
_PASSES_ALL = np.full(1, 255, np.uint8)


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


def piece_filter(table: SubwordTable) -> Array:
    """A Bloom filter of the pieces, with one hash. It saves most look-ups of runs that are no piece."""
    bits = np.zeros(_FILTER_BITS, np.bool_)
    bits[table.keys & (_FILTER_BITS - 1)] = True
    return np.packbits(bits, bitorder="little")


def subword_vectors(words: list[str], table: SubwordTable, bloom: Array = _PASSES_ALL) -> Floats:
    """(word, VECTOR_WIDTH). A word is one token. The table's `piece_filter`, as `bloom`, adds only speed."""
    vectors: Floats = _vectors(*_readings(words), table, bloom)
    return vectors


def _readings(words: list[str]) -> tuple[Array, Ints]:
    """The code points of all words in lower case, title case and upper case, and where each word begins."""
    text = unicodedata.normalize("NFKC", "\n".join(words)).lower()
    spelt = f"\n{text}\n{text.title()}\n{text.upper()}\n".encode("utf-32-le", "surrogatepass")
    codes = np.frombuffer(spelt, np.uint32)
    return codes, np.flatnonzero(codes == ord("\n"))


@kernel
def _spell(codes: Array, before: int, end: int, letters: Ints) -> tuple[int, int]:
    """Overwrite `letters` with a word and its start mark. Return their number, and where the changes end.

    `before` is the line break before the word, which stands for that mark.
    """
    is_unspaced = FIRST_IDEOGRAPH <= codes[before + 1] <= LAST_IDEOGRAPH
    start = before + 1 if is_unspaced else before
    length, changed = min(end - start, _LONGEST_WORD), 0
    for at in range(length):
        letter = _WORD_START if codes[start + at] == 10 else widen(codes[start + at])
        letters[at], changed = letter, changed if letters[at] == letter else at + 1
    return length, changed


@kernel
def _list_runs(letters: Ints, length: int, starts: int, bloom: Array, keys: Ints, spans: Ints) -> int:
    """Note the key and the span of each run that passes the filter, and return their number.

    Only runs that begin in the first `starts` letters count. They are in order of start and end.
    """
    count = 0
    for first in range(starts):
        key = SEED
        for last in range(first, min(first + LONGEST_PIECE, length)):
            key = mix(key, letters[last])
            keys[count], spans[count, 0], spans[count, 1] = key, first, last + 1
            count += widen(bloom[key >> 3 & (len(bloom) - 1)]) >> widen(key & 7) & 1
    return count


@kernel
def _segment(pieces: Ints, length: int, scores: Floats, best: Floats, path: Ints) -> None:
    """Find the likeliest pieces of a word by Viterbi.

    `pieces` has a row for each start: the number of its pieces, and then the end and the table row of each.
    For each position, `best` gets the log-probability up to there, and `path` the row and the start of the
    last piece.
    """
    best[0] = 0
    for last in range(1, length + 1):
        best[last] = -np.inf
    for first in range(length):
        if best[first] + _UNKNOWN_SCORE > best[first + 1]:
            best[first + 1], path[first + 1, 0], path[first + 1, 1] = best[first] + _UNKNOWN_SCORE, -1, first
        for piece in range(pieces[first, 0]):
            last, row = pieces[first, 2 * piece + 1], pieces[first, 2 * piece + 2]
            if best[first] + scores[row] > best[last]:
                best[last], path[last, 0], path[last, 1] = best[first] + scores[row], row, first


@kernel
def _note_pieces(found: Ints, spans: Ints, count: int, starts: int, scores: Floats, pieces: Ints) -> None:
    """Rewrite the first `starts` rows of `pieces`, for `_segment`, from the runs' table rows or -1."""
    for first in range(starts):
        pieces[first, 0] = 0
    for run in range(count):
        prefetch(scores, found[run])
        first, column = spans[run, 0], 2 * pieces[spans[run, 0], 0] + 1
        pieces[first, column], pieces[first, column + 1] = spans[run, 1], found[run]
        pieces[first, 0] += found[run] >= 0


@kernel
def _sum_pieces(rows: Array, path: Ints, length: int, vector: Floats) -> int:
    """Fill `vector` with the sum of a path's pieces over the root of their number. Return that number."""
    half, pieces, position = WIDTH // 2, 0, length
    for at in range(1, length + 1):
        prefetch(rows, path[at, 0] * half)
    for column in range(WIDTH):
        vector[column] = 0
    for at in range(length, 0, -1):
        if at == position:
            row, position, pieces = path[at, 0], path[at, 1], pieces + 1
            for column in range(half if row >= 0 else 0):
                vector[column] += np.float32(rows[row, column] >> 4) - np.float32(7.5)
                vector[half + column] += np.float32(rows[row, column] & 15) - np.float32(7.5)
    scale = np.float32(_STEP / np.sqrt(max(pieces, 1)))
    for column in range(WIDTH):
        vector[column] *= scale
    return max(pieces, 1)


@kernel
def _vectors(codes: Array, breaks: Ints, table: SubwordTable, bloom: Array) -> Floats:
    (keys, buckets, scores, rows), count = table, (len(breaks) - 1) // 3
    vectors = np.empty((count, VECTOR_WIDTH), np.float32)
    best, path = np.empty(_LONGEST_WORD + 1, np.float32), np.empty((_LONGEST_WORD + 1, 2), np.int64)
    letters, runs = np.zeros(_LONGEST_WORD, np.int64), np.empty(_LONGEST_WORD * LONGEST_PIECE, np.int64)
    spans, length = np.empty((len(runs), 2), np.int64), 0
    lattice = np.empty((_LONGEST_WORD, 2 * LONGEST_PIECE + 1), np.int64)
    for word in range(count):
        may_be_acronym = breaks[word + 1] - breaks[word] <= 7
        for reading in range(3 if may_be_acronym else 2):
            at, slot = reading * count + word, min(reading, 1)
            before, (length, changed) = length, _spell(codes, breaks[at], breaks[at + 1], letters)
            # Readings differ mostly in their first letter, and the runs after it need no second look-up.
            starts = changed if length == before else length
            listed = _list_runs(letters, length, starts, bloom, runs, spans)
            find_each(keys, buckets, runs, listed)
            _note_pieces(runs, spans, listed, starts, scores, lattice)
            _segment(lattice, length, scores, best, path)
            score = (max(best[length], -45.0) + 15) / 10
            if reading < 2 or score > vectors[word, 2 * WIDTH + 1]:
                pieces = _sum_pieces(rows, path, length, vectors[word, slot * WIDTH :])
                vectors[word, 2 * WIDTH + slot], vectors[word, 2 * WIDTH + 2 + slot] = score, 2 / pieces
    return vectors
