import pickle

import pytest

import namelore

SKILLS = "Python Java Ruby Swift Julia Kotlin Rust Scala Perl Haskell Docker Kubernetes Excel Spark SQL"
FOODS = "rice bread cheese butter onion garlic tomato potato carrot lemon honey pasta beans salmon yogurt"
TEXTS = [
    "Ruby Lancaster was swift to reply, and she writes Ruby and Python.",
    "Julia Stanton wrote the solver in Julia.",
    "We need someone who knows Docker",
    "swift",
]


def with_names(label, names, **options):
    tagger = namelore.load(**options)
    for name in names:
        tagger.names.add(name, label)
    return tagger


def found(tagger, text):
    return [(each.text, each.label) for each in tagger.tag(text).entities]


def scores(tagger, texts=TEXTS):
    documents = tagger.with_options(threshold=0.001).tag_batch(texts)
    return [[(each.start, each.label, each.score) for each in document.entities] for document in documents]


def test_context_tells_a_listed_name_from_its_namesakes():
    tagger = with_names("SKILL", SKILLS.split())
    assert found(tagger, TEXTS[0]) == [("Ruby Lancaster", "PER"), ("Ruby", "SKILL"), ("Python", "SKILL")]


def test_an_entry_that_is_unlike_the_others_is_passed_over():
    tagger = with_names("FOOD", [*FOODS.split(), "because", "with"])
    assert found(tagger, "We had rice with cheese yesterday, because it rained.") == [
        ("rice", "FOOD"),
        ("cheese", "FOOD"),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("kettle", "My kettle leaks."),
        ("Aero Kettle", "my aero kettle leaks"),
        ("XR-200", "Is the XR-200 in stock?"),
        ("Zorvex", "Zorvex"),
        ("چای سبز", "من هر روز چای سبز می‌نوشم."),
        ("绿茶", "我每天都喝绿茶。"),
    ],
)
def test_a_list_of_one_name_finds_it(name, text):
    assert [label for _, label in found(with_names("ITEM", [name]), text)] == ["ITEM"]


def test_scores_depend_on_no_other_record_and_on_no_history_of_edits(tmp_path):
    tagger = with_names("SKILL", SKILLS.split())
    together = scores(tagger)
    assert together == [scores(tagger, [text])[0] for text in TEXTS]
    edit = tagger.names.add("garden hose", "SKILL")
    assert scores(tagger) != together
    tagger.names.undo(edit)
    (tmp_path / "skills.txt").write_text("\n".join(reversed(SKILLS.split())))
    others = pickle.loads(pickle.dumps(tagger)), namelore.load(names=f"SKILL={tmp_path / 'skills.txt'}")
    assert [scores(each) for each in (tagger, *others)] == [together] * 3


def test_always_and_lookup_tag_without_weighing():
    tagger = namelore.load()
    tagger.names.add("with", "FOOD", policy="always")
    for each in (tagger, with_names("FOOD", ["with"], model="lookup")):
        assert [(entity.text, entity.score) for entity in each.tag("Come with me.").entities] == [("with", 1)]


def test_a_match_that_is_turned_down_has_its_score_and_reason():
    tagger = with_names("PRODUCT", SKILLS.split(), explain=True)
    ruby, swift = tagger.tag(TEXTS[0]).fields["turned_down"]
    assert (ruby.why["reason"], swift.why["reason"]) == ("longer_name", "low_score")
    assert swift.why["score_without_lists"] is None
    lenient = tagger.with_options(threshold=swift.score - 1e-4).tag(TEXTS[0]).entities
    assert swift.score in [each.score for each in lenient if each.text == "swift"]


def test_a_trained_model_weighs_a_new_label_as_the_bundled_one_does(clinic_model):
    tagger, own = with_names("SKILL", SKILLS.split()), with_names("SKILL", SKILLS.split(), model=clinic_model)
    text = f"{TEXTS[0]} The patient took Aspirin twice a day."
    skills, expected = (
        [(e.start, e.score) for e in each.tag(text).entities if e.label == "SKILL"] for each in (own, tagger)
    )
    assert skills == expected and len(skills) == 2
    assert ("Aspirin", "DRUG") in found(own, text)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("If the build fails, ask Julia.", "PER"),
        ("Ruby said that she would call.", "PER"),
        ("The solver is written in Julia.", "SKILL"),
        ("Experience with Ruby is a plus.", "SKILL"),
    ],
)
def test_a_word_that_is_also_a_first_name_goes_by_its_context(text, label):
    assert [own for _, own in found(with_names("SKILL", SKILLS.split()), text)] == [label]
