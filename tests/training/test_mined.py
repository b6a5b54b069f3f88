import numpy as np
import pytest

import namelore
from namelore import Document, Entity, NameloreError
from namelore.decode.spans import Spans
from namelore.formats.name_lists.names import Names
from namelore.gazetteer.index import build_index
from namelore.gazetteer.live import Gazetteer
from namelore.models.registry import ARCHITECTURES
from namelore.pipeline.score import match_features
from namelore.training import fit
from namelore.training.weak import mining, regimes
from namelore.training.weak.usage import Usage


def test_usage_grades_each_word_and_pair_by_the_share_of_its_roles():
    texts = ["Ada May left", "ada may left", "Ada May", "it may be", "it may not", "Bo"]
    spans = Spans(np.array([0, 3, 6, 14]), np.array([2, 5, 8, 15]), np.array([1, 1, 1, 0]), np.ones(4))
    usage = Usage(texts)
    index = usage.index("", usage.tally(spans, 2), ["LOC", "PER"])
    wanted = {
        "Ada": ["PER: first word, 75%"],  # 3 of 3.5
        "may": ["PER: last word, 45%"],  # 3 of 5.5
        "Bo": ["LOC: only word, 45%"],  # 1 of 1.5
        "Ada May": ["PER: pair of words, 75%"],
        "left": ["no name: word, 2 times"],
        "it may": ["no name: pair of words, 2 times"],
        "be": [],
        "left Ada": [],  # twice, but never in one text
    }
    names = Gazetteer([index])
    assert {string: [entry.label for entry in names.entries(string)] for string in wanted} == wanted
    assert not len(index.text)


def mined_matches(tagger, text):
    _, tokens, opens_sentence, listed, *_ = tagger.predict([text])
    matches = match_features(tagger.model, tokens, opens_sentence, listed)
    return int((matches.channels < tagger.channels.first_of_prior).sum())


def test_what_was_mined_is_part_of_the_model_and_no_list_of_the_users(clinic):
    notes = clinic(0).notes(60)
    tagger = namelore.train(notes, raw=clinic(1).notes(200), arch="crf")
    word, before = notes[0].text.split()[1], tagger.tag_batch(notes)
    assert mined_matches(tagger, word)
    assert (len(tagger.names), word in tagger.names, tagger.names.remove(word)) == (0, False, 0)
    tagger.names.clear()
    assert tagger.tag_batch(notes) == before


def test_no_text_of_a_removed_name_stays_in_what_was_mined(clinic, tmp_path):
    (tmp_path / "drugs.txt").write_text("Zorvexin\nAspirin")
    raw = [Document(f"The patient took Zorvexin twice a day on day {day}.") for day in range(9)]
    tagger = namelore.train(clinic(0).notes(200), raw=raw, names=f"DRUG={tmp_path / 'drugs.txt'}", arch="crf")
    tagger.names.remove("Zorvexin")
    tagger.save(tmp_path / "model")
    saved = b"".join(path.read_bytes() for path in (tmp_path / "model").iterdir()).lower()
    assert mined_matches(tagger, "Zorvexin") and b"aspirin" in saved and b"zorvexin" not in saved


@pytest.mark.parametrize("rounds", [0, 1])
def test_no_training_text_sees_what_its_own_miner_found(clinic, monkeypatch, rounds):
    """Here each miner finds just the names that it was taught, so any mark on a gold name is a leak."""
    notes, seen, taught = clinic(0).notes(200), [], []
    drugs = [entity.text for note in notes for entity in note.entities if entity.label == "DRUG"]
    texts = [Document(f"And then there was {name} and so on and on.") for name in drugs]

    def read(miner, texts, settings):
        taught.append([name for name, known in zip(drugs, miner.seen(drugs), strict=True) if known])
        lookup = namelore.load("lookup")
        for name in taught[-1]:
            lookup.names.add(name, "DRUG")
        return real(lookup, texts, settings)

    real, build = mining._mine, fit.build_dataset
    monkeypatch.setattr(mining, "_mine", read)
    monkeypatch.setattr(fit, "build_dataset", lambda *given: seen.append(build(*given)) or seen[-1])
    config = {"epochs": 1, "raw": {"mine": True, "rounds": rounds}}
    tagger = namelore.train(notes, raw=texts, arch="crf", config=config)
    assert sorted(taught[0] + taught[1]) == sorted(drugs)
    final = seen[-1]
    marks = final.matches.take(final.matches.channels < final.channels.first_of_prior)
    gold = final.gold.spans.starts
    assert len(marks.starts) and not np.isin(gold[gold >= final.silver_end], marks.starts).any()
    assert all(mined_matches(tagger, name) == 2 for name in drugs)  # the name, and its word
    assert not any(tagger.names.listed(drugs, ["DRUG"] * len(drugs)))


@pytest.mark.parametrize("arch", ["crf", "fast"])
def test_raw_text_settles_a_name_that_its_context_cannot(clinic, arch, tmp_path):
    maker, raw, notes = clinic(0), [], []
    for number in range(400):
        word, label = maker.word(), ("DRUG", "CITY")[number % 2]
        raw += [Document(maker.FRAMES[at + 3 * (number % 2)].replace(f"{{{label}}}", word)) for at in (0, 1)]
        notes.append(Document(f"I saw {word} there.", [Entity(6, 14, word, label)]))
    train = maker.notes(300) + notes[:300]
    maker.random.shuffle(train)

    def f1(mine):
        config = {"raw": {"vectors": False, "mine": mine, "rounds": 0}}
        config |= {"schedule": {"epochs": 8}} if arch == "fast" else {"epochs": 8}
        namelore.train(train, raw=raw, arch=arch, config=config, output=tmp_path / "model")
        return namelore.evaluate(notes[300:], tmp_path / "model").f1

    assert f1(mine=True) > 0.95 > 0.7 > f1(mine=False)


def test_raw_text_that_is_all_training_text_is_not_mined(clinic):
    notes = clinic(0).notes(50)
    assert not len(namelore.train(notes, raw=notes, arch="crf", config={"epochs": 1}).names)


def test_only_lists_that_vouch_for_a_label_mark_raw_text():
    index = build_index([("", Names(["Oslo", "Ann"], ["city", "first name"]))])
    found = regimes.lookup_tagger([index], ["CITY"]).tag("Ann left Bergen for Oslo.").entities
    assert [entity.text for entity in found] == ["Oslo"]


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_a_configuration_is_checked_before_any_file_is_read(arch):
    with pytest.raises(NameloreError, match='unknown key "epoks"'):
        namelore.train("missing.jsonl", arch=arch, config={"epoks": 1})


@pytest.mark.parametrize(("matches", "fitted"), [(False, ["ann"]), (True, ["crf", "crf", "ann"])])
def test_raw_text_is_mined_only_for_a_model_that_sees_matches(clinic, monkeypatch, matches, fitted):
    seen, fitter = [], fit.trainer_for
    monkeypatch.setattr(fit, "trainer_for", lambda job: seen.append(job.arch) or fitter(job))
    config = {"matches": matches, "schedule": {"epochs": 1}}
    namelore.train(clinic(0).notes(20), raw=clinic(1).notes(20), arch="ann", config=config)
    assert seen == fitted


def test_a_mistyped_key_is_refused_before_raw_text_is_worked_on(monkeypatch, tmp_path):
    monkeypatch.delattr(regimes, "learn_vectors")
    (tmp_path / "names.txt").write_text("Oslo")
    with pytest.raises(NameloreError, match="epoks"):
        namelore.train(raw=[Document("Oslo")], names=f"LOC={tmp_path / 'names.txt'}", config={"epoks": 1})
