"""The ranker: a small network that scores a candidate, and the weights of the document's evidence.

A score is a log-odds against the string standing for no entry at all, which is how the ranker abstains.
"""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from namelore.core.arrays import read_arrays, write_arrays
from namelore.core.errors import NameloreError
from namelore.core.files import FilePath
from namelore.core.kernels import Array, Floats
from namelore.gazetteer.index import Index
from namelore.linking.candidates import WordLevels
from namelore.linking.evidence import EVIDENCE
from namelore.linking.similarity import FEATURES

BUNDLED_RANKER = Path(__file__).parents[1] / "pretrained" / "ranker.lore"
_WEIGHTS, _TABLES = ("hidden", "biases", "output", "evidence"), ("general", "ordinary")


@dataclass(frozen=True, eq=False)
class Ranker:
    hidden: Array
    """(feature, unit). The last unit is linear, and the others are rectified."""
    biases: Array
    output: Array
    evidence: Array
    general: WordLevels
    """How common each word is in names and text at large, by the hashes of `text/words.py`."""
    ordinary: WordLevels
    """How common each lower-case word is in text at large, by token key."""
    aliases: Index | None = None
    """The training data's mentions, under their IDs and weighted by their counts."""

    def units(self, features: Floats) -> Array:
        # In double precision, so that four decimals of a score do not depend on the rest of the batch.
        units: Array = features.astype(np.float64) @ self.hidden
        units += self.biases
        linear = units[:, -1].copy()
        np.maximum(units, 0, out=units)
        units[:, -1] = linear
        return units

    def scores(self, features: Floats) -> Array:
        parts = [self.units(features[at : at + 1024]) @ self.output for at in range(0, len(features), 1024)]
        return np.concatenate([np.empty(0), *parts])

    def with_aliases(self, aliases: Index | None) -> "Ranker":
        return replace(self, aliases=aliases)

    def save(self, path: FilePath) -> None:
        """All but the aliases, which are an index."""
        arrays = {name: getattr(self, name) for name in _WEIGHTS}
        for table in _TABLES:
            arrays |= {f"{table}.{name}": array for name, array in getattr(self, table)._asdict().items()}
        write_arrays(path, {}, arrays)


def ranker_of(arrays: dict[str, Array], path: FilePath, remedy: str) -> Ranker:
    """The ranker that a file's arrays describe. `path` and `remedy` are for errors."""
    try:
        general, ordinary = (
            WordLevels(*(arrays[f"{t}.{name}"] for name in WordLevels._fields)) for t in _TABLES
        )
        hidden, biases, output, evidence = (arrays[name] for name in _WEIGHTS)
    except KeyError as error:
        raise NameloreError(f"{path}: damaged ({error}). {remedy}") from error
    if (hidden.shape, evidence.shape) != ((FEATURES, len(output)), (EVIDENCE,)) or not all(
        len(table.buckets) > 1 and table.buckets.max() <= len(table.keys) == len(table.levels)
        for table in (general, ordinary)
    ):
        raise NameloreError(f"{path}: damaged (its parts do not fit together). {remedy}")
    return Ranker(hidden, biases, output, evidence, general, ordinary)


@cache
def bundled_ranker() -> Ranker:
    remedy = "Install namelore again."
    return ranker_of(read_arrays(BUNDLED_RANKER, remedy)[1], BUNDLED_RANKER, remedy)
