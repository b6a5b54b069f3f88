"""Train the ranker that ships with namelore, from open data alone.

    python scripts/train_ranker.py DATA

It learns from the training splits of ROR's affiliations, Wikipedia's organisations, company names and
BC5CDR's chemicals, and from the tasks of `ranker_tasks.py`. Its tables of common words count Wikipedia's
text and titles.
"""

import argparse
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
from ranker_tasks import made_up_tasks, rows_of

import namelore
from namelore.core.kernels import key_table
from namelore.formats.lists import Names
from namelore.formats.options import DEFAULTS
from namelore.gazetteer.index import build_index
from namelore.gazetteer.lists import open_lists
from namelore.gazetteer.live import Gazetteer
from namelore.gazetteer.word_table import word_hashes
from namelore.linking.candidates import WordLevels
from namelore.linking.evidence import EVIDENCE, IN_TEXT
from namelore.linking.linker import Linker
from namelore.linking.ranker import BUNDLED_RANKER, Ranker
from namelore.linking.similarity import ENTRY, FEATURES
from namelore.text.tokens import LOWER, tokenise
from namelore.training.ranker import RankerTraining, examples_of, fit, join_examples, without_some

UNITS = 48


def levels_of(shares, rarest, commonest):
    """From each key's share of all words, on a log scale."""
    keys = np.array(sorted(key for key, share in shares.items() if share > rarest), np.int64)
    levels = np.log([shares[key] / rarest for key in keys.tolist()]) / np.log(commonest / rarest)
    return WordLevels(*key_table(keys), np.clip(255 * levels, 1, 255).astype(np.uint8))


def shares_of(keys):
    return Counter({key: count / len(keys) for key, count in Counter(keys.tolist()).items()})


def common_words(data):
    texts = [
        d.text for d in islice(namelore.read_documents(data / "raw/en-wikipedia-leads.jsonl.gz"), 30_000)
    ]
    texts += [d.text for d in namelore.read_documents(data / "raw/english.jsonl.gz")]
    tokens = tokenise(texts)
    lower = np.flatnonzero(tokens.cases == LOWER)
    ordinary = shares_of(tokens.keys[lower])
    general = shares_of(word_hashes(tokens.spell(lower, lower + 1)))
    for name in (
        "wikidata-companynames",
        "wikipedia-organizations",
        "wikipedia-locations",
        "wikidata-persons",
    ):
        own = shares_of(word_hashes([row[0] for row in rows_of(data / f"names/en/{name}.txt.gz") if row]))
        general |= Counter({key: share / 4 for key, share in own.items()})
    return levels_of(general, 2.5e-6, 3e-3), levels_of(ordinary, 8e-6, 3e-3)


def labelled_tasks(data):
    for name, weight in (("ror", 1.0), ("wikiorgs", 1.0), ("companies", 3.0)):
        (index,) = open_lists(data / f"linking/{name}/names.tsv.gz", DEFAULTS)
        yield name, index, list(namelore.read_documents(data / f"linking/{name}/train.jsonl.gz")), weight
    names, labels, ids, _ = zip(
        *(r for r in rows_of(data / "linking/bc5cdr/names.tsv.gz") if r[1] == "Chemical"), strict=True
    )
    documents = list(namelore.read_documents(data / "linking/bc5cdr/train.jsonl.gz"))
    for document in documents:  # The list is of a newer MeSH, so an empty `ids` tells nothing.
        document.entities = [
            entity for entity in document.entities if entity.label == "Chemical" and entity.ids
        ]
    yield "chemicals", build_index([("", Names(list(names), list(labels), list(ids)))]), documents, 2.0


def train(tasks, ranker, random):
    """The first round has no evidence from other links, for that takes a ranker."""
    start = ranker
    for steps in (1500, 12_000):
        parts = []
        for name, index, documents, weight in tasks:
            snapshot = Gazetteer([index]).snapshot()
            parts.append(examples_of(documents, Linker(snapshot, ranker), weight))
            if len(index) > 20_000:
                absent = {"places": 0.2, "diseases": 1.6, "chemicals": 0.9}.get(name, 0.6)
                parts.append(
                    examples_of(documents, Linker(without_some(snapshot, random), ranker), absent * weight)
                )
        ranker = fit(
            start, join_examples(parts), RankerTraining(steps, 128, 0.005, 0.03, weight_decay=0.05), random
        )
        print(f"{sum(len(part.weights) for part in parts):,} examples; evidence {ranker.evidence.round(1)}")
    return with_firm_qualifiers(ranker)


def with_firm_qualifiers(ranker):
    """In "Paris, Texas" the second word decides, whatever the populations. The made-up news teaches that too
    weakly, for its other places give the answer away."""
    ranker.evidence[IN_TEXT] = max(ranker.evidence[IN_TEXT], 5.0)
    return ranker


def untrained(tables, random):
    hidden, output = random.normal(0, FEATURES**-0.5, (FEATURES, UNITS)), random.normal(0, 0.2, UNITS)
    output[-1], hidden[ENTRY + 3 : ENTRY + 5], hidden[ENTRY + 6 : ENTRY + 8] = (
        1,
        0,
        0,
    )  # Only aliases set these.
    return Ranker(hidden, np.zeros(UNITS), output, np.ones(EVIDENCE), *tables)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of corpora")
    data, random = parser.parse_args().data, np.random.default_rng(0)
    made_up = [(name, build_index([("", names)]), *rest) for name, names, *rest in made_up_tasks(data)]
    train([*labelled_tasks(data), *made_up], untrained(common_words(data), random), random).save(
        BUNDLED_RANKER
    )


if __name__ == "__main__":
    main()
