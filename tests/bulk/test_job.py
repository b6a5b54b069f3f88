import csv
import gzip
import json
import os
import pickle
from contextlib import contextmanager

import pytest

import namelore
from namelore import NameloreError, ReadOptions
from namelore.api.mining import mine
from namelore.bulk.job import Job
from namelore.bulk.mining import mine_files
from namelore.bulk.tagging import tag_files
from namelore.pipeline.tagger import Tagger

BAD = {
    700: b'{"id": 700, "text": "cut sho\n',
    1400: b"[1, 2]\n",
    2100: b'{"body": "Zorvex"}\n',
    2800: b'{"text": "caf\xe9"}\n',
}


def spoil(source, lines, numbers):
    source.write_bytes(b"".join(BAD[n] if n in numbers else line for n, line in enumerate(lines, 1)))


@pytest.fixture
def tagged(monkeypatch):
    """The texts that any tagger has worked on."""
    seen, predict = [], Tagger.predict
    monkeypatch.setattr(Tagger, "predict", lambda self, texts: seen.extend(texts) or predict(self, texts))
    return seen


@pytest.fixture
def unfinished(tagger, source, lines, tmp_path):
    """The output of a job that stopped at record 2,100, which has been mended since."""
    spoil(source, lines, [2100])
    with pytest.raises(NameloreError, match=r'in\.jsonl:2100: the record has no "text"'):
        tag_files(tagger, Job([source]), tmp_path / "out.jsonl")
    spoil(source, lines, [])
    assert not (tmp_path / "out.jsonl").exists()
    return tmp_path / "out.jsonl"


def write_input(folder, kind, texts, lines):
    path, whole = folder / kind, b"".join(lines)
    if kind == "in.csv":
        with path.open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows([("id", "text"), *enumerate(texts)])
    elif kind == "folder":
        path.mkdir()
        (path / "200.jsonl").write_bytes(whole)
        for number, text in enumerate(texts[:300]):
            (path / f"{number}.txt").write_text(text, encoding="utf-8")
    else:
        contents = {
            "in.jsonl.gz": gzip.compress(whole),
            "windows.jsonl": b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n\r\n").rstrip(),
            "in.json": b"[" + b",".join(lines) + b"]",
            "lines.txt": "\n\ufeff".join(texts).encode(),
            "empty.jsonl": b"",
        }
        path.write_bytes(contents[kind])
    return path


@pytest.mark.parametrize(
    "kind", ["in.jsonl.gz", "windows.jsonl", "in.json", "lines.txt", "in.csv", "folder", "empty.jsonl"]
)
def test_blocks_change_nothing(kind, tagger, texts, lines, plainly, tmp_path, listed):
    path, by_line = write_input(tmp_path, kind, texts, lines), kind == "lines.txt"
    tagger.workers = 3
    tag_files(tagger, Job([path, path], ReadOptions(lines=by_line)), tmp_path / "out.jsonl.gz")
    assert gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()) == 2 * plainly(
        tagger, path, lines=by_line
    )
    assert listed(tmp_path) == sorted([kind, "out.jsonl.gz"])


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
def test_other_formats_are_written(name, tagger, source, plainly, tmp_path):
    tag_files(tagger, Job([source]), tmp_path / name)
    assert (tmp_path / name).read_bytes() == plainly(tagger, source, name)


def test_texts_go_before_files(tagger, source, plainly, capsysbinary):
    tag_files(tagger, Job([source], texts=["Zorvex"]), "-")
    first, rest = capsysbinary.readouterr().out.split(b"\n", 1)
    assert json.loads(first)["entities"][0]["text"] == "Zorvex"
    assert rest == plainly(tagger, source)


def test_malformed_records_go_to_the_rejects(tagger, source, lines, tmp_path, caplog):
    spoil(source, lines, BAD)
    tag_files(tagger, Job([source], rejects=tmp_path / "bad.jsonl"), tmp_path / "out.jsonl")
    kept = [json.loads(line)["id"] + 1 for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]
    assert kept == [number for number in range(1, len(lines) + 1) if number not in BAD]
    rejects = list(map(json.loads, (tmp_path / "bad.jsonl").read_bytes().splitlines()))
    assert [(each["place"], each["record"]) for each in rejects] == [
        (f"{source}:{number}", line.decode(errors="backslashreplace").strip()) for number, line in BAD.items()
    ]
    for each, cause in zip(rejects, ["JSON", "JSON", '"text"', "UTF-8"], strict=True):
        assert cause in each["reason"]
    assert "skipped: 4 (first at line 700)" in caplog.text


def test_a_bad_row_of_a_table_is_rejected(tagger, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n1,Zorvex\n2,too,wide\n3,fine\n")
    tag_files(tagger, Job([tmp_path / "in.csv"], rejects=tmp_path / "bad.jsonl"), tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "bad.jsonl").read_text())["place"].endswith("in.csv:3")
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 2


def test_a_mended_job_goes_on(unfinished, tagger, source, texts, plainly, tagged, listed):
    tagger.workers = 2
    tag_files(tagger, Job([source]), unfinished)
    assert 1900 < len(tagged) < 2000
    assert unfinished.read_bytes() == plainly(tagger, source)
    assert listed(source.parent) == ["in.jsonl", "out.jsonl"]


@pytest.mark.parametrize(
    ("change", "note"),
    [("lists", "set of lists"), ("overlap", "choice of options"), ("input", "input has changed"),
     ("shorter", "input has changed"), ("draft", "damaged"), ("ledger", "going on after")],
)  # fmt: skip
def test_changes_are_noticed(change, note, unfinished, tagger, names, source, lines, plainly, caplog):
    caplog.set_level("INFO")
    if change == "lists":
        tagger.names.add("went", "VERB")
    elif change == "overlap":
        tagger = namelore.load("lookup", names, overlap="nested")
    elif change == "input":
        before = source.stat()
        source.write_bytes(
            b"".join([*lines[:900], *(line.replace(b"Zorvex", b"Zorvey") for line in lines[900:])])
        )
        os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif change == "shorter":
        source.write_bytes(b"".join(lines[:500]))
    else:
        hidden = unfinished.with_name(f".out.jsonl.{change}")
        data = hidden.read_bytes()
        hidden.write_bytes(data[: len(data) // 2] + bytes(len(data) - len(data) // 2))
    tag_files(tagger, Job([source]), unfinished)
    assert note in caplog.text
    assert unfinished.read_bytes() == plainly(tagger, source)


def test_another_model_is_noticed(source, lines, texts, tmp_path, plainly, caplog):
    def model(word):
        text = f"the {word} went to the bank"
        gold = [namelore.Document(text, [namelore.Entity(4, 4 + len(word), word, "NAME")])] * 20
        namelore.write_documents(gold, tmp_path / "gold.jsonl")
        namelore.train(data=[tmp_path / "gold.jsonl"], arch="crf", output=tmp_path / "model")
        return namelore.load(tmp_path / "model", workers=1)

    spoil(source, lines[:800], [700])
    with pytest.raises(NameloreError):
        tag_files(model("Zorvex"), Job([source]), tmp_path / "out.jsonl")
    spoil(source, lines[:800], [])
    tagger = model("Ærø")
    tag_files(pickle.loads(pickle.dumps(tagger)), Job([source]), tmp_path / "out.jsonl")
    assert "a different model" in caplog.text
    assert (tmp_path / "out.jsonl").read_bytes() == plainly(tagger, source)


def test_rejects_outlast_a_stop_and_need_asking_for(tagger, source, lines, tmp_path):
    spoil(source, lines, [700])
    output, rejects, table = tmp_path / "out.jsonl", tmp_path / "bad.jsonl", tmp_path / "more.csv"
    table.write_text("no,such\ncolumn,here\n")

    def stop_at_the_table():
        with pytest.raises(NameloreError, match="no column"):
            tag_files(tagger, Job([source, table], rejects=rejects), output)
        assert not rejects.exists()

    stop_at_the_table()
    with pytest.raises(NameloreError, match=r"in\.jsonl:700"):
        tag_files(tagger, Job([source, table]), output)
    stop_at_the_table()
    table.write_text("text\nZorvex\n")
    tag_files(tagger, Job([source, table], rejects=rejects), output)
    assert json.loads(rejects.read_text())["place"] == f"{source}:700"


def test_two_jobs_cannot_share_an_output(tagger, source, tmp_path):
    with (
        Job([source]).kept_results(tagger, max, "Waiting", tmp_path / "out.jsonl", become_output=False),
        pytest.raises(NameloreError, match="another job"),
    ):
        tag_files(tagger, Job([source]), tmp_path / "out.jsonl")


@pytest.mark.parametrize(
    ("given", "output", "rejects", "message"),
    [
        ("in.jsonl", "in.jsonl", None, "would replace the input"),
        (".", "in.jsonl", None, "would replace the input"),
        ("in.jsonl", "out.jsonl", "in.jsonl", "would replace the input"),
        ("in.jsonl", "out.jsonl", "out.jsonl", "another --rejects"),
        ("gone.jsonl", "out.jsonl", None, "cannot be read"),
        ("in.jsonl", "no/out.jsonl", None, "cannot be written"),
        ("in.jsonl", "out.jsonl", "no/bad.jsonl", "cannot be written"),
    ],
)
def test_mistakes_leave_nothing_behind(
    given, output, rejects, message, tagger, source, lines, tmp_path, listed
):
    with pytest.raises(NameloreError, match=message):
        tag_files(tagger, Job([tmp_path / given], rejects=rejects and tmp_path / rejects), tmp_path / output)
    assert listed(tmp_path) == ["in.jsonl"]
    assert source.read_bytes() == b"".join(lines)


def test_progress_adds_up_to_its_total(tagger, source, texts, lines, tmp_path, monkeypatch):
    totals, steps = [], []

    @contextmanager
    def progress(what, total):
        totals.append(total)
        yield steps.append

    monkeypatch.setattr("namelore.bulk.job.progress", progress)
    inputs = [
        source,
        source,
        *(write_input(tmp_path, kind, texts, lines) for kind in ("in.jsonl.gz", "folder")),
    ]
    size = sum(path.stat().st_size for path in [source, *tmp_path.rglob("*")] if path.is_file())
    tag_files(tagger, Job(inputs), tmp_path / "out.jsonl")
    assert totals == [size] == [sum(steps)]
    assert min(steps) >= 0


def test_mining_goes_on_and_agrees_with_one_pass(tagger, names, source, lines, tmp_path, tagged, listed):
    spoil(source, lines, [2100])
    with pytest.raises(NameloreError, match="2100"):
        mine_files(tagger, Job([source]), tmp_path / "names.tsv")
    spoil(source, lines, [])
    tagged.clear()
    mine_files(tagger, Job([source]), tmp_path / "names.tsv")
    assert len(tagged) < 2000
    assert listed(tmp_path) == ["in.jsonl", "names.tsv"]
    assert len(mine(source, "lookup", names=names, output=tmp_path / "plain.tsv")) == 5
    assert (tmp_path / "names.tsv").read_bytes() == (tmp_path / "plain.tsv").read_bytes()
