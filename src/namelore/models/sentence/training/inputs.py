"""Each token's input vector: the word and its characters (Lample et al. 2016), an encoder, list matches."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import torch
from torch import Tensor, nn

from namelore.core.kernels import Ints, ranges
from namelore.core.settings import Amount, Size
from namelore.features.matches import ROWS_PER_CHANNEL
from namelore.features.subwords import VECTOR_WIDTH, pretrained_table
from namelore.features.vector_files import read_vectors
from namelore.models.sentence.training.recurrent import BiLSTM, last_of, pick
from namelore.models.sentence.vocabulary import Vocabulary
from namelore.text.tokens import Tokens
from namelore.training.neural.dropout import Dropout

Tensors: TypeAlias = Mapping[str, Tensor]

MOST_WORDS = 50_000
_INITIAL_STD = 0.3
"""The standard deviation of an embedding's numbers at the start."""
_MATCH_WIDTH = 32


@dataclass(frozen=True)
class Words:
    embedding: Size = 64
    """The width of a word's embedding. A file of vectors or an encoder brings its own."""
    letter: Size = 24
    """The width of a character's embedding."""
    letter_hidden: Size = 32
    """The width of each direction of the character BiLSTM."""
    subwords: bool = False
    """Start each word from its vector in the bundled subword table, unless `vectors` or an encoder does."""
    vectors: str | None = None
    """A word2vec or GloVe text file, which may be gzipped. The model keeps its first 200,000 words and those
    of the training text. An encoder excludes it.
    """
    forget: Amount = 1.0
    """In training, a word seen n times is read as unknown with probability forget / (forget + n)."""


class WordCharEncoder(nn.Module):
    """A word's embedding beside the last states of a BiLSTM over its characters.

    With pretrained vectors the embedding is a learnt offset from them, so unseen words keep theirs. Those of
    the subword table are first projected to the embedding's width.
    """

    word_dropout: Tensor
    vectors: Tensor | None

    def __init__(
        self, shape: Words, tokens: Tokens, seen: Ints, *, embeds: bool = True, cased: bool = True
    ) -> None:
        """The vocabulary is that of the `seen` tokens."""
        super().__init__()
        keys, counts = np.unique(tokens.keys[seen], return_counts=True)
        common = np.sort(np.argsort(-counts, kind="stable")[:MOST_WORDS])
        vector_keys, table, width = keys[:0], None, shape.embedding * embeds
        if shape.vectors and embeds:
            vector_keys, _, values = read_vectors(shape.vectors, keys)
            width = values.shape[1]
            table = torch.from_numpy(np.pad(values * (_INITIAL_STD / (values.std() or 1)), ((1, 0), (0, 0))))
        alphabet, letter_rows = _alphabet(tokens, seen, cased)
        subwords = pretrained_table() if shape.subwords and embeds and table is None else None
        self.vocabulary = Vocabulary(keys[common], vector_keys, alphabet, letter_rows, subwords)
        self.width = width + 2 * shape.letter_hidden

        self.register_buffer("vectors", table)
        rates = shape.forget / (shape.forget + np.r_[1, counts[common]])
        self.register_buffer("word_dropout", torch.tensor(rates))
        self.projection = nn.Linear(VECTOR_WIDTH, width, bias=False) if subwords else None
        if self.projection is not None:
            nn.init.normal_(self.projection.weight, std=_INITIAL_STD * VECTOR_WIDTH**-0.5)
        std = _INITIAL_STD / 3 if table is None and not subwords else 0
        self.embeddings = nn.Parameter(torch.randn(len(common) + 1, width) * std) if embeds else None
        self.letters = nn.Embedding(int(letter_rows.max()) + 1, shape.letter)
        self.spelling = BiLSTM(shape.letter, shape.letter_hidden)

    def forward(self, feed: Tensors) -> Tensor:
        """(row, token, width). Each distinct word is encoded once."""
        short, long = (self._spell(feed[group], feed[f"{group}_sizes"]) for group in ("short", "long"))
        parts, rows = [torch.cat([short[:-1], long])], feed["rows"]
        if self.embeddings is not None:
            if self.training:
                rows = rows * (torch.rand(len(rows), device=rows.device) >= self.word_dropout[rows])
            learnt = pick(self.embeddings, rows)
            if self.projection is not None:
                learnt = learnt + self.projection(feed["subwords"])
            parts.append(learnt if self.vectors is None else learnt + pick(self.vectors, feed["vector_rows"]))
        return pick(torch.cat(parts, 1), feed["words"])

    def _spell(self, letters: Tensor, sizes: Tensor) -> Tensor:
        return torch.cat(
            [last_of(each, sizes) for each in self.spelling.passes(self.letters(letters), sizes)], 1
        )


def _alphabet(tokens: Tokens, seen: Ints, cased: bool) -> tuple[Ints, Ints]:
    """A character seen once stays unknown, so that the row for unknown ones is trained too."""
    codes, counts = np.unique(
        tokens.codes[ranges(tokens.starts[seen], tokens.ends[seen])], return_counts=True
    )
    letters = {chr(code) for code in codes[counts > 1].tolist()}
    if not cased:
        letters |= {other for letter in letters if len(other := letter.swapcase()) == 1}
    ordered = sorted(letters)
    rows = np.unique(
        [ord(letter if cased else letter.lower()[0]) for letter in ordered], return_inverse=True
    )[1]
    return np.array(list(map(ord, ordered)), tokens.codes.dtype), np.r_[0, rows + 1]


class MatchEmbeddings(nn.Module):
    """Embeddings of list matches."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(channels * ROWS_PER_CHANNEL, width) * 0.1)

    def forward(self, grid: Tensor, pairs: Tensor) -> Tensor:
        """Add to the cells of a grid. Each of `pairs` is a cell and the row of the embedding to add."""
        added = pick(self.table, pairs[:, 1])
        return grid.flatten(0, -2).scatter_add(0, pairs[:, :1].expand_as(added), added).view_as(grid)


class TokenInputs(nn.Module):
    """`encoded` is the width of an encoder's vectors and `channels` the number of kinds of match, or 0."""

    def __init__(self, words: WordCharEncoder, encoded: int, channels: int, dropout: float) -> None:
        super().__init__()
        self.words, self.has_encoder, self.dropout = words, encoded > 0, Dropout(dropout)
        self.channels = channels
        self.match_embeddings = MatchEmbeddings(channels, _MATCH_WIDTH) if channels else None
        self.width = words.width + encoded + (_MATCH_WIDTH if channels else 0)

    def forward(self, feed: Tensors) -> Tensor:
        parts = [self.words(feed), *([feed["encoded"]] if self.has_encoder else [])]
        if self.match_embeddings is not None:
            zeros = parts[0].new_zeros(*feed["words"].shape, _MATCH_WIDTH)
            parts.append(self.match_embeddings(zeros, feed["token_marks"]))
        inputs: Tensor = self.dropout(torch.cat(parts, 2))
        return inputs
