"""What training mined from raw text: whole names, and how words and pairs of words were used.

It is matched as lists are, but it is part of the model. It holds hashes and no text, no edit reaches it, and
its names never count as listed.
"""

from collections.abc import Sequence

import numpy as np

from namelore.core.kernels import Flags
from namelore.features.matches import MatchFeatures, ungraded
from namelore.gazetteer.index import Index
from namelore.gazetteer.live import Gazetteer
from namelore.text.tokens import Tokens


class MinedFeatures:
    def __init__(self, indexes: Sequence[Index]) -> None:
        """Every source of the indexes has its channel."""
        self._strings = Gazetteer(indexes).snapshot()
        self._channels = np.array([source.channel for source in self._strings.sources], np.int64)

    def match(self, tokens: Tokens, opens_sentence: Flags) -> MatchFeatures:
        """Ungraded matches."""
        return ungraded(self._strings.match(tokens, opens_sentence), self._channels)
