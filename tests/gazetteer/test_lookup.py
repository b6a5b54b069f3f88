import json
import pickle
import re
import threading
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import namelore
from namelore import NameloreError
from namelore.core.arrays import read_arrays, write_arrays

CASES = Path(__file__).parents[3] / "shared" / "cases" / "matching.jsonl"
phrases = st.lists(st.sampled_from(["ab", "Ab", "c", "dog", "-", "9"]), min_size=1, max_size=3).map(" ".join)


def lookup(*entries, **settings):
    tagger = namelore.load("lookup", **settings)
    for entry in entries:
        tagger.names.add(*([entry, "X"] if isinstance(entry, str) else entry))
    return tagger


def found(tagger, text):
    return [entity.text for entity in tagger.tag(text).entities]


def naive(entries, text):
    return {
        (match.start(), match.end(1), label)
        for name, label in entries
        for match in re.finditer(rf"(?<!\S)(?=({re.escape(name)})(?!\S))", text, re.IGNORECASE)
    }


@given(
    st.lists(st.tuples(st.booleans(), phrases, st.sampled_from("XY")), max_size=14),
    st.lists(phrases, max_size=8),
)
def test_after_any_edits_matches_are_those_of_a_naive_search(edits, parts):
    tagger, entries, text = (
        lookup(overlap="all", match="exact"),
        set(),
        " ".join(parts + [name for _, name, _ in edits]),
    )
    for adds, name, label in edits:
        if adds:
            tagger.names.add(name, label)
            entries.add((name.lower(), label))
        else:
            assert bool(tagger.names.remove(name, label)) == ((name.lower(), label) in entries)
            entries.discard((name.lower(), label))
        got = [(e.start, e.end, e.label) for e in tagger.tag(text).entities]
        assert sorted(got) == sorted(naive(entries, text))
    assert pickle.loads(pickle.dumps(tagger)).tag(text) == tagger.tag(text)


@pytest.mark.skipif(not CASES.exists(), reason="the collected cases are not at hand")
def test_collected_cases(tmp_path):
    for case in map(json.loads, CASES.read_text(encoding="utf-8").splitlines()):
        (tmp_path / "names.jsonl").write_text("\n".join(map(json.dumps, case["names"])))
        entities = namelore.load("lookup", tmp_path / "names.jsonl", overlap="all").tag(case["text"]).entities
        assert [{"start": e.start, "end": e.end, "label": e.label} for e in entities] == case["expect"], case[
            "id"
        ]


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        (["US", "WHO", "NATO"], "Who told us that the WHO, the US and Nato met?", ["WHO", "US", "Nato"]),
        (["IL2", "UNESCO"], "il2 and unesco", ["il2", "unesco"]),
        (["US", "us"], "us", ["us"]),
        ([".NET"], "It rose. Net gains came from .NET", [".NET"]),
        (["Port Said"], "Port\nSaid, but not Port\n\nSaid", ["Port\nSaid"]),
        (["علی‌آباد"], "علی آباد، علیآباد، علی‌آباد", ["علی آباد", "علیآباد", "علی‌آباد"]),
        (["علیآباد"], "علی‌آباد", ["علی‌آباد"]),
        (["کار"], "ورزش‌کار و کار", ["کار"]),
        (["New York", "York City Hall", "Hall"], "New York City Hall", ["York City Hall"]),
    ],
)
def test_matching_rules(names, text, expected):
    assert found(lookup(*names), text) == expected


def test_nested_keeps_inner_names_and_drops_crossing_ones():
    tagger = lookup("Bank of New York", "New York", "York Road", overlap="nested")
    assert found(tagger, "Bank of New York Road") == ["Bank of New York", "New York"]


def test_ids_come_heaviest_first_across_lists_and_edits(tmp_path):
    (tmp_path / "a.csv").write_text(
        "name,label,id,count\nParis,LOC,texas,2\nParis,LOC,france,90\nLutetia,LOC,france,1\nParis,PER,troy,5\n"
    )
    (tmp_path / "b.tsv").write_text("PARIS\t007\nParis\tfrance\n")
    tagger = namelore.load("lookup", [tmp_path / "a.csv", f"loc={tmp_path / 'b.tsv'}"])
    tagger.names.add("paris", "Loc", id="ontario", weight=3)
    assert [(e.label, e.ids) for e in tagger.tag("Paris, or Lutetia").entities] == [
        ("LOC", ["france", "ontario", "texas", "007"]),
        ("LOC", ["france"]),
    ]
    assert tagger.names.remove("Paris", id="france") == 2
    assert [(e.label, e.ids) for e in tagger.tag("Paris").entities] == [("PER", ["troy"])]


def test_an_abbreviation_may_stand_in_full_width_brackets():
    tagger = lookup(("tumour necrosis factor", "GENE", "7124"))
    found = tagger.tag("这是tumour necrosis factor（TNF）。TNF很多。").entities
    assert [entity.text for entity in found] == ["tumour necrosis factor", "TNF", "TNF"]


def test_an_abbreviation_follows_its_long_form_to_the_end_of_the_text_only():
    tagger = lookup(("tumour necrosis factor", "GENE", "7124"), ("TNF", "ORG", "brand"), "heart failure")
    first, second = tagger.pipe(
        ["TNF. A tumour necrosis factor (TNF) test of TNF in heart failure (ICU); ICU.", "TNF"]
    )
    assert [(e.text[:3], e.label, e.ids) for e in first.entities] == [
        ("TNF", "ORG", ["brand"]),
        ("tum", "GENE", ["7124"]),
        ("TNF", "GENE", ["7124"]),
        ("TNF", "GENE", ["7124"]),
        ("hea", "X", []),
    ]
    assert [e.label for e in second.entities] == ["ORG"]


def test_a_saved_tagger_keeps_its_edits_and_no_trace_of_what_was_removed(tmp_path):
    (tmp_path / "people.txt").write_text("Ada Byron\nSecret Person\n")
    tagger = namelore.load("lookup", f"PER={tmp_path / 'people.txt'}")
    tagger.names.add("Zorvex", "DRUG", id="X1")
    tagger.names.add("Ada Byron", "*", policy="never")
    tagger.names.remove("secret person")
    tagger.save(tmp_path / "model")
    again = namelore.load(tmp_path / "model")
    assert [(e.text, e.ids) for e in again.tag("Ada Byron, Secret Person, Zorvex").entities] == [
        ("Zorvex", ["X1"])
    ]
    assert len(again.names) == 3
    assert not any(b"Secret" in path.read_bytes() for path in (tmp_path / "model").iterdir())


def test_edits_are_safe_while_other_threads_tag():
    tagger, stop, results = lookup(("anchor", "X", "a")), threading.Event(), []

    def keep_tagging():
        while not stop.is_set():
            results.append([(e.text, *e.ids) for e in tagger.tag("anchor flicker").entities])

    threads = [threading.Thread(target=keep_tagging) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        for _ in range(40):
            tagger.names.add("flicker", "X", "f")
            assert found(tagger, "flicker") == ["flicker"]
            tagger.names.remove("flicker")
            assert found(tagger, "flicker") == []
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert {tuple(result) for result in results} <= {(("anchor", "a"),), (("anchor", "a"), ("flicker", "f"))}
    assert results


@pytest.mark.parametrize("name", ["", " \u200f", "x" * 2001, None])
def test_what_is_no_name_is_refused(name):
    with pytest.raises(NameloreError, match="is no name"):
        lookup().names.add(name, "X")


@pytest.fixture
def index(tmp_path):
    (tmp_path / "places.txt").write_text("NA\nnull\n\n007\n")
    assert namelore.build_index(f"LOC={tmp_path / 'places.txt'}", tmp_path / "places.idx") == 3
    return tmp_path / "places.idx"


def test_an_index_stands_in_for_its_lists(index):
    assert found(namelore.load("lookup", index), "NA null 007 7") == ["NA", "null", "007"]
    assert namelore.load("lookup", f"CODE={index}").labels == ["CODE"]
    assert namelore.audit_lists([index, f"CODE={index}"]).several_labels[0].labels == ("LOC", "CODE")


@pytest.mark.parametrize(
    ("change", "message"), [({"index_format": 99}, "newer"), ({"text_rules": 0}, "other rules")]
)
def test_an_index_from_another_release_is_refused_with_the_remedy(index, change, message):
    metadata, arrays = read_arrays(index, "")
    write_arrays(index, metadata | change, arrays)
    with pytest.raises(NameloreError, match=f"{message}.*names build"):
        namelore.load("lookup", index)


def test_a_failed_build_leaves_the_old_index(index, tmp_path):
    before = index.read_bytes()
    (tmp_path / "long.txt").write_text("fine\n" + "x" * 3000)
    with pytest.raises(NameloreError, match=r"long\.txt:2"):
        namelore.build_index(f"LOC={tmp_path / 'long.txt'}", index)
    assert index.read_bytes() == before


@pytest.mark.parametrize(
    "spoil",
    [
        lambda metadata, arrays: metadata.update(sources=[]),
        lambda metadata, arrays: metadata.update(sources=[{"origin": 1}]),
        lambda metadata, arrays: metadata.update(index_format="1"),
        lambda metadata, arrays: arrays.pop("text"),
        lambda metadata, arrays: arrays.update(text=arrays["text"][:-1]),
        lambda metadata, arrays: arrays.update(rows=arrays["rows"] + 5),
        lambda metadata, arrays: arrays.update(buckets=arrays["buckets"] + 5),
        lambda metadata, arrays: arrays.update(sieve=arrays["sieve"][:0]),
        lambda metadata, arrays: arrays.update(keys=arrays["keys"].astype(float)),
    ],
)
def test_an_index_whose_parts_do_not_fit_is_refused_before_a_kernel_reads_it(tmp_path, spoil):
    (tmp_path / "a.txt").write_text("Oslo\nBern\n")
    namelore.build_index([f"LOC={tmp_path / 'a.txt'}"], path := tmp_path / "a.lore")
    spoil(*(parts := read_arrays(path, "")))
    write_arrays(path, *parts)
    with pytest.raises(NameloreError, match=r"a\.lore: damaged.*Build it again"):
        namelore.load("lookup", [path])
