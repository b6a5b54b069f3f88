"""The examples as words, with list names that can stand in for a mention."""

from dataclasses import dataclass

import numpy as np

from namelore.core.document import Document, Entity
from namelore.core.kernels import Flags, Ints
from namelore.learning.examples import BLOCK_TOKENS, Examples
from namelore.learning.job import Job

STAND_INS = 20_000


@dataclass(frozen=True)
class Corpus:
    examples: Examples
    """Its extra text is list names that can stand in for a mention."""
    words: Ints
    """Each token's word, as written. Word 0 is the edge of a paragraph."""
    spread: Ints
    """For each word, in how many blocks of the training text it occurs."""
    is_common: Flags
    """For each word, whether it occurs all over the training text."""


def build_corpus(job: Job) -> Corpus:
    examples = job.examples(_stand_ins(job))
    words = np.unique(examples.tokens.forms, return_inverse=True)[1] + 1
    count, blocks = int(words.max(initial=0)) + 1, np.arange(examples.train_end) // BLOCK_TOKENS
    spread = np.bincount(np.unique(blocks * count + words[: examples.train_end]) % count, minlength=count)
    return Corpus(
        examples, words, spread, spread >= min(max(examples.train_end // BLOCK_TOKENS // 20, 2), 10)
    )


def _stand_ins(job: Job) -> list[Document]:
    """A sample of the names under each label that the model tags, each as a document."""
    random, labels, documents = np.random.default_rng(job.seed), job.channels.labels, []
    for index, _ in job.lists.segments:
        numbers = np.array(
            [job.channels.of_label(source.label) if source.vouches else -1 for source in index.sources] + [-1]
        )[index.row_sources()]
        for number, label in enumerate(labels):
            rows = random.permutation(np.flatnonzero(numbers == number))[: STAND_INS // len(labels)]
            names = [name for name in index.names(rows) if 3 < len(name) < 40]
            documents += [Document(name, [Entity(0, len(name), name, label)]) for name in names]
    return documents
