"""Raising the odds of names that were added after training, for models that have not learnt their worth."""

import numpy as np

from namelore.core.kernels import Array, Floats, Ints, kernel
from namelore.features.matches import MatchFeatures


@kernel
def boost(spans: Ints, probabilities: Floats, added: MatchFeatures, factors: Array, floors: Array) -> None:
    """Multiply the odds of each match's label on its span by the match's factor, in place.

    `spans` has rows of (start, end) in order of start, and `probabilities` is (span, label). The channel
    of an added name is the number of its label. A probability below the match's floor counts as the floor.
    """
    first = 0
    for match in range(len(added.starts)):
        while first < len(spans) and spans[first, 0] < added.starts[match]:
            first += 1
        for span in range(first, len(spans)):
            if spans[span, 0] > added.starts[match]:
                break
            if spans[span, 1] == added.ends[match]:
                label = added.channels[match]
                gain = (factors[match] - 1) * max(np.float64(probabilities[span, label]), floors[match])
                probabilities[span, label] += gain
                for other in range(probabilities.shape[1]):
                    probabilities[span, other] /= 1 + gain
