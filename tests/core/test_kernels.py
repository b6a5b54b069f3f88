import subprocess
import sys

import numpy as np

from namelore.core.kernels import find_each, key_table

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


def test_many_keys_are_found_at_their_first_places():
    draw = np.random.default_rng(0)
    pool = draw.integers(-(2**63), 2**63 - 1, 500)
    keys, wanted = np.sort(draw.choice(pool, 400)), draw.choice(pool, 700)
    listed = keys.tolist()
    expected = [listed.index(key) if key in listed else -1 for key in wanted[:600]] + wanted[600:].tolist()
    find_each(*key_table(keys), wanted, 600)
    assert wanted.tolist() == expected


def test_a_kept_kernel_runs_without_the_compiler_which_still_starts_when_needed(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)

    def run(*kinds):
        return subprocess.check_output([sys.executable, script, *kinds], text=True).splitlines()

    assert run("int64") == ["[0, 2, 4] True"]
    assert run("int64", "float32") == ["[0, 2, 4] False", "[0.0, 2.0, 4.0] True"]


def test_a_kept_kernel_follows_changes_to_the_constants_and_kernels_of_other_files(tmp_path):
    head = "from namelore.core.kernels import kernel\n"
    (tmp_path / "main.py").write_text(
        f"{head}from sizes import SIZE\nfrom steps import step\n\n"
        "@kernel\ndef total():\n    return SIZE + step()\n\nprint(total())"
    )

    def run(size, step):
        (tmp_path / "sizes.py").write_text(f"SIZE = {size}")
        (tmp_path / "steps.py").write_text(f"{head}@kernel\ndef step():\n    return {step}")
        return int(subprocess.check_output([sys.executable, "-B", tmp_path / "main.py"]))

    assert [run(1, 10), run(2, 10), run(2, 20)] == [11, 12, 22]


def test_a_kernel_can_be_compiled_around_one_that_was_kept(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"{SCRIPT}\n@kernel\ndef quadrupled(values):\n    return doubled(doubled(values))\n\n"
        "if len(sys.argv) > 2:\n    print(quadrupled(np.arange(3)).tolist())"
    )
    subprocess.check_output([sys.executable, script, "int64"])
    lines = subprocess.check_output([sys.executable, script, "int64", "int64"], text=True).splitlines()
    assert lines == ["[0, 2, 4] False", "[0, 2, 4] False", "[0, 4, 8]"]
