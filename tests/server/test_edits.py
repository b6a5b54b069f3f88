import shutil
from contextlib import closing
from pathlib import Path

import pytest

import namelore
from namelore.server.edits import Edits
from namelore.server.messages import Addition, EditsQuery, Removal, Undoing

FORMAT_1 = Path(__file__).parents[1] / "released" / "format-1" / "edits.sqlite"


def test_edits_are_listed_and_undone_in_any_order(client):
    client.edit("/names", [{"name": "Zorvex", "label": "ORG", "id": 7}, {"name": "Quill", "label": "ORG"}])
    assert client.edit("/names", {"name": "Quill", "label": "ORG"}) == (200, {"entries": 0})
    client.edit("/names/remove", {"name": "avalon"})
    first = {"number": 1, "action": "add", "name": "Zorvex", "label": "ORG", "id": "7", "policy": "evidence"}
    assert client.edit("/names/edits?before=2", None) == (200, {"edits": [first], "total": 3})
    newest = client.edit("/names/edits?limit=1", None)[1]["edits"]
    assert newest == [{"number": 3, "action": "remove", "name": "avalon"}]
    assert client.edit("/names/undo", {"number": 1}) == (200, {"undone": 1})
    status, answer = client.edit("/names/undo", [{"number": 3}, {"number": 1}])
    assert status == 422 and "no edit 1" in answer["detail"]
    assert client.found("Zorvex, Quill, Avalon") == ["Quill"]
    client.edit("/names/undo", [{"number": 3}])
    assert client.found("Zorvex, Quill, Avalon") == ["Quill", "Avalon"]


def test_listing_and_undoing_need_the_token_and_a_sound_request(client):
    assert client("/names/edits")[0] == client("/names/undo", {"number": 1})[0] == 401
    for query in ("limit=many", "limit=-1", "after=1"):
        assert client.edit(f"/names/edits?{query}", None)[0] == 422


@pytest.fixture
def start(tmp_path):
    """Open the edits over a list of the rows given, as a server does when it starts."""

    def start(*rows):
        (tmp_path / "places.csv").write_text("\n".join(["name,label,id", *rows]))
        tagger = namelore.load("lookup", tmp_path / "places.csv")
        edits = Edits(tmp_path / "edits.sqlite", tagger.names)
        return closing(edits), lambda text: [(e.text, e.label, *e.ids) for e in tagger.tag(text).entities]

    return start


def test_a_restart_keeps_what_changed_something_and_only_that(start):
    opened, _ = start("Avalon,LOC,L1", "Ys,LOC,L3")
    with opened as edits:
        edits.add([Addition("Avalon", "LOC", policy="never")])
        assert edits.remove([Removal("Avalon"), Removal("Thule"), Removal("Ys")]) == 2
        edits.add([Addition("Quill", "ORG")])
        edits.undo([Undoing(4)])
    with start("Other,LOC,L0")[0] as edits:  # Lists that lack the names do not cost the edits.
        edits.add([Addition("Zorvex", "ORG")])
        assert [edit.number for edit in edits.page(EditsQuery()).edits] == [5, 3, 2, 1]
    opened, found = start("Avalon,LOC,L1", "Ys,LOC,L3", "Thule,LOC,L4")
    with opened as edits:
        edits.undo([Undoing(1)])
    assert found("Avalon, Ys, Thule, Quill") == [("Avalon", "LOC", "L1"), ("Thule", "LOC", "L4")]


def test_a_format_1_file_opens_whole_and_its_edits_can_be_undone(start, tmp_path):
    """In that format a removal took a name's blocks and its entries together, as it does here Lyonesse's."""
    shutil.copy(FORMAT_1, tmp_path)
    opened, found = start("Avalon,LOC,L1", "Lyonesse,LOC,L2", "Ys,LOC,L3", "Thule,LOC,L4", "Thule,ORG,O1")
    with opened as edits:
        assert found("Avalon, Lyonesse, Ys, Thule, Zorvex, Quill, تهران") == [
            ("Avalon", "LOC", "L1"),
            ("Thule", "ORG", "O1"),
            ("Zorvex", "DRUG", "17"),
            ("تهران", "LOC", "L9"),
        ]
        page = edits.page(EditsQuery())
        assert page.total == 10
        edits.undo([Undoing(edit.number) for edit in page.edits if edit.name.lower() in ("lyonesse", "ys")])
    assert found("Lyonesse, Ys") == [("Lyonesse", "LOC", "L2"), ("Ys", "LOC", "L3")]


def test_an_addition_may_replace_earlier_ones_of_its_name_and_label(client):
    earlier = [{"name": "Zorvex", "label": label, "id": "wrong"} for label in ("ORG", "LOC")]
    client.edit("/names", earlier)
    corrected = {"name": "zorvex", "label": "ORG", "id": "right", "replace": True}
    assert [client.edit("/names", corrected)[1]["entries"] for _ in range(2)] == [1, 0]
    edits = client.edit("/names/edits", None)[1]["edits"]
    assert [(edit["label"], edit["id"]) for edit in edits] == [("ORG", "right"), ("LOC", "wrong")]
