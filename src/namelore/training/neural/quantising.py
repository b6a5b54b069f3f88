"""Making the matrix products of an exported graph run in 8-bit integers.

Every scale is fixed here, and sums of integers are exact. So a product depends neither on its batch nor on
the processor's instructions.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper
from torch import Tensor, nn

from namelore.core.kernels import Array

Ranges: TypeAlias = dict[str, tuple[float, float]]
"""By the name of a linear layer's weights: its least and its greatest input, with 0 between them."""

_LARGEST_WEIGHT = 63
"""Without VNNI, a processor adds two products in 16 bits, which a weight of 8 bits could overflow."""
_FEWEST_OUTPUTS = 16
"""A narrower layer costs little, and is left exact."""
_CONTRIBUTED = "com.microsoft"


@contextmanager
def observed(module: nn.Module) -> Iterator[Ranges]:
    """The ranges of what the module's linear layers are given within the block."""
    ranges: Ranges = {}

    def observe(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        if inputs[0].numel():
            low, high = ranges.get(name, (0.0, 1e-6))
            ranges[name] = min(low, inputs[0].min().item()), max(high, inputs[0].max().item())

    with ExitStack() as hooks:
        for name, layer in module.named_modules():
            if isinstance(layer, nn.Linear) and layer.out_features >= _FEWEST_OUTPUTS:
                hooks.enter_context(layer.register_forward_pre_hook(partial(observe, f"{name}.weight")))
        yield ranges


def quantised(content: Array, ranges: Ranges) -> Array:
    """The bytes of a graph in which the layers with a range take integers. Inputs beyond it are clipped."""
    model = onnx.load_from_string(content.tobytes())
    constants = {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}
    nodes = []
    for node in model.graph.node:
        if node.op_type == "Gemm" and node.input[1] in ranges:
            nodes += _integer_product(node, constants, *ranges[node.input[1]])
        else:
            nodes.append(node)
    initialisers = [numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, model.graph.name, model.graph.input, model.graph.output, initialisers)
    model.graph.CopyFrom(graph)
    model.opset_import.append(helper.make_opsetid(_CONTRIBUTED, 1))
    return np.frombuffer(model.SerializeToString(), np.uint8)


def _integer_product(
    node: onnx.NodeProto, constants: dict[str, Array], low: float, high: float
) -> list[onnx.NodeProto]:
    """The nodes that stand for a linear layer. Their constants take the place of its weights."""
    source, weights, *bias = node.input
    codes, step, zero, scales = (f"{weights}.{part}" for part in ("input", "step", "zero", "scales"))
    constants[step] = np.array((high - low) / 255, np.float32)
    constants[zero] = np.rint(-low / constants[step]).astype(np.uint8)
    constants[scales] = np.abs(constants[weights]).max(1, initial=1e-9) / _LARGEST_WEIGHT
    constants[weights] = np.rint(constants[weights].T / constants[scales]).astype(np.int8)
    factors = [codes, weights, step, scales, zero, "", *bias]
    return [
        helper.make_node("QuantizeLinear", [source, step, zero], [codes]),
        helper.make_node("MatMulIntegerToFloat", factors, node.output, domain=_CONTRIBUTED),
    ]
