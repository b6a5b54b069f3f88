"""The second pass as a whole, and how a model saves it."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from namelore.core.arrays import read_arrays
from namelore.core.folder import BUNDLED
from namelore.core.kernels import Array, Flags, Floats, kernel
from namelore.decode.candidates import Calibration, Candidates, platt
from namelore.features.layout import describe_layout
from namelore.features.word_frequencies import WordFrequencies
from namelore.rescoring.added_names import AddedMatches, list_evidence
from namelore.rescoring.adjustment import Adjuster, Evidence, adjust
from namelore.rescoring.document import document_evidence
from namelore.text.tokens import Tokens

GENERAL = BUNDLED / "rescorer.lore"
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
        self,
        tokens: Tokens,
        opens_sentence: Flags,
        candidates: Candidates,
        added: AddedMatches | None = None,
        is_shown: Flags | None = None,
    ) -> Candidates:
        """Weigh the matches of added names, which must be among the candidates, and then each text.

        Labels that are not shown get no probability.
        """
        if not len(candidates.spans):
            return candidates
        candidates = self.calibrated(candidates)
        if added:
            evidence = self.list_evidence(tokens, opens_sentence, candidates, added, is_shown)
            candidates = adjust(evidence, self.lists)
        else:
            candidates = candidates.restricted(is_shown)
        return adjust(document_evidence(tokens, opens_sentence, candidates, self.frequencies), self.document)

    def calibrated(self, candidates: Candidates) -> Candidates:
        return Candidates(
            candidates.spans,
            _calibrated(candidates.probabilities, self.calibration.slope, self.calibration.shift),
        )

    def list_evidence(
        self,
        tokens: Tokens,
        opens_sentence: Flags,
        candidates: Candidates,
        added: AddedMatches,
        is_shown: Flags | None,
    ) -> Evidence:
        layout = describe_layout(tokens.layout, tokens.ends - tokens.starts, tokens.cases)
        known = self.frequencies, self.capital_shares
        return list_evidence(tokens, opens_sentence, layout, candidates, added, is_shown, *known)

    def to_arrays(self) -> dict[str, Array]:
        arrays = {
            "calibration": np.array([self.calibration.slope, self.calibration.shift]),
            "capital_shares": self.capital_shares,
        }
        for part in ("frequencies", "lists", "document"):
            arrays |= {f"{part}.{name}": array for name, array in getattr(self, part)._asdict().items()}
        return {_PREFIX + name: array for name, array in arrays.items()}


@kernel
def _calibrated(probabilities: Floats, slope: float, shift: float) -> Floats:
    """Each label's calibrated probability, scaled down if together they pass 1."""
    scores = np.zeros(probabilities.shape, np.float32)
    labels = probabilities.shape[1]
    for row in range(len(scores)):
        total = 0.0
        for label in range(labels):
            if probabilities[row, label] > 1e-12:
                scores[row, label] = platt(probabilities[row, label], slope, shift)
                total += float(scores[row, label])
        for label in range(labels if total > 1 else 0):
            scores[row, label] /= total
    return scores


@cache
def general_rescorer() -> Rescorer:
    """What the bundled model learnt of lists and documents in general. Training starts from it."""
    return _from_arrays(read_arrays(GENERAL, "Install namelore again.")[1])


def rescorer_in(arrays: Mapping[str, Array]) -> Rescorer | None:
    """The rescorer among a model's arrays, if it has one."""
    own = {name.removeprefix(_PREFIX): array for name, array in arrays.items() if name.startswith(_PREFIX)}
    return _from_arrays(own) if own else None


def _from_arrays(own: Mapping[str, Array]) -> Rescorer:
    frequencies = WordFrequencies(*(own[f"frequencies.{name}"] for name in WordFrequencies._fields))
    lists, document = (
        Adjuster(own[f"{part}.hidden"], own[f"{part}.output"]) for part in ("lists", "document")
    )
    return Rescorer(
        Calibration(*own["calibration"].tolist()), frequencies, own["capital_shares"], lists, document
    )
