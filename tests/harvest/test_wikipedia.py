import bz2
import gzip
import json
import random
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

import pytest

from namelore.core.errors import NameloreError
from namelore.formats.lists import read_names
from namelore.harvest.wikipedia import (
    WikipediaSettings,
    dumps,
    wikipedia_names,
    wikitext,
    write_wikipedia_names,
)

SAMPLES = Path(__file__).parents[3] / "shared/data/wikipedia"
PERSON, TOWN = "{{Infobox person\n| name = x\n}}", "{{Infobox settlement|name=x}}"


def dump_xml(pages, site="enwiki", case="first-letter"):
    """Pages are title: wikitext. One that starts with ">" redirects to the rest."""
    xml = '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">\n'
    if site:
        xml += f"<siteinfo><dbname>{site}</dbname><case>{case}</case><namespaces>"
        xml += '<namespace key="14">رده</namespace></namespaces></siteinfo>\n'
    for title, text in pages.items():
        xml += f"  <page>\n<title>{escape(title)}</title><ns>{1 if title.startswith('Talk:') else 0}</ns>"
        if text.startswith(">"):
            xml += f"<redirect title={quoteattr(text[1:].partition('#')[0])} />"
            text = f"#تغییرمسیر [[{text[1:]}]]"
        xml += (
            f"<revision><comment>[[Ada|edit note]]</comment><text>{escape(text)}</text></revision>\n</page>\n"
        )
    return (xml + "</mediawiki>\n").encode()


def item(number, title=None, instance_of=(), subclass_of=(), deprecated=()):
    def statements(numbers, rank="normal"):
        return [{"mainsnak": {"datavalue": {"value": {"id": f"Q{n}"}}}, "rank": rank} for n in numbers]

    unknown = [{"mainsnak": {"snaktype": "somevalue"}}]
    claims = {"P31": statements(instance_of) + statements(deprecated, "deprecated") + unknown}
    claims["P279"] = statements(subclass_of)
    sitelinks = {"enwiki": {"title": title}, "dewiki": {"title": "Ada"}} if title else []
    return json.dumps({"id": f"Q{number}", "claims": claims, "sitelinks": sitelinks})


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        content = content.encode() if isinstance(content, str) else content
        pack = {".bz2": bz2.compress, ".gz": gzip.compress}.get(Path(name).suffix, bytes)
        (tmp_path / name).write_bytes(pack(content))
        return tmp_path / name

    return write


@pytest.fixture
def names(write):
    def names(pages, **settings):
        return list(wikipedia_names(write("dump.xml", dump_xml(pages)), WikipediaSettings(**settings)))

    return names


@pytest.mark.parametrize(
    ("written", "anchor"),
    [
        ("[[Ada King]]", "Ada King"),
        ("[[ada_King | the  countess ]]", "the countess"),
        ("[[:Ada%20King|''Ada''&nbsp;<small>K.</small>]]", "Ada K."),
        ("[[Ada King|A&not B<br />C\u200e]]", "A&not B C"),
        ("[[File:A.jpg|thumb|By [[Ada King|Ada]], 1840]]", "Ada"),
        ("{{quote|by=[[Ada <!-- sic -->King|Ada]]}}", "Ada"),
        ("<nowiki /> [[Ada King|Ada]] <nowiki>x</nowiki>", "Ada"),
        ("[[Ada King|آدا\u200cکینگ]]", "آدا\u200cکینگ"),
        ("[[Ada King|Ade\u0301le]]", "Ad\u00e9le"),
        ("[[Ada King|Ad]]as bok", "Adas"),
        ("[[Ada King|艾达]]是数学家", "艾达"),
        ("<!-- [[Ada King]] -->", None),
        ("<!-- never closed [[Ada King]]", None),
        ("<NOWIKI>[[Ada King]]</NOWIKI><math x=1>[[Ada King]]</math>", None),
        ("[[Ada King#Death|her death]]", None),
        ("[[Ada King|{{lang|en|Ada}}]] [[Ada King|C<nowiki>++</nowiki>]] [[Ada King|1815]]", None),
        ("[[de:Ada King]] [[Category:Ada King]]", None),
    ],
)
def test_what_counts_as_an_anchor(names, written, anchor):
    found = names({"Ada King": PERSON + "[[Ada King|always]]", "Other": written})
    assert {name.name for name in found} == {"always", anchor} - {None}


def test_redirects_are_followed_but_not_into_sections_or_loops(names):
    pages = {"A": ">B", "B": ">C", "C": ">Ada", "Death": ">Ada#Death", "X": ">Y", "Y": ">X", "Ada": PERSON}
    pages |= {"Other": "[[A|she]] [[C|she]] [[Ada|she]] [[Death]] [[X]]", "Talk:Ada": "[[Ada|chat]]"}
    assert names(pages) == [("she", "PER", "Ada", 3)]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("{{Short description|x}}\n{{ infobox_Football  biography <!-- c -->\n|a=b}}", "PER"),
        ("{{جعبه اطلاعات کشور\n|نام=x}}", "GPE"),
        ("{{Государство\n|a=b}}", "GPE"),
        ("{{Infobox radio station}}", "ORG"),
        ("{{Infobox power station}}", "FAC"),
        ("[[رده:افراد زنده]]", "PER"),
        ("[[Category:1815 births|King]]", "PER"),
        ("[[:Category:1815 births]] [[Category:1990 animal births]]", None),
        ("{{Infobox football club season}}", None),
        ("{{Infobox event|x={{Infobox person}}}}", None),
        ("Sunk by {{ship|HMS|Ajax}}.\n== Captain ==\n{{Infobox person}}", None),
    ],
)
def test_a_page_labels_itself(names, text, label):
    found = names({"Page": text, "Ada": PERSON + "[[Ada]] [[Page]]"})
    assert {name.id: name.label for name in found}.get("Page") == label


def test_rare_and_ambiguous_anchors_can_be_dropped(names):
    text = "[[Paris]]" * 5 + "[[Paris, Texas|Paris]] [[Paris Hilton|Paris]] [[Plaster|Paris]]"
    text += "[[Category:Capitals|Paris]] [[wikt:Paris|Paris]]" * 9
    pages = {"Paris": TOWN, "Paris, Texas": TOWN, "Paris Hilton": PERSON, "Other": text}
    assert [name.id for name in names(pages)] == ["Paris", "Paris Hilton", "Paris, Texas"]
    assert [name.id for name in names(pages, min_count=2)] == ["Paris"]
    assert [name.id for name in names(pages, min_share=6 / 8)] == ["Paris", "Paris, Texas"]
    with pytest.raises(NameloreError, match="--min-share"):
        names(pages, min_share=0.76)


def test_titles_count_on_request(names):
    pages = {"Ada (countess)": PERSON, "Rome: East": TOWN + "[[Rome: East]]"}
    expected = [("Rome: East", "GPE", "Rome: East", 2), ("Ada", "PER", "Ada (countess)", 1)]
    assert names(pages, titles=True) == expected


def test_a_case_sensitive_wiki_keeps_first_letters(write):
    dump = write("d.xml", dump_xml({"ada": TOWN, "Ada": PERSON + "[[ada]]"}, case="case-sensitive"))
    assert list(wikipedia_names(dump)) == [("ada", "GPE", "ada", 1)]


def test_wikidata_labels_by_the_nearest_mapped_ancestor(names, write):
    items = [
        item(901, "Oslo", instance_of=[801, 43229]),
        item(902, "Acme", instance_of=[803], deprecated=[5]),
        item(903, "Smith", instance_of=[4167410]),
        item(904, "Ada", instance_of=[999]),
        item(801, subclass_of=[802]),
        item(802, subclass_of=[515, 801, 803]),
        item(803, subclass_of=[43229]),
        item(515, subclass_of=[43229]),
    ]
    pages = {"Acme": TOWN, "Smith": PERSON, "Ada": PERSON + "[[Oslo]] [[Acme]] [[Smith]] [[Ada]]"}
    expected = [("Acme", "ORG", "Q902", 1), ("Ada", "PER", "Q904", 1), ("Oslo", "GPE", "Q901", 1)]
    array = "[\n" + ",\n".join(items) + "\n]\n"
    assert names(pages, wikidata=write("array.json.bz2", array)) == expected
    assert names(pages, wikidata=write("lines.json", "\n".join(items))) == expected
    for cut in (array[:-3], array[:-30], array[:40], "\n".join(items)[:-1]):
        with pytest.raises(NameloreError, match=r"cut\.json: the dump is truncated"):
            names(pages, wikidata=write("cut.json", cut))
    with pytest.raises(NameloreError, match="--site"):
        list(wikipedia_names(write("d.xml", dump_xml(pages, site="")), WikipediaSettings(wikidata="x")))


def statement(number, rank="normal", end=None):
    """`end` is a day, or Wikidata's word for an end that is unknown or absent."""
    snak = {"snaktype": end} if end in ("somevalue", "novalue") else {"datavalue": {"value": {"time": end}}}
    qualifiers = {"P582": [snak], "P1545": [{"datavalue": {"value": "1"}}]} if end else []
    return {
        "mainsnak": {"datavalue": {"value": {"id": f"Q{number}"}}},
        "rank": rank,
        "qualifiers": qualifiers,
    }


@pytest.mark.parametrize(
    ("first", "second", "label"),
    [
        ({}, {}, "First"),
        ({}, {"rank": "preferred"}, "Second"),
        ({"end": "+1974-04-01T00:00:00Z"}, {}, "Second"),
        ({"end": "somevalue"}, {}, "Second"),
        ({"end": "novalue"}, {}, "First"),
        ({"end": "+2999-00-00T00:00:00Z"}, {}, "First"),
        ({"end": "-0500-00-00T00:00:00Z"}, {"end": "-0044-03-15T00:00:00Z"}, "Second"),
        ({"end": "+1991-12-26T00:00:00Z"}, {"rank": "deprecated"}, "First"),
        ({}, {"rank": "preferred", "end": "+1991-12-26T00:00:00Z"}, "Second"),
    ],
)
def test_wikidata_counts_the_best_ranked_and_latest_classes(names, write, first, second, label):
    claims = [statement(1, **first), statement(2, **second)]
    items = [
        json.dumps({"id": "Q10", "claims": {"P31": claims}, "sitelinks": {"enwiki": {"title": "A"}}}),
        json.dumps({"id": "Q11", "claims": {"P279": claims}}),
        item(12, "B", instance_of=[11]),
    ]
    mapping = write("m.toml", '[First]\nwikidata = ["Q1"]\n[Second]\nwikidata = ["Q2"]')
    found = names({"A": "[[A]] [[B]]"}, wikidata=write("w.json", "\n".join(items)), mapping=mapping)
    assert [name.label for name in found] == [label, label]


@pytest.mark.parametrize(
    ("file", "table"),
    [
        ("t.tsv", "Ada_King\tper\nOslo\tCapital|Settlement|Place\nUp\tFilm\n"),
        ("t.csv", "\ufeffMy types\r\n\r\nType;Title\r\nPerson;Ada King\r\n;\r\nQ515;oslo\r\n"),
        ("t.txt.gz", "1 ||| Ada King ||| آدا ||| Person|Agent\n2 ||| Oslo ||| اسلو ||| City\n"),
    ],
)
def test_a_title_table_outranks_the_infobox(names, write, file, table):
    found = names({"Oslo": PERSON + "[[Ada King]] [[Oslo]] [[Up]]"}, types=[write(file, table)])
    assert found == [("Ada King", "PER", "Ada King", 1), ("Oslo", "GPE", "Oslo", 1)]


def test_a_table_without_types_needs_a_label(names, write):
    table = write("t.tsv", "Ada\tQ7259\t1815\nBo\t1900\n")
    pages = {"Other": "[[Ada]] [[Bo]]"}
    assert names(pages, types=[f"per={table}"]) == [("Ada", "PER", "Q7259", 1), ("Bo", "PER", "Bo", 1)]
    with pytest.raises(NameloreError, match="LABEL=FILE"):
        names(pages, types=table)


def test_a_table_with_its_ids_first_is_refused(names, write):
    with pytest.raises(NameloreError, match="holds Wikidata IDs"):
        names({"Ada": PERSON + "[[Ada]]"}, types=write("t.tsv", "Q1\tPerson\tAda\n"))


def test_an_encoding_is_for_one_table_only(cli, write):
    dump = write("d.xml", dump_xml({"Other": "[[Adèle]] [[Zoë]]"}))
    old, new = write("old.tsv", "Adèle\tPER".encode("cp1252")), write("new.tsv", "Zoë\tPER")
    command = "names", "wikipedia", dump, "--types", old, "--types", new, "--encoding"
    assert cli(*command, "cp1252").returncode != 0
    assert cli(*command, f"{old}=cp1252").stdout.splitlines()[1:] == [
        "Adèle\tPER\tAdèle\t1",
        "Zoë\tPER\tZoë\t1",
    ]


def test_titles_meet_their_links_in_any_unicode_form(names, write):
    wikidata = write("w.json", item(1, "Zoe\u0308\u00a0Li", instance_of=[5]))
    found = names({"Ade\u0300le\u00a0King": PERSON + "[[Adèle King]] [[Zoë Li]]"}, wikidata=wikidata)
    assert [(name.name, name.id) for name in found] == [("Adèle King", "Adèle King"), ("Zoë Li", "Q1")]


def test_json_of_another_layout_is_not_called_a_damaged_dump(names, write):
    one = json.loads(item(1, "Ada"))
    for content in (json.dumps([one], indent=2), json.dumps({"entities": {"Q1": one}})):
        with pytest.raises(NameloreError, match="with one item a line"):
            names({"Ada": PERSON}, wikidata=write("w.json", content))


def test_a_mapping_replaces_the_default(names, write):
    pages = {"Aspirin": "{{Infobox drug}} [[Ada]] [[Aspirin]]", "Ada": PERSON}
    mapping = write("m.toml", '[Drug]\ninfoboxes = ["Infobox dr*"]')
    assert names(pages, mapping=mapping) == [("Aspirin", "Drug", "Aspirin", 1)]
    for wrong, cause in [
        ("[A]\ninfobox = []", "unknown field"),
        ('[A]\nwikidata = ["5"]', "Q"),
        ("[", "TOML"),
        ("", "is empty"),
    ]:
        with pytest.raises(NameloreError, match=cause):
            names(pages, mapping=write("m.toml", wrong))
    with pytest.raises(NameloreError, match="no page could be labelled"):
        names(pages, mapping=write("m.toml", "[A]"))


@pytest.mark.parametrize(("file", "workers"), [("d.xml", 1), ("d.xml.gz", 1), ("d.xml.bz2", 2)])
def test_counts_equal_those_that_the_dump_was_made_from(write, monkeypatch, file, workers):
    monkeypatch.setattr(dumps, "PIECE_BYTES", 999)
    chance = random.Random(0)
    pages, expected = {f"Alias {n}": f">Page {n}" for n in range(40)}, Counter()
    for number in range(40):
        pages[f"Page {number}"] = [PERSON, TOWN, ""][number % 3]
        for _ in range(30):
            target, anchor = chance.randrange(40), chance.choice(["a", "b & c", "ژ"])
            pages[f"Page {number}"] += f" [[{chance.choice(['Alias', 'page'])} {target}|{anchor}]]"
            if target % 3 < 2:
                expected[anchor, ["PER", "GPE"][target % 3], f"Page {target}"] += 1
    found = list(wikipedia_names(write(file, dump_xml(pages)), WikipediaSettings(workers=workers)))
    assert sorted(found) == sorted((*key, count) for key, count in expected.items())
    assert [name.count for name in found] == sorted(expected.values(), reverse=True)


@pytest.mark.parametrize("file", ["d.xml", "d.xml.gz", "d.xml.bz2"])
def test_a_dump_cut_anywhere_is_an_error_and_spares_the_old_list(write, file):
    xml = dump_xml({"Ada": PERSON, "Other": "[[Ada]]"})
    dump, output = write(file, xml), write("names.tsv", "old")
    whole = dump.read_bytes()
    for length in [*range(0, len(whole) - 2, 13), len(whole) - 2]:
        dump.write_bytes(whole[:length])
        with pytest.raises(NameloreError, match=r"truncated|cut short" if length > 13 else "d.xml"):
            write_wikipedia_names(dump, output)
    assert output.read_text() == "old"


def test_other_bad_input_is_explained(write, monkeypatch):
    xml = dump_xml({"Ada": PERSON, "Bo": "oops"})
    for content, cause in [(b"name\tlabel\n", "not a MediaWiki dump"), (xml.replace(b"oops", b"<"), '"Bo"')]:
        with pytest.raises(NameloreError, match=cause):
            list(wikipedia_names(write("d.xml", content)))
    dump = write("d.xml", xml)
    with pytest.raises(NameloreError, match="would replace the input"):
        write_wikipedia_names(dump, dump)
    monkeypatch.setattr(dumps, "LARGEST_RECORD", 100)
    with pytest.raises(NameloreError, match="no record ends"):
        list(wikipedia_names(write("d.xml", b"<mediawiki>" + b"x" * 200)))


def test_the_command_writes_a_list_that_namelore_reads(cli, write, tmp_path):
    dump = write("d.xml.bz2", dump_xml({"Ada": PERSON + '[[Ada]] [[Ada]] [[Ada|=SUM("x")]]'}))
    output = tmp_path / "names.tsv"
    assert cli("names", "wikipedia", dump, "-o", output).returncode == 0
    header, first, second = output.read_text().splitlines()
    assert (header, first) == ("name\tlabel\tid\tcount", "Ada\tPER\tAda\t2")
    assert not second.lstrip('"').startswith("=")
    assert [name for chunk in read_names(output) for name in chunk.names] == ["Ada", '=SUM("x")']


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs the sample dumps")
def test_links_agree_with_mwparserfromhell_on_real_pages():
    parser = pytest.importorskip("mwparserfromhell")
    own, peer = Counter(), Counter()
    with bz2.open(SAMPLES / "enwiki-24-articles.xml.bz2") as stream:
        for text in ElementTree.parse(stream).iterfind(".//{*}text"):
            own.update(link[:2] for link in wikitext.links(wikitext.visible(text.text)))
            peer.update((str(n.title), str(n.text or "")) for n in parser.parse(text.text).filter_wikilinks())
    shared = sum(count for (target, _), count in (own & peer).items() if ":" not in target)
    assert shared > 0.99 * sum(count for (target, _), count in (own | peer).items() if ":" not in target)
