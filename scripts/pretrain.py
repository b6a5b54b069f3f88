"""Make the bundled model: python scripts/pretrain.py DATA WORK

1. Two open models label English raw text.
2. A first network learns from all labelled text, with a million listed names as evidence.
3. It labels more raw text, and the bundled network learns from everything, without the lists.
4. The rescorer and the threshold are fitted on documents that were held out.
5. The weights for lists under new labels are fitted. `--only-new-labels` redoes just this, in --output.

Each step keeps its result in the folder WORK, so a run that is stopped goes on from there. It needs the `dev`
extra and spaCy's en_core_web_lg, and downloads dslim/bert-base-NER. The model card is
src/namelore/pretrained/README.md.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import msgspec
from pretraining import corpora, everyday, languages, lists, teachers
from pretraining.corpora import CONLL, FEWNERD, LABELS, NAMES, ONTONOTES, OTHER, PLAIN, Corpus
from pretraining.new_labels import with_new_labels
from pretraining.pooled import fit_pooled
from pretraining.rescoring import with_document_context, with_rescorer

import namelore
from namelore import Document, Entity
from namelore.core.files import open_output
from namelore.core.folder import BUNDLED
from namelore.core.settings import configure
from namelore.models.fast.training.fit import FastSettings
from namelore.training.raw import sample
from namelore.training.weak import silver

SETTINGS = {
    "network": {"dropout": 0.1, "inner_dropout": 0.05},
    "noise": {"swap_listed": 0.08, "swap_seen": 0.04, "forget": 2.0, "forget_any": 0.07, "join": 0.4},
    "layout": {"made_up": 0.1, "respace": 0.85, "lower": 0.1, "upper": 0.05, "title": 0.025},
    "schedule": {"batch": 4096, "checks": [], "decay": 0.03},
}
FIRST_EPOCHS, EPOCHS = 2, 2
EVERYDAY = 16_000
"""Documents from everyday.txt."""
RAW = {
    "en-wikinews": (2, 3), "english": (6, 2), "en-wikipedia": (20, 1), "en-wikipedia-leads": (25, 1),
    "de-wikipedia": (5, 1), "fa-perdt": (3, 1), "zh-wikipedia": (1, 1),
}  # fmt: skip
"""For each raw text, the millions of characters that are used, and how often in an epoch."""


def kept(path, make):
    """The documents at `path`, made first if they are not there."""
    if not path.exists():
        content = msgspec.msgpack.encode(make())
        with open_output(path) as stream:
            stream.write(content)
    return msgspec.msgpack.decode(path.read_bytes(), type=list[Document])


def trained(folder, epochs, make_inputs):
    if not folder.exists():
        settings = configure(FastSettings(), SETTINGS)
        fit_pooled(
            *make_inputs(), replace(settings, schedule=replace(settings.schedule, epochs=epochs))
        ).save(folder)
    return namelore.load(folder, workers=1)


def by_model(tagger, texts):
    """An entity that is less likely than not teaches nothing."""
    return [
        Document(
            each.text, [Entity(e.start, e.end, "", e.label if e.score >= 0.5 else "") for e in each.entities]
        )
        for each in tagger.with_options(threshold=0.2).pipe(texts)
    ]


def by_first_model(data, work, first):
    """Few-NERD's partly labelled text with its gaps filled, and raw text. The last corpus is English."""

    def completed():
        documents = corpora.partly_labelled(data)
        found = by_model(first, [each.text for each in documents])
        return [
            Document(d.text, d.entities + silver.outside(d, f.entities))
            for d, f in zip(documents, found, strict=True)
        ]

    yield Corpus("fewnerd-partial", FEWNERD | PLAIN, " ".join(LABELS)).having(
        kept(work / "partial.msgpack", completed)
    )
    for name, (millions, repeats) in sorted(RAW.items(), key=lambda item: item[0] == "en-wikipedia"):

        def label(name=name, millions=millions):
            return by_model(first, sample(teachers.raw(data, name), millions * 10**6, 0))

        complete = {"en": " ".join(LABELS), "de": NAMES}.get(name[:2], "")
        yield Corpus(name, PLAIN, complete, repeats).having(kept(work / f"{name}.msgpack", label))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="holds english/, open/, raw/ and names/")
    parser.add_argument("work", type=Path)
    parser.add_argument("--output", type=Path, default=BUNDLED)
    parser.add_argument("--only-new-labels", action="store_true")
    given = parser.parse_args()
    data, work = given.data, given.work
    work.mkdir(parents=True, exist_ok=True)
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("namelore").setLevel(logging.INFO)
    if given.only_new_labels:
        with_new_labels(namelore.load(given.output), data).save(given.output)
        return

    others = {label: meaning for label, meaning in ONTONOTES.items() if label != "WORK"}
    others |= dict.fromkeys(
        ("PER", "ORG", "GPE", "LOC", "FAC"), f"{NAMES} MISC PRODUCT EVENT WORK CHEMICAL DISEASE"
    )
    taught = [
        Corpus("spacy", others | {"WORK": "WORK PRODUCT ORG"}, "DATE MONEY PERCENT NORP").having(
            kept(work / "spacy.msgpack", lambda: teachers.by_spacy(data))
        ),
        Corpus("bert", CONLL, NAMES, 3).having(kept(work / "bert.msgpack", lambda: teachers.by_bert(data))),
    ]
    names = lists.names_by_label(data)
    written = Corpus("everyday", PLAIN, f"{NAMES} {OTHER}").having(everyday.documents(names, EVERYDAY))
    by_people = map(languages.with_usual_suffixes, corpora.labelled(data))
    labelled, held_out = zip(*map(corpora.split, [*by_people, *taught]), strict=True)
    first = trained(work / "first", FIRST_EPOCHS, lambda: (labelled, [lists.evidence(data)], []))
    second = trained(
        work / "second",
        EPOCHS,
        lambda: (
            [
                *labelled,
                *languages.with_other_names(data, labelled, names),
                written,
                *by_first_model(data, work, with_document_context(first, held_out)),
            ],
            [],
            lists.substitutes(names),
        ),
    )
    with_new_labels(with_rescorer(second, held_out, data, work), data).save(given.output)


if __name__ == "__main__":
    main()
