import json
import re

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

BOX = """([selector, word]) => {
    const walker = document.createTreeWalker(document.querySelector(selector), NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(word));
    const range = new Range(), start = walker.currentNode.data.indexOf(word);
    range.setStart(walker.currentNode, start);
    range.setEnd(walker.currentNode, start + word.length);
    const box = range.getBoundingClientRect();
    return [box.left + box.width / 2, box.top + box.height / 2];
}"""


def point(page, word):
    return page.evaluate(BOX, ["#passage", word])


def drag(page, first, last):
    """From the middle of one word to the middle of another."""
    page.mouse.move(*point(page, first))
    page.mouse.down()
    page.mouse.move(*point(page, last), steps=2)
    page.mouse.up()


def marked(page, *names):
    expect(page.locator("#entities .name")).to_have_text(list(names))


@pytest.fixture
def stored(tmp_path):
    def read():
        records = map(json.loads, (tmp_path / "labels.jsonl").read_bytes().splitlines())
        return [[(e["text"], e["label"], *e.get("ids", ())) for e in r.get("entities", ())] for r in records]

    return read


def test_marking_linking_deciding_and_correcting(page, annotate, names, stored):
    text = "😀 <img src=x onerror=fail()> and the long story of how Mira Holt left\r\nthe Avalon Gazette"
    client = annotate(text, names=[str(names)], labels=["PER", "ORG", "LOC"])
    page.goto(client.url)
    page.get_by_label("The token").fill(client.token)
    page.keyboard.press("Enter")
    marked(page, "Avalon")

    drag(page, "Holt", "Mira")
    marked(page, "Mira Holt", "Avalon")
    page.keyboard.press("2")
    drag(page, "Avalon", "Gazette")
    marked(page, "Mira Holt", "Avalon Gazette", "Avalon")
    page.mouse.dblclick(*point(page, "story"))
    marked(page, "story", "Mira Holt", "Avalon Gazette", "Avalon")
    page.mouse.click(*point(page, "story"))
    marked(page, "Mira Holt", "Avalon Gazette", "Avalon")
    page.reload()
    marked(page, "Mira Holt", "Avalon Gazette", "Avalon")

    gazette = page.locator("#entities li").nth(1)
    gazette.get_by_text("Find ID").click()
    page.keyboard.type("bank")
    page.keyboard.press("Enter")
    expect(gazette).to_contain_text("O1")
    gazette.get_by_text("Add to list").click()
    expect(page.locator("#listed")).to_contain_text("Added")
    assert [entry.id for entry in client.session.tagger.names.entries("Avalon Gazette")] == ["O1"]

    page.keyboard.press("Enter")
    expect(page.locator("#passage")).to_contain_text("Every passage is done")
    whole = [("Mira Holt", "PER"), ("Avalon Gazette", "ORG", "O1"), ("Avalon", "LOC", "L1")]
    assert stored() == [whole]
    page.keyboard.press("Backspace")
    marked(page, "Mira Holt", "Avalon Gazette", "Avalon")
    assert stored() == []
    page.keyboard.press("Enter")

    page.fill("#find", "holt")
    page.click("#earlier button")
    page.locator("#entities li").last.get_by_text("Block").click()
    marked(page, "Mira Holt", "Avalon Gazette")
    page.click("#accept")
    marked(page)
    assert stored() == [whole[:2]]
    page.keyboard.press("Backspace")
    marked(page, "Mira Holt", "Avalon Gazette", "Avalon")
    assert stored() == [whole]


def test_selecting_in_mixed_direction_text_by_pointer_and_by_keys(page, annotate, stored):
    client = annotate("دیروز Ingrid Solberg به کتاب\u200cخانه ملی ایران رفت", labels=["شخص", "سازمان"])
    page.goto(f"{client.url}#token={client.token}")
    expect(page.locator("#passage .text")).to_have_css("direction", "rtl")
    assert page.url == client.url
    for key in ("ArrowLeft", "ArrowLeft", "Shift+ArrowLeft", "1"):
        page.keyboard.press(key)
    marked(page, "Ingrid Solberg")
    page.click("h1")
    page.keyboard.press("2")
    page.mouse.click(*point(page, "خانه"))
    marked(page, "Ingrid Solberg", "کتاب\u200cخانه")
    drag(page, "کتاب", "ایران")
    marked(page, "Ingrid Solberg", "کتاب\u200cخانه ملی ایران")
    page.locator("#passage .label").first.click()
    marked(page, "کتاب\u200cخانه ملی ایران")
    page.keyboard.press("Control+z")
    page.keyboard.press("Enter")
    expect(page.locator("#tally")).to_contain_text("1 accepted")
    assert stored() == [[("Ingrid Solberg", "شخص"), ("کتاب\u200cخانه ملی ایران", "سازمان")]]


def test_a_second_tab_does_not_overwrite_unasked(page, annotate, stored):
    client = annotate("Mira met Holt", labels=["PER"])
    other = page.context.new_page()
    for tab, name in ((page, "Mira"), (other, "Holt")):
        tab.goto(f"{client.url}#token={client.token}")
        tab.wait_for_selector("#passage .text")
        tab.mouse.click(*point(tab, name))
        marked(tab, name)
    page.click("#accept")
    marked(page)
    other.click("#accept")
    expect(other.locator("#problem")).to_contain_text("another tab")
    assert stored() == [[("Mira", "PER")]]
    other.keyboard.press("Enter")
    marked(other)
    assert stored() == [[("Holt", "PER")]]


def test_a_listed_name_that_was_turned_down_has_its_reason_and_can_be_marked(page, annotate, names, stored):
    client = annotate("She joined the Bank of Avalon", names=[str(names)])
    page.goto(f"{client.url}#token={client.token}")
    page.get_by_text("1 listed name turned down").click()
    expect(page.locator("#refusals li")).to_contain_text(re.compile("longer name .*Bank of Avalon"))
    page.locator("#refusals").get_by_text("Mark").click()
    marked(page, "Bank of Avalon", "Avalon")
    expect(page.locator("#refusals")).to_be_hidden()
    page.keyboard.press("Enter")
    marked(page)
    assert stored() == [[("Bank of Avalon", "ORG", "O1"), ("Avalon", "LOC", "L1")]]
