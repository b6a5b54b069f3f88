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
from namelore.decode.candidates import Candidates
from namelore.gazetteer.index import Index
from namelore.models.onnx_graphs import Graphs
from namelore.models.papers.geann.training.gazetteer_network import GazetteerNetwork, GazetteerSettings
from namelore.models.sentence.guesser import Guesser
from namelore.models.sentence.padding import PaddedBatch
from namelore.models.sentence.training.fit import NO_AUGMENTATION, LengthBatcher, padded_of
from namelore.models.sentence.training.graphs import as_tensors, export_graph
from namelore.models.sentence.training.inputs import WordCharEncoder
from namelore.models.sentence.vocabulary import rows_of
from namelore.text.tokens import PARAGRAPH, Tokens, name_keys, tokenise
from namelore.training.augmentation import Batch
from namelore.training.dataset import Dataset, build_dataset
from namelore.training.inputs import TrainingData
from namelore.training.neural.loop import Learner, repeatable, train
from namelore.training.neural.muon import matrices_of

log = logging.getLogger(__name__)

MOST_TOKENS = 30
"""A longer name is not learnt from."""
_NEGATIVE_WIDTH = 3
"""In tokens, on average."""


class NameLearner(Learner):
    """Each sentence of its dataset is one string, and `targets` says which lists hold it."""

    def __init__(self, dataset: Dataset, targets: Floats, settings: GazetteerSettings) -> None:
        super().__init__()
        self.dataset, self.targets = dataset, targets
        firsts, names = dataset.sentences, np.flatnonzero(targets.any(1))
        # Only names give it words, and it ignores case: lists are often capitalised unlike running text.
        words = WordCharEncoder(
            settings.words, dataset.tokens, ranges(firsts[names], firsts[names + 1]), cased=False
        )
        self.network = GazetteerNetwork(words, settings, targets.shape[1])

    def loss(self, batch: Batch) -> Tensor:
        padded = padded_of(batch, self.dataset)
        logits = self.network(as_tensors(self.network.words.vocabulary.feed(padded), self.device))["logits"]
        targets = self.targets[self.dataset.sentences.searchsorted(padded.places[:, 0])]
        return functional.binary_cross_entropy_with_logits(logits, self.tensor(targets), reduction="sum")

    def hidden_matrices(self) -> list[Tensor]:
        return matrices_of(self)

    def candidates(self, batch: Batch) -> Candidates:
        raise NotImplementedError("Strings have no spans to tune on.")


def fit_gazetteer(
    indexes: Sequence[Index], text: Tokens, length: int, settings: GazetteerSettings, seed: int
) -> tuple[GazetteerNetwork, tuple[str, ...]]:
    """The network and its labels, which are the lists'.

    Negatives are random n-grams of the first `length` tokens of `text`, or of the names' shuffled words if
    there is no text. They are drawn without regard to the training labels, and mined lists are not used:
    either would leak those labels, and the span network would trust this network too much.
    """
    random = np.random.default_rng(seed)
    labels, listed, names = _sample(indexes, settings.most_names, random)
    text = text if length else _shuffled(names, random)
    others = _random_ngrams(text, length or len(text.keys), round(len(names) * settings.negatives), random)
    strings = names + others
    keys = name_keys(strings)
    targets = np.stack([rows_of(known, keys) > 0 for known in listed], 1).astype(np.float32)
    log.info(
        "Training the gazetteer network on %s names and %s other strings",
        f"{len(names):,}",
        f"{len(strings) - len(names):,}",
    )

    dataset = build_dataset(TrainingData(labels, list(map(Document, strings))))
    dataset = replace(dataset, sentences=dataset.tokens.text_firsts)
    epochs = settings.schedule.epochs or min(max(3 * (dataset.train_end / 300_000) ** -0.4, 2), 60)
    learner = NameLearner(dataset, targets, settings)
    batcher = LengthBatcher(dataset, NO_AUGMENTATION, seed)
    train(learner, batcher, replace(settings.schedule, epochs=epochs), None)
    return learner.network, labels


def fit_guesser(
    indexes: Sequence[Index], texts: Sequence[str], settings: GazetteerSettings, seed: int
) -> Guesser:
    """The gazetteer network by itself, exported."""
    with repeatable(seed, settings.schedule.threads):
        text = tokenise(texts)
        network, labels = fit_gazetteer(indexes, text, len(text.keys), settings, seed)
        vocabulary = network.words.vocabulary
        example = PaddedBatch(
            tokenise(["a few short words"]), np.arange(4), np.array([0, 1]), np.array([1, 4])
        )
        return Guesser(
            labels, vocabulary, Graphs(export_graph("gazetteer", network, vocabulary.feed(example)))
        )


def _sample(
    indexes: Sequence[Index], most: int, random: np.random.Generator
) -> tuple[tuple[str, ...], list[Ints], list[str]]:
    """The lists' labels, the sorted keys of all names under each, and the names to learn from."""
    members: dict[str, list[tuple[Index, int]]] = {}
    for index in indexes:
        for number, source in enumerate(index.sources):
            if source.policy != "never":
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


def _random_ngrams(text: Tokens, length: int, count: int, random: np.random.Generator) -> list[str]:
    """Random runs of tokens, each within a paragraph."""
    starts = random.integers(length, size=count)
    stops = np.r_[np.flatnonzero(text.gaps == PARAGRAPH), len(text.keys)]
    widths = np.minimum(random.geometric(1 / _NEGATIVE_WIDTH, count), MOST_TOKENS)
    ends = np.minimum(starts + widths, stops[stops.searchsorted(starts, "right")])
    return text.spell(starts, ends)
