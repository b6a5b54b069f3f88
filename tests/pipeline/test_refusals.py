import pytest

import namelore
from namelore import Document, Entity


def reasons(tagger, text):
    refused = tagger.tag(text).fields["turned_down"]
    return [(each.text, each.label, each.why["reason"], each.why["detail"]) for each in refused]


@pytest.fixture
def tagger():
    tagger = namelore.load("lookup", explain=True)
    for name, label in [("Bank of Avalon", "ORG"), ("Avalon", "LOC"), ("Avalon Bay", "LOC"), ("Ys", "LOC")]:
        tagger.names.add(name, label)
    return tagger


def test_a_longer_name_is_blamed_only_where_entities_may_not_nest(tagger):
    text = "The Bank of Avalon Bay"
    crossing = ("Avalon Bay", "LOC", "overlap", 'overlaps "Bank of Avalon" (ORG)')
    inner = ("Avalon", "LOC", "longer_name", 'part of the longer name "Bank of Avalon" (ORG)')
    assert reasons(tagger, text) == [inner, crossing]
    assert reasons(tagger.with_options(overlap="nested"), text) == [crossing]


def test_a_block_is_named_and_so_is_a_rival_label(tagger):
    tagger.names.add("Ys", "LOC", policy="never")
    tagger.names.add("Avalon", "PER", weight=5)
    assert reasons(tagger, "Ys, Avalon") == [
        ("Ys", "LOC", "blocked", "blocked by edits (never)"),
        ("Avalon", "LOC", "other_label", "tagged as PER instead"),
    ]


def test_a_word_that_lookup_passes_over_is_explained_too(tagger):
    tagger.names.add("Go", "SKILL", "S1")
    assert reasons(tagger, "We write Go.") == []
    refused = tagger.tag("We go to the Bank of Avalon.").fields["turned_down"]
    assert [(each.text, each.ids, each.why["reason"]) for each in refused] == [
        ("go", ["S1"], "ordinary_word"),
        ("Avalon", [], "longer_name"),
    ]


def test_a_low_score_comes_with_the_threshold():
    gold = [Document("We met Mira at noon.", [Entity(7, 11, "Mira", "PER")]), Document("It is at rest.")]
    tagger = namelore.train(gold * 10, arch="crf").with_options(explain=True, threshold=0.99)
    tagger.names.add("at", "PER")
    assert reasons(tagger, "It is at rest.") == [
        ("at", "PER", "low_score", "score under the threshold of 0.99")
    ]
