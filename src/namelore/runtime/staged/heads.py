"""From a network's scores for a sheet to spans of cells, each with the chance of each label.

A head also scores the `asked` spans: rows of (start, end) in order of start, within a row and the span limit.
"""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import numpy as np

from namelore.core.kernels import Flags, Floats, Ints, offsets_of
from namelore.decode import chain, hypergraph
from namelore.runtime.model import Candidates
from namelore.runtime.staged.reading import Feed, Run
from namelore.runtime.staged.sheets import Sheet

Head: TypeAlias = Callable[[Run, Feed, Sheet, Ints], Candidates]

_FLOOR = 0.005
bio_chain = cache(chain.bio_chain)


def regions(run: Run, feed: Feed, sheet: Sheet, asked: Ints) -> Candidates:
    """Every span that has any real chance."""
    chances = np.exp(run("network", feed)["logs"][:, :, :-1])
    return _from_grid(chances, ((chances.max(2) >= _FLOOR) & sheet.fits(chances.shape[1]))[:, :, None], asked)


def hyperpath(run: Run, feed: Feed, sheet: Sheet, asked: Ints) -> Candidates:
    """The mentions of the best hyperpath, with their exact marginals."""
    output = run("network", feed)
    scores = hypergraph.Edges(*(output[name] for name in hypergraph.Edges._fields))
    fits = sheet.fits(scores.closing.shape[1])
    return _from_grid(hypergraph.inside(scores, fits)[1].closing, hypergraph.best(scores, fits), asked)


def tag_path(run: Run, feed: Feed, sheet: Sheet, asked: Ints) -> Candidates:
    """The mentions of the Viterbi path, with their exact marginals."""
    output, cells = run("network", feed), sheet.cells()
    scores = output["emissions"][cells]
    lattice = bio_chain(scores.shape[1] // 2), scores, output["transitions"], offsets_of(sheet.lengths)
    found = chain.spans_of(chain.viterbi(*lattice))
    both = np.r_[np.c_[found.starts, found.ends], cells.searchsorted(asked)]
    wanted, places = np.unique(both, return_inverse=True, axis=0)
    spans, chances = chain.span_marginals(*lattice, np.inf, wanted)
    chosen = np.zeros(chances.shape, np.bool_)
    chosen[places[: len(found.labels)], found.labels] = chosen[places[len(found.labels) :]] = True
    return Candidates(np.c_[cells[spans[:, 0]], cells[spans[:, 1] - 1] + 1], chances * chosen)


def _from_grid(chances: Floats, chosen: Flags, asked: Ints) -> Candidates:
    """Both grids are (cell, width - 1, label). An asked span keeps the chance of every label."""
    chosen[asked[:, 0], asked[:, 1] - asked[:, 0] - 1] = True
    starts, widths = np.nonzero(chosen.any(2))
    return Candidates(
        np.c_[starts, starts + widths + 1], np.minimum(chances[starts, widths], chosen[starts, widths])
    )
