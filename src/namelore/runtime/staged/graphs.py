"""Exported stages, run by ONNX Runtime."""

from collections.abc import Mapping

from namelore.core.kernels import Array
from namelore.runtime.sessions import open_session
from namelore.runtime.staged.reading import Feed

SUFFIX = ".onnx"


class Graphs:
    """A `Run` over the graphs among some arrays. Each call keeps to its own thread."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = {name: array for name, array in arrays.items() if name.endswith(SUFFIX)}
        self._stages = {}
        for name, graph in self.arrays.items():
            session = open_session(graph)
            takes, gives = (
                [each.name for each in side] for side in (session.get_inputs(), session.get_outputs())
            )
            self._stages[name.removesuffix(SUFFIX)] = session, takes, gives

    def __reduce__(self) -> tuple[type["Graphs"], tuple[Mapping[str, Array]]]:
        return Graphs, (self.arrays,)

    def __call__(self, stage: str, feed: Feed) -> Feed:
        session, takes, gives = self._stages[stage]
        return dict(zip(gives, session.run(gives, {name: feed[name] for name in takes}), strict=True))
