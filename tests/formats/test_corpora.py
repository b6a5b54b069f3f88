"""BioC, WebAnno TSV, PubTator's IDs, and the tags and labels of datasets."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from namelore.core.errors import NameloreError
from namelore.formats.documents import read_texts
from namelore.formats.options import ReadOptions

BIOC = """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE collection SYSTEM "BioC.dtd">
<collection><source/><document><id>7</id>
<passage><offset>0</offset><text>Gout &amp; diet</text>
<annotation><infon key="type">Disease</infon><infon key="MESH">D1|D2</infon>
<location offset="0" length="4"/><text>Gout</text></annotation></passage>
<passage><offset>20</offset><sentence><offset>20</offset><text>β and urate</text>
<annotation><infon key="type">Chemical</infon>
<location offset="{}" length="5"/><text>urate</text></annotation>
</sentence></passage><relation/></document>
<document><id>8</id><passage><offset>0</offset><text>None</text></passage></document></collection>"""

WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=org.dkpro.POS|PosValue
#T_SP=org.dkpro.NamedEntity|identifier|value


#Text=Bank of Oslo, a_b
1-1\t0-4\tBank\tN\t*[1]\tBIG\\_ORG[1]\t
1-2\t5-7\tof\t_\t*[1]\tBIG\\_ORG[1]\t
1-3\t8-12\tOslo\tN\t*[1]|Q585[2]\tBIG\\_ORG[1]|LOC[2]\t
1-4\t12-13\t,\t_\t_\t_\t
1-5\t14-17\ta\\_b\t_\t_\t_\t

#Text=😀Rome Bern
2-1\t18-24\t😀Rome\t_\t_\t_\t
2-1.1\t20-24\tRome\t_\t*\tLOC\t
2-2\t25-29\tBern\t_\t*\tLOC\t
"""


@pytest.mark.parametrize("offset", [26, 27], ids=["characters", "bytes"])
def test_bioc(read, notes, offset):
    first, second = read("a.xml", BIOC.format(offset))
    assert (first.text, first.fields) == ("Gout & diet\nβ and urate", {"id": "7"})
    assert [(e.start, e.text, e.label, e.ids) for e in first.entities] == [
        (0, "Gout", "Disease", ["D1", "D2"]),
        (18, "urate", "Chemical", None),
    ]
    assert (second.text, second.labelled, second.entities) == ("None", True, [])
    assert "relations left out: 1" in notes.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BIOC.format(24), "quoted as 'urate'"),
        (BIOC.format("x"), "not a number"),
        (BIOC.format(26)[:-30], "not valid XML"),
        ("<collection><book/></collection>", "no BioC <document>"),
        ("<TEI><p>Oslo</p></TEI>", "XML, of which only BioC"),
    ],
)
def test_markup_is_never_taken_for_text(read, save, content, cause):
    with pytest.raises(NameloreError, match=cause):
        read("a.xml", content)
    assert [d.text for d in read_texts(save("a.xml", content), ReadOptions(format="text"))] == [content]


def test_webanno(read, found, save):
    [document] = read("a.tsv", WEBANNO)
    assert document.text == "Bank of Oslo, a_b\n\n😀Rome Bern"
    assert [(e.text, e.label, e.ids) for e in document.entities] == [
        ("Bank of Oslo", "BIG_ORG", None),
        ("Oslo", "LOC", ["Q585"]),
        ("Rome", "LOC", None),
        ("Bern", "LOC", None),
    ]
    for end in "\r", "\r\n":
        assert read("a.tsv", WEBANNO.replace("\n", end))[0].entities == document.entities
    assert [d.text for d in read_texts(save("a.tsv", WEBANNO))] == [document.text]
    assert found("a.tsv", WEBANNO, tag_columns=("PosValue",)) == [("Bank", "N"), ("Oslo", "N")]
    with pytest.raises(NameloreError, match=r"POS\.PosValue, Term\.identifier, Term\.value.*--tag-column"):
        read("a.tsv", WEBANNO.replace("NamedEntity", "Term"))


@pytest.mark.parametrize(
    ("cell", "count"),
    [
        ("p|SUB|V|600|E", 1),
        ("|DEL|35|G", 1),
        ("tmVar:c|INS|12_13|A;VariantGroup:0", 1),
        ("c|Allele|G|20", 1),
        ("D1|-1|MESH:D2", 2),
        ("rs1|rs2", 2),
    ],
)
def test_the_fields_of_a_variant_are_one_id(read, cell, count):
    [document] = read("a.pubtator", f"1|t|Name\n1\t0\t4\tName\tX\t{cell}\n")
    ids = document.entities[0].ids
    assert ids == [cell] if count == 1 else len(ids) == count


@pytest.fixture
def dataset(save):
    def write(names, **columns):
        features = {key: {"feature": {"names": value}} for key, value in names.items()}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        path = save("a.parquet", b"")
        rows = len(next(iter(columns.values())))
        table = pyarrow.table({"tokens": [["Ada", "left"]] * rows, **columns}, metadata=metadata)
        pyarrow.parquet.write_table(table, path)
        return path.read_bytes()

    return write


def test_withheld_tags_say_nothing(read, dataset):
    content = dataset({"ner_tags": ["O", "B-PER"]}, ner_tags=[[-1, -1], [1, -1], [-100, -100], [0, 0]])
    states = [(d.labelled, d.partial, len(d.entities)) for d in read("a.parquet", content)]
    assert states == [(False, False, 0), (True, True, 1), (False, False, 0), (True, False, 0)]
    with pytest.raises(NameloreError, match="'-1' is not a tag"):
        read("a.conll", "a\tO\nb\t-1\n")


def test_each_tag_column_has_its_own_names(found, dataset):
    names = {"ner_tags": ["O", "person"], "fine": ["O", "city", "poet"]}
    content = dataset(names, ner_tags=[[1, 0]], fine=[[2, 0]])
    both = [("Ada", "person"), ("Ada", "poet")]
    assert found("a.parquet", content, tag_columns=("ner_tags", "fine")) == both
    assert found("a.parquet", content, tag_names=("O", "city", "person")) == both[:1]
    assert found("a.parquet", content, tag_names=("O", "PER")) == [("Ada", "PER")]


@pytest.mark.parametrize(
    "record",
    [
        {"text": "Lyme disease", "entities": [{"start": 0, "end": 12, "label": "Disease "}]},
        {"text": "Lyme disease", "label": [[0, 12, "\xa0Disease"]]},
        {"tokens": ["Lyme", "disease", "."], "ner_tags": ["B-Disease ", "I-Disease", "O "]},
        {"tokenized_text": ["Lyme", "disease"], "ner": [[0, 1, "Disease\t"]]},
    ],
)
def test_labels_are_trimmed(found, record):
    assert found("a.jsonl", [record]) == [("Lyme disease", "Disease")]


def test_too_many_layers_are_named_as_such(read):
    assert len(read("a.conll", "a\t" + "|".join(["B-X"] * 100))[0].entities) == 100
    with pytest.raises(NameloreError, match=r"101 layers.*limit of 100"):
        read("a.conll", "a\t" + "|".join(["B-X"] * 101))
