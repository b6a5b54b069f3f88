"""Damaged files like those of scripts/fuzz.py, each of which once gave a traceback or a long wait."""

import pytest

from namelore import NameloreError, ReadOptions, read_documents

HUGE = "9" * 5000
ROW = "\t_" * 7


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.conll", "Ada PER||\nleft O\n", ":1: .*not a tag"),
        ("a.conll", "Ada\tB-PER" + "|B-X" * 200 + "\nleft\tO\n", ":1: .*201 layers"),
        ("a.conllu", f"{HUGE}\tAda{ROW}\tNER=B-PER\n", ":1: the ID is not like"),
        ("a.pubtator", f"1|t|Ada\n1\t0\t{HUGE}\tAda\tPER\n", ":2: a mention needs"),
    ],
    ids=["blank label", "deep tag", "huge ID", "huge offset"],
)
def test_it_is_refused_with_its_line(save, name, content, cause):
    with pytest.raises(NameloreError, match=cause):
        list(read_documents(save(name, content)))


def test_a_huge_number_is_refused_as_a_tag_and_as_a_brat_offset(save):
    with pytest.raises(NameloreError, match="has no name"):
        list(read_documents(save("a.conll", f"Ada {HUGE}\n"), ReadOptions(tag_names=("O",))))
    save("b.txt", "Ada")
    with pytest.raises(NameloreError, match=r"b\.ann:1"):
        list(read_documents(save("b.ann", f"T1\tPER 0 {HUGE}\tAda\n")))


def test_conllu_words_may_be_numbered_from_zero(save):
    [document] = read_documents(save("a.conllu", f"0\tAda{ROW}\tNER=B-PER\n1\tleft{ROW}\tNER=O\n"))
    assert (document.text, [entity.text for entity in document.entities]) == ("Ada left", ["Ada"])
