"""Embedding tables that are summed over bags of rows."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from namelore.core.kernels import Floats, Ints, kernel
from namelore.features.bags import Bags, sum_bags


def sum_rows(table: Tensor, bags: Bags) -> Tensor:
    """`features.bags.sum_bags`, with gradients."""
    rows, offsets, weights = (torch.from_numpy(part).to(table.device) for part in bags)
    return functional.embedding_bag(
        rows, table, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )


@kernel
def _adagrad(
    table: Floats, squares: Floats, rows: Ints, offsets: Ints, weights: Floats, gradients: Floats, rate: float
) -> None:
    for bag in range(len(gradients)):
        gradient, size = gradients[bag], np.float32(0)
        for value in gradient:
            size += value * value
        for place in range(offsets[bag], offsets[bag + 1]):
            row = table[rows[place]]
            squares[rows[place]] += size / len(gradient) * weights[place] ** 2
            step = np.float32(rate * weights[place] / np.sqrt(squares[rows[place]]))
            for column in range(len(row)):
                row[column] -= step * gradient[column]


class SparseTable:
    """A large table of which a batch touches few rows. It stays on the CPU and learns by row-wise Adagrad.

    Rows start at zero, so a feature that was seldom seen says little.
    """

    def __init__(self, rows: int, width: int, rate: float) -> None:
        self.values, self.rate = np.zeros((rows, width), np.float32), rate
        self._squares = np.full(rows, 1e-4, np.float32)
        self._used: list[tuple[Bags, Tensor]] = []

    def inherit(self, rows: Ints, values: Floats) -> None:
        """Set some rows. All rows then learn as slowly as trained ones, or the new would outweigh them."""
        self.values[rows], self._squares[:] = values, 3.0

    def __call__(self, bags: Bags, device: torch.device) -> Tensor:
        sums = torch.from_numpy(sum_bags(self.values, *bags))
        if torch.is_grad_enabled():
            self._used.append((bags, sums.requires_grad_()))
        return sums.to(device)

    def step(self, rate_factor: float) -> None:
        for bags, sums in self._used:
            if sums.grad is not None:
                _adagrad(self.values, self._squares, *bags, sums.grad.numpy(), self.rate * rate_factor)
        self._used.clear()
