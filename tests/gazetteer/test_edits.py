import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import namelore
from namelore import NameloreError
from namelore.formats.lists import Names
from namelore.gazetteer.index import build_index
from namelore.gazetteer.live import Gazetteer
from namelore.text.sentences import sentence_starts
from namelore.text.tokens import tokenise

LISTED = [("Oslo", "LOC", "1"), ("Oslo", "ORG", "2"), ("Bern", "LOC", "")]
TEXT = tokenise(["Oslo Bern Rome"])


def gazetteer():
    return Gazetteer([build_index([("list", Names(*map(list, zip(*LISTED, strict=True)), None))])])


def matched(snapshot):
    places = snapshot.match(TEXT, sentence_starts(TEXT)).places.tolist()
    return sorted((*e[:3], "never" in e.origin) for place in places for e in snapshot.entries(place))


def replayed(log):
    entries = [(*entry, False) for entry in LISTED]
    for edit in log:
        blocks = edit.policy == "never"
        if edit.action == "add":
            entries.append((edit.name, edit.label, edit.id or "", blocks))
        else:
            entries = [
                (name, label, id_, is_block)
                for name, label, id_, is_block in entries
                if (name, label, id_, is_block) != (edit.name, edit.label or label, edit.id or id_, blocks)
            ]
    return sorted(entries)


names, ids = st.sampled_from(["Oslo", "Bern", "Rome"]), st.sampled_from([None, "1"])
steps = st.one_of(
    st.tuples(st.sampled_from(["evidence", "never"]), names, st.sampled_from(["LOC", "PER"]), ids),
    st.tuples(st.just("remove"), names, st.sampled_from([None, "LOC"]), ids),
    st.tuples(st.just("undo"), st.integers(0, 30)),
)


@settings(max_examples=150)
@given(st.lists(st.tuples(steps, st.booleans()), min_size=8, max_size=40))
def test_the_lists_are_always_the_log_replayed_and_snapshots_never_change(script):
    names, snapshots = gazetteer(), []
    for (action, *arguments), is_tagged in script:
        before = names.edits()
        if action == "undo":
            if before:
                names.undo(undone := before[arguments[0] % len(before)])
                assert names.edits() == [edit for edit in before if edit != undone]
        else:
            names.remove(*arguments) if action == "remove" else names.add(*arguments, policy=action)
            assert (names.edits() == before) == (set(replayed(names.edits())) == set(replayed(before)))
        assert len(names) == len(replayed(names.edits()))
        if is_tagged:
            snapshots.append((names.snapshot(), replayed(names.edits())))
    snapshots.append((pickle.loads(pickle.dumps(names)).snapshot(), replayed(names.edits())))
    for snapshot, entries in snapshots:
        assert matched(snapshot) == entries


@pytest.fixture
def tagger(tmp_path):
    (tmp_path / "places.tsv").write_text("name\tlabel\tid\nOslo\tLOC\tQ585\n")
    return namelore.load("lookup", tmp_path / "places.tsv")


def found(tagger, text="Oslo and Rome"):
    return [(entity.text, entity.ids) for entity in tagger.tag(text).entities]


@pytest.mark.parametrize(("blocked", "removed"), [("LOC", "LOC"), ("LOC", None), ("*", None), ("*", "*")])
def test_removing_a_block_removes_only_the_block(blocked, removed, tagger):
    tagger.names.add("Oslo", blocked, policy="never")
    assert found(tagger) == []
    assert tagger.names.remove("oslo", removed) == 1
    assert tagger.names.remove("oslo", policy="never") == 0
    assert found(tagger) == [("Oslo", ["Q585"])]


def test_an_edit_that_changes_nothing_is_not_kept(tagger):
    edit = tagger.names.add("Rome", "LOC", "Q220")
    assert tagger.names.add(" Rome", "loc", "Q220") is tagger.names.add("Oslo", "LOC", "Q585") is None
    assert tagger.names.remove("Atlantis") == tagger.names.remove("Oslo", "PER") == 0
    assert tagger.names.edits() == [edit]
    tagger.names.undo(edit.number)
    with pytest.raises(NameloreError, match="no edit 1"):
        tagger.names.undo(edit)


def test_an_undone_edit_leaves_neither_its_label_nor_its_ids():
    tagger = namelore.load("lookup")
    for number in range(9):
        tagger.names.add(f"Town {number}", "LOC")
    before = tagger.labels, tagger.tag("Town 1")
    tagger.names.add("Town 10", "LOC")
    edits = [tagger.names.add("Zorvex", "DRUG"), tagger.names.add("Rome", "LOC", "Q220")]
    assert tagger.labels != before[0]
    for edit in edits:
        tagger.names.undo(edit)
    assert (tagger.labels, tagger.tag("Town 1")) == before


def test_a_name_with_a_half_space_is_undone_under_both_its_spellings(tagger):
    added = tagger.names.add("علی‌آباد", "LOC")
    assert tagger.names.remove("علیآباد") == 1
    tagger.names.undo(tagger.names.edits()[-1])
    assert len(tagger.names.entries("علی آباد")) == len(tagger.names.entries("علی‌آباد")) == 1
    tagger.names.undo(added)
    assert found(tagger, "علیآباد، علی آباد") == []


def test_saving_folds_the_log_into_the_lists_of_the_copy_only(tagger, tmp_path):
    tagger.names.remove("Oslo")
    copy = tagger
    for number in range(3):
        copy.names.add(f"Town {number}", "LOC")
        copy.save(tmp_path / "model")
        copy = namelore.load(tmp_path / "model")
    assert (copy.names.edits(), len(copy.names), len(copy.names.indexes())) == ([], 3, 2)
    tagger.names.undo(tagger.names.edits()[0])
    assert (found(tagger), found(copy)) == ([("Oslo", ["Q585"])], [])


def test_other_threads_tag_on_during_a_transaction_and_see_all_of_it_or_none(tagger):
    def swap():
        tagger.names.remove("Oslo")
        tagger.names.add("Rome", "LOC", "Q220")
        assert other.submit(found, tagger).result(60) == [("Oslo", ["Q585"])]

    with ThreadPoolExecutor(1) as other:
        with pytest.raises(NameloreError), tagger.names.transaction():
            swap()
            tagger.names.add("", "LOC")
        assert tagger.names.edits() == []
        with tagger.names.transaction():
            swap()
    assert found(tagger) == [("Rome", ["Q220"])]
