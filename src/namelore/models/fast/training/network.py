"""The network, in three graphs: words, tokens in context, and spans."""

import torch
from torch import Tensor, nn

from namelore.features.layout import SPAN_LAYOUT_ROWS, TOKEN_LAYOUT_ROWS
from namelore.features.matches import ROWS_PER_CHANNEL
from namelore.features.subwords import VECTOR_WIDTH
from namelore.models.fast.indexing import WIDTHS
from namelore.models.fast.settings import FastShape
from namelore.training.neural.dropout import Dropout


class WordEncoder(nn.Module):
    """From a word's summed features, its subword vector and its raw-text vector to (word, taps * width).

    That is the word's share of a token's input, for each place that it can have in the token's window.

    It sees no context, so tagging runs it once for each distinct word.
    """

    def __init__(self, shape: FastShape, vector_size: int) -> None:
        super().__init__()
        self.dropout = Dropout(shape.dropout)
        self.projection = nn.Linear(vector_size, shape.embedding, bias=False) if vector_size else None
        self.hidden = nn.Linear(shape.embedding, shape.word_hidden)
        self.subwords = nn.Linear(VECTOR_WIDTH, shape.word_hidden, bias=False)
        self.output = nn.Linear(shape.word_hidden, shape.taps * shape.width)

    def forward(self, embeddings: Tensor, subwords: Tensor, vectors: Tensor | None = None) -> Tensor:
        if self.projection is not None:
            embeddings = embeddings + self.projection(self.dropout(vectors))
        shares: Tensor = self.output(
            (self.hidden(self.dropout(embeddings)) + self.subwords(self.dropout(subwords))).relu()
        )
        return shares


class TokenEncoder(nn.Module):
    """Residual layers that each read a third of the left neighbour's state, of their own, and of the right's.

    That costs a third of a convolution of the same width.
    """

    def __init__(self, shape: FastShape) -> None:
        super().__init__()
        self.third = shape.width // 3
        self.layers = nn.ModuleList(nn.Linear(shape.width, shape.width) for _ in shape.distances)
        self.dropout, self.inner_dropout = Dropout(shape.dropout), Dropout(shape.inner_dropout)
        self.edges = nn.Linear(shape.width, 3)
        nn.init.constant_(self.edges.bias, -2.0)

    def forward(self, active: Tensor, passive: Tensor, *neighbours: Tensor) -> tuple[Tensor, Tensor]:
        """Return the active tokens' states, and their logits of starting, ending and continuing a name.

        The passive tokens are only read, and their states stay their inputs.

        `neighbours` has, for each layer, the thirds to read: see `indexing.neighbours`.
        """
        states, fixed = self.dropout(active.relu()), self.dropout(passive.relu())
        for layer, thirds in zip(self.layers, neighbours, strict=True):
            seen = (
                torch.cat([states, fixed])
                .view(-1, self.third)
                .index_select(0, thirds)
                .view(-1, 3 * self.third)
            )
            states = states + self.inner_dropout(layer(seen).relu())
        return states, self.edges(states)


class SpanClassifier(nn.Module):
    """The region encoder (Lin et al. 2019, equation 1) with list matches added, and a classifier."""

    def __init__(self, shape: FastShape, labels: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(3 * shape.width, shape.span_hidden)
        self.dropout = Dropout(shape.inner_dropout)
        self.output = nn.Linear(shape.span_hidden, labels + 1)

    def forward(self, regions: Tensor, matches: Tensor) -> Tensor:
        """Logits (span, label + 1), the last for no name. A region is a span's first, mean and last state."""
        logits: Tensor = self.output(self.dropout((self.hidden(self.dropout(regions)) + matches).relu()))
        return logits


class FastNetwork(nn.Module):
    def __init__(self, shape: FastShape, labels: int, channels: int, vector_size: int) -> None:
        super().__init__()
        rows = channels * ROWS_PER_CHANNEL
        self.words, self.tokens, self.spans = (
            WordEncoder(shape, vector_size),
            TokenEncoder(shape),
            SpanClassifier(shape, labels),
        )
        self.token_rows = nn.Parameter(torch.zeros(rows + TOKEN_LAYOUT_ROWS, shape.width))
        self.span_rows = nn.Parameter(torch.zeros(rows + WIDTHS + SPAN_LAYOUT_ROWS, shape.span_hidden))
        # Used in training only, so that every token teaches its label.
        self.labelled_edges = nn.Linear(shape.width, 3 * labels)
        nn.init.constant_(self.labelled_edges.bias, -3.0)

    def hidden_matrices(self) -> list[Tensor]:
        words = (layer for layer in self.words.children() if isinstance(layer, nn.Linear))
        return [layer.get_parameter("weight") for layer in (*words, *self.tokens.layers, self.spans.hidden)]
