import datetime
import tempfile
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from namelore.core.errors import NameloreError
from namelore.formats.documents import read_texts
from namelore.formats.lists import read_names
from namelore.formats.options import ReadOptions
from namelore.formats.texts.tables import write_table

DRUGS = [("aspirin", "Drug", "007"), ("NA", "Drug", "null")]


def rows(path, label=None, **options):
    return [
        (chunk.names[at], chunk.labels[at], *(column[at] for column in (chunk.ids, chunk.weights) if column))
        for chunk in read_names(path, label, ReadOptions(**options))
        for at in range(len(chunk.names))
    ]


def test_one_name_a_line(save, notes):
    path = save("a.txt", '\ufeff# a comment\r\nname\r\n#Resistayol\r\n \r\n Smith, J; "Jo \r\nNA\r\n\r\n007')
    assert rows(path, "X") == [(name, "X") for name in ("name", "#Resistayol", 'Smith, J; "Jo', "NA", "007")]
    assert "blank names skipped: 2 (first at line 4)" in notes.text


@pytest.mark.parametrize(("name", "most"), [("a.txt", 200_000), ("a.tsv", 1000)])
def test_a_long_list_comes_in_chunks_and_a_long_name_is_refused_with_its_line(save, name, most):
    chunks = read_names(save(name, "# comment\n" + "a\n" * 250_000 + "x" * 2001), "X")
    assert most - 1 <= len(next(chunks).names) <= most
    with pytest.raises(NameloreError, match=r":250002: .*2,001 characters"):
        list(chunks)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "name,label,id\naspirin,Drug,007\nNA,Drug,null\n"),
        ("a.csv", '\ufeff"ID";"Type";" Name "\r\n007;Drug;aspirin\r\n;;\r\n\r\nnull;Drug;NA'),
        ("a.csv", "Our drugs, 2024,\n,,\nTERM,Entity_Type,Code\naspirin, Drug, 007\nNA,Drug,null,,\n"),
        ("a.csv", "sep=;\nOur drugs\nDrug name;label;drug_id\naspirin;Drug;007\nNA;Drug;null\n"),
        ("a.csv", "name\tlabel\tid\raspirin\tDrug\t007\rNA\tDrug\tnull\r"),
        ("a.csv", '# it\'s "odd\nname,label,id\naspirin,Drug,007\n# ,"\nNA,Drug,null\n'),
        ("a.tsv", "Our drugs\nname\tlabel\tid\naspirin\tDrug\t007\nNA\tDrug\tnull\n"),
        ("a.tsv", "name;label;id\naspirin;Drug;007\nNA;Drug;null\n"),
        ("a.tsv", "aspirin\tDrug\t007\nNA\tDrug\tnull\n"),
        ("a.txt", "Name\tLabel\tID\r\naspirin\tDrug\t007\r\nNA\tDrug\tnull\r\n"),
        ("a.jsonl", [{"name": n, "type": label, "id": id_} for n, label, id_ in DRUGS]),
        ("a.jsonl", [{"pattern": n, "label": label, "id": id_} for n, label, id_ in DRUGS]),
    ],
)
def test_files_as_people_save_them(save, name, content):
    assert rows(save(name, content)) == DRUGS
    assert [row[:2] for row in rows(save(name, content), "X")] == [("aspirin", "X"), ("NA", "X")]


def test_without_a_header_the_id_follows_the_name(save):
    content = 'Title\tQ1\n"5 ""a"" x"\tQ2\n"Weird Al" Y\tQ3\n"open\tQ4\nbare\t\ndisk 5"\tQ5\nName\tQ6\n'
    names = ["Title", '5 "a" x', '"Weird Al" Y', '"open', "bare", 'disk 5"', "Name"]
    ids = ["Q1", "Q2", "Q3", "Q4", "", "Q5", "Q6"]
    assert rows(save("a.tsv", content), "X") == [(n, "X", i) for n, i in zip(names, ids, strict=True)]
    assert rows(save("a.csv", '"1,2-diol";D1\nwater;D2\n'), "X") == [
        ("1,2-diol", "X", "D1"),
        ("water", "X", "D2"),
    ]


@pytest.mark.parametrize(
    ("name", "mark", "title"),
    [
        ("a.tsv", "\t", "Our drugs\n\n"),
        ("a.csv", ";", "Our drugs;\nAs of May;\n;\n"),
        ("a.txt", "\t", "A\t\n\t\n"),
    ],
)
def test_a_title_above_a_list_without_a_header_is_no_name(save, notes, name, mark, title):
    body = "".join(f"{drug}{mark}D{number}\n" for number, drug in enumerate(["salt", "water", "tar"]))
    assert rows(save(name, title + body), "X") == [
        ("salt", "X", "D0"),
        ("water", "X", "D1"),
        ("tar", "X", "D2"),
    ]
    assert "title rows skipped" in notes.text
    with pytest.raises(NameloreError, match=r":1: 'Our drugs' stands alone.*empty row"):
        rows(save(name, "Our drugs\n" + body), "X")


def test_what_may_be_a_title_above_one_column_is_kept_and_named(save, notes):
    assert len(rows(save("a.txt", "# Our drugs\n\nsalt\nwater\ntar\n"), "X")) == 3
    assert "read as a name" not in notes.text
    assert len(rows(save("a.txt", "Our drugs\n\nsalt\nwater\ntar\n"), "X")) == 4
    assert "'Our drugs' is read as a name" in notes.text


@pytest.mark.parametrize(("name", "head"), [("a.tsv", ""), ("a.csv", "Name\n")])
def test_one_column_may_hold_commas_and_stray_quotes(save, name, head):
    names = ["1,2-diol", '"open, ajar', "term", "a;b", 'disk 5"']
    assert rows(save(name, head + "\n".join(names)), "X") == [(n, "X") for n in names]


@pytest.mark.parametrize(
    ("name", "content", "label", "cause"),
    [
        ("a.csv", "code,title\n1,a\n", "X", r'named "name" \(found: code, title\).*--name-column'),
        ("a.csv", "Wirkstoff;Nummer\na;1\nb;2\nc;3\n", "X", "--name-column"),
        ("a.tsv", "1\taspirin\n2\twater\n", "X", "--name-column"),
        ("a.csv", "Smith, John\nAda\n", "X", "commas"),
        ("a.csv", "1,2-diol\nwater\nsalt\n", "X", "commas"),
        ("a.csv", "name,id\n1,2-diol,D1\n", "X", ":2: .*needs quotes"),
        ("a.csv", 'name,id\na,1\n"b,2\nc,3\n', "X", ":3: .*not closed"),
        ("a.csv", "name,label\na,X\nb,\n", None, ":3: 'b' has no label"),
        ("a.csv", "name,id\na,1\n", None, "LABEL="),
        ("a.tsv", "aspirin\tD001\n", None, "LABEL="),
        ("a.txt", "aspirin\n", None, "LABEL="),
        ("a.tsv", "D1\taspirin\nD2\twater\nD3\tsalt\n", "X", "--name-column"),
        ("a.tsv", "aspirin;D1\nwater;D2\n", "X", "semicolons"),
        ("a.tsv", "name\tweight\na\t1,234\n", "X", ":2: .*not a plain number"),
        ("a.tsv", "name\tcount\na\tnan\n", "X", ":2: .*not a plain number"),
    ],
)
def test_what_is_doubtful_is_refused_by_cause(save, name, content, label, cause):
    with pytest.raises(NameloreError, match=cause):
        rows(save(name, content), label)


@pytest.mark.parametrize("count", ["1500", "1,500", "1.500", "1\xa0500", "1.5e3"])
def test_a_count_may_have_a_thousands_separator(save, count):
    assert rows(save("a.csv", f"name;count\na;{count}\n"), "X") == [("a", "X", 1500)]


@pytest.mark.parametrize(
    ("name", "content"), [("a.txt", ""), ("a.csv", ""), ("a.csv", "name,id\n"), ("a.jsonl", "\n")]
)
def test_an_empty_list_is_reported(save, notes, name, content):
    assert rows(save(name, content), "X") == []
    assert "holds no names" in notes.text


def test_columns_are_chosen_by_name_or_number(save):
    path = save("a.csv", "Nr;Wirkstoff;Art;Rang\n1;aspirin;Drug;0,5\n")
    chosen = {"name_column": "wirkstoff", "label_column": "Art", "id_column": "1", "weight_column": "Rang"}
    assert rows(path, **chosen) == [("aspirin", "Drug", "1", 0.5)]
    assert rows(save("a.tsv", "1\taspirin\n"), "X", name_column="2", id_column="1") == [("aspirin", "X", "1")]


WRITTEN = st.lists(st.sampled_from([*"a,;\"'=+-@#é \n\r", "NA", "# ", "name", "sep="]), max_size=6).map(
    "".join
)
CELL = WRITTEN.map(str.strip).filter(bool)


@pytest.mark.parametrize("name", ["a.tsv", "a.csv.gz"])
@given(st.lists(st.tuples(CELL, CELL, CELL, st.integers(-5, 5), WRITTEN), min_size=1, max_size=4))
def test_written_tables_read_back(name, written):
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, name), ["name", "label", "id", "count", "example"], written)
        assert rows(Path(folder, name)) == [row[:4] for row in written]


def test_a_formula_is_written_as_text(tmp_path):
    write_table(tmp_path / "a.csv", ["name", "count"], [("=1+1", -1), ("@a", 2), ("a\tb", 3)])
    assert (tmp_path / "a.csv").read_text() == "name,count\n'=1+1,-1\n'@a,2\na\tb,3\n"


def test_a_workbook(workbook):
    drugs = [["Our drugs"], [], ["Name", "ID"], ["aspirin", 2244], [], ["NA", "007"]]
    expected = [("aspirin", "X", "2244"), ("NA", "X", "007")]
    assert rows(workbook(Drugs=drugs, Empty=[]), "X") == expected
    path = workbook(Cover=[["read me"]], Drugs=drugs)
    with pytest.raises(NameloreError, match=r"Cover, Drugs.*--sheet"):
        rows(path, "X")
    assert rows(path, "X", sheet="drugs") == expected


def test_parquet_holds_lists_and_texts(tmp_path):
    day = datetime.date(2024, 1, 2)
    table = {"name": ["aspirin", None], "id": [2244, 1], "aliases": [["ASA"], []], "day": [day, day]}
    pyarrow.parquet.write_table(pyarrow.table(table), path := tmp_path / "a.parquet")
    assert rows(path, "X") == [("aspirin", "X", "2244"), ("ASA", "X", "2244")]
    documents = read_texts(path, ReadOptions(text_column="Name"))
    assert [(d.text, d.fields["day"]) for d in documents] == [("aspirin", day), ("", day)]


@pytest.mark.parametrize("mark", ",;\t")
def test_texts_from_a_column_keep_the_others(save, mark):
    content = 'Reviews\r\n\r\nid|Text|entities\r\n007|"He said ""no"".\r\n# Then, left"|x\r\n||\r\n8||\r\n'
    documents = read_texts(save("a.csv", content.replace("|", mark)))
    assert [(d.text, d.fields) for d in documents] == [
        ('He said "no".\r\n# Then, left', {"id": "007", "original_entities": "x"}),
        ("", {"id": "8", "original_entities": ""}),
    ]


def test_texts_in_one_column_run_over_lines(save):
    documents = read_texts(save("a.csv", 'text\n"One.\n\nTwo, three."\nFour, five.\n'))
    assert [document.text for document in documents] == ["One.\n\nTwo, three.", "Four, five."]


def test_the_text_column_is_never_guessed(workbook):
    path = workbook(Sheet=[["id", "review"], [1, "Fine."]])
    with pytest.raises(NameloreError, match=r"found: id, review.*--text-column"):
        list(read_texts(path))
    assert [(d.text, d.fields) for d in read_texts(path, ReadOptions(text_column="review"))] == [
        ("Fine.", {"id": "1"})
    ]


def test_only_literal_patterns_are_names(save, notes):
    patterns = [
        [{"lower": "new"}, {"TEXT": "York"}],
        [{"LEMMA": "go"}],
        [{"TEXT": "a", "OP": "?"}],
        [{"TEXT": {"IN": []}}],
    ]
    assert rows(save("a.jsonl", [{"label": "X", "pattern": p} for p in patterns])) == [("new York", "X")]
    assert "and the like): 3" in notes.text


def test_obo(save, notes):
    content = (
        'format-version: 1.2\n\n[Term]\nname: short\\Wfinger\\! {source="x"} ! a comment\nid: HP:1\n'
        'synonym: "a \\"stub\\"! \\\nfinger" EXACT layperson []\nsynonym: "digit" BROAD []\n\n'
        "[Term]\nid: HP:2\nname: gone\nis_obsolete: true\n\n[Typedef]\nid: part_of\nname: part of\n"
    )
    assert rows(save("a.obo", content), "X") == [
        ("short finger!", "X", "HP:1"),
        ('a "stub"! finger', "X", "HP:1"),
    ]
    assert "obsolete terms skipped: 1" in notes.text
    assert "not EXACT: 1" in notes.text


def test_geonames(save, notes):
    place = '7\tÅs\tAs\tAas,Ås,"Ás\t59.6\t10.7\tP\tPPL\tNA\t\t01\t\t\t\t900\t\t90\tEurope/Oslo\t2020-01-01\n'
    assert rows(save("NO.txt", place), "LOC") == [
        (name, "LOC", "7", 900) for name in ("Ås", "As", "Aas", '"Ás')
    ]
    alternates = "1\t7\tlink\thttp://a.example\t\t\t\t\n2\t7\t\tNA\t1\t\t\t\n"
    assert rows(save("alternateNames.txt", alternates), "LOC") == [("NA", "LOC", "7")]
    assert "links and codes skipped: 1" in notes.text
