"""Going on from a trained `fast` model, whose labels and lists may differ from the new one's."""

import numpy as np
import torch
from torch import Tensor

from namelore.core.kernels import Array
from namelore.features.channels import Channels
from namelore.features.matches import ROWS_PER_CHANNEL
from namelore.models.fast.training.network import FastNetwork


@torch.no_grad()
def inherit(network: FastNetwork, new: Channels, arrays: dict[str, Array], old: Channels) -> None:
    """Copy the old weights. The old lists come first among the new, and new labels keep fresh weights."""
    labels = [new.of_label(label) for label in old.labels]
    with_none = [*labels, len(new.labels)]
    lists = range(len(new.labels), len(new.labels) + len(old.lists))
    channels = np.array([*labels, *lists, *(new.first_of_prior + label for label in with_none)])
    match_rows = (channels[:, None] * ROWS_PER_CHANNEL + np.arange(ROWS_PER_CHANNEL)).ravel().tolist()
    first_other = len(new) * ROWS_PER_CHANNEL
    places = {
        "token_rows": [*match_rows, *range(first_other, len(network.token_rows))],
        "span_rows": [*match_rows, *range(first_other, len(network.span_rows))],
        "spans.output": with_none,
        "labelled_edges": [edge * len(new.labels) + label for edge in range(3) for label in labels],
    }
    weights: Tensor
    for name, weights in network.named_parameters():
        rows = places.get(name.removesuffix(".weight").removesuffix(".bias"), slice(None))
        old_weights = arrays.get(f"weights.{name}")  # A model of format 1 had no subword vectors.
        weights[rows] = 0 if old_weights is None else torch.from_numpy(old_weights.copy())
    # Added names are weighed by the rescorer. In a model of format 1 the network saw them.
    network.token_rows[: len(new.labels) * ROWS_PER_CHANNEL] = network.span_rows[
        : len(new.labels) * ROWS_PER_CHANNEL
    ] = 0
