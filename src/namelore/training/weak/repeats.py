"""What the other uses of a string, anywhere in some raw text, say about it."""

from collections.abc import Sequence

import numpy as np

from namelore.core.document import Document
from namelore.core.kernels import Array, Ints
from namelore.decode.spans import Spans, join_spans
from namelore.pipeline.decode import settle_overlaps
from namelore.text.definitions import find_definitions
from namelore.text.tokens import Tokens, run_keys, tokenise
from namelore.training.gold import UNSURE, align
from namelore.training.weak.proposals import Proposals
from namelore.training.weak.silver import entities_of, outside


class SameStrings:
    """Groups the proposals that have the same words and label. Short ones must be in the same case too."""

    def __init__(self, tokens: Tokens, proposals: Proposals) -> None:
        starts, ends = proposals.starts, proposals.ends
        self.is_short = np.fromiter(map(_is_short, tokens.spell(starts, ends)), np.bool_)
        as_written, folded = (run_keys(each, starts, ends) for each in (tokens.forms, tokens.keys))
        keys = np.where(self.is_short, as_written, folded)
        self._groups = np.unique(np.c_[keys, proposals.labels], return_inverse=True, axis=0)[1]

    def total(self, values: Array) -> Array:
        """For each proposal, the sum of its group's values."""
        return np.bincount(self._groups, values)[self._groups]

    def mean(self, values: Array) -> Array:
        return np.asarray(self.total(values) / self.total(np.ones(len(values))))


def _is_short(string: str) -> bool:
    """Such entries of a large list are mostly codes that collide. Bytes measure that for any script."""
    return len(string.encode(errors="replace")) < 4 or sum(map(str.isalpha, string)) < 2


def uses_of(tokens: Tokens, spans: Spans) -> Ints:
    """For each span, how often the text has its words, in any case."""
    uses, lengths = np.empty(len(spans.starts), np.int64), spans.ends - spans.starts
    for length in np.unique(lengths):
        _, runs, counts = np.unique(_runs(tokens.keys, length), return_inverse=True, return_counts=True)
        uses[lengths == length] = counts[runs[spans.starts[lengths == length]]]
    return uses


def with_short_forms(documents: Sequence[Document], labels: Sequence[str]) -> list[Document]:
    """The documents, with the `short_forms_of` their entities wherever those touch no other."""
    tokens = tokenise([document.text for document in documents])
    names = align(documents, tokens, labels, range(0), range(0)).spans
    uses = settle_overlaps(short_forms_of(tokens, names), "flat")
    completed = []
    for document, own in zip(
        documents, entities_of(tokens, uses.starts, uses.ends, [labels[n] for n in uses.labels]), strict=True
    ):
        sure = Document(document.text, [entity for entity in document.entities if entity.label != UNSURE])
        completed.append(Document(document.text, document.entities + outside(sure, own)))
    return completed


def short_forms_of(tokens: Tokens, names: Spans) -> Spans:
    """Every use of the abbreviations that stand for names, in whichever text they were defined.

    One stands for a name of a label if most of its long forms end where such a name does.
    """
    starts, ends, _, long_ends = np.ascontiguousarray(find_definitions(tokens).T)
    label_ending_at = np.full(len(tokens.keys) + 1, -1)
    label_ending_at[names.ends] = names.labels
    keys, forms = np.unique(run_keys(tokens.forms, starts, ends), return_inverse=True)
    votes, counts = np.unique(np.c_[forms, label_ending_at[long_ends]], return_counts=True, axis=0)
    forms, labels = votes[(2 * counts > np.bincount(forms)[votes[:, 0]]) & (votes[:, 1] >= 0)].T
    lengths = np.unique(ends - starts)[::-1]
    uses = join_spans([_written_as(tokens, keys[forms], labels, length) for length in lengths])
    return uses.take(tokens.ends[uses.ends - 1] - tokens.starts[uses.starts] > 1)


def _runs(keys: Ints, length: int) -> Ints:
    """The key of the run of so many tokens that begins at each token."""
    starts = np.arange(len(keys) - length + 1)
    return run_keys(keys, starts, starts + length)


def _written_as(tokens: Tokens, keys: Ints, labels: Ints, length: int) -> Spans:
    """The runs of so many tokens of one text that have one of the sorted `keys`, under that key's label."""
    runs = _runs(tokens.forms, length)
    starts = np.flatnonzero(np.isin(runs, keys))
    starts = starts[starts + length <= tokens.text_firsts[tokens.text_firsts.searchsorted(starts, "right")]]
    labels = labels[keys.searchsorted(runs[starts])]
    return Spans(starts, starts + length, labels, np.ones(len(starts), np.float32))
