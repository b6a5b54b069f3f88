from itertools import product

import numpy as np
import pytest

from namelore.models.papers.hypergraph.inference import Edges, best, edges_of, inside

LENGTH, LONGEST, LABELS = 3, 3, 2
FITS = (LENGTH - np.arange(LENGTH))[:, None] > np.arange(LONGEST)


def every_set_of_mentions():
    slots = np.argwhere(np.repeat(FITS[:, :, None], LABELS, 2))
    for chosen in product((False, True), repeat=len(slots)):
        mentions = np.zeros((LENGTH, LONGEST, LABELS), bool)
        mentions[tuple(slots.T)] = chosen
        yield mentions


def walk(mentions):
    """Follow the hyperpath node by node, and count each edge that it takes."""
    taken = Edges(np.zeros((LENGTH, 1, LABELS)), np.zeros(mentions.shape), np.zeros(mentions.shape))
    for start, label in product(range(LENGTH), range(LABELS)):
        widths = [width for width in range(LONGEST) if mentions[start, width, label]]
        taken.opening[start, 0, label] = bool(widths)
        for width in range(max(widths, default=-1) + 1):
            taken.closing[start, width, label] = width in widths
            taken.onward[start, width, label] = width < widths[-1]
    return taken


@pytest.fixture(scope="module")
def paths():
    """Each kind of edge as (path, start, width, label)."""
    return Edges(*map(np.array, zip(*map(walk, every_set_of_mentions()), strict=True)))


@pytest.mark.parametrize(("seed", "scale"), [(0, 0.5), (1, 1), (2, 2), (3, 3), (4, 200)])
def test_inside_marginals_and_best_path_equal_enumeration(paths, seed, scale):
    random = np.random.default_rng(seed)
    scores = Edges(*(random.normal(0, scale, edges.shape[1:]) for edges in paths))
    totals = sum((edges * score).sum((1, 2, 3)) for edges, score in zip(paths, scores, strict=True))
    log_partition = np.logaddexp.reduce(totals)

    logs, chances = inside(scores, FITS)
    assert logs.sum() == pytest.approx(log_partition)
    for found, edges in zip(chances, paths, strict=True):
        np.testing.assert_allclose(found, np.tensordot(np.exp(totals - log_partition), edges, 1), atol=1e-9)
    np.testing.assert_array_equal(best(scores, FITS), paths.closing[totals.argmax()])


def test_each_set_of_mentions_has_its_own_hyperpath(paths):
    for number, mentions in list(enumerate(every_set_of_mentions()))[::17]:
        for found, edges in zip(edges_of(mentions), paths, strict=True):
            np.testing.assert_array_equal(found, edges[number])


def test_padding_holds_no_mention():
    scores = Edges(np.full((2, 1, 1), 9.0), np.full((2, 2, 1), 9.0), np.full((2, 2, 1), 9.0))
    fits = np.zeros((2, 2), bool)
    logs, chances = inside(scores, fits)
    assert not logs.any() and not chances.closing.any() and not best(scores, fits).any()
