"""The gazetteer network by itself: which lists does a string look like a name of?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from namelore.core.kernels import Floats
from namelore.models.sentence.featuriser import Run
from namelore.models.sentence.padding import PaddedBatch, length_buckets
from namelore.models.sentence.vocabulary import Vocabulary
from namelore.text.tokens import tokenise


@dataclass(frozen=True)
class Guesser:
    labels: tuple[str, ...]
    vocabulary: Vocabulary
    run: Run

    def probabilities(self, strings: Sequence[str]) -> Floats:
        """(string, label), by equation 4 of Lin et al. 2019. A string without a token gets zeros."""
        tokens = tokenise(strings)
        probabilities = np.zeros((len(strings), len(self.labels)), np.float32)
        firsts, lengths = tokens.text_firsts, np.diff(tokens.text_firsts)
        filled, everything = np.flatnonzero(lengths), np.arange(firsts[-1])
        for group in length_buckets(lengths[filled], 2048) if len(filled) else ():
            which = filled[group]
            padded = PaddedBatch(tokens, everything, firsts[which], firsts[which + 1])
            probabilities[which] = self.run("gazetteer", self.vocabulary.feed(padded))["chances"]
        return probabilities
