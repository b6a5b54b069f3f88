"""A guess about a list is safe, or else the list is refused with the option that settles it."""

import io
import zipfile

import pytest

from namelore.core.errors import NameloreError
from namelore.formats.lists import read_names
from namelore.formats.options import ReadOptions


def rows(path, label="X", **options):
    return [
        row
        for chunk in read_names(path, label, ReadOptions(**options))
        for row in zip(
            *filter(None, (chunk.names, not label and chunk.labels, chunk.ids, chunk.weights)), strict=True
        )
    ]


@pytest.mark.parametrize(
    ("content", "label", "settling", "first"),
    [
        (
            "Vendor ID,Vendor,Owner name\n4,Norvik,Ida Berg\n",
            "ORG",
            {"name_column": "vendor"},
            ("Norvik", "4"),
        ),
        ("Name,Employer\nIda Berg,Norvik\n", "ORG", {"name_column": "Employer"}, ("Norvik",)),
        ("First name,Last name\nIda,Berg\n", "PER", {"name_column": "2"}, ("Berg",)),
        ("Symbol,Security\nNRV,Norvik\n", "ORG", {"name_column": "2", "id_column": "1"}, ("Norvik", "NRV")),
        ("Firma,Kürzel\nNorvik,NRV\nTelmar,TLM\n", "ORG", {"name_column": "Firma"}, ("Norvik",)),
        ("Stadt,Land\nOslo,Norge\nRoma,Italia\n", "LOC", {"name_column": "Stadt"}, ("Oslo",)),
        ("V-1,Norvik\nV-2,Telmar\n", "ORG", {"name_column": "2", "id_column": "1"}, ("Norvik", "V-1")),
        ("V1,NORVIK\nV2,TELMAR\n", "ORG", {"name_column": "2"}, ("NORVIK",)),
        ("NRV,Norvik\nTLM,Telmar\n", None, {"name_column": "2", "label_column": "1"}, ("Norvik", "NRV")),
        ("NO,0150,Oslo\nNO,5003,Bergen\n", "LOC", {"name_column": "3"}, ("Oslo",)),
        ("PER,Ida Berg\nLOC,Oslo\n", None, {"name_column": "2", "label_column": "1"}, ("Ida Berg", "PER")),
        ("Company\nNorvik\nTelmar\n", "ORG", {"list_header": "yes"}, ("Norvik",)),
        ("Company\nNorvik\nTelmar\n", "SHOW", {"list_header": "no"}, ("Company",)),
        ('name,synonyms\nsalt,"halite, NaCl"\n', "X", {"alias_separator": ","}, ("salt",)),
        ("name,weight\na,1.500\nb,20\n", "X", {"weight_column": "none"}, ("a",)),
    ],
)
def test_doubt_is_refused_with_the_option_that_settles_it(save, content, label, settling, first):
    path = save("a.csv", content)
    with pytest.raises(NameloreError, match="--name-column|--" + next(iter(settling)).replace("_", "-")):
        rows(path, label)
    assert rows(path, label, **settling)[0] == first


def test_a_column_number_does_not_make_a_name_of_an_unknown_header(save):
    path = save("a.csv", "Nr;Wirkstoff\n1;salt\n2;tar\n")
    with pytest.raises(NameloreError, match="may be a header"):
        rows(path, name_column="2")
    assert rows(path, name_column="2", list_header="yes") == [("salt",), ("tar",)]


@pytest.mark.parametrize(
    ("name", "content", "label", "expected"),
    [
        ("a.csv", "Ticker,Company\nNRV,Norvik\n", "ORG", [("Norvik",)]),
        ("a.csv", "DrugName,Maker,DrugID,Maker ID\nsalt,Norvik,D1,4\n", "DRUG", [("salt", "D1")]),
        ("a.csv", "Vendor ID,Vendor,Sales\n4,Norvik,90\n", "ORG", [("Norvik", "4")]),
        ("a.tsv", "Oslo\tLOC\tQ5\tNO\n", None, [("Oslo", "LOC", "Q5")]),
        ("a.csv", "name,parent id\nOslo,4\n", "LOC", [("Oslo",)]),
        ("a.csv", "Say My Name\nHalo\n", "SONG", [("Say My Name",), ("Halo",)]),
        ("a.csv", "Song name\nHalo\n", "SONG", [("Halo",)]),
        ("a.tsv", "Norvik\tcompany\nTelmar\tcompany\n", "ORG", [("Norvik",), ("Telmar",)]),
        (
            "a.tsv",
            "Oslo\tcity\t700000\tNO\nRoma\tcity\t2700000\tIT\n",
            None,
            [("Oslo", "city"), ("Roma", "city")],
        ),
        ("a.txt", "id;name\n7;Norvik\n", "ORG", [("Norvik", "7")]),
    ],
)
def test_safe_guesses(save, name, content, label, expected):
    assert rows(save(name, content), label) == expected


def test_a_list_says_what_it_took_and_left(save, notes):
    rows(save("a.csv", "Code,Term,Type,AKA,Count,Country\n1,Oslo,LOC,,5,NO\n"), None)
    [message] = notes.messages
    assert message.endswith(
        "a.csv: name: 'Term'; label: 'Type'; ID: 'Code'; weight: 'Count'; aliases: 'AKA'; context: 'Country'."
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'id,name,Synonyms\n1,salt,"halite|t(9;22), x|salt"\n'),
        ("a.csv", 'id,name,alt_names\n1,salt,"halite; t(9;22), x;"\n'),
        ("a.tsv", "id\tname\taliases\n1\tsalt\t['halite', 't(9;22), x']\n"),
        ("a.tsv", "id\tname\tAlias 1\tAlias 2\tAlias 3\n1\tsalt\thalite\tt(9;22), x\n"),
        ("a.jsonl", [{"id": 1, "name": "salt", "Alias": "halite", "synonyms": ["t(9;22), x", None]}]),
    ],
)
def test_aliases_share_the_id_of_their_row(save, name, content):
    assert rows(save(name, content)) == [("salt", "1"), ("halite", "1"), ("t(9;22), x", "1")]


@pytest.mark.parametrize(
    ("name", "content", "ids"),
    [
        ("a.jsonl", [{"name": "salt", "id": ["D1", 2]}], ["D1", "2"]),
        ("a.csv", 'name,ids\nsalt,"a, b"\n', ["a", "b"]),
        ("a.csv", "name,id\nsalt,MESH:D1|MESH:D2\n", ["MESH:D1", "MESH:D2"]),
        ("a.csv", "name,id\nsalt,p|SUB|V|600|E\n", ["p|SUB|V|600|E"]),
    ],
)
def test_several_ids(save, name, content, ids):
    assert rows(save(name, content)) == [("salt", id_) for id_ in ids]


@pytest.mark.parametrize(
    ("header", "cells", "weights"),
    [
        ("weight", ["1.500", *["3"] * 1500, "0.25"], [1.5, *[3] * 1500, 0.25]),
        ("weight", ["1.234.567", "1,234.5", "1.234,5", "2 000"], [1234567, 1234.5, 1234.5, 2000]),
        ("weight", [*["3"] * 1500, "1.500"], None),
        ("freq", ["0,5", "1.500"], None),
        ("count", ["0.5", "1.500"], None),
    ],
)
def test_the_whole_column_decides_what_a_point_means(save, header, cells, weights):
    path = save("a.csv", f"name;{header}\n" + "".join(f"a;{cell}\n" for cell in cells))
    if weights:
        assert [weight for _, weight in rows(path)] == weights
    else:
        with pytest.raises(NameloreError, match=rf":{len(cells) + 1}: .*'1.500'.*thousands"):
            rows(path)


def test_a_row_of_totals_is_no_name_but_a_firm_called_total_is(save):
    assert rows(save("a.csv", "name,count\na,2\nb,3\nTotal,5\n")) == [("a", 2), ("b", 3)]
    assert rows(save("a.csv", "name,count\na,2\nb,3\nTotal,4\n"))[-1] == ("Total", 4)


def test_a_stored_number_is_never_in_doubt(save, workbook):
    assert rows(workbook(S=[["name", "weight"], ["a", 1.125]])) == [("a", 1.125)]
    assert rows(save("a.jsonl", [{"name": "a", "count": 1.125}])) == [("a", 1.125)]


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("00000", "01234"),
        ("00", "1234"),
        ("&quot;C-&quot;00000", "C-01234"),
        (r"000\-000", "001-234"),
        ("0.00", "1234"),
    ],
)
def test_a_workbook_code_is_read_as_it_is_shown(workbook, code, shown):
    path = workbook(Cover=[["x"]], S=[[], ["name", "id"], ["a", 1234], ["b", 5]])
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as plain, zipfile.ZipFile(path, "w") as book:
        for name in plain.namelist():
            book.writestr(name, plain.read(name).replace(b'r="B3"', b'r="B3" s="1"'))
        formats = f'<numFmts><numFmt numFmtId="164" formatCode="{code}"/></numFmts>'
        styles = '<cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs>'
        book.writestr("xl/styles.xml", f"<styleSheet>{formats}{styles}</styleSheet>")
    assert rows(path, sheet="S") == [("a", shown), ("b", "5")]


def test_an_ods_code_is_read_as_it_is_shown(save):
    def cell(text, value=None):
        kind = f'"float" office:value="{value}"' if value else '"string"'
        return f"<table:table-cell office:value-type={kind}><text:p>{text}</text:p></table:table-cell>"

    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text", "number"))
    lines = (cell("name") + cell("id"), cell("a") + cell("007", 7))
    table = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    with zipfile.ZipFile(path := save("a.ods", b""), "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content {spaces}><number:number number:min-integer-digits="3"/>'
            f'<table:table table:name="S">{table}</table:table></office:document-content>',
        )
    assert rows(path) == [("a", "007")]


def test_a_gate_gazetteer(save, notes):
    people = save("people.lst", "Ida Berg:gender=female:id=P1\nOla\n")
    save("more/firms.lst", "R&D: The Firm&inst=F1&weight=3\n")
    index = save("lists.def", "people.lst:person:full\n\nmore/firms.lst:organization\n")
    assert rows(index, None) == [
        ("Ida Berg", "person", "P1"),
        ("Ola", "person", ""),
        ("R&D: The Firm", "organization", "F1", 3),
    ]
    assert "left: minor types, 'gender'" in notes.text
    assert rows(people, None, id_column="gender")[0] == ("Ida Berg", "person", "female")
    assert [row[1] for row in rows(index, None, label_column="minor")] == ["full", "full", "organization"]
    people.unlink()
    with pytest.raises(NameloreError, match=r"lists\.def:1: .*people\.lst is missing"):
        rows(index, None)


def test_umls(save, notes):
    atoms = [("C1", "salt", "N"), ("C1", "salt", "N"), ("C1", "brine, old", "O"), ("C2", '"flu"', "N")]
    content = "".join(
        f"{c}|ENG|P|L1|PF|S1|Y|A1||||SRC|PT|K{c}|{name}|0|{flag}||\n" for c, name, flag in atoms
    )
    path = save("MRCONSO.RRF", content)
    assert rows(path, id_column="code") == [("salt", "KC1"), ('"flu"', "KC2")]
    assert "suppressed or obsolete names skipped: 1" in notes.text
    with pytest.raises(NameloreError, match=r"MRSTY\.RRF"):
        rows(path, None)
    types = save("MRSTY.RRF", "C1|T1|A1|Food|AT1||\nC1|T2|A2|Mineral|AT2||\nC2|T3|B1|Illness|AT3||\n")
    assert rows(path, None) == [("salt", "Food", "C1"), ("salt", "Mineral", "C1"), ('"flu"', "Illness", "C2")]
    with pytest.raises(NameloreError, match="not a table of names"):
        rows(types)


def test_a_stanford_gazette(save):
    assert rows(save("a.txt", "PERSON Ida Berg\nLOCATION Oslo\n"), None) == [
        ("Ida Berg", "PERSON"),
        ("Oslo", "LOCATION"),
    ]
    path = save("a.txt", "SAAB Gripen\nSAAB Viggen\n")
    with pytest.raises(NameloreError, match="Stanford gazette"):
        rows(path)
    assert rows(path, list_format="lines")[0] == ("SAAB Gripen",)
    assert rows(path, None, list_format="gazette")[0] == ("Gripen", "SAAB")


def test_geonames_divisions(save):
    content = "NO.50\tTrøndelag\tTrondelag\t91\nNO.12.0301\tOslo\tOslo\t92\n"
    assert rows(save("admin.txt", content)) == [("Trøndelag", "91"), ("Trondelag", "91"), ("Oslo", "92")]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("PREFIX s: <http://example.org/>\ns:a s:prefLabel 'a' .\n", "SKOS"),
        ('<http://example.org/a> <http://example.org/b> "a" .\n', "RDF"),
        ('<?xml version="1.0"?>\n<names/>\n', "XML"),
        ("Master of (Arts|Laws)\tDEGREE\n", "RegexNER"),
        ("Oslo\tCITY\tLOCATION,MISC\t2.0\n", "RegexNER"),
        ("salt|D1|x\ntar|D2|y\n", "bars"),
        ("4,salt,,0.5\n5,tar,,0.7\n", "commas"),
        ("```\nsalt\n```\n", "Markdown"),
        ("Os".encode("utf-16-le"), "UTF-16"),
    ],
)
def test_other_formats_are_refused_by_name(save, content, kind):
    with pytest.raises(NameloreError, match=kind):
        rows(save("a.txt", content))
