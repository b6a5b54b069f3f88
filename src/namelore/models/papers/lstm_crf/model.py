"""Tagging with the BiLSTM-CRF."""

import numpy as np

from namelore.core.kernels import Ints, offsets_of
from namelore.decode import chain
from namelore.decode.candidates import Candidates
from namelore.decode.spans import span_codes
from namelore.models.sentence.featuriser import Feed, Run
from namelore.models.sentence.model import SentenceModel
from namelore.models.sentence.padding import PaddedBatch


class LstmCrfModel(SentenceModel):
    @staticmethod
    def decode(run: Run, feed: Feed, padded: PaddedBatch, asked: Ints) -> Candidates:
        """The mentions of the Viterbi path with their exact marginals, and those of the asked spans."""
        output, cells = run("network", feed), padded.cells()
        scores, wanted = output["emissions"][cells], cells.searchsorted(asked)
        lattice = chain.bio_chain(scores.shape[1] // 2), scores, output["transitions"]
        spans, marginals, is_best = chain.path_marginals(*lattice, offsets_of(padded.lengths), wanted)
        is_best[span_codes(*spans.T).searchsorted(span_codes(*wanted.T))] = True
        return Candidates(np.c_[cells[spans[:, 0]], cells[spans[:, 1] - 1] + 1], marginals * is_best)
