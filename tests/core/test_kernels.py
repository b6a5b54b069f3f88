import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
from namelore.core.kernels import kernel, prefetch

@kernel
def doubled(values):
    prefetch(values, 10**12)
    result = np.empty(len(values), values.dtype)
    for at in range(len(values)):
        result[at] = 2 * values[at]
    return result

for kind in sys.argv[1:]:
    print(doubled(np.arange(3, dtype=kind)).tolist(), "numba.np.arraymath" in sys.modules)
"""


def test_a_kept_kernel_runs_without_the_compiler_which_still_starts_when_needed(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)

    def run(*kinds):
        return subprocess.check_output([sys.executable, script, *kinds], text=True).splitlines()

    assert run("int64") == ["[0, 2, 4] True"]
    assert run("int64", "float32") == ["[0, 2, 4] False", "[0.0, 2.0, 4.0] True"]
