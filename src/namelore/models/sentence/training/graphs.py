"""PyTorch modules that take and give named tensors, and their export to ONNX."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from namelore.core.kernels import Array
from namelore.models.onnx_graphs import SUFFIX
from namelore.models.sentence.featuriser import Feed
from namelore.training.neural.export import export_anew


def as_tensors(feed: Feed, device: torch.device) -> Feed:
    return {
        name: torch.from_numpy(value).to(device) if isinstance(value, np.ndarray) else value
        for name, value in feed.items()
    }


def as_arrays(feed: Feed) -> Feed:
    return {name: value.detach().cpu().numpy() for name, value in feed.items()}


class _Positional(nn.Module):
    def __init__(self, module: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.module, self.names = module, names

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.module(dict(zip(self.names, inputs, strict=True))).values())


def _varying(name: str, example: Tensor) -> range:
    """The axes whose size depends on the text: all of a grid of indexes, and the first of a list."""
    if name == "encoded":  # (row, token, width)
        return range(2)
    return range(1 if example.is_floating_point() or name.endswith("_marks") else example.dim())


@torch.no_grad()
def export_graph(name: str, module: nn.Module, example: Feed) -> Mapping[str, Array]:
    """The graph of a module on the CPU, for inputs of any size, under the name that `Graphs` looks for."""
    tensors = as_tensors(example, torch.device("cpu"))
    inputs = {key: (each, _varying(key, each)) for key, each in tensors.items() if isinstance(each, Tensor)}
    outputs = list(module.eval()({name: tensors[name] for name in inputs}))
    return {name + SUFFIX: export_anew(_Positional(module, list(inputs)), inputs, outputs)}
