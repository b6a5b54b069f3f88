import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import namelore
from namelore import Document, Entity, NameloreError, Tagger
from namelore.decode.candidates import Calibration
from namelore.features.matches import GRADES
from namelore.features.vectors import vectors_of
from namelore.models.registry import build_model
from namelore.text.tokens import tokenise
from namelore.training import fit, raw
from namelore.training.calibration import calibrated_to_teacher
from namelore.training.vectors import learn_vectors
from namelore.training.weak import teacher_cache
from namelore.training.weak.other_names import other_names

SHORT = {"schedule": {"epochs": 8}}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def unlabelled(notes):
    return [Document(note.text, labelled=False) for note in notes]


def names_of(notes, label):
    return [entity.text for note in notes for entity in note.entities if entity.label == label]


def test_lists_and_raw_text_alone_find_names_that_the_lists_lack(clinic, tmp_path):
    notes = clinic(0).notes(900)
    for label in ("DRUG", "CITY"):
        (tmp_path / label).write_text("\n".join([*names_of(notes, label)[::2], "in"]))
    tagger = namelore.train(
        raw=unlabelled(notes),
        names=[f"{label}={tmp_path / label}" for label in ("DRUG", "CITY")],
        config=SHORT,
    )
    report = namelore.evaluate(clinic(1).notes(200), tagger)
    assert report.recall > 0.7 and report.precision > 0.9


def test_lists_and_raw_text_alone_keep_a_list_of_common_words(clinic, tmp_path):
    units, maker = ["cup", "spoon", "pound", "pinch", "can", "g"], clinic(0)
    lines = [f"Add {n % 9 + 1} {units[n % 6]} of {maker.word().lower()} and stir." for n in range(600)]
    (tmp_path / "units.txt").write_text("\n".join(units))
    tagger = namelore.train(raw=map(Document, lines), names=f"UNIT={tmp_path / 'units.txt'}", config=SHORT)
    found = tagger.pipe(f"Add 2 {unit} of flour and stir." for unit in units)
    assert [[entity.text for entity in each.entities] for each in found] == [[unit] for unit in units]


def test_a_partial_record_does_not_teach_that_the_rest_is_no_name(clinic):
    def recall(partial):
        notes = clinic(0).notes(400)
        for note in notes[60:]:
            note.entities, note.partial = [e for e in note.entities if e.label == "CITY"], partial
        tagger = namelore.train(notes, config=SHORT)
        tagger.threshold = 0.5
        return namelore.evaluate(clinic(1).notes(100), tagger, labels=["DRUG"]).recall

    assert recall(partial=True) > 0.9 > 0.3 > recall(partial=False)


def test_a_teacher_defines_the_labels_and_is_distilled(clinic, clinic_model):
    tagger = namelore.train(raw=unlabelled(clinic(5).notes(400)), teacher=clinic_model, config=SHORT)
    assert namelore.evaluate(clinic(1).notes(100), tagger).f1 > 0.95


def test_an_interrupted_teacher_goes_on_where_it_stopped(monkeypatch):
    monkeypatch.setattr(teacher_cache, "STEP_CHARACTERS", 1)
    texts, asked = [f"secret {number}" for number in range(30)], []

    def label(batch):
        if len(asked) == 16 and not resumed:
            raise KeyboardInterrupt
        asked.extend(batch)
        return [[Entity(7, len(text), text[7:], "N", 0.9)] for text in batch]

    resumed = False
    with pytest.raises(KeyboardInterrupt):
        teacher_cache.label_texts(texts, "someone/teacher", lambda: label)
    resumed = True
    documents = teacher_cache.label_texts(texts, "someone/teacher", lambda: label)
    assert sorted(asked) == sorted(texts)
    assert [document.entities[0].text for document in documents] == [str(number) for number in range(30)]
    assert b"secret" not in teacher_cache.cache_path("someone/teacher").read_bytes()


def test_a_hugging_face_teacher_labels_all_of_a_long_text(tmp_path):
    import torch
    import transformers

    from namelore.training.weak.teacher import Classifier

    vocabulary = {
        word: n for n, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "to", "oslo"])
    }
    sizes = {
        "hidden_size": 4,
        "num_hidden_layers": 0,
        "num_attention_heads": 1,
        "max_position_embeddings": 32,
    }
    config = transformers.BertConfig(vocab_size=7, id2label={0: "O", 1: "S-LOC"}, **sizes)
    model = transformers.BertForTokenClassification(config)
    with torch.no_grad():  # By hand: the word "oslo" is a LOC, and nothing else is.
        for name, weights in model.named_parameters():
            weights.fill_(name.endswith("LayerNorm.weight"))
        model.bert.embeddings.word_embeddings.weight[6, 0] = model.classifier.weight[1, 0] = 9
        model.classifier.bias[0] = 5
    model.save_pretrained(tmp_path / "bert")
    transformers.BertTokenizer(vocabulary).save_pretrained(tmp_path / "bert")
    (found,) = Classifier(str(tmp_path / "bert"))(["to Oslo " * 50])
    assert [(e.start, e.text, e.label) for e in found] == [(8 * n + 3, "Oslo", "LOC") for n in range(50)]


def test_going_on_from_a_model_adds_a_label_and_keeps_the_old_ones_and_their_lists(clinic, clinic_model):
    maker = clinic(7)
    pets = [maker.note("Her dog {PET} slept all day.") for _ in range(20)]
    others = [Document(note.text) for note in maker.notes(40) if "dog" not in note.text]
    tagger = namelore.train(pets + others, start=clinic_model, config={"schedule": {"epochs": 30}})
    found = tagger.tag(
        "Her dog Vodimaku slept all day. A dose of Aspirin was stopped. He lives in Bakomira with a friend."
    )
    assert [(e.label, e.ids) for e in found.entities] == [("PET", []), ("DRUG", ["D0"]), ("CITY", [])]


def test_self_training_runs_its_rounds(clinic, caplog):
    with caplog.at_level(logging.INFO, "namelore"):
        tagger = namelore.train(
            clinic(0).notes(60),
            raw=unlabelled(clinic(5).notes(200)),
            config=SHORT | {"schedule": {"epochs": 25}, "raw": {"rounds": 1}},
        )
    assert any("model-labelled tokens" in message for message in caplog.messages)
    assert namelore.evaluate(clinic(1).notes(100), tagger).f1 > 0.9


def test_the_label_prior_never_tells_a_training_name_its_own_label(clinic, monkeypatch):
    seen, build = [], fit.build_dataset
    monkeypatch.setattr(fit, "build_dataset", lambda *given: seen.append(build(*given)) or seen[-1])
    notes, twice = clinic(0).notes(100), Document("Oslo", [Entity(0, 4, "Oslo", "CITY")])
    tagger = namelore.train([twice, *notes, twice], config={"schedule": {"epochs": 1}})
    matches = seen[0].matches.take(seen[0].matches.starts < seen[0].train_end)
    assert matches.starts.tolist() == [seen[0].silver_end, seen[0].train_end - 1]
    assert matches.grades.max() < GRADES
    assert tagger.seen(["OSLO", "Bergen"]) == [True, False]


def test_words_of_like_context_get_like_vectors(clinic):
    maker = clinic(0)
    drugs, cities = ([maker.word() for _ in range(150)] for _ in range(2))
    frames = [frame.replace("{OTHER}", "Rex") for frame in maker.FRAMES]
    texts = [
        frame.format(DRUG=drug, CITY=city)
        for drug, city in zip(drugs, cities, strict=True)
        for frame in maker.random.sample(frames, 7)
    ]
    vectors = learn_vectors(texts, 0)
    values = vectors_of(tokenise(drugs + cities).keys, vectors)
    known = np.flatnonzero(values.any(1))
    likeness = values[known] @ values[known].T - 1e6 * np.eye(len(known))
    assert ((known[likeness.argmax(1)] < 150) == (known < 150)).mean() > 0.95


def test_raw_text_past_the_limit_is_sampled_from_all_of_it(monkeypatch):
    monkeypatch.setattr(raw, "MOST_CHARACTERS", 1000)
    kept = list(map(int, raw.distinct_texts((Document(f"{number:05}") for number in range(5000)), 0)))
    assert 100 < len(kept) <= 200 and min(kept) < 500 and max(kept) > 4500


def test_a_wanted_precision_raises_the_threshold(clinic):
    maker = clinic(0)
    notes = maker.notes(300) + [
        maker.note(f"I saw {{{label}}} there.") for label in ["DRUG", "DRUG", "OTHER"] * 80
    ]
    maker.random.shuffle(notes)
    train, dev = notes[:300], notes[300:]
    plain, strict = (
        namelore.evaluate(dev, namelore.train(train, dev=dev, precision=wanted, config=SHORT))
        for wanted in (None, 0.97)
    )
    assert plain.precision < 0.9 and strict.precision >= 0.97


def test_a_precision_that_cannot_be_reached_gives_the_best_there_is_and_says_so(clinic, caplog):
    maker = clinic(0)
    notes = [maker.note(f"I saw {{{label}}} there.") for label in ["DRUG", "DRUG", "OTHER"] * 200]
    tagger = namelore.train(notes[:300], dev=notes[300:], precision=0.99, arch="crf")
    report = namelore.evaluate(notes[300:], tagger)
    assert report.recall >= 0.1 and 0.6 < report.precision < 0.99
    said = "A precision of 0.99 cannot be reached. The best threshold gives precision"
    assert said in caplog.text


def test_the_logged_f1_is_that_of_a_real_run_and_says_how_many_entities_it_rests_on(clinic, caplog):
    maker = clinic(1)
    dev = maker.notes(40)
    for note in [maker.note("The patient took {DRUG} twice a day.") for _ in range(10)]:
        name = note.entities[0].text
        short = (name[0] + name[2] + name[4]).upper()
        text = f"We gave {name} ({short}) for the pain. Her dog {short} slept all day."
        spans = [(8, 16), (18, 21), (text.rindex(short), text.rindex(short) + 3)]
        dev.append(Document(text, [Entity(start, end, text[start:end], "DRUG") for start, end in spans]))
    with caplog.at_level(logging.INFO, "namelore"):
        tagger = namelore.train(clinic(0).notes(200), dev=dev, arch="crf")
    count = sum(len(note.entities) for note in dev)
    assert f"F1 {100 * namelore.evaluate(dev, tagger).f1:.1f} on {count} dev entities" in caplog.messages


@pytest.mark.parametrize("entities", [[], [Entity(0, 4, "Oslo", "PLACE")]], ids=["none", "other labels"])
def test_dev_text_without_an_entity_to_tune_on_is_refused(clinic, entities):
    with pytest.raises(NameloreError, match="--dev has no entity of the labels CITY, DRUG"):
        namelore.train(clinic(0).notes(30), dev=[Document("Oslo slept.", entities)], arch="crf")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Give labelled text"),
        ({"data": [Document("a", labelled=False)]}, "goes to --raw"),
        ({"data": [Document("a")]}, "no entities"),
        ({"raw": [Document("a")], "teacher": "./nowhere"}, "no such folder"),
        ({"data": [Document("a")], "arch": "quick"}, "no architecture"),
    ],
)
def test_too_little_to_learn_from_is_refused(given, message):
    with pytest.raises(NameloreError, match=message):
        namelore.train(**given)


def relabelled(notes, **labels):
    return [
        Document(
            n.text, [Entity(e.start, e.end, e.text, labels[e.label]) for e in n.entities if e.label in labels]
        )
        for n in notes
    ]


def test_a_label_that_the_teacher_lacks_survives_and_a_teacher_with_none_of_them_is_refused(
    clinic, clinic_model
):
    given = {"raw": unlabelled(clinic(5).notes(600)), "teacher": clinic_model, "config": SHORT}
    tagger = namelore.train(relabelled(clinic(0).notes(150), DRUG="DRUG", CITY="PLACE"), **given)
    assert namelore.evaluate(relabelled(clinic(1).notes(100), DRUG="DRUG", CITY="PLACE"), tagger).f1 > 0.9
    with pytest.raises(NameloreError, match="found CITY, DRUG, and the labelled text has PLACE"):
        namelore.train(relabelled(clinic(0).notes(20), CITY="PLACE"), **given)


def test_going_on_with_lists_alone_keeps_old_labels_and_lookups_though_the_old_lists_are_gone(
    clinic, clinic_model, tmp_path
):
    base, notes = namelore.load(clinic_model), clinic(5).notes(500)
    base.names.clear()
    base.names.add("Monday", "DAY")
    base.save(tmp_path / "base")
    (tmp_path / "drugs.txt").write_text("\n".join(names_of(notes, "DRUG")))
    tagger = namelore.train(
        start=tmp_path / "base", names=f"DRUG={tmp_path / 'drugs.txt'}", raw=unlabelled(notes), config=SHORT
    )
    found = tagger.tag("The clinic in Vodimaku ran out of Bakomira again. It was Monday.").entities
    assert [entity.label for entity in found] == ["CITY", "DRUG", "DAY"]


def test_text_that_is_all_partial_does_not_make_everything_a_name(clinic):
    notes = clinic(0).notes(400)
    for number, note in enumerate(notes):
        note.entities, note.partial = note.entities if number % 2 else [], True
    report = namelore.evaluate(clinic(1).notes(100), namelore.train(notes, config=SHORT))
    assert report.precision > 0.9 and report.recall > 0.9


def test_one_huge_raw_text_is_cut_so_that_the_limits_hold(monkeypatch):
    monkeypatch.setattr(raw, "MOST_CHARACTERS", 50_000)
    pieces = raw.distinct_texts([Document("".join(f"line {number}\n" for number in range(40_000)))], 0)
    assert 20_000 < sum(map(len, pieces)) <= 50_000 and all(piece.startswith("line ") for piece in pieces)


def test_a_model_of_text_without_other_names_leaves_people_and_places_alone():
    tagger = namelore.train(Path(__file__).parents[2] / "examples" / "notes.jsonl")
    found = tagger.tag("Pfizer hired Anna Weber in Boston, where she took ibuprofen for migraine.").entities
    assert [(e.text, e.label) for e in found] == [("ibuprofen", "DRUG"), ("migraine", "CONDITION")]


def test_general_sentences_never_teach_that_names_like_the_labelled_ones_are_none():
    cities = ["Paris", "Madrid", "Sydney", "Lagos"]
    labelled = [
        Document(f"We flew to {city}.", [Entity(11, 11 + len(city), city, "CITY")]) for city in cities
    ]
    added = other_names(labelled * 60, 0)
    unknown = {each.text[e.start : e.end] for each in added for e in each.entities}
    assert {e.label for each in added for e in each.entities} == {""}
    assert {"Denver", "Berlin"} <= unknown and unknown.isdisjoint({"Microsoft", "Olaf Scholz"})
    assert any("Olaf Scholz" in each.text for each in added)


def test_a_student_takes_on_its_teachers_scores_and_tags_as_before(clinic, clinic_model):
    student = namelore.load(clinic_model)
    data, texts = student.model.data, [note.text for note in clinic(1).notes(300)]
    modest = replace(data, metadata=replace(data.metadata, calibration=Calibration(0.1, 0.0)))
    teacher = Tagger(build_model(modest), student.names, student.options)
    calibrated = calibrated_to_teacher(student, teacher, texts[:200], None)
    before, wanted, after = (
        [entity for each in tagger.pipe(texts[200:]) for entity in each.entities]
        for tagger in (student, teacher, calibrated)
    )
    assert [(e.start, e.text, e.label) for e in after] == [(e.start, e.text, e.label) for e in before]
    means = [np.mean([entity.score for entity in own]) for own in (before, wanted, after)]
    assert means[0] - means[1] > 0.2 and abs(means[2] - means[1]) < 0.03


def test_after_self_training_only_the_precision_of_the_saved_threshold_is_reported(clinic, caplog):
    caplog.set_level(logging.INFO, "namelore")
    texts, config = unlabelled(clinic(5).notes(200)), {"raw": {"rounds": 1, "vectors": False}}
    namelore.train(clinic(0).notes(300), raw=texts, arch="crf", precision=0.9, config=config)
    said = [message for message in caplog.messages if "precision" in message]
    assert len(said) == 1 and "give --dev to measure it" in said[0]


def test_general_sentences_leave_a_kind_unknown_if_a_label_is_named_after_it():
    labelled = [Document("Ask Maria Jones.", [Entity(4, 15, "Maria Jones", "Organisation")])] * 600
    unknown = {each.text[e.start : e.end] for each in other_names(labelled, 0) for e in each.entities}
    assert "Accenture" in unknown and "Denver" not in unknown
