import io
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from namelore.core.document import Document, Entity
from namelore.core.drawing.html import draw_document, write_page
from namelore.core.drawing.layout import Palette, cut
from namelore.core.drawing.terminal import print_document

WHY = {
    "entries": [{"name": "aspirin", "label": "Chemical", "list": "drugs.tsv", "id": "2244"}],
    "score_without_lists": 0.41,
}


def marked(text, *names, **fields):
    entities = [Entity(text.index(name), text.index(name) + len(name), name, label) for name, label in names]
    return Document(text, entities, fields=fields)


def explained():
    refused = Entity(17, 19, "in", "Chemical", 0.02, why={"entries": [{"name": "IN", "label": "Chemical"}]})
    found = Entity(0, 7, "Aspirin", "Chemical", 0.98, True, ["2244", "X9"], WHY)
    return Document("Aspirin eased it in time.", [found], fields={"turned_down": [refused]})


@st.composite
def tangled(draw):
    """A text with entities that nest, cross and coincide, each under a label of its own."""
    text = draw(st.text("ab <&\"'\nسل😀", min_size=1, max_size=12))
    starts = draw(st.lists(st.integers(0, len(text) - 1), max_size=6))
    ranges = [(start, draw(st.integers(start + 1, len(text)))) for start in starts]
    return Document(text, [Entity(*at, text[at[0] : at[1]], f"L{n}") for n, at in enumerate(ranges)])


class Reading(HTMLParser):
    """What a browser would make of a drawing: its text, what lies over each character, and its labels."""

    def __init__(self, html):
        super().__init__()
        self.open, self.tags, self.text, self.over, self.labels, self.directions = [], set(), "", [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        if tag != "meta":
            self.open.append((tag, attributes))
        if "data-label" in attributes:
            self.labels.append((attributes["data-label"], len(self.text)))
        if "dir" in attributes:
            self.directions.append(attributes["dir"])

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        if any(attributes.get("class") == "text" for _, attributes in self.open):
            self.text += data
            self.over += [
                {attributes["title"] for _, attributes in self.open if "title" in attributes}
            ] * len(data)


@given(tangled())
def test_html_marks_exactly_the_characters_of_each_entity(document):
    reading = Reading(draw_document(document))
    assert reading.text == document.text
    assert not reading.open
    assert reading.over == [
        {entity.label for entity in document.entities if entity.start <= at < entity.end}
        for at in range(len(document.text))
    ]
    assert sorted(reading.labels) == [(entity.label, entity.end) for entity in document.entities]


@given(tangled())
def test_overlapping_entities_have_their_own_lanes_and_crossing_is_noticed(document):
    for piece in cut(document.text, document.entities):
        assert len({mark.lane for mark in piece.marks}) == len(piece.marks)
        for mark in piece.marks:
            one = mark.entity
            assert mark.crosses == any(
                one.start < other.start < one.end < other.end or other.start < one.start < other.end < one.end
                for other in document.entities
            )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("BBC از تهران گزارش داد", "rtl"),
        ("تهران is the capital", "ltr"),
        ("12 !", "ltr"),
        ("آقای Ingrid Solberg از Northwind Foods آمد", "rtl"),
    ],
)
def test_direction_follows_most_words(text, expected):
    assert Reading(draw_document(Document(text))).directions == [expected]


def test_markup_stays_text_on_a_page():
    markup = '"><script>alert(1)</script><img src=x>'
    entity = Entity(0, len(markup), markup, markup, 0.5, True, [markup], {"entries": [{"name": markup}]})
    stream = io.BytesIO()
    write_page([Document(markup + "\ud800\x00", [entity], fields={"id": markup})], stream)
    reading = Reading(stream.getvalue().decode())
    assert not reading.tags & {"script", "img", "link"}
    assert reading.text == markup + "\ufffd\ufffd"
    assert reading.labels == [(markup, len(markup))]


def test_a_page_is_written_as_documents_arrive():
    stream = io.BytesIO()

    def documents():
        yield Document("first")
        assert b"first" in stream.getvalue()
        yield Document("second")

    write_page(documents(), stream)
    assert Reading(stream.getvalue().decode()).text == "firstsecond"


def test_a_notebook_shows_evidence_and_refused_matches():
    html = explained()._repr_html_()
    assert Reading(html).labels == [("Chemical", 7), ("Chemical", 19)]
    assert all(part in html for part in ("drugs.tsv", "0.41 without lists", "(turned down)"))


def test_labels_get_different_colours():
    palette = Palette()
    assert (
        len({palette.hue(label) for label in ["PER", "ORG", "LOC", "DAT", "TIM", "MON", "PCT", "مکان"]}) == 8
    )


@pytest.fixture
def shown(capsys, monkeypatch):
    def show(document, **environment):
        for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
            monkeypatch.delenv(name, raising=False)
        for name, value in {"TERM": "xterm-256color", **environment}.items():
            monkeypatch.setenv(name, value)
        print_document(document)
        return capsys.readouterr().out

    return show


def test_the_terminal_nests_brackets(shown):
    document = marked("At Oslo University now", ("Oslo", "LOC"), ("Oslo University", "ORG"))
    assert shown(document).splitlines()[0] == "At [[Oslo LOC] University ORG] now"


def test_the_terminal_numbers_brackets_that_cross(shown):
    document = marked("New York Times", ("New York", "LOC"), ("York Times", "ORG"))
    assert shown(document).splitlines()[0] == "[¹New [²York LOC¹] Times ORG²]"


def test_the_terminal_shows_ids_evidence_and_refused_matches(shown):
    assert shown(explained()).splitlines() == [
        "[Aspirin Chemical] eased it in time.",
        '  Aspirin  Chemical  0.98  IDs 2244, X9; "aspirin" (Chemical, 2244) in drugs.tsv; '
        "0.41 without lists",
        '  in       Chemical  0.02  turned down; "IN" (Chemical) in a list',
    ]


def test_the_terminal_obeys_nothing_in_a_text(shown):
    text = "[red]a[/] :smile: \x1b]0;x\x07 \x9b2J\rb \u202e\udcff\r\nend"
    document = Document(
        text, [Entity(0, len(text), text, "\x1b[2J", ids=["\x1b[1m"])], fields={"turned_down": 1}
    )
    out = shown(document)
    assert out.startswith("[[red]a[/] :smile: \\x1b]0;x\\x07 \\x9b2J\\rb \\u202e\\udcff\nend \\x1b[2J]\n")
    assert out.replace("\n", "").isprintable()


def test_a_long_line_is_neither_cut_nor_broken(shown):
    assert shown(Document("word " * 500)) == "word " * 500 + "\n"


def test_no_color_is_honoured(shown):
    colour = re.compile(r"\x1b\[(\d+;)*3\d")
    assert colour.search(shown(explained(), FORCE_COLOR="1"))
    assert not colour.search(shown(explained(), FORCE_COLOR="1", NO_COLOR="1"))
