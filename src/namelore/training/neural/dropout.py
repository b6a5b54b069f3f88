"""Dropout for a CPU."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Dropout that cuts its masks from one random strip, since drawing them anew is slow on a CPU."""

    strip: Tensor

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.register_buffer("strip", torch.empty(0), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return values
        size = values.numel()
        if len(self.strip) < 2 * size + 1:
            self.strip = (torch.rand(4 * size + 1, device=values.device) >= self.rate) / (1 - self.rate)
        start = int(torch.randint(len(self.strip) - size, ()))
        return values * self.strip[start : start + size].view_as(values)
