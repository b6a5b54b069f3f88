import runpy
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from namelore.core import locks


@pytest.fixture(params=["here", "win32"])
def locked(request, monkeypatch):
    """filelock works on every system, so the code for Windows can run here too."""
    if request.param == "here":
        return locks.locked
    pytest.importorskip("filelock")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        return runpy.run_path(locks.__file__)["locked"]


def test_a_lock_that_is_held_is_refused(locked, tmp_path):
    for _ in range(2):
        with locked(tmp_path / "x", False), pytest.raises(BlockingIOError), locked(tmp_path / "x", False):
            pass


def test_waiters_take_turns_and_leave_no_file(tmp_path):
    inside = []

    def count_holders(_):
        with locks.locked(tmp_path / "x", wait=True):
            inside.append(1)
            time.sleep(0.001)
            count = len(inside)
            inside.pop()
        return count

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(count_holders, range(100))) == {1}
    assert not list(tmp_path.iterdir())
