"""Why a list match did not become an entity."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from namelore.core.kernels import Ints
from namelore.decode.spans import Spans
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.match import ListMatches
from namelore.pipeline.policies import EVERY_LABEL
from namelore.pipeline.prediction import Prediction


class Refusal(NamedTuple):
    reason: Literal["blocked", "other_label", "longer_name", "overlap", "low_score", "ordinary_word"]
    detail: str
    """The same in words, with the list, entity or threshold that is to blame."""


ORDINARY_WORD = Refusal("ordinary_word", "an ordinary word or part of a symbol here")


def reasons(refused: Spans, links: Ints, prediction: Prediction, options: DecodeOptions) -> Iterator[Refusal]:
    """One for each of `refused`, which has the model's scores. `links` are the matches that list them.

    Where several hold, it is the one that a higher score would not overcome.
    """
    listed, chosen = prediction.listed, prediction.spans
    is_proposed = listed.is_always(refused) | (refused.scores >= np.float64(options.threshold))
    is_blocked = listed.is_blocked(refused)
    # The entities that touch a span lie between the first that reaches it and the last that begins in it.
    firsts = np.maximum.accumulate(chosen.ends).searchsorted(refused.starts, "right")
    beyonds = chosen.starts.searchsorted(refused.ends)
    names = prediction.tokens.spell(chosen.starts, chosen.ends) if len(links) else []

    def reason(number: int, start: int, end: int, label: int) -> Refusal:
        if is_blocked[number]:
            return Refusal("blocked", f"blocked by {_blocking_list(listed, start, end, label)}")
        found: list[Refusal] = []
        for rival in range(firsts[number], beyonds[number]):
            first, beyond, own = chosen.starts[rival], chosen.ends[rival], chosen.labels[rival]
            named = f'"{names[rival]}" ({listed.policies.labels[own]})'
            is_outer, is_inner = first <= start and end <= beyond, start <= first and beyond <= end
            is_nested = options.overlap == "nested" and (is_outer or is_inner)
            clashes = beyond > start and options.overlap != "all" and not is_nested
            if is_outer and is_inner:
                return Refusal("other_label", f"tagged as {listed.policies.labels[own]} instead")
            if clashes and is_outer:
                found.insert(0, Refusal("longer_name", f"part of the longer name {named}"))
            elif clashes and is_proposed[number]:
                found.append(Refusal("overlap", f"overlaps {named}"))
        if found:
            return found[0]
        if is_proposed[number]:
            return Refusal("other_label", "the model prefers another label")
        return Refusal("low_score", f"score under the threshold of {options.threshold:.2f}")

    return map(reason, range(len(links)), *(column.tolist() for column in refused[:3]))


def _blocking_list(listed: ListMatches, start: int, end: int, label: int) -> str:
    matches, policies, _ = listed
    own = slice(*matches.starts.searchsorted([start, start + 1]))
    sources = matches.sources[own][matches.ends[own] == end]
    blocks = sources[np.isin(policies.blocked_label[sources], (label, EVERY_LABEL))]
    return policies.snapshot.sources[int(blocks[0])].origin
