"""What readers see, and what is kept, when a file or a model folder is replaced."""

import errno
import itertools
import os
import resource
import shutil
import signal
import stat
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

import namelore
from namelore import NameloreError
from namelore.bulk.job import Job
from namelore.bulk.tagging import tag_files
from namelore.core.arrays import read_arrays, write_arrays
from namelore.core.files import open_output, put_in_place
from namelore.core.folder import MANIFEST, read_folder, write_folder

WRITER = """
import itertools, sys
import numpy as np
from namelore.core.arrays import write_arrays
from namelore.core.folder import write_folder
for number in itertools.cycle((1, 2, 3)):
    with write_folder(sys.argv[1], {"number": number}) as draft:
        for part in range(number):
            write_arrays(draft / f"{part}.lore", {"number": number}, {"a": np.zeros(9)})
"""


def save(folder, number):
    """Model n has n files, each of which says n."""
    with write_folder(folder, {"number": number}) as draft:
        for part in range(number):
            write_arrays(draft / f"{part}.lore", {"number": number}, {"a": np.zeros(900)})


def load(folder, meanwhile=lambda: None):
    with read_folder(folder) as manifest:
        meanwhile()
        number = manifest["number"]
        assert {read_arrays(folder / f"{n}.lore", "")[0]["number"] for n in range(number)} == {number}
    return number


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_slow_reader_keeps_the_model_that_it_began_with(tmp_path):
    save(tmp_path / "model", 3)
    assert load(tmp_path / "model", lambda: save(tmp_path / "model", 1)) == 3
    assert load(tmp_path / "model") == 1


def test_a_reader_gets_whole_models_while_two_processes_save(tmp_path):
    save(folder := tmp_path / "model", 1)
    with ExitStack() as stack:
        command = [sys.executable, "-c", WRITER, folder]
        environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
        writers = [stack.enter_context(subprocess.Popen(command, env=environment)) for _ in range(2)]
        for writer in writers:
            stack.callback(writer.kill)
        last, changes = 1, 0
        while changes < 100:
            number = load(folder)
            last, changes = number, changes + (number != last)
            assert [writer.poll() for writer in writers] == [None, None]


@pytest.mark.parametrize(("old", "new"), [(3, 2), (2, 3)])
def test_a_writer_may_stop_at_any_step(old, new, tmp_path, monkeypatch):
    """A copy of the folder before each change to it is what a kill there would leave."""
    save(folder := tmp_path / "model", old)
    copies = (tmp_path / f"copy-{number}" for number in itertools.count())
    left = []

    def copying_first(change):
        return lambda *args, **how: (left.append(shutil.copytree(folder, next(copies))), change(*args, **how))

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, copying_first(getattr(os, name)))
        save(folder, new)
    assert [number for number, _ in itertools.groupby(map(load, left))] == [old, new]
    for copy in left:
        save(copy, 1)
        assert sorted(os.listdir(copy)) == ["0.lore", MANIFEST]  # noqa: PTH208


def test_windows_gets_time_to_close_a_file_that_is_being_read(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(errno.EACCES, "in use")] * 2, os.replace

    def replace_unless_read(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    (tmp_path / "draft").write_text("new")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(os, "replace", replace_unless_read)
        put_in_place(tmp_path / "draft", tmp_path / "file")
    assert (tmp_path / "file").read_text() == "new"


def test_copying_over_a_loaded_index_or_model_leaves_the_old_names(tmp_path):
    for name, names in (("old", [f"Town {n}" for n in range(2000)]), ("new", ["Bern"])):
        (tmp_path / "names.txt").write_text("\n".join(names))
        namelore.build_index(f"LOC={tmp_path / 'names.txt'}", tmp_path / f"{name}.lore")
    taggers = [namelore.load("lookup", tmp_path / "old.lore")]
    taggers[0].save(tmp_path / "model")
    taggers.append(namelore.load(tmp_path / "model"))
    for path in ("old.lore", "model/names-0.lore"):
        shutil.copyfile(tmp_path / "new.lore", tmp_path / path)
    for tagger in taggers:
        assert [entity.text for entity in tagger.tag("Bern or Town 1999").entities] == ["Town 1999"]


def test_a_file_too_large_to_copy_is_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr("namelore.core.arrays.LARGEST_COPY", 10)
    save(tmp_path / "model", 2)
    assert load(tmp_path / "model", lambda: save(tmp_path / "model", 1)) == 2


@pytest.mark.parametrize("kept", [0o600, 0o664])
def test_a_replaced_file_keeps_its_permissions_and_its_draft_is_private(kept, tmp_path):
    (path := tmp_path / "out.jsonl").touch()
    path.chmod(kept)
    os.utime(path, (0, 0))
    with open_output(path):
        assert [mode(draft) for draft in tmp_path.glob(".*")] == [0o600]
    assert mode(path) == kept and path.stat().st_mtime > 0
    job, tagger = Job([], texts=["Oslo"]), namelore.load("lookup")
    with job.kept_results(tagger, max, "Waiting", path, become_output=False):
        assert mode(tmp_path / ".out.jsonl.draft") == 0o600
    tag_files(tagger, job, path)
    assert mode(path) == kept and "Oslo" in path.read_text()


def test_a_replaced_model_keeps_its_permissions_and_its_draft_is_private(tmp_path):
    save(folder := tmp_path / "model", 1)
    for path, kept in ((folder, 0o750), (folder / MANIFEST, 0o640), (folder / "0.lore", 0o600)):
        path.chmod(kept)
    save(folder, 2)
    assert [mode(folder / name) for name in (".", MANIFEST, "0.lore", "1.lore")] == [
        0o750,
        0o640,
        0o600,
        0o640,
    ]
    with write_folder(folder, {}) as draft:
        assert mode(draft) == 0o700


@contextmanager
def files_of_at_most(size):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_failed_write_names_its_own_path_and_the_cause(tmp_path):
    with (
        pytest.raises(NameloreError, match=r"big: cannot be written \(File too large\)\. Raise the limit"),
        files_of_at_most(5000),
        open_output(tmp_path / "big") as big,
        open_output(tmp_path / "small"),
    ):
        big.write(bytes(100_000))
    save(tmp_path / "model", 1)
    with pytest.raises(NameloreError, match=r"model: .*File too large"), files_of_at_most(5000):
        save(tmp_path / "model", 2)
    assert load(tmp_path / "model") == 1
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["0.lore", "model", MANIFEST]
