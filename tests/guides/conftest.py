import os
import re
import shutil
import signal
import subprocess
import sysconfig
from contextlib import suppress
from pathlib import Path

import pytest

GUIDES = Path(__file__).parents[2] / "docs/guides"


@pytest.fixture
def follow(tmp_path):
    """Run a guide's `sh` blocks as one script, with some words replaced. Gives its text and output."""
    if not shutil.which("bash"):
        pytest.skip("needs bash")

    def run(name, replacements):
        guide = (GUIDES / name).read_text(encoding="utf-8")
        script = "\n".join(re.findall(r"^```sh\n(.*?)^```", guide, re.DOTALL | re.MULTILINE))
        for old, new in replacements.items():
            assert old in script
            script = script.replace(old, new)
        path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        with (tmp_path / "stdout").open("w") as output:
            shell = subprocess.Popen(
                ["bash", "-euc", script], cwd=tmp_path, env=os.environ | {"PATH": path, "no_proxy": "*"},
                stdin=subprocess.DEVNULL, stdout=output, start_new_session=True,
            )  # fmt: skip
        try:
            assert shell.wait(600) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)  # Whatever a failure left in the background.
        return guide, (tmp_path / "stdout").read_text(encoding="utf-8")

    return run
