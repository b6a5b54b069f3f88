"""LSTMs over padded rows, and over every span of them.

Rows are padded, not packed, since only then does PyTorch use its fused CPU kernel. Padding always comes
last in the direction of reading, so it changes nothing.
"""

import torch
from torch import Tensor, nn


def pick(grid: Tensor, cells: Tensor) -> Tensor:
    """The vectors of some cells. The cells of `grid` are all its axes but the last, counted row by row."""
    return grid.flatten(0, -2).index_select(0, cells.flatten()).view(*cells.shape, grid.shape[-1])


def count_to(size: int, like: Tensor) -> Tensor:
    return torch.arange(size, device=like.device)


def mirror(rows: Tensor, lengths: Tensor) -> Tensor:
    """(row, token, width) with each row's tokens reversed and its padding left in place."""
    columns, lengths = count_to(rows.shape[1], rows), lengths[:, None]
    flipped = torch.where(columns < lengths, lengths - 1 - columns, columns)
    return pick(rows, count_to(rows.shape[0], rows)[:, None] * rows.shape[1] + flipped)


def last_of(rows: Tensor, lengths: Tensor) -> Tensor:
    """Each row's vector at its last token."""
    return pick(rows, count_to(rows.shape[0], rows) * rows.shape[1] + lengths - 1)


def span_ends(cells: Tensor, longest: int) -> Tensor:
    """(cell, width - 1): the last cell of each span. One that leaves its row gets a cell of no meaning."""
    return (count_to(cells.shape[0], cells)[:, None] + count_to(longest, cells)) % cells.shape[0]


def by_start(by_end: Tensor) -> Tensor:
    """Turn (last cell, width - 1, vector) into (first cell, width - 1, vector)."""
    longest = by_end.shape[1]
    return pick(by_end, span_ends(by_end, longest) * longest + count_to(longest, by_end))


def running_mean(states: Tensor) -> Tensor:
    """(row, token, width): the mean of each token and those before it."""
    return states.cumsum(1) / (count_to(states.shape[1], states)[:, None] + 1)


class BiLSTM(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(inputs, hidden, batch_first=True)
        self.leftward = nn.LSTM(inputs, hidden, batch_first=True)

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        """(row, token, 2 * hidden)."""
        rightward, leftward = self.passes(rows, lengths)
        return torch.cat([rightward, mirror(leftward, lengths)], 2)

    def passes(self, rows: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Each direction's states, in the order in which it read them."""
        return self.rightward(rows)[0], self.leftward(mirror(rows, lengths))[0]

    def span_passes(self, cells: Tensor, longest: int) -> tuple[Tensor, Tensor]:
        """`passes` for every span read alone: rightward from each cell, and leftward from each cell.

        Spans that share a first cell share their rightward states, so the work grows with `longest`, not
        with its square. Both are (cell, width - 1, hidden).
        """
        size = cells.shape[0]
        behind = (count_to(size, cells)[:, None] - count_to(longest, cells)).clamp(min=0)
        return self.rightward(pick(cells, span_ends(cells, longest)))[0], self.leftward(pick(cells, behind))[
            0
        ]
