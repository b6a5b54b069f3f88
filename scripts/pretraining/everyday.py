"""English e-mail, chat and business news, which the open corpora lack: patterns filled with listed names."""

import re
from collections import Counter
from pathlib import Path
from random import Random

from namelore import Document, Entity
from namelore.training.made_up import joined

_LEGAL_FORM = re.compile(r",? (Inc|Ltd|LLC|Corp|Corporation|Company|Group|plc|AG|GmbH|Limited|Holdings)\.?$")
_ENDINGS = ["", "", "", "", " Inc", " Ltd", " Inc.", " LLC", " Group", " GmbH", " plc", " & Co", " Systems"]
_LABELS = {"GIVEN": "PER", "FAMILY": "PER"}


def _slots():
    sections = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").split("\n= ")[1:]
    choices = (re.split(r" \| |\n", section.strip()) for section in sections)
    escapes = {r"\n": "\n", r"\t": "\t", "│": "|"}
    return {"#": list("123456789")} | {
        name: [re.sub(r"\\[nt]|│", lambda found: escapes[found[0]], each) for each in own]
        for name, *own in choices
    }


def documents(names, count):
    """`names` has a list for each of PER, ORG and LOC."""
    draw, slots = Random(0), _slots()
    people = [name.split() for name in names["PER"] if name.count(" ") == 1]
    uses = Counter(given for given, _ in people)
    short = [_LEGAL_FORM.sub("", name) for name in names["ORG"] if name.count(" ") < 2]
    names = names | {
        "GIVEN": [given for given, _ in people if uses[given] > 2],
        "FAMILY": [family for _, family in people],
        "ORG": names["ORG"] + [name + draw.choice(_ENDINGS) for name in 3 * short],
    }

    def filled(slot):
        if slot in names:
            name = draw.choice(names[slot])
            return Document(name, [Entity(0, len(name), "", _LABELS.get(slot, slot))])
        parts = re.split(r"\{(.+?)\}", draw.choice(slots[slot]))
        return joined(filled(part) if number % 2 else part for number, part in enumerate(parts))

    return [filled("document") for _ in range(count)]
