"""Batches: sentences of the corpus laid end to end, with the noise that keeps a small model honest."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from namelore.core.kernels import Flags, Ints, offsets_of, ranges
from namelore.core.settings import Amount, Chance, Share
from namelore.decode.spans import Spans, span_codes
from namelore.gazetteer.matching import Matches
from namelore.neural.corpus import Corpus
from namelore.runtime.evidence import Evidence, merge, weigh
from namelore.text.tokens import PARAGRAPH


@dataclass(frozen=True)
class Noise:
    forget: Amount = 3.0
    """A feature seen in n blocks of the training text is hidden with chance forget / (forget + n)."""
    forget_any: Share = 0.1
    swap_listed: Chance | None = None
    """The chance that a mention gives way to a name from a list. By default, more with less gold."""
    swap_seen: Chance | None = None
    """The chance that it gives way to another mention. By default, likewise."""
    hide_match: Chance = 0.1
    hide_memory: Chance = 0.2
    hide_lists: Chance = 0.05
    """The share of sentences that lose every list match."""
    edit: Chance = 0.1
    """The share of sentences that get simulated list edits."""
    wrong_common: Chance = 0.08
    """In those, the chance that a common word is listed by mistake."""
    wrong_rare: Chance = 0.005
    join: Chance = 0.3
    """The chance that a sentence shares a paragraph with the one before."""


class Batch(NamedTuple):
    """One flat run of tokens. Spans count from its first token."""

    tokens: Ints
    """Each token's place in the corpus."""
    opens: Flags
    """Which tokens begin a paragraph."""
    evidence: Evidence
    gold: Spans
    unknown: Flags


class Batcher:
    def __init__(self, corpus: Corpus, noise: Noise, seed: int) -> None:
        self.corpus, self.examples, self.noise = corpus, corpus.examples, noise
        examples = corpus.examples
        self.random = np.random.default_rng(seed)
        tokens = np.arange(len(corpus.words) + 1)
        gold = examples.gold.spans
        self._first_match = np.searchsorted(examples.evidence.starts, tokens)
        self._first_gold = np.searchsorted(gold.starts, tokens)
        self._outer = gold.starts >= np.r_[0, np.maximum.accumulate(gold.ends)[:-1]]
        labels = range(len(examples.channels.labels))
        self._listed = [
            np.flatnonzero((gold.starts >= examples.dev_end) & (gold.labels == n)) for n in labels
        ]
        self._seen = [
            np.flatnonzero((gold.ends <= examples.train_end) & self._outer & (gold.labels == n))
            for n in labels
        ]
        gold_tokens = max(examples.train_end - examples.silver_end, 5000)
        scarcity = (5000 / gold_tokens) ** 0.4
        self._swap_listed = 0.2 * scarcity if noise.swap_listed is None else noise.swap_listed
        self._swap_seen = 0.1 * scarcity if noise.swap_seen is None else noise.swap_seen
        self._fallbacks = examples.channels.fallbacks()

    def plain(self, first: int, beyond: int) -> Batch:
        """A stretch of the corpus as it is."""
        return self._splice(np.array([first]), np.array([beyond]))[0]

    def epoch(self, sentences: Ints, size: int) -> Iterator[Batch]:
        """The given sentences, shuffled, in batches of about `size` tokens."""
        order = self.random.permutation(sentences)
        starts, ends = self.examples.sentences[order], self.examples.sentences[order + 1]
        reached = np.cumsum(ends - starts)
        number = (reached - 1) * -(-reached[-1] // size) // reached[-1]
        for chosen in np.split(np.arange(len(order)), np.flatnonzero(np.diff(number)) + 1):
            yield self._noisy(starts[chosen], ends[chosen])

    def _noisy(self, starts: Ints, ends: Ints) -> Batch:
        noise, chance = self.noise, self.random.random
        pieces, sentence_of_piece = self._swap(starts, ends)
        batch, offsets = self._splice(*pieces)
        sentence = np.repeat(sentence_of_piece, np.diff(offsets))
        opens = (np.diff(sentence, prepend=-1) > 0) & (chance(len(starts)) >= noise.join)[sentence]
        opens[0] = True

        evidence = batch.evidence
        from_list = evidence.channels < self.examples.channels.first_of_memory
        hidden = chance(len(from_list)) < np.where(from_list, noise.hide_match, noise.hide_memory)
        hidden |= from_list & (chance(len(starts)) < noise.hide_lists)[sentence[evidence.starts]]
        evidence = evidence.take(~hidden)
        if noise.edit:
            evidence = merge(
                evidence, self._edits(batch, evidence, (chance(len(starts)) < noise.edit)[sentence])
            )
        return batch._replace(opens=opens, evidence=evidence)

    def _edits(self, batch: Batch, evidence: Evidence, is_edited: Flags) -> Evidence:
        """Matches of names as a user adds them later: mostly right, but with ordinary words among them."""
        gold, chance, channels = batch.gold, self.random.random, self.examples.channels
        codes = span_codes(gold.starts, gold.ends)
        is_known = np.isin(codes, span_codes(evidence.starts, evidence.ends))
        names = gold.take(is_edited[gold.starts] & (chance(len(codes)) < np.where(is_known, 0.3, 0.9)))

        tokens = self.examples.tokens
        is_common = self.corpus.is_common[self.corpus.words[batch.tokens]]
        is_wrong = is_edited & (
            chance(len(is_edited)) < np.where(is_common, self.noise.wrong_common, self.noise.wrong_rare)
        )
        wrong = np.flatnonzero(is_wrong & ~batch.unknown)
        wrong = wrong[np.isin(span_codes(wrong, wrong + 1), codes, invert=True)]

        labels = np.r_[names.labels, self.random.integers(len(channels.labels), size=len(wrong))]
        same_case = (chance(len(labels)) < 0.8).astype(np.int64)
        added = Evidence(np.r_[names.starts, wrong], np.r_[names.ends, wrong + 1], labels, same_case)
        added = added.take(np.argsort(span_codes(added.starts, added.ends), kind="stable"))
        # Graded beside the lists' own matches, so that an edit is silent where a list has the name already.
        starts, ends, sources, same_case = merge(added, evidence)
        matches = Matches(starts, ends, sources, same_case & 1, sources)
        graded = weigh(
            tokens.starts[batch.tokens],
            tokens.ends[batch.tokens],
            matches,
            np.arange(len(channels)),
            self._fallbacks,
        )
        return graded.take(graded.channels < len(channels.labels))

    def _swap(self, starts: Ints, ends: Ints) -> tuple[tuple[Ints, Ints], Ints]:
        """Cut sentences into pieces of the corpus, some mentions giving way to other names of their label."""
        gold = self.examples.gold.spans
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
        """Lay pieces of the corpus end to end, with the matches and gold spans that lie within one."""
        examples = self.examples
        offsets, tokens = offsets_of(ends - starts), ranges(starts, ends)

        def carry(firsts: Ints, span_starts: Ints, span_ends: Ints) -> tuple[Ints, Ints, Ints]:
            spans = ranges(firsts[starts], firsts[ends])
            piece = np.repeat(np.arange(len(starts)), firsts[ends] - firsts[starts])
            whole = span_ends[spans] <= ends[piece]
            spans, shift = spans[whole], (offsets[:-1] - starts)[piece[whole]]
            return spans, span_starts[spans] + shift, span_ends[spans] + shift

        matches, *bounds = carry(self._first_match, examples.evidence.starts, examples.evidence.ends)
        evidence = Evidence(
            bounds[0], bounds[1], examples.evidence.channels[matches], examples.evidence.grades[matches]
        )
        spans, *bounds = carry(self._first_gold, examples.gold.spans.starts, examples.gold.spans.ends)
        gold = examples.gold.spans.take(spans)._replace(starts=bounds[0], ends=bounds[1])
        opens = examples.tokens.gaps[tokens] == PARAGRAPH
        opens[0] = True
        return Batch(tokens, opens, evidence, gold, examples.gold.unknown[tokens]), offsets
