import itertools
import pickle
import shutil

import pytest

import namelore
from namelore import Document, Entity, NameloreError
from namelore.features import word_cache
from namelore.models.fast import model as span_model

TAKEN, FLOWN = "The patient took {} twice a day.", "She flew to {} last week."


def found(tagger, text):
    return [(entity.text, entity.label) for entity in tagger.tag(text).entities]


def listed(tmp_path, label, *names):
    (tmp_path / f"{label}.txt").write_text("\n".join(names))
    return f"{label}={tmp_path / label}.txt"


def test_unlisted_names_are_found_by_context(clinic, clinic_model):
    assert namelore.evaluate(clinic(1).notes(200), clinic_model).f1 > 0.97


def test_an_entity_says_whether_it_is_listed(clinic_model):
    known, new = (
        namelore.load(clinic_model).tag(TAKEN.format(name)).entities[0] for name in ("aspirin", "Vodimaku")
    )
    assert (known.label, known.listed, known.ids) == ("DRUG", True, ["D0"])
    assert (new.label, new.listed, new.ids) == ("DRUG", False, [])
    assert found(namelore.load(clinic_model, listed_only=True), TAKEN.format("Vodimaku")) == []


def test_an_added_name_counts_at_once_and_a_removed_one_stops():
    tagger, text = namelore.load(), "Everyone was talking about Zorvexa again."
    before = tagger.tag(text)
    for label in ("PER", "LOC", "ORG"):
        tagger.names.add("Zorvexa", label.lower(), id="X1")
        assert [(e.label, e.ids) for e in tagger.tag(text).entities] == [(label, ["X1"])]
        tagger.names.remove("Zorvexa")
        assert tagger.tag(text) == before


def test_context_outweighs_an_ordinary_word_in_a_list(clinic_model, tmp_path):
    tagger = namelore.load(clinic_model, listed(tmp_path, "DRUG", "patient", "day"), explain=True)
    document = tagger.tag(TAKEN.format("Aspirin"))
    assert [entity.text for entity in document.entities] == ["Aspirin"]
    assert document.entities[0].why["entries"] == [
        {"name": "Aspirin", "label": "drug", "list": "drugs.tsv", "id": "D0"}
    ]
    refused = document.fields["turned_down"]
    assert [(entity.text, entity.why["entries"][0]["list"]) for entity in refused] == [
        ("patient", "DRUG.txt"),
        ("day", "DRUG.txt"),
    ]
    assert all(entity.score < tagger.threshold for entity in refused)


def test_the_explained_score_without_lists_is_that_of_a_tagger_without_lists(clinic_model):
    bare = namelore.load(clinic_model)
    bare.names.clear()
    text = TAKEN.format("Aspirin")
    (explained,), (plain,) = (
        namelore.load(clinic_model, explain=True).tag(text).entities,
        bare.tag(text).entities,
    )
    assert explained.why["score_without_lists"] == pytest.approx(plain.score, abs=1e-4)


def test_policies(clinic_model, tmp_path):
    text = TAKEN.format("Aspirin")
    always = listed(tmp_path, "CITY", "patient")
    assert found(namelore.load(clinic_model, always=always), text) == [
        ("patient", "CITY"),
        ("Aspirin", "DRUG"),
    ]
    assert found(namelore.load(clinic_model, listed(tmp_path, "TIME", "a day")), text) == [
        ("Aspirin", "DRUG"),
        ("a day", "TIME"),
    ]
    assert found(namelore.load(clinic_model, never=listed(tmp_path, "DRUG", "aspirin")), text) == []
    assert found(namelore.load(clinic_model, never=listed(tmp_path, "OTHER", "aspirin")), text) == [
        ("Aspirin", "DRUG")
    ]
    (tmp_path / "blocked.txt").write_text("aspirin\npatient\n")
    assert found(namelore.load(clinic_model, always=always, never=tmp_path / "blocked.txt"), text) == []


def test_giving_a_training_list_again_changes_nothing(clinic, clinic_model):
    texts = [note.text for note in clinic(0).notes(50)]
    again = namelore.load(clinic_model, f"DRUG={clinic_model.parent / 'drugs.tsv'}")
    assert list(again.pipe(texts)) == list(namelore.load(clinic_model).pipe(texts))


def test_entities_do_not_depend_on_batch_neighbours_or_workers(clinic, clinic_model, monkeypatch):
    texts = [note.text for note in clinic(2).notes(300)] + ["", " \n", "Aspirin", "("]
    tagger = namelore.load(clinic_model, threshold=0.01, overlap="all")
    alone = [tagger.tag(text) for text in texts]
    monkeypatch.setattr("namelore.pipeline.tagger.BATCH_TEXTS", 37)
    for tagger.workers in (1, 3):
        assert list(tagger.pipe(texts[::-1]))[::-1] == alone
    assert list(pickle.loads(pickle.dumps(tagger)).pipe(texts)) == alone


def test_a_long_paragraph_is_tagged_whole_whatever_the_window_and_cache(clinic, clinic_model, monkeypatch):
    notes = clinic(3).notes(300)
    text = " ".join(note.text for note in notes)
    monkeypatch.setattr(span_model, "WINDOW", 10**6)
    whole = namelore.load(clinic_model).tag(text)
    monkeypatch.setattr(span_model, "WINDOW", 17)
    monkeypatch.setattr(span_model, "WORDS_AHEAD", 60)
    monkeypatch.setattr(word_cache, "CAPACITY", 90)
    assert namelore.load(clinic_model).tag(text) == whole
    assert len({e.text for e in whole.entities} ^ {e.text for note in notes for e in note.entities}) < 10


def test_the_curve_of_evaluate_equals_a_run_at_each_threshold(clinic, clinic_model):
    """A doubtful long form relabels its abbreviation, so the entities do not just thin out."""
    maker, notes = clinic(5), []
    frames = ["Or {CITY} (@) was it.", "The file on {DRUG} (@) was closed.", "We gave up {DRUG} (@)."]
    for frame in frames * 20:
        note = maker.note(frame)
        short = note.entities[0].text[:6:2].upper()
        text = note.text.replace("@", short) + f" She flew to {short} last week."
        notes.append(Document(text, [*note.entities, Entity(len(text) - 14, len(text) - 11, short, "CITY")]))
    curve = namelore.evaluate(notes, namelore.load(clinic_model, overlap="nested")).curve
    runs = {
        threshold: namelore.evaluate(notes, clinic_model, overlap="nested", threshold=threshold).counts
        for threshold in list(curve)[::12]
    }
    assert runs == {threshold: curve[threshold] for threshold in runs}
    assert len(set(runs.values())) > 2


def test_pipe_is_lazy_and_keeps_fields_without_touching_its_input(clinic_model):
    given = Document(FLOWN.format("Vodimaku"), fields={"id": 7})
    tagged = next(namelore.load(clinic_model).pipe(itertools.repeat(given)))
    assert (tagged.fields, [entity.label for entity in tagged.entities], given.entities) == (
        {"id": 7},
        ["CITY"],
        [],
    )


@pytest.mark.parametrize("name", ["namelore.json", "weights.lore", "label-prior.lore", "names-0.lore"])
@pytest.mark.parametrize("damage", ["cut", "missing"])
def test_a_damaged_folder_names_its_file(clinic_model, tmp_path, name, damage):
    path = shutil.copytree(clinic_model, tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:-9]) if damage == "cut" else path.unlink()
    with pytest.raises(NameloreError, match=name):
        namelore.load(tmp_path / "model")


@pytest.mark.parametrize(
    "settings", [{"threshold": 1.5}, {"overlap": "some"}, {"workers": 0}, {"names": "=x"}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(NameloreError):
        namelore.load("lookup", **settings)


def test_the_bundled_model_weighs_a_list_against_case_and_context():
    tagger = namelore.load()
    for name in ("Bath", "Featuriser"):
        tagger.names.add(name, "LOC")
    text = "I took a bath, and Ingrid Solberg kept reading. She lives in Featuriser."
    assert [(e.text, e.label, e.listed) for e in tagger.tag(text).entities] == [
        ("Ingrid Solberg", "PER", False),
        ("Featuriser", "LOC", True),
    ]
