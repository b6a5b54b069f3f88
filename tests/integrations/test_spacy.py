import pickle

import pytest

import namelore

spacy = pytest.importorskip("spacy")

TEXT = "😀 The Bank of Avalon tests IL-2R  and Zorvex."


@pytest.fixture
def names(tmp_path):
    rows = [
        "name\tlabel\tid",
        "Avalon\tLOC\tL1",
        "Bank of Avalon\tORG\tO1",
        "IL-2\tGENE\tG1",
        "Na\tION\t",
        "北京\tLOC\t",
    ]
    (tmp_path / "names.tsv").write_text("\n".join(rows), encoding="utf-8")
    return tmp_path / "names.tsv"


@pytest.fixture
def nlp(names):
    nlp = spacy.blank("en")
    nlp.add_pipe("namelore", config={"model": "lookup", "names": [str(names)], "overlap": "nested"})
    return nlp


def described(doc, group="sc"):
    return [(span.text, span.label_, span.kb_id_) for span in (doc.spans[group] if group else doc.ents)]


def test_spans_have_the_taggers_offsets(nlp, names):
    tagger, texts = namelore.load("lookup", names, overlap="nested"), [TEXT, "", "Na+Na+K in 我爱北京吗"] * 3
    for text, doc in zip(texts, nlp.pipe(texts, batch_size=2), strict=True):
        entities, group = tagger.tag(text).entities, doc.spans["sc"]
        assert doc.text == text
        assert [(s.start_char, s.end_char, s.label_) for s in group] == [
            (e.start, e.end, e.label) for e in entities
        ]
        assert group.attrs["ids"] == [entity.ids for entity in entities]
    assert [span.text for span in doc.ents] == ["Na", "Na", "北京"]


def test_ents_are_the_outermost(nlp):
    doc = nlp("The Bank of Avalon")
    assert described(doc, None) == [("Bank of Avalon", "ORG", "O1")]
    assert described(doc) == [("Bank of Avalon", "ORG", "O1"), ("Avalon", "LOC", "L1")]


def test_earlier_entities_and_tokens_are_kept(nlp):
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "SHOP", "pattern": "Bank"}])
    assert [span.text for span in nlp("Bank of Avalon has Na+K").ents] == ["Bank", "Avalon", "Na+K"]
    nlp.get_pipe("namelore").overwrite_ents = True
    assert [span.text for span in nlp("Bank of Avalon").ents] == ["Bank of Avalon"]


def test_spacy_scores_the_component(nlp):
    text = "The Bank of Avalon hired Mira"
    gold = {"entities": [(4, 18, "ORG"), (25, 29, "PER")], "spans": {"sc": [(4, 18, "ORG")]}}
    scores = nlp.evaluate([spacy.training.Example.from_dict(nlp.make_doc(text), gold)])
    assert [scores[key] for key in ("ents_p", "ents_r", "spans_sc_p", "spans_sc_r")] == [1, 0.5, 0.5, 1]


def test_a_saved_pipeline_is_complete(nlp, names, tmp_path):
    nlp.get_pipe("namelore").tagger.names.add("Zorvex", "DRUG", "Z1")
    wanted = described(nlp(TEXT))
    assert ("Zorvex", "DRUG", "Z1") in wanted
    nlp.to_disk(tmp_path / "pipeline")
    names.unlink()
    blank = spacy.util.load_model_from_config(nlp.config)
    for copy in (
        spacy.load(tmp_path / "pipeline"),
        blank.from_bytes(nlp.to_bytes()),
        pickle.loads(pickle.dumps(nlp)),
    ):
        assert described(copy(TEXT)) == wanted
