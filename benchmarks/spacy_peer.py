"""spaCy's default networks, as the peer of the other benchmarks. English ones get en_core_web_lg's vectors."""

import gzip
import json
import random
import re
import sys
import time
from copy import deepcopy
from itertools import islice, product

import fingerprints
import spacy
from spacy.training import Example

FINGERPRINT = fingerprints.of_peer("spacy", __file__)
VECTORS = "en_core_web_lg"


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


def train(corpus, output, lang, component, epochs, few=None, seed=0):
    """Keep the epoch that is best on dev. CPU time leaves out the scoring of dev.

    Given a `few` paragraphs to use for the training split, 300 of dev pick the epoch.
    """
    spacy.util.fix_random_seed(seed)
    nlp = spacy.blank(lang)
    sizes = {"@misc": "spacy.ngram_suggester.v1", "sizes": [1, 2, 3, 4, 5, 6]}
    config = {"suggester": sizes} if component == "spancat" else {}
    if lang == "en":
        nlp.vocab.vectors = spacy.load(VECTORS, enable=[]).vocab.vectors
        config["model"] = deepcopy(nlp.get_factory_meta(component).default_config["model"])
        encoder = config["model"]["tok2vec"]
        encoder.get("embed", encoder)[
            "include_static_vectors" if "embed" in encoder else "pretrained_vectors"
        ] = True
    nlp.add_pipe(component, config=config)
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


def with_ruler(corpus, folder, names):
    """The test F1 with the (name, label) pairs in a ruler, set up in the way that is best on dev.

    It goes before or after the network, minds case or not, and leaves out names of under four characters.
    Names with a word that the corpus lacks cannot match, and are left out to save time.
    """
    dev, test = (list(read_paragraphs(corpus / f"{split}.jsonl.gz")) for split in ("dev", "test"))
    words = set(re.findall(r"\w+", " ".join(text for text, _ in dev + test).lower()))
    labels, nlp = {label for _, gold in dev for *_, label in gold}, spacy.load(folder)
    patterns = [
        {"pattern": name, "label": label}
        for name, label in names
        if label in labels and len(name) > 3 and words.issuperset(re.findall(r"\w+", name.lower()))
    ]
    is_flat = nlp.has_pipe("ner")
    settings = {} if is_flat else {"spans_key": "sc", "overwrite": False}

    def ruled(paragraphs, place, attribute):
        config = settings | {"phrase_matcher_attr": attribute}
        ruler = nlp.add_pipe(
            "entity_ruler" if is_flat else "span_ruler", "ruler", config=config, **{place: True}
        )
        with nlp.select_pipes(enable=[]):
            ruler.add_patterns(patterns)
        result = score(nlp, paragraphs)
        nlp.remove_pipe("ruler")
        return result

    ways = product(["first", "last"] if is_flat else ["last"], ["ORTH", "LOWER"])
    best = max(ways, key=lambda way: ruled(dev[::3], *way))
    return {"set_up": best, "test_f1": ruled(test, *best)}


def without_vectors(corpus):
    """An English `ner` for timing, which is faster than one with vectors. One pass over the text trains it."""
    nlp = spacy.blank("en")
    nlp.add_pipe("ner")
    examples = [make_example(nlp, *pair) for pair in read_paragraphs(corpus / "train.jsonl.gz")]
    optimiser = nlp.initialize(lambda: examples)
    for batch in spacy.util.minibatch(examples, 16):
        nlp.update(batch, sgd=optimiser)
    return nlp


def best_batch(nlp, source):
    """The number of records in a batch at which it is fastest, on some 15,000 words from all over the file."""
    texts = [json.loads(line)["text"] for line in source.read_text(encoding="utf-8").split("\n")[:-1:150]]

    def seconds(size):
        began = time.process_time()
        list(nlp.pipe(texts, batch_size=size))
        return time.process_time() - began

    return min((1000, 64, 16, 4, 1), key=seconds)


def words_per_second(nlp, source, output, share, batch):
    """File to file on one core, over an even share of the records. Loading is free."""
    words, began = 0, time.process_time()
    with source.open(encoding="utf-8") as lines, output.open("w", encoding="utf-8") as stream:
        texts = (json.loads(line)["text"] for line in islice(lines, 0, None, round(1 / share)))
        for document in nlp.pipe(texts, batch_size=batch):
            spans = document.spans.get("sc", document.ents)
            entities = [{"start": e.start_char, "end": e.end_char, "label": e.label_} for e in spans]
            stream.write(json.dumps({"text": (text := document.text), "entities": entities}) + "\n")
            words += len(text.split())
    return words / (time.process_time() - began)
