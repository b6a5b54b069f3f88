import csv
import json
import logging
import pickle
import subprocess
import sys

import pytest

import namelore
from namelore import Document, Entity

LIST = """name,label,id,country,region,population
Ida Brandt,PER,P1,,,
Orvane Mills Ltd,ORG,C1,,,
Kestrel Air Freight,ORG,C2,,,
amoxicillin,DRUG,D1,,,
Nimbex 2,DRUG,D2,,,
2-(4-pyridyl)-piperazine,DRUG,D3,,,
mitral stenosis,DISEASE,M1,,,
multiple sclerosis,DISEASE,M2,,,
MS,DISEASE,M2,,,
TNF,GENE,G1,,,
Athens,LOC,GR1,Greece,Attica,600000
Athens,LOC,US1,United States,Ohio,24000
Dayton,LOC,US2,United States,Ohio,137000
Mount Vernon,LOC,US3,,,
California,LOC,US4,,,
Казань,LOC,RU1,Russia,Tatarstan,1200000
"""


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    path = tmp_path_factory.mktemp("list") / "names.csv"
    path.write_text(LIST, encoding="utf-8")
    return path


@pytest.fixture
def tagger(names):
    return namelore.load("lookup", names)


def marked(text):
    """From "plain |LABEL:mention| plain", in which "=ID" may follow the mention."""
    plain, entities = "", []
    for number, part in enumerate(text.split("|")):
        if number % 2:
            label, part = part.split(":")
            part, has_id, id_ = part.partition("=")
            ids = list(filter(None, [id_])) if has_id else None
            entities.append(Entity(len(plain), len(plain) + len(part), part, label, ids=ids))
        plain += part
    return Document(plain, entities)


@pytest.mark.parametrize(
    "text",
    [
        "|DRUG:amoxicilin=D1| or |DRUG:ibuprofen=|",
        "|ORG:Orvane Mills Limited=C1|, |ORG:Freight Dept., Kestrel Air Freight=C2|, |ORG:Holt Mills=|",
        "|DRUG:Nimbex 3=| is not |DRUG:Nimbex-2=D2|",
        "в |LOC:Казани=RU1|",
        "|PER:Brandt Ida=P1| is not |ORG:Ida Brandt=|",
        "|PER:Brandt=P1| spoke. |PER:Ida Brandt=P1| is the chair.",
        "|PER:Leo Brandt=| spoke, and then |PER:Brandt=| left.",
        "|ORG:Kestrel Air Freight=C2| grew. Shares of |ORG:KAF=C2| rose.",
        "|DISEASE:MS=M1| after |DISEASE:mitral stenosis=M1| [|DISEASE:MS=M1|]",
        "|DISEASE:MS=M1| (mitral stenosis) was severe",
        "|DISEASE:MS=M2| was severe",
        "|DISEASE:Marfan syndrome=| (|DISEASE:MS=|)",
        "|GENE:tumour necrosis factor=| (|GENE:TNF=G1|)",
        "|LOC:Athens=GR1| is warm",
        "|LOC:Athens=US1|, Ohio is warm",
        "|LOC:Athens=US1|, Ohio is warm, as |LOC:Athens=US1| always is",
        "|LOC:Athens, Ohio=US1| is warm",
        "|LOC:Mt. Vernon=US3| and |LOC:Calif.=US4|",
        "|DISEASE:mitral stenosis=M1| (|DISEASE:MS=M1|: 12 patients)",
        "|DRUG:KX41=D3| (|DRUG:2-(4-pyridyl)-piperazine=D3|)",
        "from |LOC:Athens=US1| we drove to |LOC:Dayton=US2|",
    ],
)
def test_a_mention_gets_the_id_that_its_document_supports(tagger, text):
    gold = marked(text)
    assert [e.ids[:1] for e in tagger.link(gold).entities] == [e.ids for e in gold.entities]


def test_linking_changes_only_ids_and_does_not_depend_on_the_batch(tagger):
    one = marked("|DRUG:amoxicilin=X| for |DATE:today=X| and |LOC:Athens|")
    one.entities.reverse()
    one.fields["id"], other = 7, marked("|LOC:Dayton|, Ohio")
    alone, together = tagger.link(one), list(pickle.loads(pickle.dumps(tagger)).link([other, one, other]))
    assert together[1] == alone and alone.fields == {"id": 7} and one.entities[2].ids == ["X"]
    assert [(e.text, e.label, e.ids) for e in alone.entities] == [
        ("Athens", "LOC", ["GR1", "US1"]),
        ("today", "DATE", []),
        ("amoxicilin", "DRUG", ["D1"]),
    ]


def test_a_long_form_is_never_taken_from_another_text_of_the_batch(tagger):
    defines = marked("|DISEASE:mitral stenosis| (|DISEASE:MS|) at |ORG:Kestrel Air Freight|")
    uses = marked("|DISEASE:LS|, |DISEASE:OS|, |PER:KAF|, |LOC:KAF|, |DRUG:KAF|")
    _, *others = tagger.link([defines, *[uses] * 7])
    assert others == [tagger.link(uses)] * 7


def test_the_threshold_decides_between_the_best_guess_and_none(tagger):
    def link(threshold):
        return tagger.with_options(link_threshold=threshold).link("Holt Mills").entities[0]

    assert (link(None).ids, link(None).link_score, link(0).ids) == ([], None, ["C1"])
    assert link(link(0).link_score + 0.01).ids == []
    with pytest.raises(namelore.NameloreError, match="link threshold"):
        link(2)


def test_a_variant_has_its_id_in_a_large_list_too(tmp_path):
    rows = "".join(f"compound {number},{number}\n" for number in range(30_000))
    (tmp_path / "drugs.csv").write_text(f"name,id\n{rows}co-zorvexole,Z1\n")
    linked = namelore.load("lookup", f"DRUG={tmp_path / 'drugs.csv'}").link(["cozorvexole", "co zorvexole"])
    assert [document.entities[0].ids for document in linked] == [["Z1"], ["Z1"]]


def test_candidates_follow_edits(tagger):
    def ids():
        return tagger.link("zorvexatine").entities[0].ids

    assert ids() == []
    tagger.names.add("Zorvexatin", "DRUG", "Z1")
    assert ids() == ["Z1"]
    tagger.names.remove("Zorvexatin")
    tagger.names.remove("amoxicillin")
    assert ids() == tagger.link("amoxicilin").entities[0].ids == []


def test_odd_input_gives_an_empty_or_bounded_answer(tmp_path, caplog):
    rows = "".join(f"Acme,{number},{number}\n" for number in range(10_000))
    (tmp_path / "many.csv").write_text(f"name,id,weight\n{rows}")
    tagger = namelore.load("lookup", f"ORG={tmp_path / 'many.csv'}")
    assert tagger.tag("Acme").entities[0].ids == [str(number) for number in range(9999, 9899, -1)]
    linked = tagger.link(["東京大学", "?!", "", "x" * 50_000])
    assert [[e.ids for e in document.entities] for document in linked] == [[[]], [[]], [], [[]]]
    (tmp_path / "bare.txt").write_text("Acme\n")
    assert namelore.load("lookup", f"ORG={tmp_path / 'bare.txt'}").link("Acme").entities[0].ids == []
    assert "No list has IDs" in caplog.text


@pytest.mark.parametrize(
    ("entries", "text", "expected"),
    [
        (["Ida Brandt/PER/P1", "IB/DEPT/D4"], "Ida Brandt (IB) rang IB.", "Ida Brandt=P1, IB=D4, IB=D4"),
        (["heart block/X/1"], "HB (heart block), then HB", "HB=1, heart block=1, HB=1"),
        (["heart block/X/1"], "heart block (“HB”), then HB", "heart block=1, HB=1, HB=1"),
        (["ASA/DRUG/1"], "Anxiety Scale for Adults (ASA); ASA fell", ""),
        (["ASA/SCALE/1"], "Anxiety Scale for Adults (ASA)", "ASA=1"),
        (["F/X/1", "Go/X/2"], "F&B staff go to F# and F. Use Go.", "F=1, Go=2"),
        (
            ["REST/X/1", "Rust/X/2", "Fever/X/3"],
            "Rest, then rest: REST in Rust, no fever",
            "REST=1, Rust=2, fever=3",
        ),
    ],
)
def test_what_lookup_makes_of_abbreviations_and_ordinary_words(entries, text, expected):
    tagger = namelore.load("lookup")
    for entry in entries:
        tagger.names.add(*entry.split("/"))
    assert ", ".join(f"{e.text}={e.ids[0]}" for e in tagger.tag(text).entities) == expected


def test_a_model_is_shown_an_added_name_with_the_legal_form_that_follows_it():
    def found(match):
        tagger = namelore.load(match=match)
        tagger.names.add("Orvane", "ORG", "C1")
        return [(e.text, e.listed, e.ids) for e in tagger.tag("Shares of Orvane Corp rose.").entities]

    assert found("variants") == [("Orvane Corp", True, ["C1"])]
    assert found("exact") != found("variants")


def test_explain_names_the_entry_and_the_reason(tagger):
    (entity,) = tagger.with_options(explain=True).tag("In Athens, Ohio").entities
    link = entity.why["link"]
    assert (link["name"], link["id"], link["list"], link["score"]) == (
        "Athens",
        "US1",
        "names.csv",
        entity.link_score,
    )
    assert link["reason"] == "the name matches exactly; its other columns agree with the text"


def test_training_keeps_mentions_as_aliases_for_as_long_as_a_list_has_their_id(names, tmp_path, caplog):
    text = "Give |DRUG:Moxatag=D1| or |DRUG:amoxicillin=D1| and not |DRUG:zorvex=D9| today."
    with caplog.at_level(logging.WARNING):
        namelore.train([marked(text)] * 20, names=names, arch="crf", output=tmp_path / "model")
    assert "1 of the training data's 2 IDs, in 20 mentions, are in no list" in caplog.text
    tagger = namelore.load(tmp_path / "model")

    def ids():
        return [e.ids for e in tagger.tag("Give Moxatag or amoxicillin and not zorvex today.").entities]

    assert ids() == [["D1"], ["D1"], []]
    tagger.names.add("Orvane Mills Ltd", "ORG", "own")
    assert [d.entities[0].ids for d in tagger.link(["Orvane Mills Ltd", "Orvane Mils"])] == [
        ["own", "C1"],
        ["own"],
    ]
    tagger.names.remove("amoxicillin")
    tagger.names.add("ZRV-1", "DRUG", "D9")
    assert ids() == [[], [], ["D9"]]


def test_evaluate_scores_first_ids_and_sorts_their_mistakes():
    gold = marked("|X:a=1| |X:b=2| |X:c=3| |X:d=| |X:e=5| |X:f| g |Y:h=|")
    predicted = marked("|X:a=1| |X:b=9| |X:c=| |X:d=9| e |X:f=9| |X:g=9| |Y:h=9|")
    linking = namelore.evaluate([gold], pred=[predicted]).to_dict()["linking"]
    assert [linking[key] for key in ("precision", "recall", "f1", "accuracy")] == [1 / 4, 1 / 4, 1 / 4, 1 / 3]
    assert linking["mistakes"] == {"wrong_id": 1, "no_id": 1, "false_id": 1}
    assert namelore.evaluate([marked("|X:a|")], pred=[marked("|X:a=1|")]).to_dict()["linking"] is None


def test_the_command_links_strings_and_a_column_alike_with_and_without_numba(names, tmp_path):
    def link(*arguments):
        command = [sys.executable, "-m", "namelore", "link", "--names", names, *arguments]
        return subprocess.run(command, capture_output=True, check=True, text=True).stdout

    strings = ["ORVANE MILLS", "Kestrel", "Nobody"]
    plain = [json.loads(line)["entities"][0] for line in link(*strings).splitlines()]
    assert [(e["label"], e["ids"]) for e in plain] == [("ORG", ["C1"]), ("ORG", ["C2"]), ("*", [])]
    (tmp_path / "in.csv").write_text("payee,sum\n" + "".join(f"{string},1\n" for string in strings))
    link("-i", tmp_path / "in.csv", "--text-column", "payee", "-o", tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [(r["sum"], r["ids"], r["link_score"]) for r in rows] == [
        ("1", "".join(e["ids"]), str(e.get("link_score", ""))) for e in plain
    ]


@pytest.mark.parametrize("typed", ["Dyaton", "Deyton", "Dyton", "Dnayton"])
def test_a_short_name_with_a_slip_in_its_first_letters_is_still_the_best_guess(names, typed):
    assert namelore.load("lookup", names, link_threshold=0).link(typed).entities[0].ids == ["US2"]
