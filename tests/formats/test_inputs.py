"""What counts as input: the files of a folder, and the objects that Python callers pass."""

import json
import subprocess
import sys
from importlib.metadata import version

import pyarrow
import pytest

import namelore
from namelore import Document, Entity, NameloreError, ReadOptions
from namelore.api.records import read_records
from namelore.formats.documents import read_texts


@pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege")
def test_links_are_followed_once_and_broken_ones_named(save, notes):
    folder, other = save("texts/a.txt", "a").parent, save("elsewhere/b.txt", "b").parent
    links = {"linked": other, "loop": folder, "up": folder.parent, "x.txt": "gone", "y.txt": "y.txt"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    assert [document.fields["id"] for document in read_texts(folder)] == ["a.txt", "linked/b.txt"]
    assert all(f"broken links skipped ({folder / name})" in notes.text for name in ("x.txt", "y.txt"))
    assert "read already: 2" in notes.text


def test_the_output_is_no_input(save):
    folder = save("texts/a.txt", "a").parent
    output = save("texts/out.txt", '{"text": "earlier"}\n')

    def convert(path):
        with output.open("ab") as stream:
            command = [sys.executable, "-m", "namelore", "convert", path]
            return subprocess.run(command, stdout=stream, stderr=subprocess.PIPE, text=True, timeout=60)

    assert "own output" in convert(folder).stderr
    assert "also where the output goes" in convert(output).stderr
    assert [json.loads(line)["text"] for line in output.read_text().splitlines()] == ["earlier", "a"]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (pyarrow.table({"text": ["a"]}), "a whole table"),
        ({"d1": "a"}, "its keys"),
        (b"a", "decoded"),
        (None, "None"),
    ],
)
def test_what_would_iterate_as_something_else_is_refused(tmp_path, given, cause):
    calls = [
        namelore.load("lookup").pipe,
        lambda items: list(read_records(items, ReadOptions())),
        lambda items: namelore.write_documents(items, tmp_path / "a.jsonl"),
    ]
    for call in calls:
        with pytest.raises(NameloreError, match=f"takes .*{cause}"):
            call(given)


def test_records_as_dictionaries_are_refused(tmp_path):
    with pytest.raises(NameloreError, match=r"Document\(text\)"):
        list(read_records([{"text": "a"}], ReadOptions()))
    with pytest.raises(NameloreError, match=r"Document\(text\)"):
        namelore.write_documents([{"text": "a"}], tmp_path / "a.jsonl")


def test_the_labels_of_a_callers_documents_are_trimmed_in_a_copy():
    given = Document("gout", [Entity(0, 4, "gout", "Disease ")])
    [document] = read_records([given], ReadOptions())
    assert (document.entities[0].label, given.entities[0].label) == ("Disease", "Disease ")


def test_version(cli):
    result = cli("--version")
    assert (result.returncode, result.stdout) == (0, f"namelore {version('namelore')}\n")
