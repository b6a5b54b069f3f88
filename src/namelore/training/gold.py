"""GoldSpans entities as spans of tokens, with a count of those that no span can hold."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from namelore.core.document import Document
from namelore.core.kernels import Flags, Ints, ranges
from namelore.decode.spans import Overlap, Spans, select
from namelore.text.tokens import PARAGRAPH, Tokens

UNSURE = ""
"""The label of a span that may or may not be a name."""
COMMON = 3e-4
"""An unlabelled word that makes up this share of the text is taken for no name."""
UNKNOWN_SHARE = 0.8
"""Of the other unlabelled words. Most are no names, so a random few stand for those."""
LONGEST_SPAN = 2000
NESTED_SHARE = 0.005
"""Below this share of overlapping entities, the overlaps are taken for slips in flat data."""


class GoldSpans(NamedTuple):
    spans: Spans
    """In order of start, the longest first."""
    unknown: Flags
    """Tokens that may lie in a name that `spans` lacks."""
    dev_missed: int
    """How many entities of the dev text are not in `spans`."""
    overlap: Overlap
    remarks: Counter[str]
    """How many training and dev entities were changed or left out, and why."""


def align(
    documents: Sequence[Document], tokens: Tokens, labels: Sequence[str], train: range, dev: range
) -> GoldSpans:
    """Align entities to tokens. Remarks cover `train` and `dev`. Dev has no say in the overlap."""
    numbers = {label.casefold(): number for number, label in enumerate(labels)}
    remarks: Counter[str] = Counter()
    rows, unsure = set(), []
    for number, (document, base) in enumerate(zip(documents, tokens.text_starts.tolist(), strict=False)):
        for entity in document.entities:
            if entity.label == UNSURE:
                unsure.append((base + entity.start, base + entity.end))
                continue
            text = document.text[entity.start : entity.end]
            start = base + entity.start + len(text) - len(text.lstrip())
            remarks["trimmed of white space"] += text != text.strip() and train.start <= number < dev.stop
            rows.add((number, start, start + len(text.strip()), numbers.get(entity.label.casefold(), -1)))
    owners, first, last, label = np.array(sorted(rows), np.int64).reshape(-1, 4).T
    starts, ends = np.searchsorted(tokens.ends, first, "right"), np.searchsorted(tokens.starts, last)
    spans = Spans(starts, np.maximum(starts, ends), label, np.ones(len(starts), np.float32))
    kept = np.ones(len(starts), np.bool_)

    def leave_out(why: str, which: Flags) -> None:
        remarks[f"left out: {why}"] += int(
            (kept & which & (owners >= train.start) & (owners < dev.stop)).sum()
        )
        kept[which] = False

    leave_out("no text", (ends <= starts) | (first == last))
    leave_out("a label that the training data lacks", label < 0)
    # A span may take in an invisible mark beside a token, but not part of a token.
    leave_out(
        "an edge inside a word",
        (np.r_[tokens.starts, 0][starts] < first) | (np.r_[0, tokens.ends][ends] > last),
    )
    paragraph = np.r_[np.cumsum(tokens.gaps == PARAGRAPH), 0]
    leave_out("a blank line inside", paragraph[starts] != paragraph[ends - 1])
    leave_out(f"over {LONGEST_SPAN:,} tokens", ends - starts > LONGEST_SPAN)
    unknown = np.zeros(len(tokens.starts), np.bool_)
    unknown[ranges(spans.starts[~kept], spans.ends[~kept])] = True
    lows, highs = np.array(unsure, np.int64).reshape(-1, 2).T
    lows = np.searchsorted(tokens.ends, lows, "right")
    unknown[ranges(lows, np.maximum(lows, np.searchsorted(tokens.starts, highs)))] = True

    order = np.lexsort((starts - ends, starts))
    order = order[kept[order]]
    repeats = np.zeros(len(kept), np.bool_)
    repeats[order[1:]] = (np.diff(starts[order]) == 0) & (np.diff(ends[order]) == 0)
    leave_out("a second label on the same words", repeats)
    order = order[kept[order]]
    decides = (owners >= train.start) & (owners < train.stop) if len(train) else owners < train.stop
    candidates, longest_first = spans.take(order), np.argsort((starts - ends)[order], kind="stable")
    is_inner = ~select(candidates, longest_first, "flat")[decides[order]]
    overlap: Overlap = "nested" if is_inner.sum() > NESTED_SHARE * len(is_inner) else "flat"
    clashes = np.zeros(len(kept), np.bool_)
    clashes[order] = ~select(candidates, longest_first, overlap)
    leave_out("crossing another" if overlap == "nested" else "overlapping another in flat data", clashes)
    spans = spans.take(order[kept[order]])

    unknown |= np.repeat([document.partial for document in documents], np.diff(tokens.text_firsts))
    unknown[ranges(spans.starts, spans.ends)] = False
    if len(train):
        _presume_no_names(tokens, spans, unknown, *tokens.text_firsts[[0, train.stop]])
    return GoldSpans(
        spans, unknown, int((~kept & (owners >= dev.start) & (owners < dev.stop)).sum()), overlap, +remarks
    )


def _presume_no_names(tokens: Tokens, spans: Spans, unknown: Flags, first: int, beyond: int) -> None:
    """Where nearly all text is partly labelled, nothing shows what is no name, and a model would tag it all.

    Then common words stand for that, and a random share of the others, but no word that is ever in a name.
    """
    keys, is_unknown = tokens.keys[first:beyond], unknown[first:beyond]
    named = ranges(spans.starts, spans.ends)
    is_named = np.isin(keys, tokens.keys[named[named < beyond]])
    if (~is_unknown & ~is_named).sum() < 0.02 * is_unknown.sum():
        is_unknown &= is_named | _is_unclear(keys)


def _is_unclear(keys: Ints) -> Flags:
    """Of unlabelled tokens, those to leave unknown: UNKNOWN_SHARE of all but the common words."""
    _, words, counts = np.unique(keys, return_inverse=True, return_counts=True)
    is_rare: Flags = counts[words] < max(COMMON * len(keys), 10)
    return is_rare & (np.random.default_rng(0).random(len(keys)) < UNKNOWN_SHARE)


def label_of(gold: Spans, starts: Ints, ends: Ints, none: int) -> Ints:
    """The gold label of each span, or `none`. GoldSpans is in order of start, the longest first."""
    known, asked = (
        gold.starts << 24 | (gold.starts - gold.ends) % (1 << 24),
        starts << 24 | (starts - ends) % (1 << 24),
    )
    place = np.searchsorted(known, asked)
    return np.where(np.r_[known, -1][place] == asked, np.r_[gold.labels, none][place], none)
