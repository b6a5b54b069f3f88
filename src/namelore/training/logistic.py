"""Logistic regression, for the few places where training needs a linear model."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from namelore.core.kernels import Array


def fit_logistic(
    inputs: Array, positives: Array, negatives: Array, pull: float, start: Array | None = None
) -> Array:
    """A weight for each column and, last, the bias. Each row counts so often as a positive and as a negative.

    The loss has `pull` times half the squared distance from `start`, which is zero by default.
    """
    inputs = np.c_[inputs, np.ones(len(inputs), inputs.dtype)]
    origin = np.zeros(inputs.shape[1]) if start is None else start

    def loss(weights: Array) -> tuple[float, Array]:
        logits, change = (inputs @ weights.astype(inputs.dtype)).astype(np.float64), weights - origin
        value = positives @ np.logaddexp(0, -logits) + negatives @ np.logaddexp(0, logits)
        errors = (negatives * expit(logits) - positives * expit(-logits)).astype(inputs.dtype)
        return value + pull * change @ change / 2, errors @ inputs + pull * change

    weights: Array = minimize(loss, origin, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return weights
