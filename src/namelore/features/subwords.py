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
from namelore.core.kernels import (
    SEED,
    Array,
    Floats,
    Ints,
    find_each,
    inner_kernel,
    kernel,
    mix,
    prefetch,
    widen,
)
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
_WORDS_AT_ONCE = 64
"""The table outgrows the processor's cache. Each step takes so many words, and prefetches for the next."""
_LOWER, _TITLE, _UPPER = range(3)
"""The readings of a word. Only a short one, which may be an acronym, has the last."""


class SubwordTable(NamedTuple):
    keys: Ints
    """Sorted hashes of the pieces."""
    buckets: Array
    scores: Floats
    """Each piece's log-probability."""
    rows: Array
    """(piece, WIDTH / 2): two values in each byte."""


class _Runs(NamedTuple):
    """Runs of a word's letters that may be pieces."""

    pieces: Ints
    """At first each run's key, and then its row in the table or -1."""
    starts: Ints
    ends: Ints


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


@inner_kernel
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


@inner_kernel
def _list_runs(letters: Ints, length: int, starts: int, bloom: Array, runs: _Runs, count: int) -> int:
    """Add to `count` runs those that pass the filter, from the last start to the first. Return their number.

    Only runs that begin in the first `starts` letters count. A single letter always does.
    """
    for first in range(starts - 1, -1, -1):
        key = SEED
        for last in range(first, min(first + LONGEST_PIECE, length)):
            key = mix(key, letters[last])
            runs.pieces[count], runs.starts[count], runs.ends[count] = key, first, last + 1
            count += (widen(bloom[key >> 3 & (len(bloom) - 1)]) >> widen(key & 7) | (last == first)) & 1
    return count


@inner_kernel
def _segment(runs: _Runs, low: int, high: int, scores: Floats, best: Floats, path: Ints) -> None:
    """Find the likeliest pieces of a word by Viterbi, from its end, with the runs from `low` to `high`.

    For each position where one starts, `best` gets the log-probability of the rest of the word, and `path`
    the run of its first piece. Later positions must have theirs already.
    """
    leader, leading = 0, np.float32(0)
    for run in range(low, high):
        start, end, piece = runs.starts[run], runs.ends[run], runs.pieces[run]
        is_letter = end == start + 1
        unknown = np.float32(_UNKNOWN_SCORE if is_letter else -np.inf)
        own = max(scores[piece], unknown) if piece >= 0 else unknown
        runs.pieces[run], score = piece if own > unknown else -1, own + best[end]
        leads = is_letter | (score > leading)
        leader, leading = run if leads else leader, score if leads else leading
        best[start], path[start] = leading, leader


@kernel
def _read_words(codes: Array, breaks: Ints, first: int, beyond: int, bloom: Array) -> tuple[Ints, _Runs]:
    """For a range of words: rows of (word from `first`, reading, length, end of its runs), and the runs."""
    readings, letters = np.empty((3 * (beyond - first), 4), np.int64), np.zeros(_LONGEST_WORD, np.int64)
    room = len(readings) * _LONGEST_WORD * LONGEST_PIECE
    runs = _Runs(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int64))
    count = listed = 0
    for word in range(first, beyond):
        length = -1
        for reading in range(1 + (_UPPER if breaks[word + 1] - breaks[word] <= 7 else _TITLE)):
            at = reading * (len(breaks) // 3) + word
            before, (length, changed) = length, _spell(codes, breaks[at], breaks[at + 1], letters)
            # Readings differ mostly in their first letter, and what follows it is segmented only once.
            listed = _list_runs(letters, length, changed if length == before else length, bloom, runs, listed)
            readings[count, 0], readings[count, 1] = word - first, reading
            readings[count, 2], readings[count, 3] = length, listed
            count += 1
    return readings[:count], runs


@kernel
def _choose_pieces(readings: Ints, runs: _Runs, table: SubwordTable, vectors: Floats) -> tuple[Ints, Ints]:
    """The pieces (word, 2, piece) of each word's two readings, and their numbers (word, 2).

    It fills in the last four columns of `vectors`. The second reading is the likelier of those with capitals.
    """
    keys, buckets, scores, rows = table
    find_each(keys, buckets, runs.pieces, readings[-1, 3])
    for run in range(readings[-1, 3]):
        prefetch(scores, runs.pieces[run])
    pieces, sizes = (
        np.empty((len(vectors), 2, _LONGEST_WORD), np.int64),
        np.empty((len(vectors), 2), np.int64),
    )
    best, path = np.empty(_LONGEST_WORD + 1, np.float32), np.empty(_LONGEST_WORD, np.int64)
    for at in range(len(readings)):
        word, reading, length = readings[at, 0], readings[at, 1], readings[at, 2]
        best[length], slot = 0, min(reading, _TITLE)
        _segment(runs, readings[at - 1, 3] if at else 0, readings[at, 3], scores, best, path)
        score = (max(best[0], -45.0) + 15) / 10
        if reading < _UPPER or score > vectors[word, 2 * WIDTH + slot]:
            size = position = 0
            while position < length:
                pieces[word, slot, size] = runs.pieces[path[position]]
                prefetch(rows, pieces[word, slot, size] * rows.shape[1])
                size, position = size + 1, runs.ends[path[position]]
            sizes[word, slot] = size
            vectors[word, 2 * WIDTH + slot], vectors[word, 2 * WIDTH + 2 + slot] = score, 2 / max(size, 1)
    return pieces, sizes


@inner_kernel
def _sum_pieces(rows: Array, pieces: Ints, sizes: Ints, vectors: Floats) -> None:
    """Fill in each reading: the sum of its pieces over the root of their number. An unknown one is -1."""
    half = WIDTH // 2
    for word in range(len(vectors)):
        for slot in range(2):
            vector, size = vectors[word, slot * WIDTH :], sizes[word, slot]
            for column in range(WIDTH):
                vector[column] = 0
            for row in pieces[word, slot, :size]:
                for column in range(half if row >= 0 else 0):
                    vector[column] += np.float32(rows[row, column] >> 4) - np.float32(7.5)
                    vector[half + column] += np.float32(rows[row, column] & 15) - np.float32(7.5)
            scale = np.float32(_STEP / np.sqrt(max(size, 1)))
            for column in range(WIDTH):
                vector[column] *= scale


@kernel
def _vectors(codes: Array, breaks: Ints, table: SubwordTable, bloom: Array) -> Floats:
    vectors = np.empty((len(breaks) // 3, VECTOR_WIDTH), np.float32)
    for first in range(0, len(vectors), _WORDS_AT_ONCE):
        own = vectors[first : first + _WORDS_AT_ONCE]
        readings, runs = _read_words(codes, breaks, first, first + len(own), bloom)
        pieces, sizes = _choose_pieces(readings, runs, table, own)
        _sum_pieces(table.rows, pieces, sizes, own)
    return vectors
