"""What is past a limit is refused, and what is large within it is not made larger."""

import pytest

import namelore
from namelore import Document, NameloreError
from namelore.formats.documents import read_texts
from namelore.formats.inputs import source
from namelore.formats.texts import plain
from namelore.formats.tokens import conll_layout
from namelore.pipeline import entities, tagger


def test_a_text_past_the_limit_is_refused_with_its_place(tmp_path, monkeypatch):
    for module in (plain, tagger):
        monkeypatch.setattr(module, "LONGEST_TEXT", 10)
    (path := tmp_path / "a.txt").write_text("one\ntwo\nthree\n")
    with pytest.raises(NameloreError, match=r"a\.txt: a text is over the limit.*--lines"):
        list(read_texts(path))
    lookup = namelore.load("lookup")
    assert len(list(lookup.pipe(read_texts(path, namelore.ReadOptions(lines=True))))) == 3
    assert lookup.tag("x" * 10).entities == []
    with pytest.raises(NameloreError, match=r"^b:7: a text is over the limit"):
        lookup.tag(Document("x" * 11, place="b:7"))


def test_a_line_past_the_limit_is_refused_with_its_number(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK", 8)
    monkeypatch.setattr(source, "LONGEST_LINE", 20)
    (path := tmp_path / "a.jsonl").write_text('{"text": "a b c"}\n' * 9 + '{"text": "%s"}\n' % ("a" * 30))
    with pytest.raises(NameloreError, match=r"a\.jsonl:10: a line is over the limit"):
        list(read_texts(path))


def test_recognising_a_format_reads_only_the_start_of_a_long_line(tmp_path, monkeypatch):
    split, seen = conll_layout.split_fields, []
    monkeypatch.setattr(
        conll_layout, "split_fields", lambda line, mark: seen.append(line) or split(line, mark)
    )
    (path := tmp_path / "a.txt").write_text("word " * 100_000)
    assert [len(document.text) for document in read_texts(path)] == [500_000]
    assert 0 < sum(map(len, seen)) <= 100_000


def test_entities_are_the_same_however_many_are_made_at_once(monkeypatch):
    lookup, texts = namelore.load("lookup"), ["Oslo, " * 7, "", "to Oslo", "Oslo " * 5]
    lookup.names.add("Oslo", "LOC", id="Q585")
    whole = lookup.tag_batch(texts)
    monkeypatch.setattr(entities, "_ENTITIES_AT_ONCE", 3)
    assert lookup.tag_batch(texts) == whole
    assert [len(document.entities) for document in whole] == [7, 0, 1, 5]
