import json
import os
import re
import subprocess
import sys
import time
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import namelore
from namelore import NameloreError

LINES = [f"Trip {number} went to Avalon" for number in range(12)]
TEXT = "\n".join(LINES)


def ask(client, path, **body):
    status, answer = client.edit(path, None if path == "/progress" else body)
    assert status == 200, answer
    return answer


def deciding(passage, **changes):
    spans = [{key: entity[key] for key in ("start", "end", "label")} for entity in passage["entities"]]
    return {"key": passage["key"], "revision": passage["revision"], "entities": spans} | changes


@pytest.fixture
def stored(tmp_path):
    return lambda: list(map(json.loads, (tmp_path / "labels.jsonl").read_bytes().splitlines()))


def test_every_passage_comes_once_and_a_fifth_are_held_out(annotate, names, stored):
    client = annotate(TEXT, names=[str(names)])
    passage, count = ask(client, "/passage")["passage"], 0
    while passage:
        assert passage["text"] in LINES and (passage["before"] or passage["after"])
        passage = ask(client, "/decide", **deciding(passage))["passage"]
        assert len(stored()) == (count := count + 1)
    assert sorted(record["text"] for record in stored()) == sorted(LINES)
    assert [number for number, record in enumerate(stored()) if record.get("held_out")] == [2, 7]
    assert {(e["text"], e["label"], *e["ids"]) for r in stored() for e in r["entities"]} == {
        ("Avalon", "LOC", "L1")
    }
    (trained_on,) = client.session._retrainer.request.call_args.args
    assert [each.text for each in trained_on] == [r["text"] for r in stored() if not r.get("held_out")]
    assert sorted(client.session._setup.raw) == sorted(each.text for each in trained_on)
    progress = ask(client, "/progress")
    assert {each["label"]: each["count"] for each in progress["labels"]} == {"LOC": 12, "ORG": 0}
    assert progress["curve"] == [{"passages": 0, "f1": 1.0, "entities": 2}]


def test_two_tabs_and_a_repeated_request_neither_double_nor_overwrite(annotate, names, stored):
    client = annotate(TEXT, names=[str(names)])
    one, other = (ask(client, "/passage")["passage"] for _ in range(2))
    assert one["key"] != other["key"]
    revisions = {ask(client, "/decide", **deciding(one))["revision"] for _ in range(2)}
    assert client.edit("/decide", deciding(one, entities=[]))[0] == 409
    assert [len(record["entities"]) for record in stored()] == [1]
    ask(client, "/decide", **deciding(other, action="skip"))
    corrected = ask(client, "/decide", **deciding(one, entities=[], revision=revisions.pop()))
    assert [record.get("entities") for record in stored()] == [[], None]
    ask(client, "/decide", **deciding(one, action="withdraw", revision=corrected["revision"]))
    assert [record["text"] for record in stored()] == [other["text"]]


@pytest.mark.parametrize("action", ["append", "rewrite"])
def test_a_full_disk_changes_nothing_and_the_decision_can_be_made_again(annotate, tmp_path, stored, action):
    resource = pytest.importorskip("resource")
    client = annotate(TEXT, labels=["TRIP"])
    first = ask(client, "/passage")["passage"]
    answer, marks = ask(client, "/decide", **deciding(first)), [{"start": 0, "end": 4, "label": "TRIP"}]
    again = first | {"revision": answer["revision"]}
    decision = deciding(answer["passage"] if action == "append" else again, entities=marks)
    before, limits = (tmp_path / "labels.jsonl").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 10, limits[1]))
    try:
        status, refusal = client.edit("/decide", decision)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 422 and refusal["detail"].startswith("Not saved")
    assert (tmp_path / "labels.jsonl").read_bytes() == before
    ask(client, "/decide", **decision)
    assert [len(record["entities"]) for record in stored()] == ([0, 1] if action == "append" else [1])


@pytest.mark.parametrize("ending", ["", '\n{"text":"Trip 3 went to Ava'])
def test_earlier_labels_are_kept_found_and_not_asked_again(annotate, tmp_path, stored, ending):
    old = {
        "note": 7,
        "text": f"{LINES[0]}\n{LINES[1]}",
        "entities": [{"start": 0, "end": 4, "label": "TRIP"}],
    }
    (tmp_path / "labels.jsonl").write_text(json.dumps(old, separators=",:") + ending)
    client = annotate("\n".join(LINES[:3]))
    passage = ask(client, "/passage")["passage"]
    assert passage["text"] == LINES[2]
    assert ask(client, "/decide", **deciding(passage))["passage"] is None
    (found,) = ask(client, "/earlier", query="TRIP", label="TRIP")["passages"]
    ask(client, "/decide", **deciding(ask(client, "/passage", key=found["key"])["passage"], entities=[]))
    assert [(record.get("note"), record["entities"]) for record in stored()] == [(7, []), (None, [])]


def test_a_file_that_holds_no_labels_is_left_alone(annotate, tmp_path):
    (tmp_path / "labels.jsonl").write_text('{"text": "Mine"}\n')
    with pytest.raises(NameloreError, match=r"labels\.jsonl:1: .* no file of native labels"):
        annotate(TEXT, labels=["TRIP"])


def test_bad_marks_and_requests_without_the_token_are_refused(annotate, tmp_path):
    client = annotate(TEXT, labels=["TRIP"])
    passage = ask(client, "/passage")["passage"]
    for start, end, label in [(0, 999, "TRIP"), (3, 3, "TRIP"), (0, 5, "TRIP"), (0, 4, "OTHER")]:
        marks = [{"start": start, "end": end, "label": label}]
        assert client.edit("/decide", deciding(passage, entities=marks))[0] == 422
    paths = client("/openapi.json")[1]["paths"]
    assert len(paths) > 8
    assert {client(path, {} if "post" in paths[path] else None)[0] for path in paths} == {401}
    assert client("/", headers={"Host": "elsewhere.example"})[0] == 400
    assert not (tmp_path / "labels.jsonl").exists()


def test_ids_are_found_by_part_of_a_name_or_by_themselves(annotate, names):
    client = annotate(TEXT, names=[str(names)])
    for query, label, ids in [
        ("aval", "LOC", "L1 O1"),
        ("Bank of Avallon", "ORG", "O1"),
        ("Avallon", "PER", "L1"),
        ("aval", "ORG", "O1 L1"),
        ("تهر", None, "L2"),
        ("o1", None, "O1"),
        ("bank OF a", None, "O1"),
    ]:
        assert [each["id"] for each in ask(client, "/names/search", query=query, label=label)] == ids.split()


def test_without_pytorch_it_trains_a_crf_and_says_so(annotate, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    progress = ask(annotate(TEXT, labels=["TRIP"], arch=None), "/progress")
    assert progress["arch"] == "crf" and 'pip install ".[train]"' in progress["notes"][0]


def test_a_model_learns_takes_over_and_is_saved_with_the_edits(annotate, clinic, tmp_path):
    gold = {note.text: note.entities for note in clinic(0).notes(120)}
    client = annotate("\n\n".join(gold), trains=True, labels=["DRUG", "CITY"])
    (tmp_path / "labels-model").mkdir()
    assert client.edit("/save", {})[0] == 422
    client.edit("/names", {"name": "Kobalune", "label": "DRUG", "id": "K1", "policy": "always"})
    passage = ask(client, "/passage")["passage"]
    for _ in range(40):
        marks = [{"start": e.start, "end": e.end, "label": e.label} for e in gold[passage["text"]]]
        passage = ask(client, "/decide", **deciding(passage, entities=marks))["passage"]
    deadline = time.monotonic() + 300
    while (progress := ask(client, "/progress"))["is_training"] and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (progress["learnt_from"], progress["held_out"], progress["is_suggesting"]) == (32, 8, True)
    assert progress["curve"][0]["f1"] == 0 and progress["curve"][-1]["f1"] > 0.7
    assert any(ask(client, "/passage")["passage"]["entities"] for _ in range(10))
    assert ask(client, "/save")["saved"] == str(tmp_path / "labels-model-2")
    found = namelore.load(tmp_path / "labels-model-2").tag("Kobalune. She flew to Vodimaku last week.")
    assert [(e.text, e.label, e.ids) for e in found.entities] == [
        ("Kobalune", "DRUG", ["K1"]),
        ("Vodimaku", "CITY", []),
    ]


def test_the_command_holds_its_file_and_a_kill_loses_nothing(tmp_path, cli, stored):
    pytest.importorskip("uvicorn")
    (tmp_path / "raw.txt").write_text(TEXT)
    arguments = "annotate --raw raw.txt -o labels.jsonl -m lookup --labels TRIP --arch crf --port 0".split()  # noqa: SIM905
    with subprocess.Popen(
        [sys.executable, "-m", "namelore", *arguments],
        cwd=tmp_path, env=os.environ | {"NAMELORE_TOKEN": ""}, stderr=subprocess.PIPE, text=True,
    ) as process:  # fmt: skip
        try:
            link = next(
                filter(
                    None,
                    (re.search(r"(http://127\.0\.0\.1:\d+/)#token=(\S+)", line) for line in process.stderr),
                )
            )

            def post(path, body):
                request = Request(
                    link[1] + path, json.dumps(body).encode(), {"Authorization": f"Bearer {link[2]}"}
                )
                with build_opener(ProxyHandler({})).open(request) as response:
                    return json.load(response)["passage"]

            assert "another `namelore annotate` is using it" in cli(*arguments, cwd=tmp_path).stderr
            passage = post("passage", {})
            post("decide", deciding(passage, entities=[{"start": 0, "end": 4, "label": "TRIP"}]))
        finally:
            process.kill()
        process.stderr.read()  # It ends only when the training process has gone too.
    assert [record["text"] for record in stored()] == [passage["text"]]
    assert namelore.train(tmp_path / "labels.jsonl", arch="crf").labels == ["TRIP"]


def test_searches_take_arabic_and_persian_forms_of_a_letter_alike(annotate):
    client = annotate("علي به كيش رفت", labels=["LOC"])
    client.edit("/names", {"name": "جزيره كيش", "label": "LOC", "id": "K"})
    ask(client, "/decide", **deciding(ask(client, "/passage")["passage"]))
    assert [each["id"] for each in ask(client, "/names/search", query="کیش")] == ["K"]
    assert [ask(client, "/earlier", query=query)["total"] for query in ("کیش", "قشم")] == [1, 0]


def test_the_bundled_model_marks_a_label_that_it_knows_but_does_not_tag_by_default(annotate):
    client = annotate("The bridge was opened on 4 March 2021.", model=None, labels=["date", "BRIDGE"])
    marks = ask(client, "/passage")["passage"]["entities"]
    assert [(mark["text"], mark["label"]) for mark in marks] == [("4 March 2021", "date")]


def test_a_list_under_a_new_label_marks_the_first_passages_where_the_context_fits(annotate, tmp_path):
    (tmp_path / "skills.txt").write_text("Ruby\nPython\nJava\nKotlin\nSQL\nDocker\n")
    text = "Ruby Lancaster of Leeds is hiring developers who know Ruby and Python."
    client = annotate(text, model=None, names=[f"SKILL={tmp_path / 'skills.txt'}"])
    passage = ask(client, "/passage")["passage"]
    assert [(mark["start"], mark["label"]) for mark in passage["entities"]] == [
        (text.rindex("Ruby"), "SKILL"),
        (text.index("Python"), "SKILL"),
    ]
    assert [mark["start"] for mark in passage["turned_down"]] == [0]
