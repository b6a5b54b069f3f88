"""Speed, scaling and memory of `namelore tag` from file to file.

    python benchmarks/bulk.py DATA MODEL scaling [--words 25e6] [--workers 2]
    python benchmarks/bulk.py DATA MODEL memory [--words 100e6] [--workers 1]

The input repeats the records of DATA/raw/english.jsonl.gz. `scaling` sets one worker against several, by the
wall clock, so it needs an idle machine. `memory` sets a tenth of the words against all. Memory is the peak
sum over the job's processes, with shared pages counted once (PSS; Linux only).
"""

import argparse
import gzip
import hashlib
import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import psutil


class Run(NamedTuple):
    seconds: float
    megabytes: float
    digest: bytes


def write_input(data: Path, path: Path, wanted: float) -> int:
    with gzip.open(data / "raw" / "english.jsonl.gz") as lines:
        records = [(line, len(json.loads(line)["text"].split())) for line in lines]
    words = 0
    with path.open("wb") as stream:
        for line, count in cycle(records):
            if words >= wanted:
                break
            stream.write(line)
            words += count
    return words


def megabytes_of(job: psutil.Process) -> float:
    with suppress(psutil.Error):
        return sum(each.memory_full_info().pss for each in [job, *job.children(recursive=True)]) / 1e6
    return 0


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def tagging(model: str, source: Path, output: Path, workers: int) -> subprocess.Popen:
    command = [sys.executable, "-m", "namelore", "tag", "-m", model, "-i", source, "-o", output]
    return subprocess.Popen([*command, "--workers", str(workers)])


def seconds_apart(model: str, share: Path, count: int) -> float:
    """Unrelated one-worker jobs at once, each on a share of the text: the most that this machine allows."""
    began = time.perf_counter()
    for job in [tagging(model, share, share.with_name(f"{n}.jsonl"), 1) for n in range(count)]:
        if job.wait():
            sys.exit(job.returncode)
    return time.perf_counter() - began


def run(model: str, source: Path, words: int, workers: int, sampling: float) -> Run:
    output = source.with_name("out.jsonl")
    began, cpu, megabytes = time.perf_counter(), cpu_seconds(), 0.0
    job = tagging(model, source, output, workers)
    while job.returncode is None:
        megabytes = max(megabytes, megabytes_of(psutil.Process(job.pid)))
        with suppress(subprocess.TimeoutExpired):
            job.wait(sampling)
    seconds, cpu = time.perf_counter() - began, cpu_seconds() - cpu
    if job.returncode:
        sys.exit(job.returncode)
    print(
        f"{words:,} words, {workers} workers: {seconds:.1f} s ({words / seconds:,.0f} words/s), "
        f"{cpu:.1f} CPU s ({words / cpu:,.0f} words/s), {megabytes:.0f} MB"
    )
    with output.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").digest()
    output.unlink()
    return Run(seconds, megabytes, digest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    parser.add_argument("measure", choices=["scaling", "memory"])
    parser.add_argument("--words", type=float)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "in.jsonl")
        if given.measure == "scaling":
            words = write_input(given.data, source, given.words or 25e6)
            one, several = (run(given.model, source, words, n, sampling=2) for n in (1, given.workers or 2))
            print(f"{one.seconds / several.seconds:.2f} times as fast")
            print(f"same bytes: {one.digest == several.digest}")
            write_input(given.data, source, words / (given.workers or 2))
            apart = seconds_apart(given.model, source, given.workers or 2)
            print(
                f"unrelated jobs, each with a share: {apart:.1f} s, {one.seconds / apart:.2f} times as fast"
            )
        else:
            small, large = (
                run(
                    given.model,
                    source,
                    write_input(given.data, source, wanted),
                    given.workers or 1,
                    sampling=0.5,
                )
                for wanted in ((given.words or 100e6) / 10, given.words or 100e6)
            )
            print(f"ten times the words take {large.megabytes / small.megabytes:.2f} times the memory")


if __name__ == "__main__":
    main()
