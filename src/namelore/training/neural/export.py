"""From PyTorch modules to ONNX graphs."""

import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
import onnx_ir
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript.optimizer import optimize_ir
from torch import Tensor, nn

from namelore.core.kernels import Array

Examples: TypeAlias = Mapping[str, tuple[Tensor, Sequence[int]]]
"""For each input by name, an example and the axes whose size varies."""

_exported: dict[str, onnx_ir.Model] = {}


def export(module: nn.Module, inputs: Examples, outputs: Sequence[str]) -> Array:
    """As `export_anew`, but a later module of the same shape reuses the graph, with its own weights.

    It is for small modules whose `repr` tells all that they compute, and which have no buffers in use.
    """
    shapes = [(name, example.shape, axes) for name, (example, axes) in inputs.items()]
    key = repr((module.eval(), shapes, outputs))
    if key not in _exported:
        _exported[key] = _convert(module, inputs, outputs)
    model = _exported[key].clone()
    for name, value in model.graph.initializers.items():
        value.const_value = onnx_ir.tensor(module.get_parameter(name).detach().numpy(), name=name)
    return _serialise(model)


def export_anew(module: nn.Module, inputs: Examples, outputs: Sequence[str]) -> Array:
    """The bytes of a module's graph."""
    return _serialise(_convert(module, inputs, outputs))


def _convert(module: nn.Module, inputs: Examples, outputs: Sequence[str]) -> onnx_ir.Model:
    """The graph before it is optimised, in which each weight still has its own name."""
    examples = tuple(example.clone() for example, _ in inputs.values())
    shapes: Any = torch.export.ShapesCollection()  # type: ignore[no-untyped-call]
    for example, (_, axes) in zip(examples, inputs.values(), strict=True):
        shapes[example] = dict.fromkeys(axes, torch.export.Dim.DYNAMIC)
    with _quiet():
        program = torch.onnx.export(
            module.eval(),
            examples,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=shapes.dynamic_shapes(module, examples),
            opset_version=18,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program.model


def _serialise(model: onnx_ir.Model) -> Array:
    with _quiet():
        optimize_ir(model)
    ClearMetadataAndDocStringPass()(model)  # The metadata has stack traces, with this machine's paths.
    return np.frombuffer(onnx_ir.to_proto(model).SerializeToString(), np.uint8)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter's warnings and log lines are about its own workings. Faults are raised."""
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
