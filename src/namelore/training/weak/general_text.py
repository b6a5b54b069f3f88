"""Model-written and model-labelled sentences with people, organisations and places, in several languages."""

import re
from pathlib import Path

from namelore.core.document import Document, Entity

_MARKED = re.compile(r"\[([^]]+) ([A-Z]+)]")


def general_sentences() -> list[Document]:
    """Their entities have the bundled model's labels."""
    sentences = []
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        text, *parts = _MARKED.split(line)
        entities = []
        for name, label, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            entities.append(Entity(len(text), len(text) + len(name), name, label))
            text += name + after
        sentences.append(Document(text, entities))
    return sentences
