"""Training batches: sentences laid end to end, changed at random so that a small model cannot memorise."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from namelore.core.document import Document, Entity
from namelore.core.kernels import Array, Flags, Ints, offsets_of, ranges
from namelore.core.settings import Amount, Chance, Share
from namelore.decode.spans import Spans, span_codes
from namelore.features.matches import SAME_CASE, MatchFeatures, grade, merge
from namelore.text.tokens import PARAGRAPH
from namelore.training.dataset import Dataset
from namelore.training.inputs import TrainingData

MOST_SUBSTITUTES = 20_000


@dataclass(frozen=True)
class Augmentation:
    """The section `[noise]` of a configuration."""

    forget: Amount = 3.0
    """Feature dropout: one of document frequency n is hidden with probability forget / (forget + n)."""
    forget_any: Share = 0.1
    """The probability that any feature is hidden besides."""
    swap_listed: Chance | None = None
    """The probability that a mention gives way to a name from a list. By default, more with less gold."""
    swap_seen: Chance | None = None
    """The probability that a mention gives way to another mention. By default, more with less gold."""
    hide_match: Chance = 0.1
    """The probability that a list match is hidden."""
    hide_memory: Chance = 0.2
    """The probability that a match of the label prior is hidden."""
    hide_lists: Chance = 0.05
    """The share of sentences that lose every list match."""
    edit: Chance = 0.1
    """The share of sentences that get simulated list edits."""
    wrong_common: Chance = 0.08
    """In such a sentence, the probability that a common word is listed by mistake."""
    wrong_rare: Chance = 0.005
    """The same for a rare word."""
    join: Chance = 0.3
    """The probability that a sentence shares a paragraph with the one before."""


class Batch(NamedTuple):
    """One flat run of tokens. Spans count from its first token."""

    tokens: Ints
    """Each token's place in the dataset."""
    opens: Flags
    """Which tokens begin a paragraph."""
    matches: MatchFeatures
    gold: Spans
    unknown: Flags
    opens_sentence: Flags
    layout: Array
    cases: Array
    recasing: Ints
    """For each token, 0 if it is cased as in the dataset. See `LayoutBatcher`."""


def substitute_names(data: TrainingData, seed: int) -> list[Document]:
    """A sample of the listed names under each label, each as a document, to be swapped in for mentions."""
    random, documents = np.random.default_rng(seed), []
    numbers = {label.casefold(): number for number, label in enumerate(data.labels)}
    for index in data.lists:
        labels = [-1 if s.policy == "never" else numbers.get(s.label.casefold(), -1) for s in index.sources]
        row_labels = np.array([*labels, -1])[index.row_sources()]
        for number, label in enumerate(data.labels):
            rows = random.permutation(np.flatnonzero(row_labels == number))[
                : MOST_SUBSTITUTES // len(numbers)
            ]
            names = [name for name in index.names(rows) if 3 < len(name) < 40]
            documents += [Document(name, [Entity(0, len(name), name, label)]) for name in names]
    return documents


class Batcher:
    """The dataset's substitutes are those of `substitute_names`."""

    def __init__(self, dataset: Dataset, noise: Augmentation, seed: int) -> None:
        self.dataset, self.noise = dataset, noise
        self.random = np.random.default_rng(seed)
        tokens = np.arange(len(dataset.words) + 1)
        gold = dataset.gold.spans
        self._first_match = np.searchsorted(dataset.matches.starts, tokens)
        self._first_gold = np.searchsorted(gold.starts, tokens)
        self._outer = gold.starts >= np.r_[0, np.maximum.accumulate(gold.ends)[:-1]]
        labels = range(len(dataset.channels.labels))
        self._listed = [
            np.flatnonzero((gold.starts >= dataset.made_up_end) & (gold.labels == n)) for n in labels
        ]
        is_learnt = (gold.ends <= dataset.train_end) & (
            dataset.tuning.ravel().searchsorted(gold.starts, "right") % 2 == 0
        )
        self._seen = [np.flatnonzero(is_learnt & self._outer & (gold.labels == n)) for n in labels]
        gold_tokens = max(dataset.train_end - dataset.silver_end, 5000)
        scarcity = (5000 / gold_tokens) ** 0.4
        self._swap_listed = 0.2 * scarcity if noise.swap_listed is None else noise.swap_listed
        self._swap_seen = 0.1 * scarcity if noise.swap_seen is None else noise.swap_seen
        self._added_channels = dataset.channels.added_channels()

    def plain(self, first: int, beyond: int) -> Batch:
        """A stretch of the dataset as it is."""
        return self._splice(np.array([first]), np.array([beyond]))[0]

    def epoch(self, sentences: Ints, size: int) -> Iterator[Batch]:
        """The given sentences, shuffled, in batches of about `size` tokens."""
        order = self.random.permutation(sentences)
        starts, ends = self.dataset.sentences[order], self.dataset.sentences[order + 1]
        reached = np.cumsum(ends - starts)
        number = (reached - 1) * -(-reached[-1] // size) // reached[-1]
        for chosen in np.split(np.arange(len(order)), np.flatnonzero(np.diff(number)) + 1):
            yield self._augmented(starts[chosen], ends[chosen])

    def _augmented(self, starts: Ints, ends: Ints) -> Batch:
        noise, draw = self.noise, self.random.random
        pieces, sentence_of_piece = self._swap(starts, ends)
        batch, offsets = self._splice(*pieces)
        sentence = np.repeat(sentence_of_piece, np.diff(offsets))
        opens_sentence, is_real = np.diff(sentence, prepend=-1) > 0, starts < self.dataset.dev_end
        joins = (draw(len(starts)) < noise.join) & is_real & np.r_[False, is_real[:-1]]
        # A name that is swapped in is spaced as the mention was, which follows the piece before it.
        names = np.flatnonzero(np.diff(sentence_of_piece) == 0)[::2]
        batch.layout[offsets[names + 1]] = self.dataset.tokens.layout[pieces[1][names]]

        matches = batch.matches
        from_list = matches.channels < self.dataset.channels.first_of_prior
        hidden = draw(len(from_list)) < np.where(from_list, noise.hide_match, noise.hide_memory)
        hidden |= from_list & (draw(len(starts)) < noise.hide_lists)[sentence[matches.starts]]
        matches = matches.take(~hidden)
        if noise.edit:
            matches = merge(matches, self._edits(batch, matches, (draw(len(starts)) < noise.edit)[sentence]))
        return batch._replace(
            opens=opens_sentence & ~joins[sentence], opens_sentence=opens_sentence, matches=matches
        )

    def _edits(self, batch: Batch, matches: MatchFeatures, is_edited: Flags) -> MatchFeatures:
        """Matches of names as a user adds them later: mostly right, but with ordinary words among them."""
        gold, draw, channels = batch.gold, self.random.random, self.dataset.channels
        codes = span_codes(gold.starts, gold.ends)
        is_known = np.isin(codes, span_codes(matches.starts, matches.ends))
        names = gold.take(is_edited[gold.starts] & (draw(len(codes)) < np.where(is_known, 0.3, 0.9)))

        tokens = self.dataset.tokens
        is_common = self.dataset.is_common[self.dataset.words[batch.tokens]]
        is_wrong = is_edited & (
            draw(len(is_edited)) < np.where(is_common, self.noise.wrong_common, self.noise.wrong_rare)
        )
        wrong = np.flatnonzero(is_wrong & ~batch.unknown)
        wrong = wrong[np.isin(span_codes(wrong, wrong + 1), codes, invert=True)]

        labels = np.r_[names.labels, self.random.integers(len(channels.labels), size=len(wrong))]
        same_case = (draw(len(labels)) < 0.8) * SAME_CASE
        added = MatchFeatures(np.r_[names.starts, wrong], np.r_[names.ends, wrong + 1], labels, same_case)
        added = added.take(np.argsort(span_codes(added.starts, added.ends), kind="stable"))
        # Graded beside the lists' own matches, so that an edit is silent where a list has the name already.
        starts, ends = tokens.starts[batch.tokens], tokens.ends[batch.tokens]
        graded = grade(starts, ends, merge(added, matches), self._added_channels)
        return graded.take(graded.channels < len(channels.labels))

    def _swap(self, starts: Ints, ends: Ints) -> tuple[tuple[Ints, Ints], Ints]:
        """Cut sentences into pieces of the dataset, swapping some mentions for other names of their label."""
        gold = self.dataset.gold.spans
        pieces = []
        for sentence, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
            first, beyond = self._first_gold[start], self._first_gold[end]
            for span, luck in enumerate(self.random.random(beyond - first).tolist(), first):
                if luck < self._swap_listed + self._swap_seen and self._outer[span]:
                    pool = (self._listed if luck < self._swap_listed else self._seen)[gold.labels[span]]
                    if len(pool):
                        other = pool[self.random.integers(len(pool))]
                        pieces += [
                            (start, gold.starts[span], sentence),
                            (gold.starts[other], gold.ends[other], sentence),
                        ]
                        start = gold.ends[span]
            pieces.append((start, end, sentence))
        firsts, beyonds, owners = np.array(pieces).T
        return (firsts, beyonds), owners

    def _splice(self, starts: Ints, ends: Ints) -> tuple[Batch, Ints]:
        """Lay pieces of the dataset end to end, with the matches and gold spans that lie within one."""
        dataset = self.dataset
        offsets, tokens = offsets_of(ends - starts), ranges(starts, ends)

        def carry(firsts: Ints, span_starts: Ints, span_ends: Ints) -> tuple[Ints, Ints, Ints]:
            spans = ranges(firsts[starts], firsts[ends])
            piece = np.repeat(np.arange(len(starts)), firsts[ends] - firsts[starts])
            whole = span_ends[spans] <= ends[piece]
            spans, shift = spans[whole], (offsets[:-1] - starts)[piece[whole]]
            return spans, span_starts[spans] + shift, span_ends[spans] + shift

        which, *bounds = carry(self._first_match, dataset.matches.starts, dataset.matches.ends)
        matches = dataset.matches.take(which)._replace(starts=bounds[0], ends=bounds[1])
        spans, *bounds = carry(self._first_gold, dataset.gold.spans.starts, dataset.gold.spans.ends)
        gold = dataset.gold.spans.take(spans)._replace(starts=bounds[0], ends=bounds[1])
        opens = dataset.tokens.gaps[tokens] == PARAGRAPH
        opens[0] = True
        layout, cases = (
            np.where(opens, PARAGRAPH, dataset.tokens.layout[tokens]),
            dataset.tokens.cases[tokens],
        )
        unknown, opens_sentence = dataset.gold.unknown[tokens], dataset.opens_sentence[tokens]
        return Batch(
            tokens, opens, matches, gold, unknown, opens_sentence, layout, cases, 0 * tokens
        ), offsets
