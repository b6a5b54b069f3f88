"""The labels that lists alone give to raw text. `test_regimes.py` trains whole models on them."""

import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import namelore
from namelore import Document, Entity, NameloreError
from namelore.decode.spans import Spans
from namelore.text.tokens import tokenise
from namelore.training.weak.repeats import short_forms_of, uses_of, with_short_forms

SHORT = {"schedule": {"epochs": 8}}


def spans_of(tokens, **strings):
    """Where the tokens have each label's string. Labels are numbered in order."""
    words = tokens.spell(np.arange(len(tokens.keys)), np.arange(len(tokens.keys)) + 1)
    rows = sorted(
        (at, at + len(own), label)
        for label, own in enumerate(string.split() for string in strings.values())
        for at in range(len(words))
        if words[at : at + len(own)] == own
    )
    return Spans(*np.array(rows).T.copy(), np.ones(len(rows), np.float32))


def test_an_abbreviation_that_one_record_defines_is_a_name_in_the_others():
    tokens = tokenise(
        [
            "They had acute kidney injury (AKI) and low blood pressure (BP).",
            "AKI is rare, and BP fell. Aki went home.",
            "We gave valproic acid (VPA), and later VPA again.",
        ]
    )
    uses = short_forms_of(tokens, spans_of(tokens, disease="kidney injury", drug="valproic acid"))
    found = Counter(zip(tokens.spell(uses.starts, uses.ends), uses.labels.tolist(), strict=True))
    assert found == {("AKI", 0): 2, ("VPA", 1): 2}


def test_a_short_form_fills_in_for_a_doubtful_entity_but_not_for_a_sure_one():
    documents = [
        Document("We gave valproic acid (VPA).", [Entity(8, 21, "", "DRUG")]),
        Document("VPA helped.", [Entity(0, 3, "", "")]),
        Document("VPA toxicity is rare.", [Entity(0, 12, "", "DISEASE")]),
    ]
    completed = with_short_forms(documents, ["DISEASE", "DRUG"])
    assert [[(d.text[e.start : e.end], e.label) for e in d.entities if e.label] for d in completed] == [
        [("valproic acid", "DRUG"), ("VPA", "DRUG")],
        [("VPA", "DRUG")],
        [("VPA toxicity", "DISEASE")],
    ]


def test_an_abbreviation_that_is_mostly_defined_as_something_else_is_no_name():
    tokens = tokenise(["It was Crohn disease (CD).", "A compact disc (CD).", "The compact disc (CD) broke."])
    assert not len(short_forms_of(tokens, spans_of(tokens, disease="Crohn disease")).starts)


@given(st.lists(st.sampled_from(["a", "A", "b", "c"]), min_size=4, max_size=30), st.integers(1, 3))
def test_the_uses_of_a_string_are_those_that_a_regular_expression_finds(words, longest):
    text, starts = " ".join(words), np.arange(len(words) - longest)
    ends, tokens = starts + 1 + starts % longest, tokenise([text])
    expected = [len(re.findall(f"(?={string})", text, re.I)) for string in tokens.spell(starts, ends)]
    assert uses_of(tokens, Spans(starts, ends, 0 * starts, np.ones(len(starts)))).tolist() == expected


def test_a_closed_set_gains_no_names_and_a_name_in_two_lists_keeps_the_label_of_lookup(clinic, tmp_path):
    maker, extras, sizes = clinic(0), ["trailer", "preview", "theme song"], ["large", "small", "short"]
    frames = ["show me the {} for {}", "is there a {} of {}", "play the {} from {}"]
    lines = [
        frames[n % 3].format(
            maker.random.choice([*extras * 3, *sizes, "cast", "song", "plot"]), maker.word().lower()
        )
        for n in range(500)
    ]
    (tmp_path / "EXTRA").write_text("\n".join([*extras, "short"]))
    (tmp_path / "SIZE").write_text("\n".join(sizes))
    lists = [f"{label}={tmp_path / label}" for label in ("EXTRA", "SIZE")]
    taggers = (
        namelore.train(raw=map(Document, lines), names=lists, config=SHORT),
        namelore.load("lookup", lists),
    )
    trained, looked_up = (
        [[(e.text, e.label) for e in each.entities] for each in tagger.pipe(lines)] for tagger in taggers
    )
    assert sum(own != other for own, other in zip(trained, looked_up, strict=True)) < 5


@pytest.mark.parametrize("text", ["Nothing is here.", "\u200b"])
def test_raw_text_without_a_listed_name_is_refused(text, tmp_path):
    (tmp_path / "skills.txt").write_text("Kotlin")
    with pytest.raises(NameloreError, match="No listed name occurs in the raw text"):
        namelore.train(raw=[Document(text)], names=f"SKILL={tmp_path / 'skills.txt'}")


def test_going_on_from_the_bundled_model_keeps_the_labels_that_the_raw_text_lacks(tmp_path):
    skills = ["Python", "Kubernetes", "Terraform", "Kotlin", "Docker", "Django"]
    frames = [
        "You have worked with {} for years.",
        "Experience with {} is a plus.",
        "Our team uses {} daily.",
    ]
    (tmp_path / "skills.txt").write_text("\n".join(skills))
    raw = [Document(frame.format(skill)) for frame in frames for skill in skills]
    tagger = namelore.train(raw=raw, names=f"SKILL={tmp_path / 'skills.txt'}", start="english")
    found = tagger.tag("Anna Weber moved to Nairobi, where she uses Kotlin.").entities
    assert [(e.text, e.label) for e in found] == [
        ("Anna Weber", "PER"),
        ("Nairobi", "LOC"),
        ("Kotlin", "SKILL"),
    ]
