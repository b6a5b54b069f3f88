"""Tagging with the segmental hypergraph."""

from namelore.core.kernels import Ints
from namelore.decode.candidates import Candidates
from namelore.models.papers.hypergraph.inference import Edges, best, inside
from namelore.models.sentence.featuriser import Feed, Run
from namelore.models.sentence.model import SentenceModel, from_grid
from namelore.models.sentence.padding import PaddedBatch


class HypergraphModel(SentenceModel):
    @staticmethod
    def decode(run: Run, feed: Feed, padded: PaddedBatch, asked: Ints) -> Candidates:
        """The mentions of the best hyperpath, with their exact marginals."""
        output = run("network", feed)
        scores = Edges(*(output[name] for name in Edges._fields))
        fits = padded.fits(scores.closing.shape[1])
        return from_grid(inside(scores, fits)[1].closing, best(scores, fits), asked)
