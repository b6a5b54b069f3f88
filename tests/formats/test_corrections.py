"""What people marked outranks what a model guessed, and several people's marks are not added up."""

import json

import pytest
from spacy.tokens import DocBin, SpanGroup
from spacy.vocab import Vocab

from namelore.api.records import read_records
from namelore.core.document import Document, Entity
from namelore.core.errors import NameloreError
from namelore.formats.documents import read_documents, read_predictions, read_texts, write_documents
from namelore.formats.options import ReadOptions
from namelore.formats.texts.native import as_lines

TEXT = "Florence Pugh left Rome"
GUESS = Document(TEXT, [Entity(0, 8, "Florence", "LOC", 0.6, False)], fields={"id": 1})
RIGHT = [("Florence Pugh", "PER")]
REGION = {"start": 0, "end": 13, "text": "Florence Pugh", "labels": ["PER"]}
OTHER = {"start": 19, "end": 23, "text": "Rome", "labels": ["LOC"]}
SPAN = {"start": 0, "end": 13, "label": "PER"}
CORRECTIONS = [
    {"spans": [SPAN], "_view_id": "ner_manual", "answer": "accept"},
    {"spans": [SPAN]},
    {"label": [[0, 13, "PER"]], "Comments": []},
    {"labels": [[0, 13, "PER"]]},
    {"ner": [REGION], "annotator": 1, "annotation_id": 4},
]
DELETIONS = [
    {"spans": [], "answer": "accept"},
    {"answer": "accept"},
    {"label": [], "Comments": []},
    {"annotator": 1, "annotation_id": 4},
]


def written(document):
    return json.loads(as_lines([document]))


def marked(documents):
    return [[(e.text, e.label) for e in d.entities] if d.labelled else None for d in documents]


@pytest.mark.parametrize("entities", [GUESS.entities, [], [Entity(0, 8, "Florence", "LOC")]])
@pytest.mark.parametrize("change", CORRECTIONS + DELETIONS)
def test_a_correction_replaces_what_was_sent_to_the_tool(read, entities, change):
    record = written(Document(TEXT, entities)) | change
    documents = read("a.jsonl", [record])
    assert marked(documents) == [RIGHT if change in CORRECTIONS else []]
    write_back = [written(document) for document in documents]
    assert marked(read("b.jsonl", write_back)) == marked(documents)


@pytest.mark.parametrize("change", CORRECTIONS + DELETIONS)
def test_the_order_of_keys_does_not_bring_a_guess_back(read, notes, change):
    documents = read("a.jsonl", json.dumps(written(GUESS) | change, sort_keys=True))
    assert marked(documents) == [RIGHT if change in CORRECTIONS else []]
    assert "--from native" in notes.text


def test_tags_added_to_a_suggestion_replace_it(found):
    tagged = {"tokens": TEXT.split(), "ner_tags": ["B-PER", "I-PER", "O", "O"]}
    assert found("a.jsonl", [written(GUESS) | tagged]) == RIGHT


def test_a_rejected_suggestion_is_not_gold(read):
    assert read("a.jsonl", [written(GUESS) | {"answer": "reject"}]) == []


@pytest.mark.parametrize("fields", [*DELETIONS[2:], {"labels": []}, {"spans": [[0, 23]], "label": [[0.1]]}])
def test_keys_that_tagging_only_passed_on_delete_nothing(found, fields):
    assert found("a.jsonl", [written(Document(TEXT, GUESS.entities, fields=fields))]) == [("Florence", "LOC")]


@pytest.mark.parametrize("change", CORRECTIONS)
def test_the_predictions_for_an_export_are_not_its_gold(save, change):
    [text] = read_texts(save("gold.jsonl", [{"text": TEXT} | change]))
    path = save("tagged.jsonl", [written(Document(TEXT, GUESS.entities, fields=text.fields))])
    assert marked(read_predictions(path)) == [[("Florence", "LOC")]]
    assert marked(read_documents(path)) == [RIGHT]


@pytest.mark.parametrize("keeps_user_data", [True, False])
@pytest.mark.parametrize("is_deleted", [True, False])
@pytest.mark.parametrize("place", ["ents", "group"])
def test_a_docbin_corrected_in_one_of_its_two_places(tmp_path, place, is_deleted, keeps_user_data):
    path = tmp_path / "a.spacy"
    write_documents([GUESS], path)
    [doc] = DocBin(store_user_data=True).from_disk(path).get_docs(Vocab())
    spans = [] if is_deleted else [doc.char_span(0, 13, "PER")]
    if place == "ents":
        doc.ents = spans
    elif keeps_user_data:
        doc.spans["sc"] = spans
    else:
        doc.spans["sc"] = SpanGroup(doc, attrs=doc.spans["sc"].attrs, spans=spans)
    DocBin(docs=[doc], store_user_data=keeps_user_data).to_disk(path)
    assert marked(read_documents(path)) == [[] if is_deleted else RIGHT]


def member(*spans):
    return [{"id": n, "text": f"{TEXT} {n}", "label": label} for n, label in enumerate(spans)]


def test_what_a_doccano_member_never_touched_is_unlabelled(save, notes):
    person, place = [[0, 13, "PER"]], [[19, 23, "LOC"]]
    files = [
        save("export/admin.jsonl", member([], [], [], [])),
        save("export/bo.jsonl", member(person, [], person, [])),
        save("export/cy.jsonl", member([], place, person, [])),
    ]
    expected = [RIGHT, [("Rome", "LOC")], RIGHT, None]
    assert marked(read_documents(files[0].parent)) == marked(read_records(files, ReadOptions())) == expected
    assert "no member marked a name in them: 1" in notes.text
    assert "as having no names" not in notes.text


def test_doccano_members_who_disagree_need_a_choice(save):
    save("export/bo.jsonl", member([[0, 13, "PER"]], []))
    folder = save("export/cy.jsonl", member([[0, 8, "LOC"]], [[0, 8, "LOC"]])).parent
    with pytest.raises(NameloreError, match=r"bo\.jsonl:1: .*disagree \(bo, cy\).*--annotator"):
        list(read_documents(folder))
    assert marked(read_documents(folder, ReadOptions(annotator="bo"))) == [RIGHT, None]
    with pytest.raises(NameloreError, match="found: bo, cy"):
        list(read_documents(folder, ReadOptions(annotator="di")))


def test_files_that_are_not_members_keep_their_texts_without_names(save, notes):
    save("splits/a.jsonl", member([]))
    save("splits/b.jsonl", [{"id": 0, "text": "Another text", "label": []}])
    for name in "cd":
        path = save(f"splits/{name}.jsonl", [{"id": 9, "text": "Native", "entities": []}])
    assert marked(read_documents(path.parent)) == [[]] * 4
    assert "as having no names" in notes.text


def label_studio(task, annotator, regions):
    return {"text": TEXT, "id": task, "label": regions, "annotator": annotator, "annotation_id": 5}


def prodigy(task, annotator, regions):
    spans = [{"start": r["start"], "end": r["end"], "label": r["labels"][0]} for r in regions]
    return {"text": TEXT, "_input_hash": task, "spans": spans, "_annotator_id": str(annotator)}


@pytest.mark.parametrize("record", [label_studio, prodigy])
def test_a_record_for_each_annotator_is_one_text(read, record):
    agreed = [record(1, 1, [REGION]), record(2, 1, []), record(1, 2, [REGION])]
    assert marked(read("a.jsonl", agreed)) == [RIGHT, []]
    disputed = [*agreed, record(2, 2, [OTHER])]
    with pytest.raises(NameloreError, match=r"a\.jsonl:2: .*disagree \(1, 2\).*--annotator"):
        read("a.jsonl", disputed)
    assert marked(read("a.jsonl", disputed, annotator="2")) == [RIGHT, [("Rome", "LOC")]]


def test_a_later_annotation_replaces_the_same_persons_earlier(read):
    assert marked(read("a.jsonl", [label_studio(1, 1, [OTHER]), label_studio(1, 1, [REGION])])) == [RIGHT]


def test_a_taxonomy_labels_a_region_that_has_no_other_label(found):
    paths = [
        {"start": 0, "end": 13, "taxonomy": [["Actor"]]},
        {"start": 19, "end": 23, "taxonomy": [["LOC", "City"]]},
    ]
    result = [{"type": "labels", "value": REGION}, *({"type": "taxonomy", "value": path} for path in paths)]
    result.append({"type": "taxonomy", "value": {"taxonomy": [["News"]]}})
    full = {"data": {"text": TEXT}, "annotations": [{"result": result}]}
    short = label_studio(1, 1, [REGION]) | {"kind": paths}
    assert found("a.jsonl", [full]) == found("a.jsonl", [short]) == [*RIGHT, ("Rome", "LOC/City")]
