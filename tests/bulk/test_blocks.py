import gzip
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from namelore import NameloreError, ReadOptions
from namelore.bulk.blocks import split_texts
from namelore.bulk.lines import OutOfReach
from namelore.formats.documents import read_texts

BY_LINE = ReadOptions(lines=True)
PIECES = ["a", "é", "😀", "\ufeff", "\n", "\n", "\r\n", "\r", "\u2028", "long " * 40]


def documents_of(blocks, options):
    return [(each.text, each.place) for block in blocks for each in block.read(options)[0]]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join), st.sampled_from(["utf-8", "utf-16"]))
def test_blocks_hold_the_lines_that_the_plain_reader_gives(tmp_path_factory, text, encoding):
    folder, options = tmp_path_factory.mktemp("lines"), ReadOptions(lines=True, encoding=encoding)
    (folder / "in.txt").write_bytes(text.encode(encoding))
    (folder / "in.txt.gz").write_bytes(gzip.compress(text.encode(encoding)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("namelore.bulk.blocks.BLOCK_SIZE", 150)
        for path in folder.iterdir():
            wanted = [(each.text, each.place) for each in read_texts(path, options)]
            blocks = list(split_texts(path, options))
            assert documents_of(blocks, options) == wanted
            assert documents_of([block.left_in_files() for block in blocks], options) == wanted


def test_the_cuts_do_not_depend_on_how_the_bytes_arrive(source, monkeypatch):
    options = ReadOptions()
    wanted = [block.digest for block in split_texts(source, options)]
    monkeypatch.setattr("namelore.bulk.lines.BLOCK", 777)
    assert [block.digest for block in split_texts(source, options)] == wanted
    assert len(wanted) > 50


def test_lines_left_in_a_file_are_read_only_from_that_very_file(source):
    block = list(split_texts(source, ReadOptions()))[7].left_in_files()
    assert len(pickle.dumps(block)) < 1000
    source.write_bytes(source.read_bytes().replace(b"Zorvex", b"Zorvey"))
    with pytest.raises(OutOfReach):
        block.read(ReadOptions())
    source.unlink()
    with pytest.raises(OutOfReach):
        block.read(ReadOptions())


def test_bad_bytes_far_into_a_file_are_placed(tmp_path):
    (tmp_path / "in.txt").write_bytes((b"a" * 999 + b"\n") * 3000 + b"caf\xe9\n")
    with pytest.raises(NameloreError, match=r"in\.txt:3001: these bytes are not UTF-8"):
        documents_of(split_texts(tmp_path / "in.txt", BY_LINE), BY_LINE)
