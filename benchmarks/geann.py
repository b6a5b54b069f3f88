"""Rerun the experiments of Lin et al. 2019: Table 1, Figures 2 and 3, and the fine-tuned transformer.

    python benchmarks/geann.py WORK --data DATA_FOLDER
    python benchmarks/geann.py WORK --data DATA_FOLDER --only 'table1/genia/*' --only 'figure2/*/100-*'
    python benchmarks/geann.py WORK --ace TRAIN DEV TEST --ace-names ace-names.tsv

Each run's result goes to WORK as it ends, and is not made again unless its recipe changes. After every run,
WORK/results.md and the figures are drawn from all that is there. Dev text sets the threshold, and test text
is only scored. A full set takes many hours on a CPU. On a GPU, make several runs at once with --jobs.
"""

import argparse
import json
import logging
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from fingerprints import of_namelore

import namelore
from namelore.core.files import open_output

BASELINES, SPAN_MODELS = ("lstm-crf", "transition", "hypergraph"), ("exhaustive", "ann", "geann")
TAKE_LISTS = ("geann", "fast", "transformer")
PERCENTS = (25, 50, 100)
BERT = "google-bert/bert-base-cased"
LISTS = {
    "genia": {
        "protein": ["bio/genes.*"],
        "cell_line": ["bio/cell-lines.*"],
        "cell_type": ["bio/cell-types.*"],
    },
    "bc5cdr": {"Chemical": ["bio/pubchem.*", "bio/chebi.*"], "Disease": ["bio/mesh-disease.*"]},
    "gum": {
        "person": ["en/*-persons.*", "en/*-music-artists.*"],
        "place": ["en/*-location*", "en/*-cities.*", "en/*-buildings.*"],
        "organization": ["en/*-organization*", "en/*-companynames.*", "en/*-sportsteams.*"],
        "title": ["en/*-movies.*", "en/*-tvshows.*"],
    },
}
FIGURES = {
    "figure2": "BC5CDR",
    "figure3": "BC5CDR, on frozen bert-base-cased",
    "subwords": "BC5CDR, with the subword table",
}
Result = dict[str, Any]


@dataclass(frozen=True)
class Corpus:
    train: str
    dev: str
    test: str
    names: list[str]
    coverage: float = 0.99
    """Of the training mentions, by the span limit."""


@dataclass(frozen=True)
class Run:
    name: str
    corpus: Corpus
    arch: str
    percent: int = 100
    seed: int = 0
    encoder: str | None = None
    subwords: bool = False
    """Whether the papers' models have the pretrained subword table."""


def corpus_in(data: Path, name: str, suffix: str = "jsonl") -> Corpus:
    lists = [
        f"{label}={path}"
        for label, patterns in LISTS[name].items()
        for pattern in patterns
        for path in sorted((data / "names").glob(pattern))
    ]
    train, dev, test = (str(data / name / f"{split}.{suffix}.gz") for split in ("train", "dev", "test"))
    return Corpus(train, dev, test, lists)


def table_runs(name: str, corpus: Corpus, archs: tuple[str, ...]) -> Iterator[Run]:
    return (Run(f"table1/{name}/{arch}", corpus, arch) for arch in archs)


def public_runs(data: Path, bert: str) -> Iterator[Run]:
    yield from table_runs("genia", corpus_in(data, "genia"), (*BASELINES, *SPAN_MODELS, "fast"))
    yield from table_runs("gum", corpus_in(data, "gum", "conllu"), SPAN_MODELS)
    corpus = corpus_in(data, "bc5cdr")
    for seed, percent, arch in product(range(3), PERCENTS, (*BASELINES, *SPAN_MODELS)):
        if seed == 0 or arch in ("ann", "geann"):
            yield Run(f"figure2/{arch}/{percent}-{seed}", corpus, arch, percent, seed)
    for percent, arch in product(PERCENTS, ("ann", "geann")):
        yield Run(f"figure3/{arch}/{percent}-0", corpus, arch, percent, encoder=bert)
    for seed, percent, arch in product(range(3), (25, 100), ("ann", "geann")):
        yield Run(f"subwords/{arch}/{percent}-{seed}", corpus, arch, percent, seed, subwords=True)
    yield Run("fine-tuned/bc5cdr/transformer", corpus, "transformer", encoder=bert)


def part_of(documents: list[namelore.Document], percent: int, seed: int) -> list[namelore.Document]:
    """An unbroken stretch, so that less data means fewer source documents and not thinner ones."""
    first = random.Random(seed).randrange(len(documents)) if percent < 100 else 0
    return (documents[first:] + documents[:first])[: max(len(documents) * percent // 100, 1)]


def measure(run: Run, threads: int) -> Result:
    logging.basicConfig(format=f"%(asctime)s {run.name}: %(message)s", datefmt="%H:%M:%S", force=True)
    logging.getLogger("namelore").setLevel(logging.INFO)
    corpus, config = run.corpus, dict[str, Any]()
    if run.arch != "fast":
        config["schedule"] = {"threads": threads}
    if run.arch in (*SPAN_MODELS, "hypergraph"):
        config["coverage"] = corpus.coverage
    if run.subwords:
        words = {"words": {"subwords": True}}
        config |= words | ({"gazetteer": words} if run.arch == "geann" else {})
    documents = part_of(list(namelore.read_documents(corpus.train)), run.percent, run.seed)
    names = corpus.names if run.arch in TAKE_LISTS else []
    wall, cpu = time.perf_counter(), time.process_time()
    tagger = namelore.train(
        documents,
        dev=corpus.dev,
        names=names,
        arch=run.arch,
        encoder=run.encoder,
        seed=run.seed,
        config=config,
    )
    result = {"minutes": (time.perf_counter() - wall) / 60, "cpu_minutes": (time.process_time() - cpu) / 60}

    test = list(namelore.read_documents(corpus.test))
    texts, tagger.workers = [document.text for document in test], threads
    tagger.tag(texts[0][:1000])
    cpu = time.process_time()
    tagged = list(tagger.pipe(texts))
    result["words_per_second"] = sum(len(text.split()) for text in texts) / (time.process_time() - cpu)
    for document, gold in zip(tagged, test, strict=True):
        document.fields = gold.fields
    report = namelore.evaluate(test, pred=tagged)
    assert tagger.model
    scores = {"precision": report.precision, "recall": report.recall, "f1": report.f1}
    training = tagger.model.metadata.training
    return {"run": asdict(run), "fingerprint": of_namelore(), **scores, **result, "training": training}


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_output(path) as stream:
        stream.write(text.encode())


def keep(work: Path, run: Run, threads: int) -> None:
    write(work / f"{run.name}.json", json.dumps(measure(run, threads), indent=1))


def table(title: str, header: list[str], rows: list[list[str]]) -> str:
    lines = (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    return f"## {title}\n\n" + "\n".join(lines) + "\n"


def score_table(title: str, results: list[Result]) -> str:
    header = [
        "System",
        "P",
        "R",
        "F1",
        "Span limit",
        "Trained on",
        "Training, min",
        "CPU min",
        "Tagging, words/s on a core",
    ]
    rows = [
        [
            f"`{each['run']['arch']}`",
            *(f"{100 * each[score]:.1f}" for score in ("precision", "recall", "f1")),
            "-"
            if each["run"]["arch"] in ("lstm-crf", "transition", "fast")
            else str(each["training"]["longest"]),
            each["training"]["device"],
            f"{each['minutes']:.1f}",
            f"{each['cpu_minutes']:.1f}",
            f"{each['words_per_second']:,.0f}",
        ]
        for each in results
    ]
    return table(title, header, rows)


def figure(work: Path, name: str, results: list[Result]) -> str:
    """Draw test F1 against the share of training data, and return the same as a table."""
    from matplotlib.figure import Figure

    scores: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for each in results:
        scores[each["run"]["arch"]][each["run"]["percent"]].append(100 * each["f1"])
    drawing, rows = Figure(figsize=(6, 4), layout="constrained"), []
    axes = drawing.subplots()
    for (arch, by_percent), marker in zip(scores.items(), "osv^Dx", strict=False):
        means = {percent: statistics.mean(values) for percent, values in sorted(by_percent.items())}
        spreads = {
            percent: statistics.stdev(by_percent[percent]) if by_percent[percent][1:] else 0
            for percent in means
        }
        axes.errorbar(list(means), list(means.values()), list(spreads.values()), marker=marker, label=arch)
        cells = {
            percent: f"{mean:.1f}"
            + (
                f" ± {spreads[percent]:.1f} ({seeds} seeds)"
                if (seeds := len(by_percent[percent])) > 1
                else ""
            )
            for percent, mean in means.items()
        }
        rows.append([f"`{arch}`", *(cells.get(percent, "not run") for percent in PERCENTS)])
    axes.set(title=FIGURES[name], xlabel="Training data, %", ylabel="Test F1", xticks=PERCENTS)
    axes.grid(alpha=0.3)
    axes.legend()
    drawing.savefig(work / f"{name}.svg", metadata={"Date": None})
    header = ["Test F1", *(f"{percent}%" for percent in PERCENTS)]
    return table(f"{name}: {FIGURES[name]}", header, rows) + f"\n![{FIGURES[name]}]({name}.svg)\n"


def finished(work: Path) -> list[Result]:
    """The results that today's code made."""
    results = (json.loads(path.read_bytes()) for path in sorted(work.glob("*/*/*.json")))
    return [each for each in results if each.get("fingerprint") == of_namelore()]


def summarise(work: Path) -> str:
    results = finished(work)
    order = (*BASELINES, *SPAN_MODELS, "fast", "transformer")
    groups = defaultdict(list)
    for each in sorted(results, key=lambda each: order.index(each["run"]["arch"])):
        experiment, corpus, _ = each["run"]["name"].split("/")
        groups[experiment if experiment in FIGURES else f"{experiment}: {corpus}"].append(each)
    text = "\n".join(
        figure(work, title, group) if title in FIGURES else score_table(title, group)
        for title, group in sorted(groups.items())
    )
    write(work / "results.md", text)
    return text


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path, help="the folder that keeps the results")
    parser.add_argument("--data", type=Path, help="holds genia/, gum/, bc5cdr/ and names/")
    parser.add_argument("--ace", nargs=3, metavar=("TRAIN", "DEV", "TEST"), help="ACE 2005, for Table 1")
    parser.add_argument("--ace-names", action="append", default=[], metavar="LIST", help="its gazetteers")
    parser.add_argument("--only", action="append", metavar="PATTERN", help="the runs to make, by name")
    parser.add_argument("--list", action="store_true", help="name the runs and make none")
    parser.add_argument("--threads", type=int, default=1, help="for each run (default 1)")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once (default 1)")
    parser.add_argument("--bert", default=BERT, metavar="FOLDER", help="a copy of bert-base-cased")
    given = parser.parse_args()
    if given.ace and not given.ace_names:
        parser.error("geann needs --ace-names. `namelore names wikipedia` makes such a list.")
    runs = list(public_runs(given.data.resolve(), given.bert)) if given.data else []
    if given.ace:
        train, dev, test = given.ace
        ace = Corpus(train, dev, test, given.ace_names, coverage=0)  # the paper's limit of 6 tokens
        runs += table_runs("ace2005", ace, (*BASELINES, *SPAN_MODELS, "fast"))
    for pattern in given.only or ():
        if not any(fnmatch(run.name, pattern) for run in runs):
            parser.error(f"no run is named like {pattern}. See --list.")

    waiting = []
    for run in runs:
        if any(fnmatch(run.name, pattern) for pattern in given.only or ["*"]):
            is_done = any(each["run"] == asdict(run) for each in finished(given.work))
            waiting += [] if is_done else [run]
            if given.list:
                print(run.name, "done" if is_done else "to do", sep="\t")
    if given.list:
        return
    with ProcessPoolExecutor(given.jobs, get_context("spawn")) as pool:
        for done in as_completed([pool.submit(keep, given.work, run, given.threads) for run in waiting]):
            done.result()
            summarise(given.work)
    print(summarise(given.work))


if __name__ == "__main__":
    try:
        main()
    except namelore.NameloreError as error:
        raise SystemExit(f"error: {error}") from None
