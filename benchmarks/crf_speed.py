"""Compare the CRF with python-crfsuite at first order with the same features, and mining with tagging.

    python benchmarks/crf_speed.py DATA/bc5cdr --features paper

Times are CPU seconds on one thread, from documents to a model and from text to entities. CRFsuite gets the
paper's features from a few lines of Python, as its users write them. For the default features it has a head
start: namelore finds them, untimed, and it pays only for turning them into strings. Only namelore gives
probabilities. The ratios are at equal F1: they take namelore's shortest training that scores no lower on dev.
"""

import argparse
import os
import re
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import pycrfsuite

import namelore
from namelore import Document, Entity
from namelore.crf.features import FEATURE_SETS
from namelore.crf.training.feature_cache import cache_features, gather
from namelore.features.words import build_lexicon
from namelore.harvest.mining import mine
from namelore.text.tokens import tokenise
from namelore.training.dataset import build_dataset
from namelore.training.inputs import TrainingData

EPOCHS = (2, 3, 4, 5, None)
# CRFsuite's usual algorithm, and its quickest. The settings are the best of a few on BC5CDR's dev text.
ALGORITHMS = {"lbfgs": {"c1": 0.05, "c2": 0.001, "max_iterations": 60}, "pa": {"max_iterations": 10}}
WORD = re.compile(r"\w+|\S")


class Result(NamedTuple):
    dev_f1: float
    test_f1: float
    training: float
    tagging: float


def timed(work, repeats=1):
    """The result, and the median time of some runs."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, statistics.median(seconds)


def paper_features(text):
    """Each token's place, and its features."""
    found = list(WORD.finditer(text))
    words = ["^", "^", *(word[0].lower() for word in found), "$"]
    around = zip(words, words[1:], words[2:], words[3:], strict=False)
    features = [[f"w={w3}", f"l={w2}", f"r={w4}", f"p={w1} {w2}"] for w1, w2, w3, w4 in around]
    return [word.span() for word in found], features


def default_features(train, unseen):
    """A function like `paper_features`, for these documents only."""
    labels = tuple(sorted({entity.label for each in train for entity in each.entities}))
    dataset = build_dataset(TrainingData(labels, train, unseen))
    corpus, _ = cache_features(dataset, FEATURE_SETS["default"], build_lexicon([]))
    rows, offsets, _ = gather(corpus, np.arange(dataset.dev_end), 0.0, 0.0, 0)
    strings, tokens = np.array([f"{row:x}" for row in range(rows.max() + 1)], object), dataset.tokens
    numbers = {document.text: number for number, document in enumerate(train + unseen)}

    def features(text):
        first, beyond = tokens.text_firsts[numbers[text] : numbers[text] + 2]
        places = np.c_[tokens.starts[first:beyond], tokens.ends[first:beyond]]
        own = offsets[first : beyond + 1]
        names = strings[rows[own[0] : own[-1]]].tolist()
        bags = [names[start:end] for start, end in pairwise((own - own[0]).tolist())]
        return (places - tokens.text_starts[numbers[text]]).tolist(), bags

    return features


def run_crfsuite(train, dev, test, describe, algorithm):
    def fit(path):
        trainer = pycrfsuite.Trainer(algorithm, ALGORITHMS[algorithm], verbose=False)
        for document in train:
            places, features = describe(document.text)
            tags = ["O"] * len(document.text)
            for each in document.entities:
                tags[each.start : each.end] = [f"I-{each.label}"] * (each.end - each.start)
                tags[each.start] = f"B-{each.label}"
            trainer.append(features, [tags[start] for start, _ in places])
        trainer.train(path)

    def tag(text):
        (places, features), entities, before = describe(text), [], "O"
        for (start, end), own in zip(places, tagger.tag(features), strict=True):
            if own[0] == "I" and own[2:] == before[2:]:
                start = entities.pop().start
            if own != "O":
                entities.append(Entity(start, end, text[start:end], own[2:]))
            before = own
        return Document(text, entities)

    with tempfile.TemporaryDirectory() as scratch:
        _, training = timed(lambda: fit(f"{scratch}/model"))
        tagger = pycrfsuite.Tagger()
        tagger.open(f"{scratch}/model")
        found, tagging = timed(lambda: [tag(document.text) for document in test], 5)
        dev_f1 = namelore.evaluate(dev, pred=[tag(document.text) for document in dev]).f1
    return Result(dev_f1, namelore.evaluate(test, pred=found).f1, training, tagging)


def run_namelore(train, dev, test, features, epochs):
    config = {"features": features, "order": 1, "epochs": epochs}
    tagger, training = timed(lambda: namelore.train(train, arch="crf", config=config))
    tagger.workers = 1
    found, tagging = timed(lambda: list(tagger.pipe(document.text for document in test)), 5)
    dev_f1 = namelore.evaluate(dev, tagger).f1
    return tagger, Result(dev_f1, namelore.evaluate(test, pred=found).f1, training, tagging)


def compare_mining(name, tagger, texts):
    _, tagging = timed(lambda: sum(1 for _ in tagger.pipe(texts)), 4)
    _, mining = timed(lambda: mine(tagger, texts).rows(), 4)
    print(f"Mining with {name} runs at {tagging / mining:.0%} of the speed of tagging.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder with flat train, dev and test as .jsonl.gz")
    parser.add_argument("--features", choices=FEATURE_SETS, default="default")
    given = parser.parse_args()
    train, dev, test = (
        list(namelore.read_documents(given.corpus / f"{split}.jsonl.gz"))
        for split in ("train", "dev", "test")
    )
    length = len(tokenise([document.text for document in test]).keys)

    def show(name, dev_f1, f1, training, tagging, ratios=""):
        print(
            f"| {name} | {100 * dev_f1:.1f} | {100 * f1:.1f} | {training:.2f} | {length / tagging:,.0f} | {ratios} |",
            flush=True,
        )

    print(
        "| System | Dev F1 | Test F1 | Training, CPU s | Tagging, tokens/s | Times as fast at equal dev F1 |"
    )
    print("|---" * 6 + "|")
    run_namelore(train[:500], dev[:50], test[:50], given.features, 1)  # so that compiling is not timed
    ours = []
    for epochs in EPOCHS:
        tagger, result = run_namelore(train, dev, test, given.features, epochs)
        ours.append(result)
        show(f"namelore, {epochs or 'default'} epochs", *result)
    describe = paper_features if given.features == "paper" else default_features(train, dev + test)
    for algorithm in ALGORITHMS:
        peer = run_crfsuite(train, dev, test, describe, algorithm)
        equal = next((each for each in ours if each.dev_f1 >= peer.dev_f1), None)
        ratios = (
            f"{peer.training / equal.training:.1f} / {peer.tagging / equal.tagging:.1f}"
            if equal
            else "never equal"
        )
        show(f"CRFsuite, {algorithm}", *peer, ratios)
    print()
    texts = [document.text for document in train + test]
    compare_mining("this CRF", tagger, texts)
    compare_mining("the bundled model", namelore.load(workers=1), texts)


if __name__ == "__main__":
    main()
