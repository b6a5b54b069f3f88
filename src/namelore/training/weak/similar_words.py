"""Which words of some raw text are like those of a label's listed names."""

import numpy as np
from scipy.optimize import isotonic_regression

from namelore.core.kernels import Array, Floats, ranges
from namelore.decode.spans import Spans
from namelore.features.subwords import pretrained_table
from namelore.features.vectors import WordVectors, vectors_of
from namelore.rescoring.list_profile import word_vectors
from namelore.rescoring.rescorer import general_rescorer
from namelore.text.tokens import Tokens
from namelore.training.logistic import fit_logistic

_FOLDS, _PULL = 4, 30.0
_TYPICAL = 0.7
"""The quantile of the listed words' scores from which a word is typical."""
_FEWEST_WORDS, _IN_DOUBT = 30, 0.08
"""With fewer listed words in the text no classifier is fitted, and every rare word gets that probability."""
_FUNCTION_WORD = 160
"""The level of `WordFrequencies` from which a word is never taken for a name word, as "of" and "with" are."""
_COMMONEST = 3
"""Nor is a word that is so many times commoner in the text than any listed one."""
_MOST_OTHERS = 20_000
"""Of the words outside names, to learn from."""


def name_chances(tokens: Tokens, names: Spans, labels: int, vectors: WordVectors) -> Floats:
    """(label, token): the probability that the token is in a name of the label, if it is in no listed one.

    A linear classifier of the words' vectors says how typical a word is. It has not seen the word that it
    scores, so it has no reason to prefer a listed word to one that the lists happen to lack.
    """
    words, rows = word_vectors(tokens, np.arange(len(tokens.keys)), pretrained_table())
    keys, counts = np.zeros(len(words), np.int64), np.bincount(rows)
    keys[rows] = tokens.keys
    inputs, weights = np.c_[4 * words, vectors_of(keys, vectors) / 4], counts**0.3
    is_drawn = (keys >> 8) % len(words) < _MOST_OTHERS
    found = np.zeros((labels, len(words)), np.float32)
    for label in range(labels):
        own = names.take(names.labels == label)
        inside = np.bincount(rows[ranges(own.starts, own.ends)], minlength=len(words)) / counts
        positives, negatives, scores = inside * weights, (1 - inside) * weights * is_drawn, 0 * weights
        if (positives > 0).sum() < _FEWEST_WORDS or not negatives.any():
            found[label] = _IN_DOUBT * (counts < 10)
            continue
        negatives *= positives.sum() / negatives.sum()
        for fold in range(_FOLDS):
            is_held = keys % _FOLDS == fold
            seen = ~is_held & (positives + negatives > 0)
            fitted = fit_logistic(inputs[seen], positives[seen], negatives[seen], _PULL)
            scores[is_held] = inputs[is_held] @ fitted[:-1]
        is_too_common = counts > _COMMONEST * (inside * counts).max()
        found[label] = _unlisted_chances(scores, inside, weights) * ~is_too_common
    frequencies = general_rescorer().frequencies
    found[:, np.isin(keys, frequencies.keys[frequencies.levels[:, 0] >= _FUNCTION_WORD])] = 0
    return found[:, rows]


def _unlisted_chances(scores: Array, inside: Array, weights: Array) -> Array:
    """`inside` is the share of each word's uses that lie in listed names.

    The most typical words are all taken for name words, so the share of them that is listed is the lists'
    coverage. The listed share of less typical words then tells what part of the rest are name words too
    (Elkan and Noto 2008).
    """
    order = scores.argsort()
    listed = np.empty(len(scores))
    listed[order] = isotonic_regression(inside[order], weights=weights[order]).x
    is_typical = scores >= np.quantile(scores, _TYPICAL, weights=inside * weights, method="inverted_cdf")
    coverage = np.average(inside[is_typical], weights=weights[is_typical])
    listed = np.minimum(listed, coverage)
    return np.asarray(listed / coverage * (1 - coverage) / (1 - listed + 1e-9))
