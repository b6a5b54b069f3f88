"""Cutting raw text into passages that a person can label at a glance: sentences, or the lines of a list."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Flags, Ints
from namelore.pipeline.tagger import batched
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import GLUED, LINE_BREAK, PARAGRAPH, Tokens, name_keys, run_keys, tokenise

SHORTEST_WRAPPED_LINE = 50
"""In characters. A shorter line was ended on purpose, and a longer one may only have been wrapped."""
LONGEST_WRAPPED, LONGEST = 80, 150
"""In tokens. Past the first, a sentence is cut at every line end, and past the second between words too."""


class Passages(NamedTuple):
    """Distinct passages, in the order of their texts. Offsets count code points in the passage's own text."""

    texts: Sequence[str]
    owners: Ints
    starts: Ints
    ends: Ints
    keys: Ints
    """Equal for passages that differ only in case or spacing."""

    def string(self, number: int) -> str:
        return self.texts[int(self.owners[number])][self.starts[number] : self.ends[number]]

    def strings(self) -> Iterator[str]:
        return map(self.string, range(len(self.keys)))

    def found_in(self, texts: Sequence[str]) -> Flags:
        """For each passage, whether one of these texts has it."""
        return np.isin(self.keys, np.r_[cut_passages(texts).keys, name_keys(texts)])


def cut_passages(texts: Sequence[str]) -> Passages:
    """Of passages that repeat, only the first is kept."""
    found = np.concatenate([np.empty((4, 0), np.int64), *_cut_batches(texts)], axis=1)
    return Passages(texts, *found[:, np.sort(np.unique(found[3], return_index=True)[1])])


def _cut_batches(texts: Iterable[str]) -> Iterator[Ints]:
    done = 0
    for batch in batched(texts):
        tokens = tokenise(batch)
        if len(tokens.keys):
            bounds = np.r_[np.flatnonzero(_passage_starts(tokens)), len(tokens.keys)]
            owners = tokens.text_firsts.searchsorted(bounds[:-1], "right") - 1
            bases = tokens.text_starts[owners]
            starts, ends = tokens.starts[bounds[:-1]] - bases, tokens.ends[bounds[1:] - 1] - bases
            yield np.stack([owners + done, starts, ends, run_keys(tokens.keys, bounds[:-1], bounds[1:])])
        done += len(batch)


def _passage_starts(tokens: Tokens) -> Flags:
    opens = sentence_starts(tokens)
    lines = np.flatnonzero(np.isin(tokens.layout, (LINE_BREAK, PARAGRAPH)))
    is_ended = tokens.ends[lines[1:] - 1] - tokens.starts[lines[:-1]] < SHORTEST_WRAPPED_LINE
    opens[lines[1:][is_ended | (_sizes(opens)[lines[1:]] > LONGEST_WRAPPED)]] = True
    bounds = np.r_[np.flatnonzero(opens), len(opens)]
    for number in np.flatnonzero(np.diff(bounds) > LONGEST).tolist():
        start, end = bounds[number : number + 2]
        while end - start > LONGEST:
            spaces = np.flatnonzero(tokens.layout[start + LONGEST // 2 : start + LONGEST] != GLUED)
            start += LONGEST // 2 + (spaces[0] if len(spaces) else 0)
            opens[start] = True
    return opens


def _sizes(opens: Flags) -> Ints:
    """For each token, the number of tokens in its passage."""
    sizes = np.diff(np.r_[np.flatnonzero(opens), len(opens)])
    return np.repeat(sizes, sizes)
