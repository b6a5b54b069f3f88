import os
import random
import re
import subprocess
import sys
from unittest import mock

import pytest
from hypothesis import settings

import namelore
from namelore import Document, Entity

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_environment():
    """A command that runs in this process may set variables that later tests' processes would inherit."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="session")
def cli():
    """Run the command in a process of its own, as a user would."""

    def run(*arguments, stdin=None, **options):
        command = [sys.executable, "-m", "namelore", *map(str, arguments)]
        return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", **options)

    return run


class Clinic:
    """Made-up clinical notes. Drugs and cities look alike, so only context or a list tells them apart."""

    FRAMES = (
        "The patient took {DRUG} twice a day.",
        "We gave {DRUG} for the pain, and the fever fell.",
        "A dose of {DRUG} was stopped on Monday.",
        "She flew to {CITY} last week.",
        "He lives in {CITY} with a friend.",
        "The clinic in {CITY} ran out of {DRUG} again.",
        "Nothing changed, and the patient went home.",
        "The file on {OTHER} was closed.",
        "Her dog {OTHER} slept all day.",
    )

    def __init__(self, seed):
        self.random = random.Random(seed)

    def word(self):
        return "".join(
            self.random.choice("bdfgklmnprstvz") + self.random.choice("aeiou") for _ in range(4)
        ).title()

    def note(self, frame=None):
        text, entities = "", []
        for number, part in enumerate(re.split(r"[{}]", frame or self.random.choice(self.FRAMES))):
            word = self.word() if number % 2 else part
            if number % 2 and part != "OTHER":
                entities.append(Entity(len(text), len(text) + len(word), word, part))
            text += word
        return Document(text, entities)

    def notes(self, count):
        return [self.note() for _ in range(count)]


@pytest.fixture(scope="session")
def clinic():
    return Clinic


@pytest.fixture(scope="session")
def clinic_model(tmp_path_factory):
    """The folder of a fast model, trained with a list that has half of its drugs."""
    folder, notes = tmp_path_factory.mktemp("clinic"), Clinic(0).notes(400)
    drugs = [entity.text for note in notes for entity in note.entities if entity.label == "DRUG"][::2]
    rows = [f"{name}\tD{number}\n" for number, name in enumerate(["Aspirin", *drugs])]
    (folder / "drugs.tsv").write_text("".join(rows))
    names = [f"drug={folder / 'drugs.tsv'}"]
    namelore.train(notes, names=names, output=folder / "model", config={"schedule": {"epochs": 20}})
    return folder / "model"
