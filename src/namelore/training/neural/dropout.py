"""Dropout for a CPU."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Dropout that slices its masks from one long random vector, since drawing them anew is slow on a CPU."""

    masks: Tensor

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.register_buffer("masks", torch.empty(0), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return values
        size = values.numel()
        if len(self.masks) < 2 * size + 1:
            self.masks = (torch.rand(4 * size + 1, device=values.device) >= self.rate) / (1 - self.rate)
        start = int(torch.randint(len(self.masks) - size, ()))
        return values * self.masks[start : start + size].view_as(values)
