import pytest

import namelore
from namelore.core import arrays


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_LARGEST_AT_ONCE", 0)
    (tmp_path / "a.tsv").write_text("Orvane Mills Ltd\tC1\n")
    namelore.build_index(f"ORG={tmp_path / 'a.tsv'}", tmp_path / "a.lore")
    return tmp_path / "a.lore"


def test_tables_that_are_read_late_are_those_of_the_file_that_was_opened(index, tmp_path):
    tagger = namelore.load("lookup", index)
    (tmp_path / "b.tsv").write_text("Other\tC2\nOrvane Mills\tC3\n")
    namelore.build_index(f"ORG={tmp_path / 'b.tsv'}", index)
    assert [entity.ids for entity in tagger.tag("Orvane Mills").entities] == [["C1"]]


def test_damage_to_a_table_is_reported_when_it_is_used(index):
    index.write_bytes(index.read_bytes()[:-200] + b"\xff" * 200)
    with pytest.raises(namelore.NameloreError, match=r"a\.lore: damaged.*Build it again"):
        namelore.load("lookup", index).tag("Orvane Mills")
