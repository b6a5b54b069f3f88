"""Web pages, PDF, Word and e-mail in, and Parquet out."""

import csv
import gzip
import io
import mailbox
from email.message import EmailMessage

import docx
import pyarrow.parquet
import pytest
from docx.oxml import parse_xml

import namelore
from namelore import Document, Entity, NameloreError


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<title>T</title><p>Tarn &amp;\n <b>Rid</b>ley<p>rose", "T\n\nTarn & Ridley\n\nrose"),
        (
            "<p>a</p><script>x</script><style>y</style><!-- z --><p hidden>h</p><p style='display: none'>i",
            "a",
        ),
        ("x<ul><li>a<li><p>b</p><ul><li>c</ul></li>\n<li>d</ul>y", "x\n\na\nb\nc\nd\n\ny"),
        ("x<table><tr><th>a<td> <p>b</p> </td><tr><td><div>c</div><td>d</table>y", "x\n\na\tb\nc\td\n\ny"),
        ("a<br>b<br><br>c<div>d</div><div>e</div>", "a\nb\n\nc\nd\ne"),
        ("<p>a</p><pre>b  c\nd</pre>", "a\n\nb  c\nd"),
        ("<html><body>a</body></html><p>b</p>", "a\n\nb"),
        ("<div>" * 3000 + "deep", "deep"),
        ('<?xml version="1.0" encoding="utf-8"?><html><body>Köln</body></html>', "Köln"),
        ("<a href=1>Oslo</a><a href=2>Rome</a> <a href=3>Ber</a><a href=3>n</a>", "Oslo\tRome Bern"),
        ("<a href=1>Oslo</a>-<a href=2>Rome</a>", "Oslo-Rome"),
        ("<!-- only a comment -->", ""),
        ("", ""),
    ],
    ids=lambda value: value[:20],
)
def test_a_page_is_read_as_it_is_shown(read, markup, text):
    assert [document.text for document in read("a.html", markup)] == [text]


def test_a_page_is_decoded_as_it_declares(read):
    page = "<meta charset=windows-1251><p>Москва"
    for name, data in ("a.htm", page.encode("cp1251")), ("a.html.gz", gzip.compress(page.encode("cp1251"))):
        assert read(name, data)[0].text == "Москва"
    assert read("a.html", page.encode("utf-16"))[0].text == "Москва"
    assert read("a.html", page.encode("koi8-r"), encoding="koi8-r")[0].text == "Москва"
    with pytest.raises(NameloreError, match="not UTF-8"):
        read("a.html", "<p>Köln".encode("cp1252"))


def pdf(*pages, trailer=""):
    """A page is a list of (x, y, text) in 10-point type, or None for one that has only a drawing."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        drawn = (
            " ".join(f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in page or ()) or "0 0 9 9 re f"
        )
        box = f"/MediaBox[0 0 600 800]/Resources{font}/Contents {len(objects) + 2} 0 R"
        objects += [
            f"<</Type/Page/Parent 2 0 R{box}>>",
            f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def test_a_pdf_keeps_paragraphs_items_and_cells_and_joins_wrapped_lines(read):
    prose = ["The board met on Monday with Ingrid", "Solberg, and spoke about the share-", "holders."]
    page = [(50, 700 - 12 * number, line) for number, line in enumerate(prose)]
    page += [(50, 640, "Robert Finch"), (50, 628, "Anna Weller")]
    page += [(50, 580, "Name"), (200, 580, "City"), (50, 562, "Owen Pratt"), (200, 562, "Oslo")]
    assert read("a.pdf", pdf(page))[0].text.split("\n\n") == [
        "The board met on Monday with Ingrid Solberg, and spoke about the shareholders.",
        "Robert Finch\nAnna Weller",
        "Name\tCity\nOwen Pratt\tOslo",
    ]


def test_entities_of_a_pdf_have_their_page(read, notes, tmp_path):
    documents = read("a.pdf", pdf([(50, 700, "Oslo and Oslo")], None, [(50, 700, "Oslo")]))
    assert "which need OCR: 1" in notes.text
    tagged = list(namelore.load("lookup", patterns={"LOC": "Oslo"}).pipe(documents))
    for name in "out.jsonl", "out.parquet", "out.csv":
        namelore.write_documents(tagged, tmp_path / name)
    for name in "out.jsonl", "out.parquet":
        assert [e.page for e in next(namelore.read_documents(tmp_path / name)).entities] == [1, 1, 3]
    assert [row["page"] for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())] == list(
        "113"
    )


LOCK = f"/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", pdf(None), "OCR"),
        ("a.pdf", pdf([(50, 700, "Oslo")], trailer=LOCK), "password"),
        ("a.pdf", b"text", "damaged"),
        ("a.docx", b"\xd0\xcf\x11\xe0", "password"),
        ("a.docx", b"text", "damaged"),
        ("a.eml", b"Content-Type: text/plain; charset=nonesuch\n\nHello", "nonesuch"),
        ("a.eml", b"Subject: a\n\nK\xf6ln", "--encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_named_and_refused_or_skipped(read, notes, name, content, cause):
    with pytest.raises(NameloreError, match=f"{name}: .*{cause}"):
        read(name, content)
    assert read(name, content, skip_malformed=True) == []
    assert f"{name}: skipped" in notes.text


def test_a_word_file_keeps_its_layout_and_accepts_tracked_changes(read):
    made = docx.Document()
    made.sections[0].header.paragraphs[0].text = "Northwind"
    paragraph = made.add_paragraph("Ingrid ")
    paragraph.add_run("Sol").bold = True
    paragraph.add_run("berg\tspoke\nto ")
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    for change, tag, name in ("del", "delText", "Ada"), ("ins", "t", "Owen"):
        paragraph._p.append(
            parse_xml(f"<w:{change} {space}><w:r><w:{tag}>{name}</w:{tag}></w:r></w:{change}>")
        )
    for item in "Finch", "Weller":
        made.add_paragraph(item, "List Bullet")
    table = made.add_table(2, 2)
    for number, text in enumerate("abcd"):
        table.cell(*divmod(number, 2)).text = text
    made.add_paragraph("End")
    made.save(saved := io.BytesIO())
    expected = "Northwind\n\nIngrid Solberg\tspoke\nto Owen\n\nFinch\nWeller\n\na\tb\nc\td\n\nEnd"
    assert read("a.docx", saved.getvalue())[0].text == expected


def letter(body, subtype="plain"):
    message = EmailMessage()
    message["From"], message["Subject"], message["Message-ID"] = "Jürgen <j@example.org>", "Köln", "<1@a>"
    message.set_content(body, subtype, charset="latin-1", cte="quoted-printable")
    return message


def test_an_email_is_its_headers_and_one_body(read, notes):
    head, message = "From: Jürgen <j@example.org>\nSubject: Köln\n\n", letter("Grüße")
    message.add_alternative("<p>Grüße</p>", subtype="html")
    message.add_attachment(b"%PDF", maintype="application", subtype="pdf", filename="a.pdf")
    message.add_attachment(letter("<p>a</p><p>b</p>", "html"))
    [document] = read("a.eml", bytes(message).replace(b"\n", b"\r\n"))
    assert (document.text, document.fields) == (f"{head}Grüße\n\n{head}a\n\nb", {"message_id": "<1@a>"})
    assert "attachments skipped: 1" in notes.text


def test_a_mailbox_gives_a_record_for_each_message(tmp_path):
    box, bodies = mailbox.mbox(tmp_path / "a.mbox"), ["Hi\n\nFrom 9:30 on", "Bye"]
    for body in bodies:
        box.add(letter(body))
    box.close()
    documents = list(namelore.read_documents(tmp_path))
    assert [document.text.split("\n\n", 1)[1] for document in documents] == bodies
    assert len({document.fields["id"] for document in documents}) == 2
    for line_end in b"\r\n", b"\r":
        (tmp_path / "b.mbox").write_bytes((tmp_path / "a.mbox").read_bytes().replace(b"\n", line_end))
        assert [d.text for d in namelore.read_documents(tmp_path / "b.mbox")] == [d.text for d in documents]


def test_parquet_holds_records_whose_fields_change_late(tmp_path, monkeypatch, notes):
    monkeypatch.setattr("namelore.formats.texts.parquet._ROWS_AT_ONCE", 1)
    entity = Entity(0, 3, "Ada", "PER", 0.5, True, ["Q1"])
    documents = [
        Document("none", fields={"n": None, "id": 1}),
        Document("raw", labelled=False, fields={"n": 2, "id": "b"}),
        Document("Ada", [entity], fields={"late": {"a": 1}}),
    ]
    namelore.write_documents(documents, path := tmp_path / "a.parquet")
    table = pyarrow.parquet.read_table(path).to_pydict()
    assert (table["n"], table["id"], table["late"][2]) == ([None, 2, None], ["1", "b", None], {"a": 1})
    assert 'JSON text because no one type holds their values ("id")' in notes.text
    again = [(d.text, d.labelled, d.entities) for d in namelore.read_documents(path)]
    assert again == [(d.text, d.labelled, d.entities) for d in documents]
    namelore.write_documents([], path)
    assert pyarrow.parquet.read_table(path).column_names == ["text", "entities"]
