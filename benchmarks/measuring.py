"""The time and memory of a Python process of its own."""

import compileall
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import namelore

# An install holds bytecode. An editable one may not, and would then be timed compiling its source.
compileall.compile_dir(Path(namelore.__file__).parent, quiet=2)

# A child's peak memory starts from its parent's size, so this small process stands between.
_BETWEEN = """
import resource, signal, subprocess, sys, time
began = time.perf_counter()
resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv[1]),) * 2)
child = subprocess.Popen(sys.argv[2:], stdout=subprocess.DEVNULL)
signal.signal(signal.SIGTERM, lambda *_: child.terminate())
status, used = child.wait(), resource.getrusage(resource.RUSAGE_CHILDREN)
print([used.ru_utime + used.ru_stime, time.perf_counter() - began, used.ru_maxrss / 1024, status])
"""


class Usage(NamedTuple):
    seconds: float
    """Of CPU time, in the process and its children."""
    wall_seconds: float
    megabytes: float
    """The peak of the largest process."""


def measure(*arguments, meanwhile=None, most_seconds=120, **options):
    """Run Python with these arguments, to its end or to the end of `meanwhile`. `options` are Popen's."""
    command = [sys.executable, "-c", _BETWEEN, str(most_seconds), sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        if meanwhile:
            try:
                meanwhile()
            finally:
                process.terminate()
        *usage, status = json.loads(process.stdout.read())
    if status and not meanwhile:
        raise subprocess.CalledProcessError(status, arguments)
    return Usage(*usage)
