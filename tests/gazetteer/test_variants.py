import pytest

import namelore


def found(names, text, **settings):
    tagger = namelore.load("lookup", **settings)
    for name in names:
        tagger.names.add(name, "X")
    return [entity.text for entity in tagger.tag(text).entities]


@pytest.mark.parametrize(
    ("name", "spelt"),
    [
        ("CD-40", "CD40"),
        ("CD40", "CD 40"),
        ("CD40", "CD-40"),
        ("UAE", "U.A.E."),
        ("U.A.E.", "UAE"),
        ("St Ives", "St. Ives"),
        ("BlueHarbor", "Blue Harbor"),
        ("Holt & Vane", "Holt and Vane"),
        ("Holt and Vane", "Holt &amp; Vane"),
        ("Łódź", "Lodz"),
        ("Cordoba", "Córdoba"),
        ("NF-kappa B", "NF-κB"),
        ("β-blocker", "beta blockers"),
        ("tool box", "tool boxes"),
        ("Kidney Injuries", "kidney injury"),
        ("NSAID", "NSAIDs"),
        ("Addison disease", "Addison's disease"),
        ("Bell's palsy", "Bells palsy"),
        ("Bell's palsy", "Bell palsy"),
        ("Orvane Mills Ltd", "Orvane Mills"),
        ("Orvane, Inc.", "Orvane Incorporated"),
        ("Orvane SA", "Orvane S.A."),
        ("Orvane Company (The)", "Orvane"),
        ("Orvane Mills Inc. - Class A Common Stock", "Orvane Mills"),
        ("Orvane N.V. American Depositary Shares", "Orvane NV"),
        ("Ida Brandt", "Brandt, Ida"),
        ("Brandt, Ida", "Ida Brandt"),
        ("paracetamol", "para-\ncetamol"),
    ],
)
def test_a_variant_is_found_unless_matching_is_exact(name, spelt):
    assert found([name], f"we saw {spelt} there") == [spelt]
    assert found([name], f"we saw {spelt} there", match="exact") == []


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        (["인천"], "인천에서 왔다", ["인천"]),
        (["بغداد"], "سافر لبغداد", ["بغداد"]),
        (["חיפה"], "גרים בחיפה", ["חיפה"]),
        (["ペルー", "パリ"], "パリでサッパリしたペルー人", ["パリ", "ペルー"]),
        (["Robert", "Williams"], "Roberts met William", []),
        (["U.S.", "Type 15"], "tell us of Type 1.5", []),
        (["Target Corp", "No Table"], "a notable target", []),
        (["MHC Class I", "Wild Capital Stock"], "MHC and Wild", []),
        (["stone wall"], "It is stone. Wall to wall; stone, wall", []),
        (["Holt & Vane", "Holt", "Vane"], "Holt and Vane", ["Holt", "Vane"]),
    ],
)
def test_where_variants_begin_and_end(names, text, expected):
    assert found(names, text) == expected


def test_an_exact_match_wins_and_edits_reach_variants():
    tagger = namelore.load("lookup")
    tagger.names.add("CD-40", "A", "hyphen")
    tagger.names.add("CD40", "B", "joined")
    assert [(e.label, e.ids) for e in tagger.tag("CD40").entities] == [("B", ["joined"])]
    tagger.names.remove("CD40")
    assert [(e.label, e.ids) for e in tagger.tag("CD40").entities] == [("A", ["hyphen"])]
