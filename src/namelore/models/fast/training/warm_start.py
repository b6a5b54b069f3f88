"""Going on from a trained `fast` model, whose labels and lists may differ from the new one's."""

import numpy as np
import torch
from torch import Tensor

from namelore.core.kernels import Array, Ints
from namelore.features.channels import Channels
from namelore.features.matches import ROWS_PER_CHANNEL
from namelore.models.fast.training.network import FastNetwork


@torch.no_grad()
def inherit(network: FastNetwork, new: Channels, arrays: dict[str, Array], old: Channels) -> None:
    """Copy the old weights, with those of each label that both models have. Others keep their fresh ones.

    The old lists come first among the new. The channels of added names are left at zero, since the
    rescorer weighs those, and so is any layer that the old model lacked.
    """
    numbers = {label.casefold(): number for number, label in enumerate(new.labels)}
    # Each of these holds, for the old model's rows, the new row or -1.
    labels = np.array([numbers.get(label.casefold(), -1) for label in old.labels])
    with_none = np.r_[labels, len(new.labels)]
    lists = len(new.labels) + np.arange(len(old.lists))
    channels = np.r_[np.full(len(labels), -1), lists, _moved(with_none, new.first_of_prior)]
    matches = _moved(channels[:, None] * ROWS_PER_CHANNEL, np.arange(ROWS_PER_CHANNEL)).ravel()
    places = {
        "token_rows": np.r_[matches, len(new) * ROWS_PER_CHANNEL : len(network.token_rows)],
        "span_rows": np.r_[matches, len(new) * ROWS_PER_CHANNEL : len(network.span_rows)],
        "spans.output": with_none,
        "labelled_edges": _moved(labels, len(new.labels) * np.arange(3)[:, None]).ravel(),
    }
    weights: Tensor
    for name, weights in network.named_parameters():
        if f"weights.{name}" not in arrays:
            weights.zero_()
            continue
        rows = places.get(name.removesuffix(".weight").removesuffix(".bias"), np.arange(len(weights)))
        weights[rows[rows >= 0]] = torch.from_numpy(arrays[f"weights.{name}"][rows >= 0])


def _moved(rows: Ints, by: Ints | int) -> Ints:
    return np.where(rows < 0, -1, rows + by)
