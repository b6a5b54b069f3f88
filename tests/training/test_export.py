import numpy as np
import torch
from torch import nn

from namelore.models.onnx_graphs import Graph
from namelore.training.neural.export import export


def test_modules_of_one_shape_keep_their_own_weights_and_leave_no_trace(capfd):
    torch.manual_seed(0)
    rows = torch.randn(5, 3)
    for number in range(2):
        module = nn.Sequential(nn.Linear(3, 3, bias=False), nn.Linear(3, 3), nn.ReLU(), nn.Linear(3, 3))
        if number == 0:  # An optimised graph would merge or drop these.
            nn.init.zeros_(module[1].bias)
            nn.init.zeros_(module[3].bias)
        content = export(module, {"rows": (torch.zeros(2, 3), [0])}, ["result"])
        np.testing.assert_allclose(Graph(content)(rows.numpy())[0], module(rows).detach(), atol=1e-6)
        assert b".py" not in content.tobytes()
    assert capfd.readouterr() == ("", "")
