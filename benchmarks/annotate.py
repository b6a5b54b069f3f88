"""`namelore annotate`, driven over HTTP as its page drives it.

`recipes` is a simulated user who answers from gold. `latency` times the next passage while training runs.
"""

import itertools
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import corpora

import namelore


@contextmanager
def annotating(*arguments):
    """Start the command on a free port. Gives a function that makes one request."""
    with tempfile.TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "namelore",
            "annotate",
            "--port",
            "0",
            "-o",
            f"{folder}/labels.jsonl",
        ]
        environment = os.environ | {"NAMELORE_TOKEN": ""}
        with subprocess.Popen(
            [*command, *map(str, arguments)], stderr=subprocess.PIPE, text=True, env=environment
        ) as server:
            try:
                link = next(filter(None, (re.search(r":(\d+)/#token=(\S+)", line) for line in server.stderr)))

                def call(path, body=None):
                    with closing(HTTPConnection("127.0.0.1", int(link[1]))) as connection:
                        headers = {"Authorization": f"Bearer {link[2]}"}
                        connection.request(
                            "GET" if body is None else "POST",
                            path,
                            body if body is None else json.dumps(body),
                            headers,
                        )
                        response = connection.getresponse()
                        assert response.status == 200, response.read()
                        return json.load(response)

                yield call
            finally:
                server.terminate()


def gold_spans(text, gold):
    """The gold entities in a passage, which is a run of whole lines or a part of one. None if it has no gold."""
    spans, at = [], 0
    for line in text.split("\n"):
        whole = gold.get(line) or next(
            (document for document in gold.values() if line in document.text), None
        )
        if whole is None:
            return None
        shift = at - whole.text.index(line)
        moved = ((entity.start + shift, entity.end + shift, entity.label) for entity in whole.entities)
        spans += [
            {"start": start, "end": end, "label": label}
            for start, end, label in moved
            if at <= start and end <= at + len(line)
        ]
        at += len(line) + 1
    return spans


def wait_for_model(call):
    while (progress := call("/progress"))["is_training"]:
        time.sleep(0.1)
    assert not progress["notes"], progress["notes"]
    return progress


def recipes(given):
    """Each run has a different nine tenths of the raw lines, as one file, since nothing else in it is random."""
    folder = given.data / "measure" / "recipes"
    labelled = corpora.read(folder.parent, "recipes", "train")
    if given.split == "test":
        test = corpora.read(folder.parent, "recipes", "test")
    else:
        labelled, test = labelled[: len(labelled) * 3 // 4], labelled[len(labelled) * 3 // 4 :]
    gold = {document.text: document for document in labelled}
    lists = ["--names", f"FOOD={folder / 'foods.txt'}", "--names", f"UNIT={folder / 'units.txt'}"]
    for seed in range(given.seeds):
        chance = random.Random(seed)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".txt") as raw:
            raw.write("".join(f"{document.text}\n" for document in labelled if chance.random() < 0.9))
            raw.flush()
            with annotating(
                "--raw",
                raw.name,
                "--labels",
                "QUANTITY,UNIT,FOOD",
                "--arch",
                given.arch,
                *lists * (not given.no_lists),
            ) as call:
                passage, right, words = call("/passage", {})["passage"], [], 0
                for number in range(1, given.passages + 1):
                    spans = gold_spans(passage["text"], gold)
                    shown = [
                        {key: entity[key] for key in ("start", "end", "label")}
                        for entity in passage["entities"]
                    ]
                    right.append(shown == spans)
                    words += len(passage["text"].split())
                    decision = {
                        "key": passage["key"],
                        "entities": spans or [],
                        "action": "skip" if spans is None else "accept",
                    }
                    if number % given.pace == 0:
                        wait_for_model(call)
                    passage = call("/decide", decision)["passage"]
                wait_for_model(call)
                progress = call("/save", {})
                last = progress["curve"][-1]
                print(
                    f"run {seed}: {given.split} F1 {corpora.f1(namelore.load(progress['saved']), test):.1f} after {given.passages} passages "
                    f"({words} words; {progress['learnt_from']} learnt from, {progress['held_out']} held out, {progress['skipped']} skipped). The page shows {100 * last['f1']:.0f}, on {last['entities']} entities. "
                    f"{sum(right)} passages needed no correction.",
                    flush=True,
                )


def latency(given):
    """The user accepts the bundled model's marks, which is work enough for the trainer."""
    raw = given.data / "raw" / "english.jsonl.gz"
    words, began = (
        sum(len(document.text.split()) for document in namelore.read_documents(raw)),
        time.perf_counter(),
    )
    with annotating("--raw", raw, "--arch", given.arch) as call:
        print(f"{words:,} words; ready after {time.perf_counter() - began:.1f} s", flush=True)
        passage, times, models = call("/passage", {})["passage"], [], set()
        for number in itertools.count():
            spans = [
                {key: entity[key] for key in ("start", "end", "label")} for entity in passage["entities"]
            ]
            progress, began = call("/progress"), time.perf_counter()
            passage = call("/decide", {"key": passage["key"], "entities": spans})["passage"]
            if progress["is_training"]:
                times.append(1000 * (time.perf_counter() - began))
            models.add(progress["learnt_from"])
            if (len(times) >= 200 and len(models) > 2) or number == 1000:
                break
            time.sleep(0.3)
        p95 = statistics.quantiles(times, n=20)[-1]
        print(
            f"From a decision to the next passage, {len(times)} times while training ran, over {len(models) - 1} new models: "
            f"median {statistics.median(times):.0f} ms, 95th percentile {p95:.0f} ms, longest {max(times):.0f} ms"
        )


if __name__ == "__main__":
    parser = corpora.parser(__doc__)
    parser.add_argument("part", choices=["recipes", "latency"])
    parser.add_argument("--arch", default="fast")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--passages", type=int, default=50)
    parser.add_argument(
        "--pace", type=int, default=10, help="the user waits for the model once in so many passages"
    )
    parser.add_argument("--no-lists", action="store_true")
    given = parser.parse_args()
    {"recipes": recipes, "latency": latency}[given.part](given)
