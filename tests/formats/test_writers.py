import csv
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin
from spacy.vocab import Vocab

from namelore.core.document import Document, Entity
from namelore.core.errors import NameloreError
from namelore.formats.documents import read_documents, write_documents

PIECES = [
    *"ab#|-.,\"'=\\ \t\n\r",
    "\r\n",
    "\n\n",
    "O",
    "B-X",
    " Oslo",
    ". The",
    "é",
    "😀",
    "\u200c",
    "می",
    "東",
    "\u2028",
]
NESTED = Document(
    "Bank of Oslo fell.",
    [Entity(0, 12, "Bank of Oslo", "ORG", 0.9, True, ["Q1"]), Entity(8, 12, "Oslo", "big city")],
    fields={"id": "d1", "year": 2020},
)


@st.composite
def documents(draw):
    text = "".join(draw(st.lists(st.sampled_from(PIECES), max_size=20))) + "x"
    solid = st.sampled_from([at for at, character in enumerate(text) if not character.isspace()])
    spans = draw(st.lists(st.tuples(solid, solid, st.sampled_from(["X", "a-b", "مکان"])), max_size=5))
    distinct = sorted({(min(a, b), max(a, b) + 1, label) for a, b, label in spans})
    return Document(text, [Entity(start, end, text[start:end], label) for start, end, label in distinct])


def round_trip(originals, name, format):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        write_documents(originals, path, format)
        if format == "label-studio":  # Accept the predictions, as a person would.
            tasks = json.loads(path.read_bytes())
            path.write_text(json.dumps([{"data": t["data"], "annotations": t["predictions"]} for t in tasks]))
        return list(read_documents(path))


def exact(document):
    return document.text, sorted((e.start, e.end, e.text, e.label) for e in document.entities)


def unspaced(document):
    def place(at):
        return len("".join(document.text[:at].split()))

    return "".join(document.text.split()), sorted(
        (place(e.start), place(e.end), e.label) for e in document.entities
    )


@pytest.mark.parametrize(
    ("name", "format"),
    [("a.jsonl.gz", None), ("a.json", None), ("a.spacy", None), ("a", "brat"), ("a.json", "label-studio")],
)
@given(st.lists(documents(), min_size=1, max_size=3))
def test_text_and_entities_survive(name, format, originals):
    assert list(map(exact, round_trip(originals, name, format))) == list(map(exact, originals))


@given(st.lists(documents(), min_size=1, max_size=3))
def test_all_but_spacing_survives_conll(originals):
    once = round_trip(originals, "a.conll", "conll-nested")
    assert list(map(unspaced, once)) == list(map(unspaced, originals))
    assert list(map(exact, round_trip(once, "a.conll", "conll-nested"))) == list(map(exact, once))


def test_conll_says_what_it_cannot_hold(tmp_path, notes):
    write_documents([NESTED], tmp_path / "a.conll")
    assert (tmp_path / "a.conll").read_text() == "Bank\tB-ORG\nof\tI-ORG\nOslo\tI-ORG\nfell\tO\n.\tO\n\n"
    for loss in "conll-nested keeps them): 1", "other fields", "score", "IDs", "spacing":
        assert loss in notes.text


def test_spacy_reads_the_docbin(tmp_path):
    write_documents([NESTED], tmp_path / "a.spacy")
    [doc] = DocBin().from_disk(tmp_path / "a.spacy").get_docs(Vocab())
    assert [(span.text, span.kb_id_) for span in doc.ents] == [("Bank of Oslo", "Q1")]
    assert [span.label_ for span in doc.spans["sc"]] == ["ORG", "big city"]


def test_a_docbin_keeps_fields_and_what_is_unknown():
    originals = [Document("a", labelled=False), Document("b"), Document(""), Document("")]
    originals[3] = Document("Ada ran", [Entity(0, 3, "Ada", "PER")], partial=True, fields={"id": 7})
    states = [(d.labelled, d.partial, d.fields) for d in round_trip(originals, "a.spacy", None)]
    assert states == [(d.labelled, d.partial, d.fields) for d in originals]


def test_brat_puts_no_line_break_inside_a_line(tmp_path):
    write_documents([Document("Cape\nTown", [Entity(0, 9, "Cape\nTown", "LOC")])], tmp_path / "a.ann")
    assert (tmp_path / "a.ann").read_text() == "T1\tLOC 0 4;5 9\tCape Town\n"


def test_brat_stays_in_its_folder_and_replaces_nothing(tmp_path):
    records = [Document("a", fields={"id": id_}) for id_ in ("../out", "v1.2", "V1.2", "000005", "")]
    write_documents(records, tmp_path / "brat", "brat")
    assert [path.name for path in tmp_path.iterdir()] == ["brat"]
    names = [document.fields["id"] for document in read_documents(tmp_path / "brat")]
    assert names == ["000001", "000003", "000005", "000005_", "v1.2"]
    with pytest.raises(NameloreError, match="new or empty folder"):
        write_documents(records, tmp_path / "brat", "brat")
    with pytest.raises(NameloreError, match="would replace"):
        write_documents([Document("other")], tmp_path / "brat" / "v1.2.ann")


def test_users_text_stays_text(tmp_path):
    text = "=1+1 <script>"
    entities = [Entity(0, 4, "=1+1", "@X", 0.5, True, ["1", "2"]), Entity(5, 13, "<script>", "Y")]
    records = [Document(text, entities, fields={"label": "+1"}), Document("none")]
    write_documents(records, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        header, first, _, last = csv.reader(file)
    assert header[:6] == ["record", "record_label", "start", "end", "entity", "label"]
    assert first == ["1", "'+1", "0", "4", "'=1+1", "'@X", "0.5", "true", "1|2", "'" + text, ""]
    assert (last[0], last[4], last[-2]) == ("2", "", "none")
    write_documents(records, tmp_path / "a.html")
    assert "&lt;script&gt;" in (tmp_path / "a.html").read_text()
