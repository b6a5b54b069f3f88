"""General sentences that show a model which names are none of its labels.

Where the training text has hardly any names but the labelled ones, nothing else shows that, and a model of
drugs would call every company and city a drug.
"""

from collections import Counter
from collections.abc import Sequence
from random import Random

from namelore.core.document import Document, Entity
from namelore.gazetteer.live import Gazetteer
from namelore.models.bundled import bundled_model
from namelore.pipeline.decode import DecodeOptions
from namelore.pipeline.tagger import Tagger
from namelore.training.gold import UNSURE
from namelore.training.weak.general_text import general_sentences
from namelore.training.weak.silver import outside

_PROPER_NAMES = ("PER", "ORG", "LOC")
_ENOUGH = 30
"""If the bundled model finds so many unlabelled names of one of those kinds, the text needs no more."""
_AKIN = 0.2
"""If that model takes this share of a label's names for one kind, any name of that kind may have the label.
"""
_MOST_CHARACTERS, _FEWEST_CHARACTERS = 300_000, 3_000
"""The most training text to look at, and the fewest general sentences to add if there are enough."""


def other_names(documents: Sequence[Document], seed: int) -> list[Document]:
    """Sentences without entities, in which whatever may be an entity of the documents' labels is unknown."""
    if 2 * sum(document.partial for document in documents) > len(documents):
        return []  # Such text cannot tell which names it lacks, and `align` presumes some words to be none.
    bundled = Tagger(bundled_model(), Gazetteer(), DecodeOptions("flat", 0.3))
    chosen = _up_to(documents, _MOST_CHARACTERS, seed)
    mentions, taken_for, unlabelled = Counter[str](), Counter[tuple[str, str]](), Counter[str]()
    for document, found in zip(chosen, bundled.pipe(chosen), strict=True):
        if not document.partial:
            unlabelled.update(entity.label for entity in outside(document, found.entities))
        label_ending_at = {entity.end: entity.label for entity in found.entities}
        for entity in document.entities:
            if entity.label != UNSURE:
                mentions[entity.label] += 1
                taken_for[entity.label, label_ending_at.get(entity.end, "")] += 1
    akin = {kind for (label, kind), count in taken_for.items() if count >= _AKIN * mentions[label]}
    akin |= {kind for kind in _PROPER_NAMES for label in mentions if label.upper().startswith(kind)}
    lacking = {kind for kind in _PROPER_NAMES if unlabelled[kind] < _ENOUGH} - akin

    sentences = [each for each in general_sentences() if lacking & {e.label for e in each.entities}]
    sentences = _up_to(sentences, max(sum(len(each.text) for each in chosen), _FEWEST_CHARACTERS), seed)
    return [
        Document(each.text, [Entity(e.start, e.end, "", UNSURE) for e in each.entities if e.label in akin])
        for each in sentences
    ]


def _up_to(documents: Sequence[Document], characters: int, seed: int) -> list[Document]:
    chosen = []
    for document in Random(seed).sample(documents, len(documents)):
        chosen.append(document)
        if (characters := characters - len(document.text)) <= 0:
            break
    return chosen
