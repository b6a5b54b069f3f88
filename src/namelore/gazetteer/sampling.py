"""A sample of the names under a label, in a time that hardly depends on how many there are.

It is the names with the lowest hashes, which an index holds first. So it depends only on which names count,
not on the lists and edits that they came in, and those hashes also tell how many names there are
(Bar-Yossef et al. 2002).
"""

from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Flags, Ints, offsets_of
from namelore.gazetteer.snapshot import Segment, Snapshot


class Sample(NamedTuple):
    names: tuple[str, ...]
    size: float
    """Of all the distinct names: exact if the sample has them all, and otherwise an estimate."""


def sample_names(snapshot: Snapshot, is_wanted: Flags, count: int) -> Sample:
    """Up to `count` distinct names of the sources that are wanted."""
    bounds = offsets_of([len(index.sources) for index, _ in snapshot.segments])
    found: dict[int, str] = {}
    for segment, own in zip(snapshot.segments, np.split(is_wanted, bounds[1:]), strict=False):
        if own.any():
            places, index = _first_places(segment, snapshot.version, own, count), segment.names
            names = index.names(index.search.rows[places].astype(np.int64))
            found = dict(zip(index.search.keys[places].tolist(), names, strict=True)) | found
    keys = sorted(found)[:count]
    size = len(keys) if len(keys) < count else max(count, (count - 1) * 2**64 / (keys[-1] + 2**63 + 1))
    return Sample(tuple(map(found.__getitem__, keys)), size)


def _first_places(segment: Segment, version: int, is_wanted: Flags, count: int) -> Ints:
    search, length = segment.names.search, 4 * count
    while True:
        places = np.flatnonzero(is_wanted[search.sources[:length]])
        removals = segment.removals[search.rows[places]]
        places = places[(removals == 0) | (removals > version)]
        places = places[np.unique(search.keys[places], return_index=True)[1]]
        if len(places) >= count or length >= len(search.keys):
            return np.asarray(places[:count])
        length *= 8
