"""Each mention's likeliest entry, and in words why it is that."""

from collections.abc import Iterator
from typing import Any

from namelore.linking import candidates as cs
from namelore.linking.evidence import REASONS
from namelore.linking.linker import FLAGS, ROW, Linker, Links
from namelore.text.tokens import Tokens

_LEAST_GAIN = 0.5
"""In log-odds, of evidence that is worth telling."""


def _likeness(flags: int) -> str:
    if flags & cs.ALIAS:
        return f"the training data links {'this' if flags & cs.WHOLE else 'a similar'} mention to its ID"
    if flags & cs.WHOLE:
        return "it is a variant of the name" if flags & cs.VARIANT else "the name matches exactly"
    return "it holds the name" if flags & cs.INSIDE else "it is like the name"


def explain_links(linker: Linker, tokens: Tokens, links: Links) -> Iterator[dict[str, Any] | None]:
    """The best guess of each mention that has one, whether or not it reaches the threshold."""
    for mention, (best, beyond) in enumerate(
        zip(links.bounds.tolist(), links.bounds[1:].tolist(), strict=False)
    ):
        if best == beyond:
            yield None
            continue
        entry, long = linker.strings.entry(int(links.candidates[best, ROW])), links.long_forms[mention]
        reasons = [f'the text calls it "{tokens.spell(long[:1], long[1:])[0]}"'] if long[1] else []
        reasons.append(_likeness(int(links.candidates[best, FLAGS])))
        gains = links.evidence[best] * linker.ranker.evidence[: links.evidence.shape[1]]
        reasons += dict.fromkeys(REASONS[at] for at in (-gains).argsort() if gains[at] >= _LEAST_GAIN)
        yield {
            "name": entry.name,
            "label": entry.label,
            "list": entry.origin,
            "id": entry.id or None,
            "score": round(float(links.probabilities[best]), 4),
            "reason": "; ".join(reasons),
        }
