import gc
import itertools
import math
import os
import threading
from concurrent import futures
from types import SimpleNamespace

import pytest

from namelore.core.errors import NameloreError
from namelore.core.workers import ordered_map, usable_cores


def test_results_keep_their_order_when_a_later_item_finishes_first():
    second_done = threading.Event()

    def work(item):
        if item == 0:
            assert second_done.wait(30)
        second_done.set()
        return item

    assert list(ordered_map(work, range(20), 2)) == list(range(20))


@pytest.mark.parametrize("workers", [1, 3])
def test_an_endless_input_is_read_only_a_little_ahead(workers):
    source = itertools.count()
    results = ordered_map(abs, source, workers)
    assert list(itertools.islice(results, 10)) == list(range(10))
    results.close()
    assert next(source) < 10 + 2 * workers


@pytest.mark.parametrize("workers", [1, 2])
def test_each_worker_is_initialised_and_one_worker_is_the_caller(workers):
    local = threading.local()

    def work(_):
        return local.word, threading.current_thread() is threading.main_thread()

    results = ordered_map(work, range(5), workers, initializer=setattr, initargs=(local, "word", "set"))
    assert set(results) == {("set", workers == 1)}


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("culprit", ["function", "items"])
def test_an_error_comes_after_the_results_before_it(workers, culprit):
    items = [4, 9, -1, 16] if culprit == "function" else map(float, ["4", "9", "x", "16"])
    seen = []
    with pytest.raises(ValueError):
        for result in ordered_map(math.sqrt, items, workers):
            seen.append(result)
    assert seen == [2, 3]


def test_processes_give_the_same_results_and_a_dead_one_is_explained():
    assert list(ordered_map(math.isqrt, range(9), 2, processes=True)) == [0, 1, 1, 1, 2, 2, 2, 2, 2]
    with pytest.raises(NameloreError, match="worker stopped"):
        list(ordered_map(os._exit, [1], 2, processes=True))


def test_no_workers_is_refused():
    with pytest.raises(NameloreError, match="1 or more"):
        list(ordered_map(abs, [1], 0))


def test_processes_collect_garbage_at_their_parents_pace(monkeypatch):
    pace = gc.get_threshold
    monkeypatch.setattr(gc, "get_threshold", lambda: (12_345, *pace()[1:]))
    (found,) = ordered_map(eval, ["__import__('gc').get_threshold()"], 2, processes=True)
    assert found[0] == 12_345


@pytest.mark.parametrize(
    ("quota", "cores"), [("150000 100000\n", 2), ("5000 100000\n", 1), ("max 100000\n", 64)]
)
def test_usable_cores_follows_a_containers_quota(quota, cores, tmp_path, monkeypatch):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr("namelore.core.workers.CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert usable_cores() == cores


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no affinity on this system")
def test_usable_cores_follows_affinity():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert usable_cores() == 1
    finally:
        os.sched_setaffinity(0, cores)


def test_a_pool_on_windows_keeps_within_its_limit(monkeypatch):
    sizes = []

    def pool(workers, *_):
        sizes.append(workers)
        return futures.ThreadPoolExecutor(1)

    monkeypatch.setattr(futures, "ProcessPoolExecutor", pool)
    monkeypatch.setattr("namelore.core.workers.sys", SimpleNamespace(platform="win32"))
    assert list(ordered_map(abs, [-1, -2], 128, processes=True)) == [1, 2]
    assert sizes == [61]
