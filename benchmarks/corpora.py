"""The benchmark corpora with their lists, and what the scripts that train on them share."""

import argparse
import logging
import os
import statistics
import time
from pathlib import Path

from fingerprints import kept, of_namelore

for _library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{_library}_NUM_THREADS"] = "1"

import namelore  # noqa: E402

LISTS = {
    "bc5cdr": ["Chemical=bio/pubchem.tsv", "Chemical=bio/chebi.tsv", "Disease=bio/mesh-disease.tsv"],
    "genia": ["protein=bio/genes.tsv", "cell_line=bio/cell-lines.tsv", "cell_type=bio/cell-types.tsv"],
    "nsurl": [f"{label}=fa/{label}.txt" for label in ("PER", "LOC", "ORG", "name-parts")],
}
LANG = {"bc5cdr": "en", "genia": "en", "nsurl": "fa"}


def parser(description):
    made = argparse.ArgumentParser(description=description)
    made.add_argument("data", type=Path, help="the folder of corpora")
    made.add_argument("--work", type=Path, default=Path("benchmarks/runs"), help="keeps models and results")
    made.add_argument("--split", default="test", choices=["dev", "test"], help="what to score")
    return made


def lists(data, corpus):
    return [
        f"{label}={data / 'names' / path}.gz" for label, path in (each.split("=") for each in LISTS[corpus])
    ]


def read(data, corpus, split):
    return list(namelore.read_documents(data / corpus / f"{split}.jsonl.gz"))


def trained(folder, **given):
    """Train a model, unless this code already has with these settings.

    Return the time that took, and each logged F1 with its CPU time.
    """

    def measure():
        curve, began, clock = [], time.process_time(), time.perf_counter()

        class Recorder(logging.Handler):
            def emit(self, record):
                if hasattr(record, "f1"):
                    curve.append({"cpu_seconds": time.process_time() - began, "dev_f1": record.f1})

        log, recorder = logging.getLogger("namelore"), Recorder()
        log.setLevel(logging.INFO)
        log.addHandler(recorder)
        namelore.train(output=folder, **given)
        log.removeHandler(recorder)
        return {
            "cpu_seconds": time.process_time() - began,
            "seconds": time.perf_counter() - clock,
            "curve": curve,
        }

    return kept(folder.with_name(f"{folder.name}.json"), measure, of_namelore(repr(given)))


def default_model(data, work, corpus, seed=0, with_lists=True):
    """The folder and training record of the model that data, lists and language alone give."""
    folder = work / f"fast-{corpus}{'' if with_lists else '-no-lists'}{f'-{seed}' if seed else ''}"
    names = lists(data, corpus) if with_lists else ()
    return folder, trained(
        folder, data=data / corpus / "train.jsonl.gz", names=names, lang=LANG[corpus], seed=seed
    )


def spread(values, form=".1f"):
    """The median of some runs, and their range."""
    low, middle, high = (format(each(values), form) for each in (min, statistics.median, max))
    return f"{middle} ({low} to {high})" if len(values) > 1 else middle


def marked(documents):
    """Every entity, as (document, start, end, label)."""
    return {
        (number, e.start, e.end, e.label)
        for number, document in enumerate(documents)
        for e in document.entities
    }


def scores(gold, found):
    """Precision, recall and F1 in percent, from two results of `marked`."""
    right = 100 * len(gold & found)
    return right / max(len(found), 1), right / len(gold), 2 * right / (len(gold) + len(found))


def f1(tagger, documents):
    return scores(marked(documents), marked(tagger.pipe(documents)))[2]
