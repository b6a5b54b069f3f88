import json
import os
import zlib
from pathlib import Path

import numpy as np
import pytest

from namelore import NameloreError
from namelore.core.arrays import MAGIC, read_arrays, write_arrays
from namelore.core.files import open_output, refuse_overwrite
from namelore.core.folder import MANIFEST, read_folder, write_folder

ARRAYS = {"a": np.arange(7), "b": np.ones((3, 2), np.float16).T, "none": np.empty((0, 0), np.float32)}


def test_arrays_come_back_whole(tmp_path):
    write_arrays(tmp_path / "x", {"name": "مدل"}, ARRAYS)
    facts, arrays = read_arrays(tmp_path / "x", "")
    assert facts == {"name": "مدل"}
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(arrays[name], array, strict=True)


def test_every_cut_and_every_changed_byte_is_noticed(tmp_path):
    path = tmp_path / "x"
    write_arrays(path, {}, ARRAYS)
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(NameloreError, match=r"damaged.*Mend it"):
                read_arrays(path, "Mend it.")


@pytest.mark.parametrize(
    "arrays", [{"a": ["|O8", [1]]}, {"a": ["<i8", [10**6]]}, {"a": ["<i8", [10**30]]}, [], 7]
)
def test_a_wrong_header_is_refused_even_with_a_right_checksum(tmp_path, arrays):
    header = json.dumps({"facts": {}, "arrays": arrays}).encode()
    body = len(header).to_bytes(4, "little") + header + bytes(64)
    (tmp_path / "x").write_bytes(MAGIC + zlib.crc32(body).to_bytes(4, "little") + body)
    with pytest.raises(NameloreError, match=r"damaged.*Mend it"):
        read_arrays(tmp_path / "x", "Mend it.")


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (tmp_path / "x").write_text("old")
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path / "x") as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def save(folder, number, fail=False):
    with write_folder(folder, {"number": number}) as draft:
        (draft / f"{number}.lore").touch()
        if fail:
            raise KeyboardInterrupt


def test_a_model_is_replaced_whole_or_not_at_all_and_the_users_files_stay(tmp_path):
    folder = tmp_path / "new" / "model"
    save(folder, 1)
    (folder / "own.lore").write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        save(folder, 2, fail=True)
    with read_folder(folder) as manifest:
        assert manifest["number"] == 1
    save(folder, 3)
    assert sorted(path.name for path in folder.iterdir()) == ["3.lore", MANIFEST, "own.lore"]
    assert list(folder.parent.iterdir()) == [folder]


def test_what_is_not_a_model_is_never_replaced(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    for place in (tmp_path, tmp_path / "thesis.txt"):
        with pytest.raises(NameloreError, match="not a model"):
            save(place, 1)
        with pytest.raises(NameloreError, match="would replace the input"):
            refuse_overwrite(place, [tmp_path / "thesis.txt"])
    (tmp_path / "thesis.ann").touch()
    for given in (tmp_path, tmp_path / "thesis.ann"):
        with pytest.raises(NameloreError, match="would replace the input"):
            refuse_overwrite(tmp_path / "thesis.txt", [given])


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 99}, "newer"), ({"number": 2}, "damaged or edited")]
)
def test_a_newer_or_edited_manifest_is_refused(tmp_path, change, message):
    save(tmp_path, 1)
    (tmp_path / MANIFEST).write_text(json.dumps(json.loads((tmp_path / MANIFEST).read_text()) | change))
    with pytest.raises(NameloreError, match=message), read_folder(tmp_path):
        pass


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_explained():
    with pytest.raises(NameloreError, match=r"/dev/full: .* Make room"), open_output("/dev/full") as stream:
        stream.write(b"text")


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs pipes that have a path")
def test_a_pipe_can_be_an_output(tmp_path):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as pipe, os.fdopen(writing, "wb"):
        refuse_overwrite(f"/dev/fd/{writing}", [tmp_path])
        with open_output(f"/dev/fd/{writing}") as stream:
            stream.write(b"text")
        assert pipe.read(4) == b"text"
