"""The page of `serve`, the report and tagged pages, in a browser."""

import re

import pytest

import namelore
from namelore import Document, Entity
from namelore.scoring.page import write_report

expect = pytest.importorskip("playwright.sync_api").expect

TEXT = "We met Mira at noon. The Bank of Avalon pays zorvex <img src=x onerror=fail()>"
PERSIAN = "IBM در تهران دفتر دارد"


@pytest.fixture
def model(tmp_path):
    gold = [namelore.Document("We met Mira at noon.", [namelore.Entity(7, 11, "Mira", "PER")])]
    gold += map(namelore.Document, [TEXT.partition(". ")[2], PERSIAN])
    namelore.train(data=gold * 20, arch="crf", output=tmp_path / "model")
    return tmp_path / "model"


def test_a_visit(page, serve, model, names):
    client = serve(namelore.load(model, names, overlap="nested"))
    found = page.locator("tr.found td:first-child")
    page.goto(client.url)
    expect(page.locator("#overlap")).to_have_value("nested")

    page.fill("#text", TEXT)
    expect(found).to_have_text(["Mira", "Bank of Avalon", "Avalon"])
    assert page.locator(".text").text_content() == TEXT
    assert page.locator(".mark .mark").first.text_content() == "Avalon"
    expect(page.locator("tr.found").nth(1).locator("td")).to_have_text(
        ["Bank of Avalon", "ORG", "1.00", "O1", '"Bank of Avalon" (ORG, O1) in names.tsv']
    )

    for field, value in {"#name": "zorvex", "#label": "<b>X</b>", "#id": "Z0", "#token": "غلط"}.items():
        page.fill(field, value)
    page.click("#add")
    expect(page.locator("#edited")).to_contain_text("That token is not this server's")
    page.fill("#token", client.token)
    page.dblclick("#add")
    expect(found).to_have_text(["Mira", "Bank of Avalon", "Avalon", "zorvex"])
    expect(page.locator(".chip").last).to_have_text("<b>X</b>")
    expect(page.locator("#id")).to_have_value("")
    found.last.get_by_role("button").click()
    page.fill("#id", "Z1")
    page.click("#add")
    expect(page.locator("tr.found td:nth-child(4)").last).to_have_text("Z1")
    expect(page.locator("#edits li")).to_contain_text(["Z1"])
    page.click("#edits button")
    expect(page.locator("#edited")).to_contain_text("Undone")
    expect(found).to_have_text(["Mira", "Bank of Avalon", "Avalon"])

    for label, effect in (("ORG", "Blocked .* still tagged as .LOC"), ("", "Blocked “.Avalon.”\\.$")):
        page.fill("#name", "Avalon")
        page.fill("#label", label)
        page.select_option("#policy", "never")
        page.click("#add")
        expect(page.locator("#edited")).to_contain_text(re.compile(effect))
        expect(page.locator("#policy")).to_have_value("evidence")
    expect(page.locator("tr.refused")).to_contain_text("turned down: blocked by edits")
    page.locator("#edits button").first.click()

    page.get_by_role("slider", name="Threshold").fill("1")
    expect(found).to_have_count(0)
    page.get_by_role("slider", name="Threshold").fill("0.5")
    expect(found).to_have_text(["Mira", "Bank of Avalon", "Avalon"])

    page.fill("#text", PERSIAN)
    expect(found).to_have_text(["تهران"])
    expect(page.locator(".text")).to_have_css("direction", "rtl")

    page.fill("#text", "x" * 100_001)
    expect(page.locator("#problem")).to_contain_text("the page takes 100,000")


def marked(text, *names):
    return Document(
        text, [Entity(at := text.index(name), at + len(name), name, label) for name, label in names]
    )


def show(page, tmp_path, *documents):
    namelore.write_documents(documents, tmp_path / "tagged.html")
    page.goto((tmp_path / "tagged.html").as_uri())


GAPS = """() => [...document.querySelectorAll(".label")].map((label) => {
    const range = new Range();
    range.selectNode(label.previousSibling);
    const own = label.getBoundingClientRect();
    const isOnLine = (box) => box.top < own.bottom - 5 && own.top + 5 < box.bottom;
    const beside = [...range.getClientRects()].filter(isOnLine);
    return Math.min(999, ...beside.map((box) => Math.max(box.left - own.right, own.left - box.right)));
})"""
ORDER = """() => [...document.querySelectorAll(".text")].map((text) => {
    const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT), words = [];
    while (walker.nextNode()) {
        for (const { 0: word, index } of walker.currentNode.data.matchAll(/[\\p{L}\\p{N}]+/gu)) {
            const range = new Range();
            range.setStart(walker.currentNode, index);
            range.setEnd(walker.currentNode, index + word.length);
            words.push([range.getBoundingClientRect().left, word]);
        }
    }
    return words.sort((a, b) => a[0] - b[0]).map(([, word]) => word);
})"""


def test_a_label_stays_beside_its_entity_and_moves_no_word(page, tmp_path):
    documents = [
        marked(
            "مهمانان ما Mira Holt, Avalon Mills و دو نفر دیگر هستند.",
            ("Mira Holt", "PER"),
            ("Avalon Mills", "ORG"),
        ),
        marked(
            "The guests were سارا کریمی، بانک ملت and two others.",
            ("سارا کریمی", "PER"),
            ("بانک ملت", "سازمان"),
        ),
        marked(
            "او در سال ۱۴۰۲ یک Pixel 8 از بانک HSBC گرفت",
            ("۱۴۰۲", "DAT"),
            ("Pixel 8", "X"),
            ("بانک HSBC", "ORG"),
        ),
    ]
    show(page, tmp_path, *(Document(document.text) for document in documents))
    plain = page.evaluate(ORDER)
    show(page, tmp_path, *documents)
    assert page.evaluate(ORDER) == plain
    for width in range(250, 700, 30):
        page.set_viewport_size({"width": width, "height": 600})
        assert [gap < 2 for gap in page.evaluate(GAPS)] == [True] * 7, width


def test_each_paragraph_has_its_direction_under_a_heading_and_a_legend(page, tmp_path):
    text = "A long paragraph in English comes first, about Avalon.\n\nIBM در تهران دفتر دارد.\n12"
    show(page, tmp_path, marked(text, ("Avalon", "LOC"), ("IBM", "ORG"), ("تهران", "LOC")))
    assert page.locator(".text").text_content() == text
    assert [part.get_attribute("dir") for part in page.locator(".text > div").all()] == ["ltr", "rtl"]
    expect(page.locator(".legend li")).to_have_text(["LOC 2", "ORG 1", "3 entities in 1 text"])
    heights = [page.locator(part).bounding_box()["y"] for part in ("h1", ".legend", "article")]
    assert heights == sorted(heights)


CONTRASTS = """() => [...document.querySelectorAll(".label")].map((label) => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    const layers = [label.closest(".card"), label.parentElement]
        .map((part) => getComputedStyle(part).backgroundColor);
    const [, back, ink] = [...layers, getComputedStyle(label, "::before").color].map((colour) => {
        pen.fillStyle = colour;
        pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data]
            .map((part) => ((part / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    });
    return Math.max(back / ink, ink / back);
})"""


def test_labels_of_every_colour_can_be_read_in_both_themes(page, tmp_path):
    show(page, tmp_path, *(marked("word", ("word", f"L{number}")) for number in range(12)))
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        assert min(page.evaluate(CONTRASTS)) >= 4.5


def test_the_reports_counts_follow_its_filter_also_after_back(page, tmp_path):
    gold = [marked("Mira left Avalon for Ys", ("Mira", "PER"), ("Avalon", "LOC"), ("Ys", "LOC"))]
    report = namelore.evaluate(gold, namelore.load("lookup"))
    with (tmp_path / "report.html").open("wb") as stream:
        write_report(report, stream)
    page.goto((tmp_path / "report.html").as_uri())
    page.select_option("select", label="PER")
    for _ in range(2):
        expect(page.locator("label.missed")).to_have_text("missed 1")
        expect(page.locator("#mistakes > li:visible .name")).to_have_text(["Mira"])
        show(page, tmp_path, *gold)
        page.go_back()
