"""Pretrained word vectors, from a word2vec or GloVe text file."""

import logging
from itertools import islice
from typing import NamedTuple

import numpy as np

from namelore.core.errors import NameloreError
from namelore.core.kernels import Floats, Ints
from namelore.formats.notes import Notes
from namelore.formats.options import DEFAULTS
from namelore.formats.source import open_source
from namelore.runtime.staged.vocabulary import rows_of
from namelore.text.tokens import tokenise

log = logging.getLogger(__name__)

MOST_OTHER_WORDS = 200_000
"""Beside the training text's words, a model keeps the file's first words, which are its commonest."""
_AT_ONCE = 20_000
_REMEDY = "Give a word2vec or GloVe file in text form: on each line a word and then its numbers."


class Vectors(NamedTuple):
    keys: Ints
    """Sorted."""
    values: Floats


def read_vectors(path: str, needed: Ints) -> Vectors:
    """The vectors of single tokens. Of words that fold to one key, the first counts. `needed` is sorted."""
    keys, values, width, seen = [], [], 0, 0
    with Notes(path) as notes, open_source(path, DEFAULTS, notes) as source:
        lines = ((number, line.rstrip()) for number, line in enumerate(source.lines(), 1) if line.strip())
        while chunk := list(islice(lines, _AT_ONCE)):
            if not width:
                fields = chunk[0][1].split()
                is_header = len(fields) == 2 and all(
                    field.isdecimal() and len(field) < 18 for field in fields
                )
                width, chunk = int(fields[1]) if is_header else len(fields) - 1, chunk[is_header:]
            rows = [line.rsplit(None, width) for _, line in chunk]
            tokens = tokenise([row[0] for row in rows])
            single = np.flatnonzero(np.diff(tokens.text_firsts) == 1)
            found = tokens.keys[tokens.text_firsts[single]]
            kept = (seen + single < MOST_OTHER_WORDS) | (rows_of(needed, found) > 0)
            keys.append(found[kept])
            values += [
                _numbers(rows[at][1:], width, f"{path}:{chunk[at][0]}") for at in single[kept].tolist()
            ]
            seen += len(chunk)
    if not values:
        raise NameloreError(f"{path}: holds no word vectors. {_REMEDY}")
    distinct, firsts = np.unique(np.concatenate(keys), return_index=True)
    share = np.mean(rows_of(distinct, needed) > 0)
    log.info("%s: %s vectors, for %.0f%% of the training words", path, f"{len(distinct):,}", 100 * share)
    return Vectors(distinct, np.array(values)[firsts])


def _numbers(fields: list[str], width: int, place: str) -> Floats:
    try:
        numbers = np.array(fields, np.float32)
    except ValueError as error:
        raise NameloreError(f"{place}: {error}. {_REMEDY}") from error
    if not 0 < len(numbers) == width or not np.isfinite(numbers).all():
        raise NameloreError(f"{place}: not a word and {width or 'some'} finite numbers. {_REMEDY}")
    return numbers
