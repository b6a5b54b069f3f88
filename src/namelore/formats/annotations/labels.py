"""Warning of labels that are probably typos."""

from collections import Counter
from collections.abc import Iterable, Iterator

from namelore.core.document import Document
from namelore.formats.inputs.notes import Notes

_RARER = 100


def watch_labels(documents: Iterable[Document], notes: Notes) -> Iterator[Document]:
    """Pass documents on, then name each label that is a commoner one in other case or with a letter more."""
    counts: Counter[str] = Counter()
    first: dict[str, str] = {}
    for document in documents:
        for entity in document.entities:
            if entity.label not in first:
                first[entity.label] = document.place
            counts[entity.label] += 1
        yield document
    commonest: dict[str, str] = {}
    for label, count in counts.most_common():
        meant = commonest.setdefault(label.casefold(), label)
        if meant == label and counts[label[:-1]] >= _RARER * count:
            meant = label[:-1]
        if meant != label:
            notes.add(f'entities labelled "{label}", perhaps by mistake for "{meant}"', first[label], count)
