"""The sentences most worth labelling next."""

import heapq
import math
from collections.abc import Sequence

import numpy as np

from namelore.core.kernels import Array, Ints, offsets_of
from namelore.core.progress import counted
from namelore.pipeline.tagger import Tagger, batched
from namelore.text.tokens import run_keys

SHORTEST, LONGEST = 4, 80
"""In tokens. Outside these a sentence says too little or costs too much."""
DISAGREEMENT = 0.3
"""What a disagreement between list and model weighs. A span of probability 0.5 weighs 1."""


def _uncertain_spans(tagger: Tagger, sentences: Sequence[str]) -> tuple[Ints, Ints, Array, Ints]:
    """Return the sentence, key and weight of every uncertain span, and the sentences' lengths."""
    _, tokens, _, (matches, policies), (spans, probabilities), chosen, links = tagger.predict(sentences)
    best = probabilities.max(1)
    is_refused = policies.listed_label[matches.sources] >= 0
    is_refused[links[links >= 0]] = False
    is_refused &= ~np.isin(matches.starts, chosen.starts) & ~np.isin(matches.ends, chosen.ends)
    is_unlisted = (links < 0) & bool(len(matches.starts))
    starts = np.r_[spans[:, 0], matches.starts[is_refused], chosen.starts[is_unlisted]]
    ends = np.r_[spans[:, 1], matches.ends[is_refused], chosen.ends[is_unlisted]]
    weights = np.r_[4 * best * (1 - best), np.full(len(starts) - len(spans), DISAGREEMENT)]
    owners = np.asarray(tokens.text_firsts.searchsorted(starts, "right") - 1)
    order = np.argsort(owners, kind="stable")
    order = order[weights[order] > 0.05]
    return (
        owners[order],
        run_keys(tokens.keys, starts[order], ends[order]),
        weights[order],
        np.diff(tokens.text_firsts),
    )


def suggest(tagger: Tagger, sentences: Sequence[str], count: int) -> list[str]:
    """Greedily pick the sentences that resolve the most uncertainty, best first.

    A string counts for more the more often it is uncertain, and for nothing once a picked sentence has it.
    That keeps the picks unlike each other.
    """
    parts, done = [], 0
    for batch in batched(counted(sentences, "Weighing sentences")):
        owners, *rest = _uncertain_spans(tagger, batch)
        parts.append((owners + done, *rest))
        done += len(batch)
    if not parts:
        return []
    owners, keys, weights, lengths = map(np.concatenate, zip(*parts, strict=True))
    strings = np.unique(keys, return_inverse=True)[1]
    value = 1 + np.log1p(np.bincount(strings, weights) / math.e)
    bounds = offsets_of(np.bincount(owners, minlength=len(sentences)))
    fits = (lengths >= SHORTEST) & (lengths <= LONGEST)
    scale = -np.where(fits, 1, 1e-6) / np.sqrt(lengths + 10)

    def cost(sentence: int) -> float:
        own = slice(bounds[sentence], bounds[sentence + 1])
        distinct, first = np.unique(strings[own], return_index=True)
        return float(weights[own][first] @ value[distinct] * scale[sentence])

    # Lazy greedy selection: a sentence's gain only falls, so only the head of the queue is recomputed.
    costs = np.bincount(owners, weights * value[strings], len(sentences)) * scale
    queue, picked = sorted(zip(costs.tolist(), range(len(sentences)), strict=True)), list[str]()
    while queue and len(picked) < count:
        _, sentence = heapq.heappop(queue)
        fresh = cost(sentence)
        if queue and fresh > queue[0][0] + 1e-9:
            heapq.heappush(queue, (fresh, sentence))
        else:
            picked.append(sentences[sentence])
            value[strings[bounds[sentence] : bounds[sentence + 1]]] = 0
    return picked
