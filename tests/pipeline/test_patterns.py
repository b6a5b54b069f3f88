import json
import pickle

import pytest
import spacy

import namelore
from namelore.pipeline import patterns


def found(tagger, text):
    return [(entity.text, entity.label) for entity in tagger.tag(text).entities]


@pytest.mark.parametrize(
    ("regex", "text", "matches"),
    [
        (r"PO-\d+", "#PO-12, (PO-3) XPO-4 PO-5x", ["PO-12", "PO-3"]),
        (r"\d{3}", "12345 678 é123 订单456号", ["678", "456"]),
        (r"A\d|A\d\d", "A12", ["A12"]),
        (r"(?i)po=\d", "😀 PO=1", ["PO=1"]),
        (r"(?<=order )\d+\s*", "7 order 8 ", ["8"]),
        (r"(?x) (\d) - \1  # twice", "1-1 1-2", ["1-1"]),
        (r"a\s+b", "a\nb a\n\nb", ["a\nb"]),
        (r"x*", "a b", []),
        (r"x", "", []),
    ],
)
def test_matches_cover_whole_tokens(regex, text, matches):
    assert found(namelore.load("lookup", patterns=[f"X={regex}"]), text) == [(each, "X") for each in matches]


def test_a_match_stays_within_its_own_text():
    tagger = pickle.loads(pickle.dumps(namelore.load("lookup", patterns={"X": r"^a\d*"})))
    assert [[e.text for e in d.entities] for d in tagger.pipe(["a", "1", "", "a2"])] == [
        ["a"],
        [],
        [],
        ["a2"],
    ]


def test_patterns_beat_lists_and_heed_blocks_and_the_overlap(tmp_path):
    (tmp_path / "never.txt").write_text("PO-0\n")
    tagger = namelore.load("lookup", never=[tmp_path / "never.txt"], patterns={"ORDER": r"PO-\d"})
    tagger.names.add("PO", "ORG")
    assert found(tagger, "PO-1 PO-0") == [("PO-1", "ORDER"), ("PO", "ORG")]
    assert found(tagger.with_options(overlap="nested"), "PO-1") == [("PO", "ORG"), ("PO-1", "ORDER")]


def test_a_runaway_or_malformed_pattern_is_named(monkeypatch):
    monkeypatch.setattr(patterns, "PATIENCE", 0.05)
    with pytest.raises(namelore.NameloreError, match=r"X=.* was stopped"):
        namelore.load("lookup", patterns={"X": "(a|aa)+$"}).tag("a" * 80 + "!")
    for given, cause in ("X=(a", "no regular expression"), ("X=a)(b", "no regular"), ("a+", "LABEL=REGEX"):
        with pytest.raises(namelore.NameloreError, match=cause):
            namelore.load("lookup", patterns=[given])


@pytest.mark.parametrize(
    "pattern",
    [
        [{"TEXT": {"REGEX": r"^[A-Z]{2}-\d+$"}}],
        [{"TEXT": {"REGEX": "^Nor.*$"}}],
        [{"LOWER": {"REGEX": "mab$|^zor"}}],
        [{"TEXT": {"REGEX": "(?i)WIND"}}],
        [{"LOWER": "order"}, {"ORTH": "#", "OP": "?"}, {"TEXT": {"regex": r"^\d{4}$"}}],
        [{"IS_DIGIT": True}, {"TEXT": {"REGEX": "^(mg|ml)$"}, "OP": "+"}],
    ],
)
def test_spacy_regex_patterns_find_what_spacy_finds(pattern, tmp_path):
    text = "Order #1234, order 5678 and order 12345: PO-77 for Northwind, Norway. Rituximab, Zorvex, 5 mg ml."
    (path := tmp_path / "rules.jsonl").write_text(json.dumps({"label": "X", "pattern": pattern}))
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").from_disk(path)
    assert found(namelore.load("lookup", [path]), text) == [(e.text, "X") for e in nlp(text).ents] != []


def test_the_command_takes_patterns(cli):
    result = cli("tag", "-m", "lookup", "--pattern", r"ORDER=PO-\d+", "See PO-12.")
    assert [entity["text"] for entity in json.loads(result.stdout)["entities"]] == ["PO-12"]
