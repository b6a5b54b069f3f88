"""Tagging with a classifier over every span: `exhaustive`, `ann`, `geann` and `transformer`."""

import numpy as np

from namelore.core.kernels import Ints
from namelore.decode.candidates import Candidates
from namelore.models.sentence.featuriser import Feed, Run
from namelore.models.sentence.model import SentenceModel, from_grid
from namelore.models.sentence.padding import PaddedBatch

_FLOOR = 0.005


class RegionModel(SentenceModel):
    @staticmethod
    def decode(run: Run, feed: Feed, padded: PaddedBatch, asked: Ints) -> Candidates:
        """Every span whose likeliest label reaches the floor."""
        probabilities = np.exp(run("network", feed)["logs"][:, :, :-1])
        is_possible = (probabilities.max(2) >= _FLOOR) & padded.fits(probabilities.shape[1])
        return from_grid(probabilities, is_possible[:, :, None], asked)
