"""spaCy's default networks, as the peer of the other benchmarks."""

import gzip
import json
import random
import re
import sys
import time
from itertools import islice

import fingerprints
import spacy
from spacy.training import Example

FINGERPRINT = fingerprints.of_peer("spacy", __file__)


def read_paragraphs(path):
    """Yield (text, {(start, end, label)}) for each stretch between blank lines."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            for found in re.finditer(r"[^\n]+", record["text"]):
                first, last = found.span()
                inside = (e for e in record["entities"] if first <= e["start"] < e["end"] <= last)
                yield found[0], {(e["start"] - first, e["end"] - first, e["label"]) for e in inside}


def make_example(nlp, text, gold):
    reference = nlp.make_doc(text)
    spans = [reference.char_span(*entity, alignment_mode="expand") for entity in sorted(gold)]
    reference.spans["sc"] = [span for span in spans if span is not None]
    reference.ents = spacy.util.filter_spans(reference.spans["sc"])
    return Example(nlp.make_doc(text), reference)


def score(nlp, paragraphs):
    """Micro F1 of exact spans and labels."""
    right = total = 0
    documents = nlp.pipe((text for text, _ in paragraphs), batch_size=64)
    for document, (_, gold) in zip(documents, paragraphs, strict=True):
        spans = document.spans["sc"] if nlp.has_pipe("spancat") else document.ents
        found = {(span.start_char, span.end_char, span.label_) for span in spans}
        right += len(found & gold)
        total += len(found) + len(gold)
    return 2 * right / total


def train(corpus, output, lang, component, epochs, few=None):
    """Keep the epoch that is best on dev. CPU time leaves out the scoring of dev.

    Given a `few` paragraphs to use for the training split, 300 of dev pick the epoch.
    """
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank(lang)
    sizes = {"@misc": "spacy.ngram_suggester.v1", "sizes": [1, 2, 3, 4, 5, 6]}
    nlp.add_pipe(component, config={"suggester": sizes} if component == "spancat" else {})
    examples = [make_example(nlp, *pair) for pair in few or read_paragraphs(corpus / "train.jsonl.gz")]
    dev = list(read_paragraphs(corpus / "dev.jsonl.gz"))[:: 15 if few else 1]
    optimiser = nlp.initialize(lambda: examples)
    spent, curve = 0.0, []
    for _ in range(epochs):
        began = time.process_time()
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, 16):
            nlp.update(batch, sgd=optimiser, drop=0.1)
        spent += time.process_time() - began
        curve.append({"cpu_seconds": spent, "dev_f1": score(nlp, dev)})
        print(corpus.name, curve[-1], file=sys.stderr, flush=True)
        if curve[-1] is max(curve, key=lambda point: point["dev_f1"]):
            nlp.to_disk(output)
    test_f1 = score(spacy.load(output), list(read_paragraphs(corpus / "test.jsonl.gz")))
    return {"version": spacy.__version__, "curve": curve, "test_f1": test_f1}


def words_per_second(folder, source, output, share):
    """File to file on one core, in batches of 64, over an even share of the records. Loading is free."""
    nlp, words, began = spacy.load(folder), 0, time.process_time()
    with source.open(encoding="utf-8") as lines, output.open("w", encoding="utf-8") as stream:
        texts = (json.loads(line)["text"] for line in islice(lines, 0, None, round(1 / share)))
        for document in nlp.pipe(texts, batch_size=64):
            entities = [{"start": e.start_char, "end": e.end_char, "label": e.label_} for e in document.ents]
            stream.write(json.dumps({"text": (text := document.text), "entities": entities}) + "\n")
            words += len(text.split())
    return words / (time.process_time() - began)
