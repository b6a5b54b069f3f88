import gzip
import io
import json
import os
import subprocess
import sys

import pytest

from namelore.core.document import Document, Entity
from namelore.core.errors import NameloreError
from namelore.formats.documents import read_documents, read_texts, write_documents
from namelore.formats.inputs import source
from namelore.formats.options import ReadOptions
from namelore.formats.texts.native import as_lines

GOOD = {"text": "in Oslo now", "entities": [{"start": 3, "end": 7, "label": "LOC"}]}


def to_record(document):
    return json.loads(as_lines([document]))


def with_span(**changes):
    return json.dumps({**GOOD, "entities": [{**GOOD["entities"][0], **changes}]})


def test_a_record_keeps_its_fields_tokens_and_predictions(read):
    entity = {"start": 3, "end": 7, "text": "Oslo", "label": "LOC", "score": 0.5, "listed": False, "ids": []}
    record = {"z": 1, "id": "d", "token_offsets": [[0, 2], [3, 7]], "text": "in Oslo", "entities": [entity]}
    [document] = read("a.jsonl", [record])
    assert document.entities == [Entity(3, 7, "Oslo", "LOC", 0.5, False, [])]
    assert document.tokens == [(0, 2), (3, 7)]
    assert document.place.endswith("a.jsonl:1")
    assert json.dumps(to_record(document)) == json.dumps(record)


def test_unlabelled_empty_and_partial_records_differ(read):
    records = [{"text": "a"}, {"text": "b", "entities": []}, {"text": "c", "entities": [], "partial": True}]
    documents = read("a.jsonl", records)
    assert [(d.labelled, d.partial) for d in documents] == [(False, False), (True, False), (True, True)]
    assert list(map(to_record, documents)) == records


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (with_span(end=99), "outside its text"),
        (with_span(start=-1), "outside its text"),
        (with_span(end=3), "is empty"),
        (with_span(label=""), "empty label"),
        (with_span(text="Bern"), "quoted as 'Bern'"),
        (with_span(start="3"), "Expected `int`"),
        ('{"text": "a", "token_offsets": [[0, 5]]}', "token_offsets"),
        ('{"text": 5}', "not a string"),
        ('{"body": "a"}', "found: 'body'"),
        ('{"text": "\\ud800"}', "ud800 is a lone surrogate"),
        ('{"text": "\\ud83d\\ude00 \\uDE00 a"}', "uDE00 is a lone surrogate"),
        ('{"text": "\\ud83d\\ude00 \\\\ud800", }', "not a JSON object"),
        ('{"text": "cut sh', "not a JSON object"),
        ('{"text": "a", "year": NaN}', "NaN is no JSON value"),
        ('{"text": "NaN, a",}', "not a JSON object"),
        ("[1, 2]", "not a JSON object"),
    ],
)
def test_a_bad_record_is_named_and_skipped_on_request(read, notes, line, cause):
    content = f"{json.dumps(GOOD)}\n\n{line}\n{json.dumps(GOOD)}"
    with pytest.raises(NameloreError, match=rf"a\.jsonl:3: .*{cause}"):
        read("a.jsonl", content)
    assert len(read("a.jsonl", content, skip_malformed=True)) == 2
    assert "a.jsonl:3: skipped" in notes.text


def test_white_space_at_an_edge_is_trimmed_and_reported(read, notes):
    assert read("a.jsonl", with_span(start=2, end=8))[0].entities == [Entity(3, 7, "Oslo", "LOC")]
    assert "trimmed of white space at an edge: 1" in notes.text


def test_a_span_off_word_edges_is_kept(found):
    record = {"text": "Ask Finch Inc.", "entities": [{"start": 4, "end": 13, "label": "مکان"}]}
    assert found("a.jsonl", [record]) == [("Finch Inc", "مکان")]


def test_a_label_that_looks_like_a_slip_is_named(read, notes):
    read("a.jsonl", "\n".join([with_span()] * 100 + [with_span(label="LOCO"), with_span(label="loc")]))
    assert '"LOCO", perhaps by mistake for "LOC": 1 (first at line 101)' in notes.text
    assert '"loc", perhaps by mistake for "LOC": 1' in notes.text


def test_texts_ignore_entities_and_keep_every_record(save):
    records = [{"id": 1, "text": "a", "entities": [{"start": 9}]}, {"text": "b", "answer": "reject"}]
    documents = list(read_texts(save("a.jsonl", records)))
    first = {"id": 1, "text": "a", "original_entities": [{"start": 9}]}
    assert list(map(to_record, documents)) == [first, records[1]]


def test_a_field_that_is_set_aside_replaces_no_other(save):
    record = {"text": "a", "entities": {"tags": []}, "partial": "yes", "original_entities": 1}
    kept = {"original_entities": 1, "original_original_entities": {"tags": []}, "original_partial": "yes"}
    assert [document.fields for document in read_texts(save("a.jsonl", [record]))] == [kept]
    [row] = read_texts(save("a.csv", "text,entities,original_entities\na,b,c\n"))
    assert row.fields == {"original_original_entities": "b", "original_entities": "c"}


def test_a_chosen_text_key_loses_no_other_field(save):
    [document] = read_texts(save("a.jsonl", [{"body": "a", "text": "b"}]), ReadOptions(text_column="body"))
    assert (document.text, document.fields) == ("a", {"original_text": "b"})


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([GOOD, GOOD]),
        json.dumps([GOOD, GOOD], indent=2).replace("\n", "\r\n"),
        json.dumps(GOOD, indent=1) + "\n" + json.dumps(GOOD, indent=1),
        "\ufeff\r\n" + (json.dumps(GOOD) + "\r\n") * 2,
    ],
)
@pytest.mark.parametrize("name", ["a.json", "no-suffix"])
def test_json_is_read_however_it_is_laid_out(found, name, content):
    assert found(name, content) == [("Oslo", "LOC")] * 2


def test_a_cut_array_is_refused(read):
    with pytest.raises(NameloreError, match="never closes"):
        read("a.json", json.dumps([GOOD, GOOD])[:-20] + "}")


@pytest.mark.parametrize("block", [1, 3, 1 << 20])
def test_plain_text_is_unchanged_whatever_the_block_size(read, monkeypatch, block):
    monkeypatch.setattr(source, "BLOCK", block)
    text = "[Intro] Ærø\r\n\r\nتهران\u2028😀\x0c\nend "
    [whole] = read("a.txt", "\ufeff" + text)
    assert (whole.text, whole.labelled) == (text, False)
    assert [d.text for d in read("a.txt", text, lines=True)] == [
        "[Intro] Ærø",
        "",
        "تهران\u2028😀\x0c",
        "end ",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "I rented a U-Haul\n",
        "Vitamin B\nVitamin E\n",
        "Blood type O",
        "They came.\n1,200 people\n",
        "{a}",
    ],
)
def test_prose_is_not_mistaken_for_a_format(save, text):
    assert [document.text for document in read_texts(save("a.txt", text))] == [text]


def test_undecodable_bytes_name_their_line_and_the_option(read):
    content = b"fine\n" * 300_000 + "café\n".encode("cp1252")
    with pytest.raises(NameloreError, match=r"a\.txt:300001: .*not UTF-8.*--encoding"):
        read("a.txt", content)
    assert read("a.txt", content, encoding="cp1252")[0].text.endswith("café\n")
    assert read("a.txt", "café".encode("utf-16"), encoding="utf-16")[0].text == "café"


@pytest.mark.parametrize("options", [{"encoding": "klingon"}, {"encoding": "hex"}, {"format": "klingon"}])
def test_an_unknown_setting_is_refused(read, options):
    with pytest.raises(NameloreError, match="is no "):
        read("a.txt", "a", **options)


def test_gzip_and_standard_input(found, monkeypatch):
    assert found("a.jsonl.gz", gzip.compress(with_span().encode())) == [("Oslo", "LOC")]
    for content in with_span(), "in Oslo now":
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
        assert [document.text for document in read_documents("-")] == ["in Oslo now"]


def test_a_record_is_yielded_before_its_pipe_closes(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as incoming, os.fdopen(writing, "wb", buffering=0) as outgoing:
        monkeypatch.setattr(sys, "stdin", incoming)
        outgoing.write(b'{"text": "first"}\n')
        assert next(read_texts("-")).text == "first"


def test_a_folder_is_read_in_order_and_other_files_are_counted(save, notes):
    for name in "b.txt", "sub/a.md", ".hidden.txt", "scan.png":
        path = save(name, name)
    assert [(d.fields["id"], d.text) for d in read_texts(path.parent)] == [("b.txt",) * 2, ("sub/a.md",) * 2]
    assert "files of other kinds skipped: 1" in notes.text


def test_a_failed_write_leaves_the_earlier_file(save):
    path = save("out.jsonl", "earlier")
    with pytest.raises(NameloreError):
        write_documents(read_documents(save("in.jsonl", with_span() + "\n{")), path)
    with pytest.raises(NameloreError, match="cannot be written"):
        write_documents([Document("a")], path.with_suffix(".xlsx"))
    assert path.read_text() == "earlier"


def test_importing_pulls_in_no_heavy_library():
    code = "import sys, namelore.formats.documents, namelore.formats.lists; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "numba", "pyarrow", "spacy", "python_calamine", "regex"} & set(loaded.split())
