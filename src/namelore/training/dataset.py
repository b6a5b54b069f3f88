"""Labelled text as flat arrays, with its list matches: what every architecture learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain

import numpy as np

from namelore.core.document import Document
from namelore.core.kernels import Flags, Floats, Ints, ranges
from namelore.decode.spans import NO_SPANS
from namelore.features.channels import Channels
from namelore.features.label_prior import index_prior, prior_codes
from namelore.features.matches import GRADES, MatchFeatures, grade, merge, ungraded
from namelore.features.mined import MinedFeatures
from namelore.features.vectors import WordVectors
from namelore.formats.name_lists.names import Names
from namelore.gazetteer.index import Index, build_index
from namelore.gazetteer.live import Gazetteer
from namelore.models.base import Model
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import CASELESS, LOWER, PARAGRAPH, Tokens, run_keys, tokenise
from namelore.training.channels import assign_channels
from namelore.training.gold import GoldSpans, align, label_of
from namelore.training.inputs import TrainingData

FOLDS = 10
BLOCK_TOKENS = 1000
"""About a document. Document frequencies count blocks of this size, since records come in any size."""
GOLD_PER_SILVER, MOST_REPEATS = 0.25, 20
LONGEST_SENTENCE = 200
MOST_HELD_OUT = 40_000
"""Tokens set aside to tune on, when there is no dev text."""
FEWEST_TO_HOLD_OUT = 100
"""With fewer training entities than this, nothing is set aside."""


@dataclass(frozen=True)
class Dataset:
    """Tokens of the training text (silver, then gold), the dev text, made-up text, and substitute names."""

    tokens: Tokens
    opens_sentence: Flags
    silver_end: int
    train_end: int
    dev_end: int
    made_up_end: int
    sentences: Ints
    """The first token of each sentence, and at last the number of tokens. No sentence cuts a gold span."""
    gold: GoldSpans
    matches: MatchFeatures
    """Of the lists, what was mined and the label prior."""
    tuning: Ints
    """Rows of (first, beyond): the tokens to tune on, which are the dev text or part of the training text."""
    channels: Channels
    lists: Sequence[Index]
    mined: Sequence[Index]
    label_prior: Index
    vectors: WordVectors
    trusts_silver: bool

    @property
    def holds_out(self) -> bool:
        """Whether tuning uses training text, which a model must not learn from until it is tuned."""
        return bool(len(self.tuning)) and self.dev_end == self.train_end

    @cached_property
    def words(self) -> Ints:
        """A number from 1 for each token's word, as it is written. Word 0 is the edge of a paragraph."""
        return np.unique(self.tokens.forms, return_inverse=True)[1] + 1

    @cached_property
    def document_frequency(self) -> Ints:
        """For each word, in how many blocks of the training text it occurs. Made-up marks count too."""
        is_counted = np.arange(len(self.words)) < self.train_end
        is_counted[self.dev_end : self.made_up_end] = (
            self.tokens.cases[self.dev_end : self.made_up_end] == CASELESS
        )
        is_counted[self.dev_end :] &= (self.tokens.ends - self.tokens.starts)[self.dev_end :] == 1
        places, count = np.flatnonzero(is_counted), int(self.words.max(initial=0)) + 1
        return np.bincount(
            np.unique(places // BLOCK_TOKENS * count + self.words[places]) % count, minlength=count
        )

    @cached_property
    def is_common(self) -> Flags:
        """For each word, whether it occurs all over the training text."""
        return self.document_frequency >= min(max(self.train_end // BLOCK_TOKENS // 20, 2), 10)

    def capital_shares(self) -> Floats:
        """For each label, the share of its training names that begin with a capital. 0.5 without case."""
        names = self.gold.spans.take(self.gold.spans.starts < self.train_end)
        cases, count = self.tokens.cases[names.starts], len(self.channels.labels)
        lower, upper = (
            np.bincount(names.labels[which], minlength=count) for which in (cases == LOWER, cases > LOWER)
        )
        return np.asarray((upper + 1e-3) / (lower + upper + 2e-3), np.float32)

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


def build_dataset(
    data: TrainingData,
    start: Model | None = None,
    substitutes: Sequence[Document] = (),
    made_up: Sequence[Sequence[Document]] = (),
    *,
    with_prior: bool = True,
) -> Dataset:
    """`made_up` has the documents that were made from each fold. They and the `substitutes` get features
    and gold spans like the others, but do not count in the label prior.
    """
    channels, lists, mined_folds, mined = assign_channels(data, start)
    documents = [*data.silver, *data.train, *data.dev, *chain(*made_up), *substitutes]
    tokens = tokenise([document.text for document in documents])
    ends = list(accumulate(map(len, (data.silver, data.train, data.dev, *made_up))))
    silver_end, train_end, *bounds = tokens.text_firsts[ends].tolist()
    dev_end, made_up_end = bounds[0], bounds[-1]
    gold = align(documents, tokens, channels.labels, range(ends[0], ends[1]), range(ends[1], ends[2]))
    opens_sentence, snapshot = sentence_starts(tokens), Gazetteer(lists).snapshot()

    listed = snapshot.match(tokens, opens_sentence, variants=True)
    matches = ungraded(listed, channels.of_sources(snapshot.sources))
    for indexes, hidden in mined_folds:
        first = 0 if hidden.start is None else tokens.text_firsts[ends[0] + hidden.start]
        beyond = tokens.text_firsts[ends[0] + hidden.stop]
        found = MinedFeatures(indexes).match(tokens, opens_sentence)
        matches = merge(matches, found.take((found.starts < first) | (found.starts >= beyond)))
    matches = grade(tokens.starts, tokens.ends, matches, channels.added_channels())
    folds = np.minimum(np.arange(len(opens_sentence)) * FOLDS // max(train_end, 1), FOLDS)
    folds[dev_end:made_up_end] = np.repeat(np.arange(len(made_up)), np.diff(bounds))
    prior_matches, prior = _label_prior(
        tokens, opens_sentence, gold, matches, train_end * with_prior, folds, channels
    )

    begins = opens_sentence.copy()
    begins[dev_end:made_up_end] = tokens.gaps[dev_end:made_up_end] == PARAGRAPH
    sentences = _sentences(begins, gold)
    if dev_end > train_end:
        tuning = _stretches(sentences[(sentences >= train_end) & (sentences < dev_end)], dev_end, tokens)
    else:
        tuning = _hold_out(sentences[(sentences >= silver_end) & (sentences <= train_end)], gold)
    return Dataset(
        tokens, opens_sentence, silver_end, train_end, dev_end, made_up_end, sentences, gold,
        merge(matches, prior_matches), tuning, channels, lists, mined, prior, data.vectors,
        data.trusts_silver,
    )  # fmt: skip


def _sentences(begins: Flags, gold: GoldSpans) -> Ints:
    place = np.arange(len(begins))
    begins |= (place - np.maximum.accumulate(np.where(begins, place, 0))) % LONGEST_SENTENCE == 0
    begins[ranges(gold.spans.starts + 1, gold.spans.ends)] = False
    return np.append(np.flatnonzero(begins), len(begins))


def _stretches(sentences: Ints, end: int, tokens: Tokens) -> Ints:
    """Cut the dev text into rows of (first, beyond) of some 4,000 tokens, between paragraphs if it can."""
    cuts = sentences[(tokens.gaps[sentences] == PARAGRAPH) | (np.diff(sentences // 50_000, prepend=-1) > 0)]
    cuts = np.r_[cuts[np.diff(cuts // 4000, prepend=-1) > 0], end]
    return np.stack([cuts[:-1], cuts[1:]], 1)


def _hold_out(sentences: Ints, gold: GoldSpans) -> Ints:
    """The end of each fold, a tenth of the text in all. Whole runs keep a document's names together."""
    first, length = int(sentences[0]), int(sentences[-1] - sentences[0])
    if np.diff(gold.spans.starts.searchsorted(sentences[[0, -1]]))[0] < FEWEST_TO_HOLD_OUT:
        return NO_SPANS
    ends = first + np.arange(1, FOLDS + 1) * length // FOLDS
    wanted = np.stack([ends - min(length // 10, MOST_HELD_OUT) // FOLDS, ends], 1)
    stretches: Ints = sentences[np.searchsorted(sentences, wanted)]
    return stretches[stretches[:, 0] < stretches[:, 1]]


def _label_prior(
    tokens: Tokens,
    opens_sentence: Flags,
    gold: GoldSpans,
    listed: MatchFeatures,
    train_end: int,
    folds: Ints,
    channels: Channels,
) -> tuple[MatchFeatures, Index]:
    """The label prior of every gold or listed string: its matches in the tokens, and its index.

    Training text gets a prior that leaves out its own fold. Otherwise every gold name would be a known
    one, and the model would learn that a new string is never a name.
    """
    starts, ends = np.r_[gold.spans.starts, listed.starts], np.r_[gold.spans.ends, listed.ends]
    starts, ends = starts[ends <= train_end], ends[ends <= train_end]
    first = np.unique(run_keys(tokens.keys, starts, ends), return_index=True)[1]
    strings = [string.lower() for string in tokens.spell(starts[first], ends[first])]
    index = build_index([("", Names(strings, [""] * len(strings)))])
    found = Gazetteer([index]).snapshot().match(tokens, opens_sentence)
    string = index.search.rows[found.places].astype(np.int64)
    label = label_of(gold.spans, found.starts, found.ends, len(channels.labels))
    counts = (found.ends <= train_end) & ~gold.unknown[found.starts]
    fold = folds[found.starts]

    code = np.empty(len(string), np.int64)
    for own in range(FOLDS + 1):  # The last fold is the dev text, whose prior is the finished model's.
        others = counts & (fold != own)
        codes = prior_codes(string[others], label[others], len(strings), len(channels.labels))
        code[fold == own] = codes[string[fold == own]]
    matches = MatchFeatures(found.starts, found.ends, channels.first_of_prior + code // GRADES, code % GRADES)
    return matches.take(code >= 0), index_prior(strings, codes)
