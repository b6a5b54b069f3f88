import logging
import pickle
import subprocess
import sys

import msgspec
import numpy as np
import pytest

import namelore
from namelore import Document, Entity, NameloreError
from namelore.core.kernels import key_table
from namelore.crf import model
from namelore.crf.model import token_marginals
from namelore.crf.training.clusters import clusters
from namelore.features.vectors import WordVectors

UNCLEAR = "We wrote about Zorvex in the long report."


def found(document):
    return [(entity.text, entity.label) for entity in document.entities]


def test_it_finds_new_names_by_their_context(trained):
    tagged = namelore.load(trained).tag("The mayor of Quixby met Jane Whorl at noon.")
    assert found(tagged) == [("Quixby", "LOC"), ("Jane Whorl", "PER")]


def test_a_name_added_after_training_counts_until_it_is_removed(trained):
    tagger = namelore.load(trained)
    assert not found(tagger.tag(UNCLEAR))
    tagger.names.add("Zorvex", "LOC")
    tagger.names.add("the", "LOC")
    assert found(tagger.tag(UNCLEAR)) == [("Zorvex", "LOC")]
    tagger.names.remove("Zorvex")
    assert not found(tagger.tag(UNCLEAR))


@pytest.mark.parametrize("features", ["default", "paper"])
def test_a_training_list_settles_what_the_context_cannot(corpus, tmp_path, features):
    places = [entity.text for each in corpus for entity in each.entities if entity.label == "LOC"]
    (tmp_path / "places.txt").write_text("\n".join(places))
    scores = [
        namelore.evaluate(
            corpus[400:], namelore.train(corpus[:400], arch="crf", names=names, config={"features": features})
        ).f1
        for names in ([], [f"LOC={tmp_path / 'places.txt'}"])
    ]
    assert scores[0] < scores[1] == 1


@pytest.mark.parametrize("spelling", [False, True])
def test_the_papers_features_see_spelling_only_on_request(spelling, tmp_path):
    stems = [first + second for first in "bdfgk" for second in "aeiou"]
    towns = [Document(f"{stem}ville", [Entity(0, 7, "", "LOC")]) for stem in stems]
    others = [Document(f"{stem}ments") for stem in stems]
    config = {"features": "paper", "spelling": spelling}
    namelore.train(towns + others, arch="crf", config=config, output=tmp_path / "model")
    town, other = namelore.load(tmp_path / "model").tag_batch(["zoville", "zoments"])
    assert (len(town.entities) > len(other.entities)) == spelling


def test_a_text_does_not_depend_on_its_batch_or_on_windows(trained, corpus, monkeypatch):
    tagger = namelore.load(trained, threshold=0.01)
    tagger.names.add("Zorvex", "LOC")
    texts = ["", UNCLEAR, "Zorvex", "".join(each.text for each in corpus[:120]), "word " * 6000, UNCLEAR]
    together = tagger.tag_batch(texts)
    monkeypatch.setattr(model, "WINDOW", 7)
    assert together == [tagger.tag(text) for text in texts] == tagger.tag_batch(texts)


def test_token_marginals_sum_to_one_and_bound_the_spans(trained):
    tagger, text = namelore.load(trained), "The mayor of Quixby met Jane Whorl at noon."
    tokens = token_marginals(tagger, text)
    assert [token.text for token in tokens] == text.replace(".", " .").split()
    assert [sum(token.chances.values()) for token in tokens] == pytest.approx([1] * 10, abs=1e-5)
    spans, chances = tagger.predict([text]).candidates
    person = chances[spans.tolist().index([5, 7]), tagger.labels.index("PER")]
    begin, inside, after = tokens[5].chances["B-PER"], tokens[6].chances["I-PER"], tokens[7].chances["I-PER"]
    assert 0.5 < begin + inside - after - 1 - 1e-5 <= person <= min(begin, inside) + 1e-5
    assert token_marginals(tagger, "") == []
    with pytest.raises(NameloreError, match="Only a CRF"):
        token_marginals(namelore.load("lookup"), text)


def test_explain_scores_a_match_that_was_turned_down(trained):
    tagger = namelore.load(trained, explain=True)
    tagger.names.add("the", "PER")
    (refused,) = tagger.tag(UNCLEAR).fields["turned_down"]
    assert refused.text == "the" and refused.score < tagger.threshold


def test_a_seed_repeats_and_a_model_pickles(corpus):
    one, other = (namelore.train(corpus[:100], arch="crf", seed=3) for _ in range(2))
    other.model = pickle.loads(pickle.dumps(other.model))
    assert one.tag_batch(corpus[400:]) == other.tag_batch(corpus[400:])


def test_unmarked_names_in_partial_records_are_not_learnt_as_no_name(corpus):
    def recall(partial):
        bare = [msgspec.structs.replace(each, entities=[], partial=partial) for each in corpus[40:400]]
        tagger = namelore.train(corpus[:40] + bare, arch="crf")
        tagger.threshold = 0.5
        return namelore.evaluate(corpus[400:], tagger).recall

    assert recall(partial=True) > 0.8 > recall(partial=False)


def test_of_nested_gold_the_outermost_is_learnt(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("namelore"), "propagate", True)
    nested = Document("I saw Bank of Oslo today.", [Entity(6, 18, "", "ORG"), Entity(14, 18, "", "LOC")])
    tagger = namelore.train([nested] * 20, arch="crf")
    assert found(tagger.tag(nested)) == [("Bank of Oslo", "ORG")]
    assert "20 gold entities that lie inside another" in caplog.text


@pytest.mark.parametrize("config", [{"order": 3}, {"features": "rich"}, {"dropout": 1}, {"batch": 0}])
def test_bad_settings_are_refused(corpus, config):
    with pytest.raises(NameloreError, match=next(iter(config))):
        namelore.train(corpus[:5], arch="crf", config=config)


def test_too_many_labels_are_refused():
    documents = [Document("Oslo", [Entity(0, 4, "Oslo", f"L{number}")]) for number in range(31)]
    with pytest.raises(NameloreError, match="at most 30"):
        namelore.train(documents, arch="crf", config={"order": 2})


def test_no_cluster_mixes_words_whose_vectors_lie_apart():
    random = np.random.default_rng(0)
    groups = np.arange(700) % 4
    values = (np.eye(4)[groups] + random.normal(0, 0.05, (700, 4))).astype(np.float32)
    lexicon = clusters(WordVectors(*key_table(np.arange(700)), values), 0)
    assert lexicon.keys.tolist() == list(range(700))
    assert len(set(zip(lexicon.roles, groups, strict=True))) == len(set(lexicon.roles)) > 4


def test_training_and_tagging_need_no_pytorch():
    code = (
        "import sys, namelore as n; d = n.Document('To Oslo', [n.Entity(3, 7, '', 'LOC')]);"
        "assert n.train([d], arch='crf').tag(d).entities; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
