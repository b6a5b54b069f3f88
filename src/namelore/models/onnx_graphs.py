"""Running the ONNX graphs that training exported."""

import os
from collections.abc import Mapping
from typing import Any

from namelore.core.kernels import Array

# ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

SUFFIX = ".onnx"
"""Among a model's arrays, one whose name ends so holds the bytes of a graph."""
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


class Graph:
    """One graph. It runs on the calling thread alone, and several threads may share it.

    With `prefers_gpu` it runs on a GPU instead, if ONNX Runtime was built for CUDA and finds one.
    """

    def __init__(self, content: Array, prefers_gpu: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # Every call has other sizes.
        options.log_severity_level = 3
        providers: list[Any] = [_CPU]
        if prefers_gpu and _CUDA in onnxruntime.get_available_providers():
            providers.insert(0, (_CUDA, {"use_tf32": "0"}))  # TF32 would round the scores more coarsely.
        self._session = onnxruntime.InferenceSession(content.tobytes(), options, providers=providers)
        self.inputs = [each.name for each in self._session.get_inputs()]
        self.outputs = [each.name for each in self._session.get_outputs()]

    def __call__(self, *inputs: Array) -> list[Any]:
        """The outputs, for inputs in the graph's own order."""
        outputs: list[Any] = self._session.run(self.outputs, dict(zip(self.inputs, inputs, strict=True)))
        return outputs


class Graphs:
    """The graphs among a model's arrays, run by name. Each takes the inputs that it needs from a feed."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._arrays = {name: array for name, array in arrays.items() if name.endswith(SUFFIX)}
        # Only an encoder is large enough to be worth a GPU.
        self._graphs = {
            name.removesuffix(SUFFIX): Graph(array, prefers_gpu=name == f"encoder{SUFFIX}")
            for name, array in self._arrays.items()
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Graphs, (self._arrays,)

    def __call__(self, name: str, feed: Mapping[str, Any]) -> dict[str, Any]:
        graph = self._graphs[name]
        return dict(zip(graph.outputs, graph(*(feed[each] for each in graph.inputs)), strict=True))
