"""Jobs in processes of their own, which are killed or run out of room."""

import os
import random
import resource
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest

from namelore import NameloreError
from namelore.bulk.job import Job
from namelore.bulk.tagging import tag_files


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def size(path):
    return path.stat().st_size if path.exists() else 0


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def feed(job, lines):
    job.stdin.write(b"".join(lines))
    job.stdin.flush()


def test_a_job_killed_at_random_points_ends_as_a_clean_one(start, lines, tmp_path, listed):
    """The input is a pipe that stays open, so no run can finish before it is killed."""
    lines = [b"not JSON\n" if number % 500 == 499 else line for number, line in enumerate(lines)]

    def run(folder, workers):
        folder.mkdir(exist_ok=True)
        arguments = ["-i", "-", "-o", "out.jsonl.gz", "--rejects", "bad.jsonl", "--workers", workers]
        return start(*arguments, cwd=folder, stdin=subprocess.PIPE)

    run(tmp_path / "clean", 1).communicate(b"".join(lines))
    whole, folder = size(tmp_path / "clean/out.jsonl.gz"), tmp_path / "killed"
    chance = random.Random(1)
    for share, workers in zip(sorted(chance.uniform(0.05, 0.8) for _ in range(4)), (1, 2, 1, 1), strict=True):
        with run(folder, workers) as job:
            feed(job, lines[: int(len(lines) * (share + 0.15))])
            wait_until(lambda share=share: size(folder / ".out.jsonl.gz.draft") > share * whole)
            children = psutil.Process(job.pid).children()
            assert bool(children) == (workers > 1)
            job.kill()
            wait_until(lambda children=children: all(map(has_ended, children)))
        assert all(name.startswith(".") for name in listed(folder))
    _, notes = run(folder, 2).communicate(b"".join(lines))
    assert b"going on after" in notes
    assert listed(folder) == ["bad.jsonl", "out.jsonl.gz"]
    for name in listed(folder):
        assert (folder / name).read_bytes() == (tmp_path / "clean" / name).read_bytes()


def test_ctrl_c_while_workers_start_gives_no_traceback(start, lines, tmp_path):
    arguments = ["-i", "-", "-o", tmp_path / "out.jsonl", "--workers", 2]
    with start(
        *arguments, stdin=subprocess.PIPE, start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:  # fmt: skip
        feed(job, lines[:300])
        children = psutil.Process(job.pid).children
        wait_until(lambda: any("numpy" in str(child.memory_maps()) for child in children()[1:]))
        os.killpg(job.pid, signal.SIGINT)
        assert b"Traceback" not in job.stderr.read()
    assert job.returncode == 130


def test_a_full_disk_gives_an_error_and_a_job_that_goes_on(start, tagger, source, plainly, tmp_path, caplog):
    """A limit on the size of files fails a write half way, as a full disk does."""
    output = tmp_path / "out.jsonl"
    output.write_text("earlier")
    job = start(
        "-i", source, "-o", output, "--workers", 1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (700_001, 700_001)),
    )  # fmt: skip
    notes = job.communicate()[1].decode()
    assert job.returncode == 1
    assert "out.jsonl: cannot be written" in notes and "same command again" in notes
    assert "Traceback" not in notes
    assert output.read_text() == "earlier"
    assert b"going on after" in start("-i", source, "-o", output, "--workers", 1).communicate()[1]
    assert output.read_bytes() == plainly(tagger, source)


@pytest.fixture(scope="module")
def cluster():
    """A scheduler, and a way to start worker processes, all on loopback."""
    distributed = pytest.importorskip("distributed")
    local = distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", protocol="tcp://", scheduler_port=0, dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )  # fmt: skip
    with local, ExitStack() as workers:

        def start_worker():
            options = (
                "--host 127.0.0.1 --nthreads 1 --no-nanny --no-dashboard --dashboard-address 127.0.0.1:0"
            )
            command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
            worker = workers.enter_context(subprocess.Popen(command + options.split()))
            workers.callback(worker.kill)
            return worker

        yield local.scheduler_address, start_worker


def test_a_cluster_outlives_its_only_worker(cluster, start, tagger, source, lines, plainly, tmp_path):
    address, start_worker = cluster
    worker, output = start_worker(), tmp_path / "out.jsonl"
    with start("-i", "-", "-o", output, "--cluster", address, stdin=subprocess.PIPE) as job:
        feed(job, lines[:2000])
        wait_until(lambda: size(tmp_path / ".out.jsonl.draft"))
        worker.send_signal(signal.SIGKILL)
        start_worker()
        _, notes = job.communicate(b"".join(lines[2000:]), timeout=180)
    assert job.returncode == 0, notes
    assert output.read_bytes() == plainly(tagger, source)


@pytest.fixture(scope="module")
def address(cluster):
    """Of a cluster that has a worker."""
    cluster[1]()
    return cluster[0]


@pytest.mark.parametrize("reachable", [True, False])
def test_text_is_sent_only_to_workers_that_lack_the_file(
    reachable, address, tagger, source, lines, plainly, tmp_path, monkeypatch, caplog
):
    caplog.set_level("INFO", "namelore")
    (local := tmp_path / "local.jsonl").write_bytes(b"".join(lines[::-1]))
    if not reachable:
        real = os.path.realpath
        monkeypatch.setattr(
            os.path, "realpath", lambda path, **how: real(path, **how).replace("local.", "in.")
        )
    tag_files(tagger, Job([source, local], cluster=address), tmp_path / "out.jsonl")
    assert caplog.text.count("local.jsonl: a worker cannot read") == (not reachable)
    assert (tmp_path / "out.jsonl").read_bytes() == plainly(tagger, source) + plainly(tagger, local)


def test_a_cluster_keeps_the_work_before_a_fault(address, tagger, source, lines, tmp_path):
    output, table = tmp_path / "out.jsonl", tmp_path / "more.csv"
    table.write_text("no,such\ncolumn,here\n")
    with pytest.raises(NameloreError, match="no column"):
        tag_files(tagger, Job([source, table], cluster=address), output)
    assert (tmp_path / ".out.jsonl.draft").read_bytes().count(b"\n") == len(lines)
    source.write_bytes(b"".join([*lines[:99], b"{\n"]))
    with pytest.raises(NameloreError, match=r"in\.jsonl:100: not a JSON object"):
        tag_files(tagger, Job([source], cluster=address), output)


def test_a_lost_scheduler_gives_one_message(start, source, tmp_path):
    pytest.importorskip("distributed")
    options = "--host 127.0.0.1 --port 0 --no-dashboard --dashboard-address 127.0.0.1:0"
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", *options.split()]
    with ExitStack() as stack:
        scheduler = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(scheduler.kill)
        address = next(line.split()[-1] for line in scheduler.stderr if "Scheduler at" in line)
        job = start("-i", source, "-o", tmp_path / "out.jsonl", "--cluster", address)
        next(line for line in job.stderr if b"no workers" in line)
        time.sleep(0.5)  # By then it most likely waits for a result. Sooner, it would first try to reconnect.
    notes = job.communicate(timeout=180)[1].decode()
    assert job.returncode == 1 and "the cluster failed" in notes and "Traceback" not in notes


def test_a_missing_scheduler_is_named(tagger, source, tmp_path, monkeypatch, listed):
    pytest.importorskip("distributed")
    monkeypatch.setattr("namelore.bulk.cluster.CONNECTING_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        job = Job([source], cluster=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(NameloreError, match="no Dask scheduler answers"):
            tag_files(tagger, job, tmp_path / "out.jsonl")
    assert listed(tmp_path) == ["in.jsonl"]
