"""The bundled model with no training, in each of its languages, and beside spaCy's en_core_web_lg in English."""

import re
from pathlib import Path

import corpora
import spacy
from corpora import scores
from real_documents import NAMES, f1, marked, news, recased

import namelore
from namelore import Document, Entity

SPACY_LABELS = {"PERSON": "PER", "GPE": "LOC", "FAC": "LOC"}


class Spacy:
    def __init__(self):
        self._nlp = spacy.load("en_core_web_lg", enable=["ner"])

    def pipe(self, texts):
        for doc in self._nlp.pipe(texts, batch_size=16):
            spans = [
                (e.start_char, e.end_char, e.text, SPACY_LABELS.get(e.label_, e.label_)) for e in doc.ents
            ]
            yield Document("", [Entity(*span) for span in spans])


def written():
    """The sentences of languages.txt, by language."""
    documents = {}
    for line in Path(__file__).with_name("languages.txt").read_text(encoding="utf-8").splitlines():
        language, is_sentence, sentence = line.partition("\t")
        text, entities = "", []
        for plain, name, label in re.findall(r"([^\[]*)(?:\[(.+?) ([A-Z]+)\])?", sentence):
            text += plain
            entities += [Entity(len(text), len(text) + len(name), name, label)] * bool(name)
            text += name
        if is_sentence:
            documents.setdefault(language, []).append(Document(text, entities))
    return documents


def main(given):
    data, tagger, peer = given.data, namelore.load(given.model), Spacy()
    tests = {"PUD en": list(namelore.read_documents(data / "english" / "pud-test.jsonl.gz"))}
    tests |= {
        f"PUD {code}": corpora.read(data / "measure", f"uner-{code}-pud", "test")
        for code in ("de", "pt", "ru", "zh")
    }
    tests |= {"NSURL": corpora.read(data, "nsurl", given.split)} | written()
    for name, gold in tests.items():
        print(f"{name}: F1 {f1(tagger, gold):.1f} on {len(marked(gold)):,} names")
    print(f"PUD en, spaCy: {f1(peer, tests['PUD en']):.1f}")

    gold, more = news(data, given.split), ("DATE", "MONEY", "NORP")
    for name, system in (("namelore", namelore.load(given.model, labels=[*NAMES, *more])), ("spaCy", peer)):
        found = list(system.pipe(each.text for each in gold))
        figures = [
            f"{labels[0]} {scores(marked(gold, labels), marked(found, labels))[2]:.1f}"
            for labels in zip(more)
        ]
        print(f"News, {name}:", *figures)
    print(
        "News, spaCy, as written, in lower and in upper case:",
        *(f"{f1(peer, gold, recased(change)):.1f}" for change in (str, str.lower, str.upper)),
    )


if __name__ == "__main__":
    parser = corpora.parser(__doc__)
    parser.add_argument("--model", type=Path)
    main(parser.parse_args())
