"""The second pass as a whole, and how a model saves it."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from namelore.core.arrays import read_arrays
from namelore.core.kernels import Array, Flags, Floats
from namelore.decode.candidates import Calibration, Candidates
from namelore.features.layout import describe_layout
from namelore.features.subwords import TABLE
from namelore.features.word_frequencies import WordFrequencies
from namelore.rescoring.added_names import AddedMatches, list_evidence
from namelore.rescoring.adjustment import Adjuster, Evidence, adjust
from namelore.rescoring.document import document_evidence
from namelore.text.tokens import Tokens

GENERAL = TABLE.with_name("rescorer.lore")
_PREFIX = "rescorer."


class Rescorer(NamedTuple):
    calibration: Calibration
    """Of the first pass. The features are of calibrated probabilities, which mean the same for any model."""
    frequencies: WordFrequencies
    capital_shares: Floats
    """For each label, the share of its training names that began with a capital."""
    lists: Adjuster
    document: Adjuster

    def __call__(
        self, tokens: Tokens, opens_sentence: Flags, candidates: Candidates, added: AddedMatches | None
    ) -> Candidates:
        """Weigh the matches of added names, which must be among the candidates, and then each text."""
        if not len(candidates.spans):
            return candidates
        candidates = self.calibrated(candidates)
        if added:
            candidates = adjust(self.list_evidence(tokens, opens_sentence, candidates, added), self.lists)
        return adjust(document_evidence(tokens, opens_sentence, candidates, self.frequencies), self.document)

    def calibrated(self, candidates: Candidates) -> Candidates:
        scores = self.calibration(candidates.probabilities.ravel()).reshape(candidates.probabilities.shape)
        return Candidates(candidates.spans, scores / np.maximum(scores.sum(1, keepdims=True), 1))

    def list_evidence(
        self, tokens: Tokens, opens_sentence: Flags, candidates: Candidates, added: AddedMatches
    ) -> Evidence:
        layout = describe_layout(tokens.layout, tokens.ends - tokens.starts, tokens.cases)
        known = self.frequencies, self.capital_shares
        return list_evidence(tokens, opens_sentence, layout, candidates, added, *known)

    def to_arrays(self) -> dict[str, Array]:
        arrays = {
            "calibration": np.array([self.calibration.slope, self.calibration.shift]),
            "capital_shares": self.capital_shares,
        }
        for part in ("frequencies", "lists", "document"):
            arrays |= {f"{part}.{name}": array for name, array in getattr(self, part)._asdict().items()}
        return {_PREFIX + name: array for name, array in arrays.items()}


@cache
def general_rescorer() -> Rescorer:
    """What the bundled model learnt of lists and documents in general. Training starts from it."""
    rescorer = rescorer_in(read_arrays(GENERAL, "Install namelore again.")[1])
    assert rescorer
    return rescorer


def rescorer_in(arrays: Mapping[str, Array]) -> Rescorer | None:
    """The rescorer among a model's arrays, if it has one."""
    own = {name.removeprefix(_PREFIX): array for name, array in arrays.items() if name.startswith(_PREFIX)}
    if not own:
        return None
    frequencies = WordFrequencies(*(own[f"frequencies.{name}"] for name in WordFrequencies._fields))
    lists, document = (
        Adjuster(own[f"{part}.hidden"], own[f"{part}.output"]) for part in ("lists", "document")
    )
    return Rescorer(
        Calibration(*own["calibration"].tolist()), frequencies, own["capital_shares"], lists, document
    )
