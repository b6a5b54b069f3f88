"""An encoding, a sheet or a column that is given for one file never misreads another."""

import json
import shlex

import pytest
import typer
from typer.testing import CliRunner

import namelore
from namelore import NameloreError, ReadOptions
from namelore.cli import evaluate, tag, train
from namelore.formats.documents import read_texts
from namelore.formats.lists import read_names


def run(command, *arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def tagged(*arguments):
    output = run(tag.tag, "-m", "lookup", "--workers", 1, *arguments)
    return [(entity["text"], entity["label"]) for entity in json.loads(output)["entities"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("options", [ReadOptions(), ReadOptions(encoding="cp1252")])
def test_a_byte_order_mark_decides(save, encoding, options):
    path = save("a.txt", "\ufeffTromsø\r\n".encode(encoding))
    assert [chunk.names for chunk in read_names(path, "X", options)] == [["Tromsø"]]
    assert [document.text for document in read_texts(path, options)] == ["Tromsø\r\n"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_text_without_a_mark_is_refused_with_its_encoding(save, encoding):
    with pytest.raises(NameloreError, match=f"--encoding .*={encoding}"):
        list(read_texts(save("a.txt", "We met in Oslo.".encode(encoding))))


def test_following_the_advice_reads_every_file_rightly(save):
    west, east = save("w.txt", "Tromsø".encode("cp1252")), save("e.txt", "Омск".encode("cp1251"))
    text = save("a.jsonl", '{"text": "Tromsø, Омск"}\n')
    files = ["--names", f"W={west}", "--always", f"E={east}", "-i", text, "--encoding", "E=cp1251"]
    with pytest.raises(NameloreError, match="not UTF-8") as refusal:
        tagged(*files)
    advice = shlex.split(str(refusal.value).partition("as in ")[2])
    assert tagged(*files, *advice) == [("Tromsø", "W"), ("Омск", "E")]
    with pytest.raises(NameloreError, match="any of 2 files"):
        tagged(*files, "--encoding", "cp1252")
    with pytest.raises(NameloreError, match="no file or label"):
        tagged(*files, "--encoding", "typo.txt=cp1252")
    assert tagged("--names", f"W={west}", "Tromsø", "--encoding", "cp1252") == [("Tromsø", "W")]


def test_each_sheet_of_one_workbook_has_its_own_use(workbook):
    book = workbook(A=[["name"], ["Ida"]], B=[["name"], ["Oslo"]], T=[["text"], ["Ida in Oslo"]])
    files = ["--names", f"PER={book}", "--names", f"LOC={book}", "-i", book]
    with pytest.raises(NameloreError, match="any of 3 files"):
        tagged(*files, "--sheet", "A")
    with pytest.raises(NameloreError, match="given 3 times"):
        tagged(*files, "--sheet", f"{book}=T")
    sheets = ["--sheet=texts=T", "--sheet=lists=A", "--sheet=LOC=B"]
    assert tagged(*files, *sheets) == [("Ida", "PER"), ("Oslo", "LOC")]


def test_a_column_is_not_shared_by_two_tables(save):
    first, second = save("a.csv", "name,city\nIda,Oslo\n"), save("b.csv", "name,city\nOla,Bergen\n")
    lists = [f"LOC={first}", f"PER={second}"]
    with pytest.raises(NameloreError, match="--name-column city could be meant"):
        namelore.load("lookup", lists, options=ReadOptions(name_column="city"))
    for lists[1], options in [
        (f"PER={second}", ReadOptions(per_file={"a.csv": {"name_column": "city"}})),
        (f"PER={save('c.txt', 'Ola')}", ReadOptions(name_column="city")),
    ]:
        names = namelore.load("lookup", lists, options=options).names
        assert [name in names for name in ("Oslo", "Ola", "Ida", "Bergen")] == [True, True, False, False]


def test_training_and_scoring_files_do_not_share_an_encoding(save, tmp_path):
    content = "Tromsø B-LOC\nvant O\n"
    old, new = save("old.conll", content.encode("latin-1")), save("new.conll", content)
    with pytest.raises(NameloreError, match="any of 2 files"):
        run(train.train, "--data", old, "--dev", new, "--encoding", "latin-1", "-o", tmp_path / "model")
    with pytest.raises(NameloreError, match="any of 2 files"):
        run(evaluate.evaluate, old, "--pred", new, "--encoding", "latin-1")
    report = run(evaluate.evaluate, old, "--pred", new, "--encoding", "old.*=latin-1", "--json")
    assert json.loads(report) == json.loads(
        run(evaluate.evaluate, new, "--pred", new, "--json").replace("new.conll", "old.conll", 1)
    )
