"""Linking, beside TF-IDF (sparse_dot_topn), RapidFuzz and Gilda: accuracy, abstaining, raw text and speed.

    pip install scikit-learn sparse_dot_topn rapidfuzz gilda ahocorasick-rs
    python benchmarks/linking.py DATA [--parts accuracy abstaining stocks bc5cdr speed million]

Accuracy is that of the first ID on gold spans whose ID is in the list. The peers have the list alone.
"""

import csv
import gzip
import json
import logging
import random
import subprocess
import sys
import time
from collections import defaultdict
from statistics import median

import corpora
import numpy as np

import namelore
from namelore import Document, Tagger
from namelore.gazetteer.live import Gazetteer
from namelore.linking.ranker import bundled_ranker
from namelore.training.ranker import train_ranker

SETS = ("bc5cdr", "lgl", "ror", "slavner-pl", "wikiorgs", "companies")
MOST_FOR_RAPIDFUZZ = 1000
"""Distinct strings of one set and label, drawn at random. It compares each with every name."""


def rows_of(folder):
    with gzip.open(folder / "names.tsv.gz", "rt", encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
    return sorted(rows, key=lambda row: -float(row.get("weight") or 0))  # So that ties go to the heaviest.


def tf_idf(rows):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sparse_dot_topn import sp_matmul_topn

    vectoriser = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
    firsts = {row["name"].lower(): row["id"] for row in reversed(rows)}
    names, ids = vectoriser.fit_transform(firsts).T.tocsr(), list(firsts.values())

    def link(strings):
        best = sp_matmul_topn(vectoriser.transform(strings), names, top_n=1)
        return [
            ids[best.indices[a]] if b > a else None
            for a, b in zip(best.indptr, best.indptr[1:], strict=False)
        ]

    return link


def rapid_fuzz(rows):
    from rapidfuzz import fuzz, process, utils

    names = [utils.default_process(row["name"]) for row in rows]
    return lambda strings: [
        rows[process.extractOne(utils.default_process(string), names, scorer=fuzz.ratio)[2]]["id"]
        for string in strings
    ]


def gilda(rows):
    from gilda import Grounder, Term
    from gilda.process import normalize

    terms = [
        Term(
            normalize(row["name"]),
            row["name"],
            "list",
            row["id"],
            row["name"],
            "name" if row["preferred"] == "1" else "synonym",
            "list",
        )
        for row in rows
        if row["name"].strip()
    ]
    grounder = Grounder(terms)
    return lambda strings: [
        next((match.term.id for match in grounder.ground(string)), None) for string in strings
    ]


PEERS = {"TF-IDF": tf_idf, "RapidFuzz": rapid_fuzz, "Gilda": gilda}


class Corpus:
    def __init__(self, arguments, name):
        self.name, self.folder = name, arguments.data / "linking" / name
        self.index = arguments.work / f"linking-{name}.lore"
        arguments.work.mkdir(parents=True, exist_ok=True)
        corpora.kept(self.index.with_suffix(".json"), self.build_index)
        self.train, self.test = (
            corpora.read(self.folder.parent, name, split) for split in ("train", arguments.split)
        )
        self.gold = [entity for document in self.test for entity in document.entities]
        self.alone = namelore.load("lookup", self.index, workers=1)

    def build_index(self):
        namelore.build_index(self.folder / "names.tsv.gz", self.index)
        return self.index.name

    def taggers(self):
        """With the bundled ranker, and with one trained as `namelore train` does."""
        ranker = train_ranker(self.train, self.alone.names.snapshot(), bundled_ranker())
        return {
            "list alone": self.alone,
            "trained": Tagger(None, self.alone.names, self.alone.options, 1, ranker),
        }

    def link(self, tagger, threshold):
        linked = tagger.with_options(link_threshold=threshold).link(self.test)
        return [entity for document in linked for entity in document.entities]

    def group(self, entity):
        return f"{self.name}, {entity.label}" if self.name == "bc5cdr" else self.name


def first(entity):
    return entity.ids[0] if entity.ids else None


def accuracy(arguments):
    for corpus in (Corpus(arguments, name) for name in arguments.sets):
        given = {
            kind: dict(enumerate(map(first, corpus.link(tagger, 0))))
            for kind, tagger in corpus.taggers().items()
        }
        rows = rows_of(corpus.folder) if arguments.peers else []
        for label in sorted({row["label"] for row in rows}):
            strings = sorted({entity.text for entity in corpus.gold if entity.label == label and entity.ids})
            for peer in arguments.peers:
                asked = strings
                if peer == "RapidFuzz" and len(rows) > 100_000 and len(strings) > MOST_FOR_RAPIDFUZZ:
                    asked = random.Random(0).sample(strings, MOST_FOR_RAPIDFUZZ)
                found = dict(
                    zip(
                        asked, PEERS[peer]([row for row in rows if row["label"] == label])(asked), strict=True
                    )
                )
                own = {
                    n: found[e.text]
                    for n, e in enumerate(corpus.gold)
                    if e.label == label and e.text in found
                }
                given.setdefault(peer, {}).update(own)
        for group in sorted(set(map(corpus.group, corpus.gold))):
            own = [
                (n, entity.ids)
                for n, entity in enumerate(corpus.gold)
                if entity.ids and corpus.group(entity) == group
            ]
            shares = {
                kind: np.mean([ids[n] in right for n, right in own if n in ids])
                for kind, ids in given.items()
            }
            print(
                f"{group} ({len(own):,}):",
                ", ".join(f"{kind} {100 * share:.1f}" for kind, share in shares.items()),
                flush=True,
            )


def calibration_error(gold, linked):
    scores, right = np.array(
        [(e.link_score, first(e) in g.ids) for g, e in zip(gold, linked, strict=True) if e.ids]
    ).T
    bins = np.minimum(scores * 10, 9).astype(int)
    return np.abs(np.bincount(bins, scores - right)).sum() / len(scores)


def abstaining(arguments):
    """A third of the IDs are taken out of the list, for training too."""
    corpus, chance = Corpus(arguments, "bc5cdr"), random.Random(0)
    entries = corpus.alone.names.indexes()[0].entries()
    gone = {id_ for id_ in sorted({entry.id for entry in entries}) if chance.random() < 1 / 3}
    whole = corpus.taggers()
    is_gone = np.array([entry.id in gone for entry in entries])
    corpus.alone = Tagger(
        None, Gazetteer([corpus.alone.names.indexes()[0].without(is_gone)]), corpus.alone.options, 1
    )
    for kind, tagger in corpus.taggers().items():
        kept, absent = defaultdict(list), defaultdict(list)
        for gold, entity in zip(corpus.gold, corpus.link(tagger, None), strict=True):
            for label in (gold.label, "all") if gold.ids else ():
                if gone.issuperset(gold.ids):
                    absent[label].append(bool(entity.ids))
                else:
                    kept[label].append(first(entity) in gold.ids)
        shown = "; ".join(
            f"{label}: {100 * np.mean(absent[label]):.1f}% of the absent get an ID, {100 * np.mean(kept[label]):.1f}% of the rest the right one"
            for label in sorted(kept)
        )
        errors = [
            calibration_error(corpus.gold, corpus.link(own, at))
            for own in (whole[kind], tagger)
            for at in (0, None)
        ]
        print(
            f"abstaining, {kind}: {shown}. Calibration error of every guess and of the given IDs: {errors[0]:.3f} and {errors[1]:.3f} with the whole list, {errors[2]:.3f} and {errors[3]:.3f} without a third",
            flush=True,
        )


def stocks(arguments):
    """A mention gets its ticker if an entity that overlaps it has that. Every listed company is marked."""
    folder = arguments.data / "linking/stocks"
    options = namelore.ReadOptions(name_column="Security", id_column="Symbol")
    documents = corpora.read(folder.parent, "stocks", "dev")  # It has no other split.
    for model in (None, "lookup"):
        tagger = namelore.load(model, f"ORG={folder / 'constituents.csv'}", options=options)
        marked = got = given = right = 0
        for gold, tagged in zip(documents, tagger.pipe(documents), strict=True):
            pairs = [
                (g, e)
                for g in gold.entities
                for e in tagged.entities
                if e.start < g.end and g.start < e.end and first(e) in g.ids
            ]
            marked, got = marked + len(gold.entities), got + len({g.start for g, _ in pairs})
            given, right = (
                given + sum(bool(e.ids) for e in tagged.entities),
                right + len({e.start for _, e in pairs}),
            )
        print(
            f"stocks, {model or 'bundled model'}: {100 * got / marked:.1f}% of {marked} get their ticker, {100 * right / given:.1f}% of {given} given IDs are right"
        )


def show_scores(title, report):
    print(
        f"{title}: F1 {100 * report.f1:.1f}, linking F1 {100 * report.linking.counts.f1:.1f}, accuracy {100 * report.linking.accuracy:.1f}"
    )


def bc5cdr(arguments):
    """From raw text, with the spans of a given model, or with one that is trained here with the MeSH list."""
    corpus, folder = (
        Corpus(arguments, "bc5cdr"),
        arguments.work / f"linking-bc5cdr-{arguments.arch}-{arguments.split}",
    )
    if arguments.spans_from:
        found = namelore.load(arguments.spans_from, workers=1).pipe(d.text for d in corpus.test)
        found = [Document(document.text, document.entities, labelled=True) for document in found]
        for kind, tagger in corpus.taggers().items():
            show_scores(
                f"bc5cdr from raw text, {kind}", namelore.evaluate(corpus.test, pred=list(tagger.link(found)))
            )
        return
    dev = corpus.folder / "dev.jsonl.gz" if arguments.split == "test" else None
    corpora.trained(folder, data=corpus.train, dev=dev, names=corpus.index, arch=arguments.arch)
    tagger, texts = namelore.load(folder, workers=1), [document.text for document in corpus.test]
    show_scores("bc5cdr from raw text", namelore.evaluate(corpus.test, tagger))
    batches, tagger = (
        [texts[at : at + 70] for at in range(0, len(texts), 70)],
        namelore.load(folder, workers=1),
    )
    predictions = []
    spans = seconds(lambda: predictions.extend(map(tagger.predict, batches)))
    cold, warm = (seconds(lambda: [prediction.entities() for prediction in predictions]) for _ in range(2))
    print(
        f"  CPU seconds for the spans {spans:.3f}; for IDs and entities {cold:.3f} at first, and {warm:.3f} once the strings are known"
    )


def seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def speed(arguments):
    """Distinct strings against all of BC5CDR's names, whatever their label."""
    corpus = Corpus(arguments, "bc5cdr")
    strings = sorted({entity.text for document in corpus.train + corpus.test for entity in document.entities})
    list(corpus.alone.link(["warming up", *strings[:50]]))
    taggers = [namelore.load("lookup", corpus.index, workers=1) for _ in range(3)]
    for tagger in taggers:
        tagger.link("warming up")
    rates = {
        "namelore": len(strings) / median(seconds(lambda own=own: list(own.link(strings))) for own in taggers)
    }
    rows = rows_of(corpus.folder) if arguments.peers else []
    for peer in arguments.peers:
        link, asked = PEERS[peer](rows), strings[:: 20 if peer == "RapidFuzz" else 1]
        rates[peer] = len(asked) / median(
            seconds(lambda link=link, asked=asked: link(asked)) for _ in range(3)
        )
    print(
        f"{len(strings):,} distinct strings, a CPU second:",
        ", ".join(f"{name} {rate:,.0f}" for name, rate in rates.items()),
    )


MEMORY = """
import sys, namelore
def resident():
    return int(next(line for line in open("/proc/self/status") if line.startswith("VmRSS")).split()[1]) / 1024
def use(tagger):
    tagger.tag("The Bank of Englnd (BoE) in London"), tagger.link("Bank of Englnd")
    return tagger
small = namelore.load("lookup")
small.names.add("Bank of England", "X", "1")
use(small)
before, tagger = resident(), use(namelore.load("lookup", sys.argv[1]))
print(resident() - before)
"""


def million(arguments):
    """Lookup with a million names, without and with an ID for each, beside ahocorasick-rs."""
    import ahocorasick_rs
    from large_lists import peer_matches

    names = [
        " ".join(line.split())
        for path in sorted((arguments.data / "names/en").iterdir())
        for line in gzip.decompress(path.read_bytes()).decode("utf-8-sig").splitlines()
        if line.strip()
    ]
    texts = [d.text for d in namelore.read_documents(arguments.data / "raw/english.jsonl.gz")]
    automaton = ahocorasick_rs.AhoCorasick([name.lower() for name in names])
    words = sum(len(text.split()) for text in texts)
    peer = median(
        seconds(lambda: sum(len(peer_matches(automaton, names, text)) for text in texts)) for _ in range(3)
    )
    print(f"{len(names):,} names, {words:,} words: ahocorasick-rs {words / peer:,.0f} words a CPU second")
    for kind in ("without", "with"):
        index = arguments.work / f"million-{kind}-ids.lore"
        if not index.exists():
            rows = (
                {"name": name} | ({"id": f"Q{n}"} if kind == "with" else {}) for n, name in enumerate(names)
            )
            index.with_suffix(".jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
            namelore.build_index(f"X={index.with_suffix('.jsonl')}", index)

        def load(index=index):
            return namelore.load("lookup", index, overlap="all", workers=1)

        def tag(tagger):
            return seconds(lambda: sum(len(document.entities) for document in tagger.pipe(texts)))

        list(load().pipe(texts[:200]))
        opening = median(seconds(load) for _ in range(5))
        runs = [(tag(tagger := load()), tag(tagger)) for _ in range(3)]
        cold, warm = map(median, zip(*runs, strict=True))
        memory = float(
            subprocess.run([sys.executable, "-c", MEMORY, index], capture_output=True, check=True).stdout
        )
        print(
            f"  {kind} IDs: {index.stat().st_size / 1e6:.0f} MB on disk, {memory:.0f} MB of memory, opens in {1000 * opening:.0f} ms; "
            f"{peer / cold:.1f} times the peer's speed at first, and {peer / warm:.1f} in a second pass",
            flush=True,
        )


PARTS = {part.__name__: part for part in (accuracy, abstaining, stocks, bc5cdr, speed, million)}

if __name__ == "__main__":
    parser = corpora.parser(__doc__)
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=list(PARTS))
    parser.add_argument("--sets", nargs="+", default=SETS, choices=SETS)
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=list(PEERS))
    parser.add_argument(
        "--spans-from", metavar="MODEL", help="a BC5CDR model to use, in place of training one"
    )
    parser.add_argument("--arch", default="fast", help="of the BC5CDR model")
    given = parser.parse_args()
    logging.getLogger("namelore").setLevel(logging.ERROR)
    for part in given.parts:
        PARTS[part](given)
