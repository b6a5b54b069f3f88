"""Muon (Jordan et al. 2024): momentum, made orthogonal. It fits a narrow network better than Adam does."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_NARROWEST = 24


def matrices_of(network: nn.Module) -> list[Tensor]:
    """The weights of linear and recurrent layers, except narrow ones such as those that score labels."""
    layers = (each for each in network.modules() if isinstance(each, nn.Linear | nn.LSTM | nn.LSTMCell))
    return [
        weights
        for layer in layers
        for weights in layer.parameters()
        if weights.requires_grad and weights.dim() == 2 and min(weights.shape) >= _NARROWEST
    ]


def orthogonalise(matrix: Tensor) -> Tensor:
    """Bring the singular values near 1 by Newton-Schulz steps."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if is_tall else matrix) / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), wide, beta=3.4445)
    result: Tensor = wide.T if is_tall else wide
    return result


class Muon:
    """`torch.optim.Muon` is not used, since it computes in bfloat16, which most CPUs only emulate."""

    def __init__(self, matrices: Iterable[Tensor], rate: float) -> None:
        self.matrices, self.rate = list(matrices), rate
        self._momenta: list[Tensor] = []

    @torch.no_grad()
    def step(self, rate_factor: float) -> None:
        """Take a step, scaled to be about the size of Adam's, and clear the gradients."""
        self._momenta = self._momenta or [torch.zeros_like(matrix) for matrix in self.matrices]
        rate = self.rate * rate_factor
        for matrix, momentum in zip(self.matrices, self._momenta, strict=True):
            if matrix.grad is not None:
                direction = orthogonalise(matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.05), 0.95))
                matrix.mul_(1 - 0.1 * rate).add_(direction, alpha=-0.2 * rate * max(matrix.shape) ** 0.5)
                matrix.grad = None
