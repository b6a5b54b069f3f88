from itertools import pairwise, product

import numpy as np
import pytest

from namelore.decode import chain as chains

LABELS, TAGS = 2, 5
BOUNDS = np.array([0, 1, 1, 6, 9])
NOTHING = np.empty((0, 2), np.int64)


@pytest.fixture(params=[(1, 0), (1, 1), (2, 2), (2, 3)])
def problem(request):
    order, seed = request.param
    random, chain = np.random.default_rng(seed), chains.bio_chain(LABELS, order)
    scores = random.normal(0, 1.5, (BOUNDS[-1], TAGS)).astype(np.float32)
    return chain, scores, random.normal(0, 1, len(chain.grams)), BOUNDS


def paths(chain, scores, weights):
    """Every valid path of one sentence, with its transitions and its score."""
    order = chain.grams.shape[1] - 1
    number = {tuple(gram): at for at, gram in enumerate(chain.grams.tolist())}
    for path in product(range(TAGS), repeat=len(scores)):
        padded = (0,) * order + path
        if all(tag in (0, 1, 3) or before in (tag - 1, tag) for before, tag in pairwise(padded)):
            moves = [number[padded[at : at + order + 1]] for at in range(len(path))]
            yield path, moves, weights[moves].sum() + sum(float(scores[t, tag]) for t, tag in enumerate(path))


def names(path):
    for start, tag in enumerate(path):
        if tag % 2:
            end = start + 1
            while end < len(path) and path[end] == tag + 1:
                end += 1
            yield start, end, tag // 2


def enumerated(chain, scores, weights, bounds, keep=lambda first, path: True):
    logs, tags, counts = [], np.zeros(scores.shape), np.zeros(len(weights))
    spans = np.zeros((len(scores), len(scores) + 1, LABELS))
    for first, beyond in pairwise(bounds):
        every = [each for each in paths(chain, scores[first:beyond], weights) if keep(first, each[0])]
        logs.append(np.logaddexp.reduce([score for _, _, score in every]))
        for path, moves, score in every:
            chance = np.exp(score - logs[-1])
            tags[range(first, beyond), path] += chance
            np.add.at(counts, moves, chance)
            for start, end, label in names(path):
                spans[first + start, first + end, label] += chance
    return np.array(logs), tags, counts, spans


def test_marginals_equal_enumeration(problem):
    for found, wanted in zip(chains.marginals(*problem), enumerated(*problem), strict=False):
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_viterbi_finds_the_best_path(problem):
    chain, scores, weights, bounds = problem
    best = [max(paths(chain, scores[a:b], weights), key=lambda each: each[2])[0] for a, b in pairwise(bounds)]
    assert chains.viterbi(*problem).tolist() == [tag for path in best for tag in path]


@pytest.mark.parametrize("floor", [0.001, 0.1, 0.6, np.inf])
def test_span_marginals_equal_enumeration(problem, floor):
    asked = np.array([[0, 3], [1, 6], [1, 2], [1, 6], [7, 9]])  # the first crosses into the next sentence
    wanted = enumerated(*problem)[3]
    spans, chances = chains.span_marginals(*problem, floor, asked)
    expected = {*map(tuple, np.argwhere(wanted.max(2) >= floor).tolist()), *map(tuple, asked.tolist())}
    assert list(map(tuple, spans.tolist())) == sorted(expected)
    np.testing.assert_allclose(chances, wanted[spans[:, 0], spans[:, 1]], atol=1e-6)


def test_loss_sums_over_unknown_tags_without_lengthening_gold(problem):
    gold = np.array([-1, 1, 2, -1, -1, 0, -1, 3, 0])

    def agrees(first, path):
        known = all(gold[first + at] in (-1, tag) for at, tag in enumerate(path))
        return known and (first != 1 or not path or (0, 2, 0) in names(path))

    free, held = enumerated(*problem), enumerated(*problem, agrees)
    for found, one, other in zip(chains.loss(*problem, gold), free, held, strict=False):
        np.testing.assert_allclose(found, one - other, atol=1e-5)


def test_loss_of_a_known_path_equals_enumeration(problem):
    gold = np.array([3, 1, 2, 2, 0, 3, 1, 3, 4])
    free = enumerated(*problem)
    held = enumerated(*problem, lambda first, path: list(path) == gold[first : first + len(path)].tolist())
    for found, one, other in zip(chains.loss(*problem, gold), free, held, strict=False):
        np.testing.assert_allclose(found, one - other, atol=1e-5)


def test_extreme_scores_and_long_sentences_stay_finite():
    chain = chains.bio_chain(LABELS, 2)
    scores = np.random.default_rng(0).normal(0, 200, (3000, TAGS))
    result = chains.marginals(chain, scores, np.zeros(len(chain.grams)), np.array([0, 3000]))
    assert np.isfinite(result.log_partitions).all()
    np.testing.assert_allclose(result.tags.sum(1), 1, atol=1e-5)


def test_a_sentence_does_not_depend_on_its_batch(problem):
    chain, scores, weights, _ = problem
    spans, chances = chains.span_marginals(*problem, 0.01, NOTHING)
    own, alone = chains.span_marginals(chain, scores[6:], weights, np.array([0, 3]), 0.01, NOTHING)
    assert np.array_equal(spans[spans[:, 0] >= 6], own + 6)
    assert np.array_equal(chances[spans[:, 0] >= 6], alone)


def test_tags_and_spans_round_trip():
    tags = np.array([1, 1, 2, 0, 3, 4, 4, 1])
    spans = chains.spans_of(tags)
    assert list(zip(*spans[:3], strict=True)) == list(names(tags.tolist()))
    assert chains.tags_of(spans, 8, np.ones(8, np.bool_)).tolist() == [1, 1, 2, -1, 3, 4, 4, 1]
