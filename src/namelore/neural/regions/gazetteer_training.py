"""Training the gazetteer network on lists (Lin et al. 2019, equation 5)."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor
from torch.nn import functional

from namelore.core.document import Document
from namelore.core.errors import NameloreError
from namelore.core.kernels import Floats, Ints, ranges
from namelore.gazetteer.index import Index
from namelore.gazetteer.snapshot import Snapshot
from namelore.learning.examples import Examples
from namelore.learning.job import Job
from namelore.neural.batches import Batch
from namelore.neural.corpus import build_corpus
from namelore.neural.muon import matrices_of
from namelore.neural.regions.gazetteer import GazetteerNetwork, GazetteerSettings
from namelore.neural.staged.learner import AS_IT_IS, Buckets, sheet_of
from namelore.neural.staged.stages import as_tensors, export_stage
from namelore.neural.staged.words import WordEncoder
from namelore.neural.trainer import Learner, repeatable, train
from namelore.runtime.channels import Channels
from namelore.runtime.model import Candidates
from namelore.runtime.staged.graphs import Graphs
from namelore.runtime.staged.guesser import Guesser
from namelore.runtime.staged.sheets import Sheet
from namelore.runtime.staged.vocabulary import rows_of
from namelore.text.tokens import PARAGRAPH, Tokens, name_keys, tokenise

log = logging.getLogger(__name__)

MOST_TOKENS = 30
"""A longer name is not learnt from."""
_NEGATIVE_WIDTH = 3
"""In tokens, on average."""


class NameLearner(Learner):
    """Each sentence of its examples is one string, and `targets` says which lists hold it."""

    def __init__(self, examples: Examples, targets: Floats, settings: GazetteerSettings) -> None:
        super().__init__()
        self.examples, self.targets = examples, targets
        firsts, names = examples.sentences, np.flatnonzero(targets.any(1))
        # Only names give it words, and it ignores case: lists are often capitalised unlike running text.
        words = WordEncoder(
            settings.words, examples.tokens, ranges(firsts[names], firsts[names + 1]), cased=False
        )
        self.network = GazetteerNetwork(words, settings, targets.shape[1])

    def loss(self, batch: Batch) -> Tensor:
        sheet = sheet_of(batch, self.examples)
        logits = self.network(as_tensors(self.network.words.vocabulary.feed(sheet), self.device))["logits"]
        targets = self.targets[self.examples.sentences.searchsorted(sheet.places[:, 0])]
        return functional.binary_cross_entropy_with_logits(logits, self.tensor(targets), reduction="sum")

    def hidden_matrices(self) -> list[Tensor]:
        return matrices_of(self)

    def candidates(self, batch: Batch) -> Candidates:
        raise NotImplementedError("Strings have no spans to tune on.")


def fit_gazetteer(
    indexes: Sequence[Index], text: Tokens, settings: GazetteerSettings, seed: int
) -> tuple[GazetteerNetwork, tuple[str, ...]]:
    """The network and its labels, which are the lists'.

    Negatives are stretches of `text`, or without any text of the names' own words, shuffled. Neither they
    nor mined lists may carry the training labels, or the span network would trust this one too much.
    """
    random = np.random.default_rng(seed)
    labels, listed, names = _sample(indexes, settings.most_names, random)
    others = _stretches(
        text if len(text.keys) else _shuffled(names, random), round(len(names) * settings.negatives), random
    )
    strings = names + others
    keys = name_keys(strings)
    targets = np.stack([rows_of(known, keys) > 0 for known in listed], 1).astype(np.float32)
    log.info(
        "Training the gazetteer network on %s names and %s other strings",
        f"{len(names):,}",
        f"{len(strings) - len(names):,}",
    )

    corpus = build_corpus(Job("geann", list(map(Document, strings)), (), Snapshot(), Channels(labels, ())))
    examples = replace(corpus.examples, sentences=corpus.examples.tokens.text_firsts)
    epochs = settings.schedule.epochs or min(max(3 * (examples.train_end / 300_000) ** -0.4, 2), 60)
    learner = NameLearner(examples, targets, settings)
    batcher = Buckets(replace(corpus, examples=examples), AS_IT_IS, seed)
    train(learner, batcher, replace(settings.schedule, epochs=epochs), None)
    return learner.network, labels


def fit_guesser(
    indexes: Sequence[Index], texts: Sequence[str], settings: GazetteerSettings, seed: int
) -> Guesser:
    """The gazetteer network by itself, exported."""
    with repeatable(seed, settings.schedule.threads):
        network, labels = fit_gazetteer(indexes, tokenise(texts), settings, seed)
        vocabulary = network.words.vocabulary
        example = Sheet(tokenise(["a few short words"]), np.arange(4), np.array([0, 1]), np.array([1, 4]))
        return Guesser(
            labels, vocabulary, Graphs(export_stage("gazetteer", network, vocabulary.feed(example)))
        )


def _sample(
    indexes: Sequence[Index], most: int, random: np.random.Generator
) -> tuple[tuple[str, ...], list[Ints], list[str]]:
    """The lists' labels, the sorted keys of all names under each, and the names to learn from."""
    members: dict[str, list[tuple[Index, int]]] = {}
    for index in indexes:
        for number, source in enumerate(index.sources):
            if source.vouches:
                members.setdefault(source.label.casefold(), []).append((index, number))
    listed, names = [], []
    for sources in members.values():
        share, keys = max(most // len(members), 1), []
        total = sum(index.sources[number].count for index, number in sources)
        for index, number in sources:
            places = np.flatnonzero(index.search.sources == number)
            keys.append(index.search.keys[places])
            names += _draw(index, index.search.rows[places], -(-share * len(places) // max(total, 1)), random)
        listed.append(np.unique(np.concatenate(keys)))
    if not names:
        raise NameloreError(
            "The gazetteer network learns from name lists, and there are none. Add --names LABEL=FILE."
        )
    return tuple(sources[0][0].sources[sources[0][1]].label for sources in members.values()), listed, names


def _draw(index: Index, rows: Ints, count: int, random: np.random.Generator) -> list[str]:
    """Some of the names. Short ones are likelier, as they are in text, and they cost less to learn."""
    names = index.names(random.permutation(rows)[: 8 * count])
    sizes = np.diff(tokenise(names).text_firsts)
    order = np.argsort(random.exponential(size=len(names)) * sizes**3)
    return [names[at] for at in order[:count].tolist() if 0 < sizes[at] <= MOST_TOKENS]


def _shuffled(names: list[str], random: np.random.Generator) -> Tokens:
    words = " ".join(names).split()
    return tokenise([" ".join(words[at] for at in random.permutation(len(words)).tolist())])


def _stretches(text: Tokens, count: int, random: np.random.Generator) -> list[str]:
    """Random runs of tokens, each within a paragraph."""
    starts = random.integers(len(text.keys), size=count)
    stops = np.r_[np.flatnonzero(text.gaps == PARAGRAPH), len(text.keys)]
    widths = np.minimum(random.geometric(1 / _NEGATIVE_WIDTH, count), MOST_TOKENS)
    ends = np.minimum(starts + widths, stops[stops.searchsorted(starts, "right")])
    return text.spell(starts, ends)
