"""Where `fast` spends its time, file to file on one core, and how near its encoder comes to the processor's peak.

The stages are timed by wrapping their functions in a real run of `namelore tag`. The peak is the best rate of a
large float32 matrix product, measured just before and after. An encoder in int8 can pass it.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from collections import Counter
from functools import reduce
from importlib import import_module
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from measuring import measure

from namelore.api import loading
from namelore.cli.app import main

STAGES = {
    "Tokens and sentences": ["pipeline.prediction:tokenise", "pipeline.prediction:sentence_starts"],
    "Matching and grading": ["pipeline.prediction:match", "pipeline.score:match_features"],
    "New words": ["features.word_cache:WordCache.look_up"],
    "The encoder's inputs, and proposing spans": ["models.fast.model:FastModel.score"],
    "Encoder": [],
    "Span classifier": [],
    "The rest of the document": ["rescoring.rescorer:Rescorer.__call__"],
    "Choosing spans, and abbreviations": ["pipeline.prediction:choose_spans"],
    "Linking": ["pipeline.prediction:link", "pipeline.prediction:listings"],
    "Entities": ["pipeline.tagger:Tagger.tag_batch"],
    "Reading and writing": ["bulk.tagging:tag_files"],
}
spent, running, counts = Counter(), [], Counter()


def timed(function, stage):
    """The function, with its time counted for `stage` and not for the stage that called it."""

    def run(*arguments, **keywords):
        running.append(stage)
        began = time.process_time()
        try:
            return function(*arguments, **keywords)
        finally:
            seconds = time.process_time() - began
            spent[running.pop()] += seconds
            spent[running[-1] if running else None] -= seconds

    return run


def watch_stages():
    for stage, places in STAGES.items():
        for module, path in (place.split(":") for place in places):
            *owners, name = path.split(".")
            owner = reduce(getattr, owners, import_module(f"namelore.{module}"))
            setattr(owner, name, timed(getattr(owner, name), stage))
    load = loading.load

    def load_watched(*arguments, **keywords):
        tagger = load(*arguments, **keywords)
        model, encode = tagger.model, timed(tagger.model._tokens, "Encoder")
        weights = [array for name, array in model.data.arrays.items() if name.startswith("weights.tokens.")]
        products = sum(array.size for array in weights if array.ndim == 2)

        def encode_counted(inputs, *neighbours):
            counts["products"] += products * len(inputs)
            return encode(inputs, *neighbours)

        encode_counted.inputs = model._tokens.inputs
        model._tokens, model._spans = encode_counted, timed(model._spans, "Span classifier")
        return tagger

    loading.load = load_watched


def peak():
    """Multiplications a second."""
    square, best = np.ones((1024, 1024), np.float32), np.inf
    for _ in range(8):
        began = time.process_time()
        square @ square
        best = min(best, time.process_time() - began)
    return len(square) ** 3 / best


def run_here(arguments):
    sys.argv = ["namelore", *map(str, arguments)]
    try:
        main()
    except SystemExit as end:
        if end.code:
            raise


if __name__ == "__main__":
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("model", type=Path, help="the folder of a fast model")
    options.add_argument(
        "text", type=Path, help="JSON Lines, such as the raw-en.jsonl that main_job.py leaves"
    )
    given = options.parse_args()
    with tempfile.TemporaryDirectory() as folder, given.text.open("rb") as lines:
        brief = Path(folder, "brief.jsonl")
        brief.write_text(json.dumps({"text": json.loads(lines.readline())["text"][:15_000]}))
        command = ["tag", "-m", given.model, "--workers", 1, "-o", Path(folder, "tagged.jsonl"), "-i"]
        start_up = min(measure("-m", "namelore", *command, brief).seconds for _ in range(3))
        watch_stages()
        run_here([*command, brief])
        spent.clear(), counts.clear()
        before = peak()
        run_here([*command, given.text])
        top = max(before, peak())
    rows = {"Start-up": start_up, **{stage: spent[stage] for stage in STAGES}}
    total = sum(rows.values())
    print("| Stage | CPU s | Share |\n|---|---|---|")
    for stage, seconds in (rows | {"In all": total}).items():
        print(f"| {stage} | {seconds:.2f} | {seconds / total:.0%} |")
    rate = counts["products"] / spent["Encoder"]
    print(f"\nThe encoder does {rate / 1e9:.1f} GMAC/s: {rate / top:.0%} of the peak of {top / 1e9:.1f}.")
