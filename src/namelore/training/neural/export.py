"""From PyTorch modules to ONNX graphs."""

import io
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import onnx  # noqa: F401  The exporter needs it, and its absence should show before training, not after.
import torch
from torch import Tensor, nn

from namelore.core.kernels import Array


def export(
    module: nn.Module, inputs: Mapping[str, tuple[Tensor, Sequence[int]]], outputs: Sequence[str]
) -> Array:
    """The bytes of a module's graph. Each input comes as an example and the axes whose size varies."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # The tracing exporter takes a second where the default one takes ten.
        torch.onnx.export(
            module.eval(),
            tuple(example for example, _ in inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: list(axes) for name, (_, axes) in inputs.items()},
            opset_version=17,
            dynamo=False,
        )
    return np.frombuffer(buffer.getvalue(), np.uint8)
