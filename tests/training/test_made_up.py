import re

from namelore import Document, Entity
from namelore.training.made_up import make_up

PEOPLE = ["Ann Berg", "Bo Chan", "Cy Dahl", "Di Eyre"]


def note(person, city):
    text = f"Yesterday {person} travelled slowly towards {city} again."
    spans = [(10, person, "person"), (text.index(city), city, "city")]
    return Document(text, [Entity(start, start + len(name), name, label) for start, name, label in spans])


def test_made_up_text_has_every_shape_and_marks_exactly_its_names():
    notes = [note(person, city) for person in PEOPLE for city in ("Oslo", "Trondheim")] * 5
    made = [each for fold in make_up(notes, 2, 0) for each in fold]
    for shape in (
        r"\w\n\w",
        r"\w\t\w",
        r"\| ",
        r"@\w+\.com",
        r"<\w+>",
        r"_\w",
        r"[a-z]-\n[a-z]",
        r"[A-Z]\. [A-Z]\w",
    ):
        assert any(re.search(shape, each.text) for each in made), shape
    parts = {part.lower() for person in PEOPLE for part in person.split()}
    for each in made:
        rest = list(each.text)
        for entity in each.entities:
            name = each.text[entity.start : entity.end].replace("-\n", "")
            assert name in ("Oslo", "Trondheim") if entity.label == "city" else name.split()[-1][0].isupper()
            rest[entity.start : entity.end] = " " * (entity.end - entity.start)
        assert not set(re.findall(r"\w+\b(?!-\d)", "".join(rest).lower())) & {*parts, "oslo", "trondheim"}


def test_partly_labelled_text_is_no_material():
    assert not any(make_up([Document(note("Ann Berg", "Oslo").text, partial=True)], 1, 0))
