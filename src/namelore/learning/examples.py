"""Labelled text as flat arrays, with its list matches: what every architecture learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from namelore.core.document import Document
from namelore.core.kernels import Flags, Ints, ranges
from namelore.decode.spans import NO_SPANS
from namelore.formats.names import Names
from namelore.gazetteer.index import Index, build_index
from namelore.gazetteer.matching import Matches
from namelore.gazetteer.snapshot import Segment, Snapshot
from namelore.learning.gold import Gold, align, label_of
from namelore.runtime.channels import Channels
from namelore.runtime.evidence import GRADES, Evidence, merge, weigh
from namelore.runtime.memory import build_memory, verdicts
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import LOWER, PARAGRAPH, Tokens, run_keys, tokenise

FOLDS = 10
BLOCK_TOKENS = 1000
"""About a document. A word that occurs in one block alone is as new to the others as an unseen word."""
GOLD_PER_SILVER, MOST_REPEATS = 0.25, 20
LONGEST_SENTENCE = 200
MOST_HELD_OUT = 40_000
"""Tokens set aside to tune on, when there is no dev text."""
FEWEST_TO_HOLD_OUT = 100
"""With fewer training entities than this, nothing is set aside."""


@dataclass(frozen=True)
class Examples:
    """Tokens of the training text (silver, then gold), then the dev text, then any extra text."""

    tokens: Tokens
    opens_sentence: Flags
    silver_end: int
    train_end: int
    dev_end: int
    sentences: Ints
    """The first token of each sentence, and at last the number of tokens. No sentence cuts a gold span."""
    gold: Gold
    evidence: Evidence
    """From the lists and the memory."""
    channels: Channels
    memory: Index
    tuning: Ints
    """Rows of (first, beyond): the tokens to tune on, which are the dev text or part of the training text."""

    @property
    def holds_out(self) -> bool:
        """Whether tuning uses training text, which a model must not learn from until it is tuned."""
        return bool(len(self.tuning)) and self.dev_end == self.train_end

    def capitalised(self) -> tuple[int, ...]:
        """The labels of whose training names two in three, of those that have case, begin with a capital."""
        names, count = (
            self.gold.spans.take(self.gold.spans.starts < self.train_end),
            len(self.channels.labels),
        )
        cases = self.tokens.cases[names.starts]
        lower, upper = (
            np.bincount(names.labels[which], minlength=count) for which in (cases == LOWER, cases > LOWER)
        )
        return tuple(np.flatnonzero(upper > 2 * lower).tolist())

    def training_sentences(self, with_held_out: bool) -> Ints:
        """Places in `sentences`. Gold ones repeat, so that much silver does not drown them."""
        chosen = self.sentences[1:] <= self.train_end
        if not with_held_out:
            chosen &= np.searchsorted(self.tuning.ravel(), self.sentences[:-1], "right") % 2 == 0
        is_gold = self.sentences[:-1] >= self.silver_end
        repeats = round(GOLD_PER_SILVER * self.silver_end / max(self.train_end - self.silver_end, 1))
        return np.repeat(
            np.arange(len(chosen)), chosen * np.where(is_gold, min(max(repeats, 1), MOST_REPEATS), 1)
        )


def prepare(
    silver: Sequence[Document],
    train: Sequence[Document],
    dev: Sequence[Document],
    extra: Sequence[Document],
    lists: Snapshot,
    channels: Channels,
    leaks: Mapping[str, range],
) -> Examples:
    """`extra` documents get features and gold spans like the others, but leave no trace in the memory.

    `leaks` names lists that were mined by a model of some `train` documents. They are hidden from those.
    """
    documents = [*silver, *train, *dev, *extra]
    tokens = tokenise([document.text for document in documents])
    ends = list(accumulate(map(len, (silver, train, dev))))
    silver_end, train_end, dev_end = tokens.text_firsts[ends].tolist()
    gold = align(documents, tokens, channels.labels, range(ends[0], ends[1]), range(ends[1], ends[2]))
    opens_sentence = sentence_starts(tokens)
    matches = lists.match(tokens, opens_sentence)
    for origin, seen in leaks.items():
        first, beyond = tokens.text_firsts[[len(silver) + seen.start, len(silver) + seen.stop]]
        is_its = np.array([source.mined and source.origin == origin for source in lists.sources], np.bool_)
        hidden = is_its[matches.sources] & (matches.starts >= first) & (matches.starts < beyond)
        matches = Matches(*(column[~hidden] for column in matches))
    listed = weigh(
        tokens.starts, tokens.ends, matches, channels.of_sources(lists.sources), channels.fallbacks()
    )
    remembered, memory = _remember(tokens, opens_sentence, gold, listed, train_end, channels)
    sentences = _sentences(opens_sentence, gold)
    if dev_end > train_end:
        cuts = sentences[(sentences >= train_end) & (sentences < dev_end)]
        cuts = cuts[(tokens.gaps[cuts] == PARAGRAPH) | (np.diff(cuts // 50_000, prepend=-1) > 0)]
        cuts = np.r_[cuts[np.diff(cuts // 4000, prepend=-1) > 0], dev_end]
        tuning = np.stack([cuts[:-1], cuts[1:]], 1)
    else:
        tuning = _hold_out(sentences[(sentences >= silver_end) & (sentences <= train_end)], gold)
    evidence = merge(listed, remembered)
    return Examples(
        tokens,
        opens_sentence,
        silver_end,
        train_end,
        dev_end,
        sentences,
        gold,
        evidence,
        channels,
        memory,
        tuning,
    )


def _sentences(opens_sentence: Flags, gold: Gold) -> Ints:
    begins = opens_sentence.copy()
    place = np.arange(len(begins))
    begins |= (place - np.maximum.accumulate(np.where(begins, place, 0))) % LONGEST_SENTENCE == 0
    begins[ranges(gold.spans.starts + 1, gold.spans.ends)] = False
    return np.append(np.flatnonzero(begins), len(begins))


def _hold_out(sentences: Ints, gold: Gold) -> Ints:
    """The end of each fold, a tenth of the text in all. Runs keep a document's names together."""
    first, length = int(sentences[0]), int(sentences[-1] - sentences[0])
    if np.diff(gold.spans.starts.searchsorted(sentences[[0, -1]]))[0] < FEWEST_TO_HOLD_OUT:
        return NO_SPANS
    ends = first + np.arange(1, FOLDS + 1) * length // FOLDS
    wanted = np.stack([ends - min(length // 10, MOST_HELD_OUT) // FOLDS, ends], 1)
    stretches: Ints = sentences[np.searchsorted(sentences, wanted)]
    return stretches[stretches[:, 0] < stretches[:, 1]]


def _remember(
    tokens: Tokens, opens_sentence: Flags, gold: Gold, listed: Evidence, train_end: int, channels: Channels
) -> tuple[Evidence, Index]:
    """Judge every gold or listed string by how it was used in the training text.

    Training text gets verdicts that leave out its own fold. Otherwise every gold name would be a
    remembered one, and the model would learn that a new string is never a name.
    """
    starts, ends = np.r_[gold.spans.starts, listed.starts], np.r_[gold.spans.ends, listed.ends]
    starts, ends = starts[ends <= train_end], ends[ends <= train_end]
    first = np.unique(run_keys(tokens.keys, starts, ends), return_index=True)[1]
    strings = [string.lower() for string in tokens.spell(starts[first], ends[first])]
    index = build_index([("", Names(strings, [""] * len(strings), None, None))])
    found = Snapshot((Segment.of(index),)).match(tokens, opens_sentence)
    string = index.search.rows[found.places].astype(np.int64)
    label = label_of(gold.spans, found.starts, found.ends, len(channels.labels))
    counts = (found.ends <= train_end) & ~gold.unknown[found.starts]
    fold = np.minimum(found.starts * FOLDS // max(train_end, 1), FOLDS)

    verdict = np.empty(len(string), np.int64)
    for own in range(FOLDS + 1):
        others = counts & (fold != own)
        judged = verdicts(string[others], label[others], len(strings), len(channels.labels))
        verdict[fold == own] = judged[string[fold == own]]
    evidence = Evidence(
        found.starts, found.ends, channels.first_of_memory + verdict // GRADES, verdict % GRADES
    )
    return evidence.take(verdict >= 0), build_memory(strings, judged)
