"""Rerun Zafarian and Asghari (2019) on the NSURL test set, beside the paper's figures and our defaults.

    python benchmarks/persian.py DATA WORK [RUN]...

Each run's scores are kept in WORK as it ends, and a finished run is not repeated. Name some runs to do only
those. The tables show whatever is in WORK.
"""

import argparse
import logging
import os
import time
from functools import cached_property
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from fingerprints import kept, of_namelore, saved

import namelore
from namelore.api.mining import mine
from namelore.text.tokens import tokenise
from namelore.training.filters import PAPER_FILTERS, apply_filters, sentences

PAPER = {"features": "paper"}
SPELT = PAPER | {"spelling": True, "rate": 0.15}
UNMINED, NO_VECTORS = {"raw": {"mine": False}}, {"raw": {"vectors": False}}
# Each run's title and arguments to `train`. True stands for the raw news, the lists or the filters.
RUNS = {
    "paper-unmined": ("The paper's CRF without the gazetteer", {"config": PAPER, "filters": True}),
    "paper": ("The paper's system", {"config": PAPER, "filters": True, "own_list": "paper-unmined"}),
    "paper-folds": ("The same, mined as `train --raw` does", {"config": PAPER, "filters": True, "raw": True}),
    "paper-spelt": (
        "The paper's CRF with spelling, without the gazetteer",
        {"config": SPELT, "filters": True},
    ),
    "whole-unmined": ("Whole corpus, without the gazetteer", {"config": PAPER}),
    "whole": ("Whole corpus", {"config": PAPER, "own_list": "whole-unmined"}),
    "crf-plain": ("`crf`, no raw text", {}),
    "crf-no-vectors": ("`crf`, raw news, no vectors", {"config": NO_VECTORS, "raw": True}),
    "crf-unmined": ("`crf`, raw news, no mining", {"config": UNMINED, "raw": True}),
    "crf": ("`crf`, raw news", {"raw": True}),
    "fast-plain": ("`fast`, no raw text", {"arch": "fast"}),
    "fast-no-vectors": ("`fast`, raw news, no vectors", {"arch": "fast", "config": NO_VECTORS, "raw": True}),
    "fast-unmined": ("`fast`, raw news, no mining", {"arch": "fast", "config": UNMINED, "raw": True}),
    "fast": ("`fast`, raw news", {"arch": "fast", "raw": True}),
    "fast-names": ("`fast`, raw news and names/fa", {"arch": "fast", "raw": True, "names": True}),
}
DOMAINS = {"In domain": "A-", "Out of domain": "B-", "Total": ""}
LABELS = ("PER", "ORG", "LOC", "DAT", "TIM", "MON", "PCT")

# The paper's figures. Table 3 prints its in-domain row twice, so it has no out-of-domain one.
CORPORA = {"NSURL": (23_321, 912_032, 100_118), "Sh_NSURL": (10_388, 502_989, 85_265)}
TABLES = {
    (3, "phrase", 3): [(87.5, 76.0, 81.3), None, (86.8, 72.3, 78.9)],
    (4, "word", 3): [(90.1, 78.2, 83.7), (88.7, 70.2, 78.4), (89.4, 73.5, 80.7)],
    (5, "phrase", 7): [(87.0, 76.1, 81.2), (86.2, 70.2, 77.4), (86.5, 72.7, 79.0)],
    (6, "word", 7): [(89.2, 83.1, 86.1), (89.8, 76.5, 82.6), (89.7, 79.4, 84.2)],
}
BY_LABEL = (76.2, 75.9, 82.8, 76.0, 67.1, 91.3, 93.6, 79.0)
FINGERPRINT = of_namelore(Path(__file__))


class Bench:
    def __init__(self, data, work):
        self.data, self.work, self.raw = data, work, data / "nsurl/raw-news.jsonl.gz"
        work.mkdir(parents=True, exist_ok=True)

    @cached_property
    def splits(self):
        paths = {split: self.data / f"nsurl/{split}.jsonl.gz" for split in ("train", "dev", "test")}
        return {split: list(namelore.read_documents(path)) for split, path in paths.items()}

    def kept(self, name, compute=None):
        """A result from the work folder. If this code has made none, `compute` makes it."""
        path = self.work / f"{name}.json"
        return kept(path, compute, FINGERPRINT) if compute else saved(path, FINGERPRINT)

    def run(self, name):
        return self.kept(name, lambda: self._run(name, **RUNS[name][1]))

    def _run(self, name, arch="crf", config=None, filters=False, raw=False, names=False, own_list=None):
        """`own_list` names the run whose model mines the list, with nothing held out, as in the paper."""
        earlier = self.run(own_list) if own_list else {"cpu": 0, "wall": 0}
        train, dev, test = self.splits.values()
        lists = [f"{label}={self.data}/names/fa/{label}.txt.gz" for label in LABELS[:3] if names]
        lists += [f"name-part={self.data}/names/fa/name-parts.txt.gz"] if names else []
        cpu, wall = time.process_time(), time.monotonic()
        if own_list:
            lists.append(self.work / f"{name}.tsv")
            mine(self.raw, self.work / own_list, output=lists[-1])
        tagger = namelore.train(
            apply_filters(train, PAPER_FILTERS) if filters else train,
            output=self.work / name,
            dev=dev,
            names=lists,
            raw=self.raw if raw else (),
            arch=arch,
            lang="fa",
            config=config,
        )
        result = {
            "cpu": earlier["cpu"] + time.process_time() - cpu,
            "wall": earlier["wall"] + time.monotonic() - wall,
            "dev": 100 * namelore.evaluate(dev, tagger).f1,
        }
        tagger.workers, texts, cpu = 1, [document.text for document in test], time.process_time()
        found = list(tagger.pipe(texts))
        result["speed"] = round(len(tokenise(texts).keys) / (time.process_time() - cpu), -3)
        result["megabytes"] = sum(file.stat().st_size for file in (self.work / name).iterdir()) / 1e6
        return result | scores(test, found)

    def sizes(self):
        whole = self.splits["train"] + self.splits["dev"]
        result = {}
        for name, documents in zip(CORPORA, (whole, apply_filters(whole, PAPER_FILTERS)), strict=True):
            every = [sentence for document in documents for sentence in sentences(document)]
            result[name] = len(every), sum(each.words for each in every), sum(each.tagged for each in every)
        return result


def scores(test, found):
    result = {}
    for domain, prefix in DOMAINS.items():
        pairs = [pair for pair in zip(test, found, strict=True) if pair[0].fields["id"].startswith(prefix)]
        gold, predicted = zip(*pairs, strict=True)
        for classes in (3, 7):
            report = namelore.evaluate(gold, pred=predicted, labels=LABELS[:classes])
            for level, each in (("phrase", report.counts), ("word", report.words)):
                result[f"{level} {classes} {domain}"] = [
                    100 * each.precision,
                    100 * each.recall,
                    100 * each.f1,
                ]
    return result | {"labels": [100 * report.labels[label].f1 for label in LABELS] + [100 * report.f1]}


def table(title, header, rows):
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |")


def cell(value):
    if isinstance(value, list | tuple):
        return " / ".join(map(cell, value))
    return (
        f"{value:.1f}"
        if isinstance(value, float)
        else f"{value:,}"
        if isinstance(value, int)
        else value or ""
    )


def show(bench):
    sizes = bench.kept("sizes", bench.sizes)
    done = {title: result for name, (title, _) in RUNS.items() if (result := bench.kept(name))}
    rows = [(name, published, sizes[name]) for name, published in CORPORA.items()]
    table("Table 2: sentences / words / tagged words", ["Corpus", "Published", "Here"], rows)
    for (number, level, classes), published in TABLES.items():
        rows = [(title, *(each[f"{level} {classes} {d}"] for d in DOMAINS)) for title, each in done.items()]
        title = f"Table {number}: {level} level, {classes} classes, P / R / F1"
        table(title, ["System", *DOMAINS], [("Published", *published), *rows])
    rows = [("Published", *BY_LABEL), *((title, *each["labels"]) for title, each in done.items())]
    table("Table 7: phrase F1 by label", ["System", *LABELS, "Total"], rows)
    costs = {"CPU s": "cpu", "Wall s": "wall", "Model, MB": "megabytes", "Tagging, tokens/s": "speed"}
    rows = [
        (title, each["dev"], each["labels"][-1], *(round(each[key]) for key in costs.values()))
        for title, each in done.items()
    ]
    table("Training, mining included", ["System", "Dev F1", "Test F1", *costs], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds nsurl/ and names/fa/")
    parser.add_argument("work", type=Path, help="where models and scores are kept")
    parser.add_argument("runs", nargs="*", help=f"any of: {', '.join(RUNS)}")
    given = parser.parse_args()
    if unknown := set(given.runs) - set(RUNS):
        parser.error(f"no run is named {min(unknown)}")
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    bench = Bench(given.data, given.work)
    for name in given.runs or RUNS:
        bench.run(name)
    show(bench)


if __name__ == "__main__":
    main()
