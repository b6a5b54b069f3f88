"""LSTMs over padded rows, and over every span of them.

Rows are padded, not packed, since only then does PyTorch use its fused CPU kernel. Padding always comes
last in the direction of reading, so it changes nothing.
"""

from typing import TypeAlias

import torch
from torch import Tensor, nn

State: TypeAlias = tuple[Tensor, Tensor]
"""An LSTM's last output and cell."""


def pick(grid: Tensor, cells: Tensor) -> Tensor:
    """The vectors of some cells. The cells of `grid` are all its axes but the last, counted row by row."""
    return grid.flatten(0, -2).index_select(0, cells.flatten()).view(*cells.shape, grid.shape[-1])


def arange(size: int, like: Tensor) -> Tensor:
    return torch.arange(size, device=like.device)


def reverse_rows(rows: Tensor, lengths: Tensor) -> Tensor:
    """(row, token, width) with each row's tokens reversed and its padding left in place."""
    columns, lengths = arange(rows.shape[1], rows), lengths[:, None]
    flipped = torch.where(columns < lengths, lengths - 1 - columns, columns)
    return pick(rows, arange(rows.shape[0], rows)[:, None] * rows.shape[1] + flipped)


def last_of(rows: Tensor, lengths: Tensor) -> Tensor:
    """Each row's vector at its last token."""
    return pick(rows, arange(rows.shape[0], rows) * rows.shape[1] + lengths - 1)


def span_ends(cells: Tensor, longest: int) -> Tensor:
    """(cell, width - 1): the last cell of each span. It is arbitrary for a span that leaves its row."""
    starts = arange(cells.shape[0], cells)
    return (starts[:, None] + arange(longest, cells)) % (starts[-1] + 1)  # The exporter needs a tensor.


def by_start(by_end: Tensor) -> Tensor:
    """Turn (last cell, width - 1, vector) into (first cell, width - 1, vector)."""
    longest = by_end.shape[1]
    return pick(by_end, span_ends(by_end, longest) * longest + arange(longest, by_end))


def running_mean(states: Tensor) -> Tensor:
    """(row, token, width): the mean of each token and those before it."""
    return states.cumsum(1) / (arange(states.shape[1], states)[:, None] + 1)


class LSTM(nn.LSTM):
    """One layer in one direction, which is exported as ONNX's own LSTM operator.

    Left to itself, the exporter fixes the length of the sequence in every export after a process's first.
    """

    def forward(self, rows: Tensor, state: State | None = None) -> tuple[Tensor, State]:  # type: ignore[override]
        if not torch.onnx.is_in_onnx_export():
            return super().forward(rows, state)
        rows, hidden = rows.transpose(0, 1) if self.batch_first else rows, self.hidden_size
        # PyTorch's gates are input, forget, cell, output. ONNX's are input, output, forget, cell.
        weights, recurrent, *biases = (
            torch.cat([each[:hidden], each[3 * hidden :], each[hidden : 3 * hidden]])[None]
            for each in self.parameters()
        )
        last = [1, rows.shape[1], hidden]
        states, output, cell = torch.onnx.ops.symbolic_multi_out(
            "LSTM",
            [rows, weights, recurrent, torch.cat(biases, 1), *([None, *state] if state else [])],
            {"hidden_size": hidden},
            dtypes=[rows.dtype] * 3,
            shapes=[[rows.shape[0], *last], last, last],
        )
        states = states.squeeze(1)
        return states.transpose(0, 1) if self.batch_first else states, (output, cell)


class BiLSTM(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.rightward = LSTM(inputs, hidden, batch_first=True)
        self.leftward = LSTM(inputs, hidden, batch_first=True)

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        """(row, token, 2 * hidden)."""
        rightward, leftward = self.passes(rows, lengths)
        return torch.cat([rightward, reverse_rows(leftward, lengths)], 2)

    def passes(self, rows: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Each direction's states, in the order in which it read them."""
        return self.rightward(rows)[0], self.leftward(reverse_rows(rows, lengths))[0]

    def span_passes(self, cells: Tensor, longest: int) -> tuple[Tensor, Tensor]:
        """`passes` for every span read alone: rightward from each cell, and leftward from each cell.

        Spans that share a first cell share their rightward states, so the work grows with `longest`, not
        with its square. Both are (cell, width - 1, hidden).
        """
        size = cells.shape[0]
        behind = (arange(size, cells)[:, None] - arange(longest, cells)).clamp(min=0)
        ahead = span_ends(cells, longest)
        return self.rightward(pick(cells, ahead))[0], self.leftward(pick(cells, behind))[0]
