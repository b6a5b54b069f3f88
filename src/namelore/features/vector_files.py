"""Pretrained word vectors, from a word2vec or GloVe text file."""

import logging
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from namelore.core.errors import NameloreError
from namelore.core.kernels import Floats, Ints, key_table
from namelore.features.vectors import WordVectors
from namelore.formats.inputs.notes import Notes
from namelore.formats.inputs.source import Input, open_source
from namelore.formats.options import DEFAULTS
from namelore.text.tokens import tokenise

log = logging.getLogger(__name__)

MOST_OTHER_WORDS = 200_000
"""Beside the training text's words, a model keeps the file's first words, which are its commonest."""
_AT_ONCE = 20_000
_ENDS_IN_NUMBER = re.compile(r"\s[-+]?(?:[0-9]*\.)?[0-9]+(?:[eE][-+]?[0-9]+)?\Z")
_REMEDY = "Give a word2vec or GloVe file in text form: on each line a word and then its numbers."


def read_vectors(path: str, needed: Ints) -> WordVectors:
    """The vectors of single tokens. Of words that fold to one key, the first counts. `needed` is sorted."""
    keys, values, width, seen, announced = [], [], 0, 0, 0
    with Notes(path) as notes, open_source(path, DEFAULTS, notes) as source:
        lines = _filled_lines(source)
        while chunk := list(islice(lines, _AT_ONCE)):
            if not width:
                fields = chunk[0][1].split()
                is_header = len(fields) == 2 and all(
                    field.isdecimal() and len(field) < 18 for field in fields
                )
                announced = int(fields[0]) if is_header else 0
                width, chunk = int(fields[1]) if is_header else len(fields) - 1, chunk[is_header:]
            rows = [line.rsplit(None, width) for _, line in chunk]
            words = [row[0] for row in rows]
            _check_width(words, [number for number, _ in chunk], width, source)
            tokens = tokenise(words)
            single = np.flatnonzero(np.diff(tokens.text_firsts) == 1)
            found = tokens.keys[tokens.text_firsts[single]]
            kept = (seen + single < MOST_OTHER_WORDS) | (np.isin(found, needed))
            keys.append(found[kept])
            values += [
                _numbers(rows[at][1:], width, f"{path}:{chunk[at][0]}") for at in single[kept].tolist()
            ]
            seen += len(chunk)
    if not values:
        raise NameloreError(f"{path}: holds no word vectors. {_REMEDY}")
    if seen < announced:  # No error, since people keep only the first lines of a large file on purpose.
        log.warning("%s: is cut short, at %s of its %s words.", path, f"{seen:,}", f"{announced:,}")
    distinct, firsts = np.unique(np.concatenate(keys), return_index=True)
    share = np.mean(np.isin(needed, distinct))
    log.info("%s: %s vectors, for %.0f%% of the training words", path, f"{len(distinct):,}", 100 * share)
    return WordVectors(*key_table(distinct), np.array(values)[firsts])


def _filled_lines(source: Input) -> Iterator[tuple[int, str]]:
    source.on_bad_bytes = "surrogateescape"  # The usual error advises --encoding, which does not apply here.
    for number, line in source.numbered_lines():
        try:
            line.encode()
        except UnicodeEncodeError:
            raise NameloreError(
                f"{source.path}:{number}: these bytes are not UTF-8. If the file is text, save it as UTF-8. "
                "If it is binary, as .bin files are, give its text form (.vec or .txt) instead."
            ) from None
        if line := line.rstrip():
            yield number, line


def _check_width(words: list[str], lines: list[int], width: int, source: Input) -> None:
    """A surplus number is left on the word. A few such words are phrases, and many mean a wrong width."""
    wide = [line for word, line in zip(words, lines, strict=True) if _ENDS_IN_NUMBER.search(word)]
    if wide and 2 * len(wide) >= len(words) > 1:
        raise NameloreError(
            f"{source.path}:{wide[0]}: has more numbers than the {width} that the first line calls for. "
            "Mend or delete the first line."
        )
    for line in wide:
        source.notes.add(f"lines with more than {width} numbers skipped", f"{source.path}:{line}")


def _numbers(fields: list[str], width: int, place: str) -> Floats:
    try:
        numbers = np.array(fields, np.float32)
    except ValueError as error:
        raise NameloreError(f"{place}: {error}. {_REMEDY}") from error
    if not 0 < len(numbers) == width or not np.isfinite(numbers).all():
        raise NameloreError(f"{place}: not a word and {width or 'some'} finite numbers. {_REMEDY}")
    return numbers
